import gzip
import json
from concurrent.futures import ThreadPoolExecutor

from prometheus_client.openmetrics.parser import text_string_to_metric_families

from tests.support.rows import TEXTBOOK, cells, json_lines, labelled
from tests.support.served import free_port, request, run

AT = {"window": "1h", "threshold": "0.5"}


def test_it_needs_no_configuration_and_stops_cleanly(serve, tmp_path):
    served = serve()
    assert [request(served.url + path).status for path in ("/-/healthy", "/-/ready")] == [200, 200]
    assert served.predict(labelled(TEXTBOOK)) == {"status": 200, "accepted": 1000, "rejected": 0}
    assert served.stop() == 0
    assert all(json.loads(line)["level"] == "info" for line in served.log_text.splitlines())
    assert (tmp_path / "threshold-monitor-data").is_dir()
    assert serve().scrape().cells(**AT) == TEXTBOOK


def test_a_second_process_on_the_same_data_is_refused(serve, tmp_path):
    serve()
    second = run("serve", "--listen", "127.0.0.1:0", cwd=tmp_path)
    assert second.returncode == 1
    assert "in use by another threshold-monitor" in second.stderr


def test_a_busy_port_is_named(serve, tmp_path):
    second = run("serve", "--listen", serve().address, "--data-dir", tmp_path / "other")
    assert (second.returncode, "cannot listen on" in second.stderr) == (1, True)


def test_gzip_is_read_whether_or_not_it_is_marked(serve):
    served = serve()
    for prefix, headers in (("a", {"Content-Encoding": "gzip"}), ("b", {})):
        body = gzip.compress(json_lines(labelled(cells(tp=2), prefix)))
        assert served.post("/v1/predictions", body, headers)["accepted"] == 2
    assert "cut short" in served.predict(body[:-9])["errors"][0]["reason"]


def test_concurrent_requests_each_get_their_own_answer(serve):
    served = serve()

    def post(number):
        rows = labelled(cells(tp=number % 5 + 1), f"{number}-")
        return served.predict(rows + [{"id": "bad", "score": 9}] * (number % 2))

    with ThreadPoolExecutor(16) as pool:
        replies = list(pool.map(post, range(200)))
    for number, reply in enumerate(replies):
        good = number % 5 + 1
        assert (reply["accepted"], reply["status"]) == (good, 400 if number % 2 else 200)
        assert [error["line"] for error in reply.get("errors", [])] == [good + 1] * (number % 2)
    served.kill()
    scrape = serve().scrape()
    assert (scrape.cells(**AT), scrape.events("prediction", "rejected")) == (cells(tp=600), 100)


def test_a_reload_applies_and_a_failed_one_keeps_the_earlier_configuration(serve):
    served = serve({})
    served.predict(labelled(TEXTBOOK))
    served.reload({"threshold": 0.01})
    assert served.get("/v1/report")["models"]["default"]["recall"] == 1
    for bad, named in (({"treshold": 0.3}, "did you mean"), ({"data_dir": "elsewhere"}, "restart")):
        served.reload(bad)
        assert named in served.logged("reload failed")[-1]["error"]
        scrape = served.scrape()
        assert scrape.value("threshold_monitor_config_last_reload_successful") == 0
        assert scrape.value("classifier_operating_threshold_info", threshold="0.01") == 1
    served.reload({})
    assert served.scrape().value("threshold_monitor_config_last_reload_successful") == 1


def test_openmetrics_is_served_when_asked_for(serve):
    served = serve({"segments": ["region"]})
    served.predict(labelled(TEXTBOOK, region='a "b"\n\\c'))
    headers = {"Accept": "application/openmetrics-text; version=1.0.0", "Accept-Encoding": "gzip"}
    response = request(served.url + "/metrics", headers=headers)
    assert response.headers["Content-Type"].startswith("application/openmetrics-text")
    families = {
        f.name: f for f in text_string_to_metric_families(gzip.decompress(response.data).decode())
    }
    assert families["classifier_segment_recall_ratio"].samples[0].labels["value"] == 'a "b"\n\\c'


def test_wrong_requests_are_told_what_is_right(serve):
    served = serve()
    assert "1h, 24h, 7d" in served.get("/v1/report?window=2h")["error"]
    assert "/v1/predictions" in served.get("/predictions")["error"]
    assert request(served.url + "/v1/labels").headers["Allow"] == "POST"


def test_the_baseline_command_shows_and_resets(serve):
    served = serve({"baseline": {"period": "0s"}}, port=free_port())
    served.predict(labelled(cells(tp=180, fn=20, tn=200), model="spam"))
    url = ("--url", served.url)
    assert "spam: recall 0.9000, precision 1.0000" in run("baseline", "show", *url).stdout
    missing = run("baseline", "reset", "--model", "fraud", *url)
    assert (missing.returncode, "the models are: spam" in missing.stderr) == (1, True)
    assert "0 of 200 positives" in run("baseline", "reset", "--model", "spam", *url).stdout
    served.kill()
    assert "cannot reach a monitor" in run("baseline", "show", *url).stderr
