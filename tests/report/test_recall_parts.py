import pytest

from monitor.clock import DAY, HOUR
from tests.support.inprocess import Monitor
from tests.support.rows import cells, json_lines, labelled

SETTINGS = {"segments": ["region"], "windows": ["1h"], "labels": {"horizon": "1d", "delay": "0s"}}


def regions(prefix, **hits_and_misses):
    return [
        row
        for region, (tp, fn) in hits_and_misses.items()
        for row in labelled(cells(tp=tp, fn=fn, fp=10, tn=100), prefix + region, region=region)
    ]


BASELINE = regions("old", eu=(270, 30), us=(50, 50))


@pytest.fixture(params=["learned", "archived", "file"])
def monitor(request, tmp_path):
    if request.param == "file":
        (tmp_path / "b.jsonl").write_bytes(json_lines(BASELINE))
        return Monitor(baseline={"file": str(tmp_path / "b.jsonl")}, **SETTINGS)
    monitor = Monitor(tmp_path, baseline={"period": "1h"}, **SETTINGS)
    request.addfinalizer(lambda: monitor.store.close())
    monitor.predict(BASELINE)
    monitor.wait(2 * HOUR)
    if request.param == "archived":
        monitor.wait(3 * DAY)
        assert not monitor.find(BASELINE[0]["id"])
        monitor.crash_and_restart()
    return monitor


@pytest.mark.parametrize(
    ("now", "mix", "within"),
    [
        ({"eu": (90, 10), "us": (150, 150)}, -0.2, 0),
        ({"eu": (210, 90), "us": (50, 50)}, 0, -0.15),
        ({"eu": (70, 30), "us": (150, 150)}, -0.2, -0.05),
        ({"eu": (270, 30), "us": (50, 50), "new": (0, 100)}, 0, -0.16),
    ],
)
def test_a_change_in_recall_is_split_into_mix_and_within(monitor, now, mix, within):
    monitor.predict(regions("", **now))
    expected = pytest.approx({"mix": mix, "within": within}, abs=1e-12)
    assert monitor.report()["recall_change_parts"]["region"] == expected
    gauges = monitor.scrape().all("classifier_recall_change_part_ratio", segment="region")
    assert {each.labels["cause"]: each.value for each in gauges} == expected


def test_no_split_for_a_field_that_the_baseline_lacks(monitor):
    monitor.reload(segments=["region", "device"])
    monitor.predict([row | {"device": "phone"} for row in regions("", eu=(90, 10))])
    assert list(monitor.report()["recall_change_parts"]) == ["region"]
