def test_it_sizes_the_monitor_for_a_rate(cli):
    result = cli("check --config c.yaml --rate 100", {"c.yaml": "segments: [region]"})
    assert result.status == 0
    assert "tracked ids: 259,200,000" in result.out
    assert "disk: 14.0 GB" in result.out


def test_it_says_when_the_rate_passes_the_limit(cli):
    assert "past the limit" in cli("check --config c.yaml --rate 1000", {"c.yaml": ""}).out


def test_it_reads_the_files_that_the_configuration_names(cli):
    files = {"c.yaml": "baseline: {file: val.csv}", "val.csv": "score,label\n0.5,1\n7,1\n"}
    result = cli("check --config c.yaml", files)
    assert (result.status, "val.csv, line 3: score 7" in result.err) == (2, True)


def test_it_names_a_sample_and_sizes_the_monitor_for_it(cli):
    result = cli("check --config c.yaml --rate 1000", {"c.yaml": "sample: 0.1"})
    assert "10% of the ids" in result.out and "tracked ids: 259,200,000" in result.out


def test_a_table_is_no_query(cli):
    config = "sources: [{sql: {url: 'sqlite:///a.db', cursor: n}, labels: outcomes}]"
    result = cli("check --config c.yaml", {"c.yaml": config})
    assert (result.status, "select * from outcomes" in result.err) == (2, True)
