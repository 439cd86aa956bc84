from monitor.clock import DAY
from tests.support.inprocess import Monitor
from tests.support.rows import cells, labelled
from tests.support.served import eventually, request


def test_misses_keep_their_ids_as_sent_through_a_crash(serve):
    config = {"segments": ["region"]}
    served = serve(config)
    served.label({"id": "early ☃", "label": 1})
    served.predict(
        [
            {"id": id, "score": 0.25, "region": "eu"}
            for id in ("early ☃", "007", "corrected", "waiting")
        ]
    )
    served.label(
        [{"id": "007", "label": 1}, {"id": "corrected", "label": 1}, {"id": "stray", "label": 0}]
    )
    served.label({"id": "corrected", "label": 0})
    served.kill()
    served = serve(config)
    misses = served.get("/v1/misses?model=default")["misses"]
    assert [(each["id"], each["score"], each["segments"]) for each in misses] == [
        (id, 0.25, {"region": "eu"}) for id in ("007", "early ☃")
    ]
    fates = {
        id: [each["fate"] for each in served.get(f"/v1/events?id={id}")["events"]]
        for id in ("007", "corrected", "waiting", "stray")
    }
    assert fates == {
        "007": ["fn"],
        "corrected": ["tn"],
        "waiting": ["waiting"],
        "stray": ["waiting_for_prediction"],
    }
    assert request(served.url + "/v1/events?id=7").status == 404
    assert request(served.url + "/v1/misses?model=other").status == 404


def test_the_latest_thousand_are_kept_while_their_rows_are():
    monitor = Monitor(labels={"horizon": "30d"})
    monitor.predict(labelled(cells(fn=1500)))
    assert [each["id"] for each in monitor.misses()] == [f"fn{n}" for n in range(1499, 499, -1)]
    monitor.wait(40 * DAY)
    monitor.predict(labelled(cells(fn=1), "new"))
    assert [each["id"] for each in monitor.misses()] == ["newfn0"]


def test_the_demo_alarms_and_blames_the_right_channel(serve):
    demo = serve(command="demo")

    def blamed():
        """The alarm may fire before any value has enough misses to stand out."""
        return (demo.get("/v1/report")["models"]["spam"]["alarm"] or {}).get("segments")

    assert eventually(blamed)[0]["value"] == "sms"
    assert demo.get("/v1/report")["models"]["spam"]["alarm"]["version"] == "v2"
