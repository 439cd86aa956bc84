"""DELETE on a real `serve`, and the `forget` command."""

import json

import mmh3

from tests.support.rows import TEXTBOOK, cells, labelled
from tests.support.served import request, run

ID = "patient-4711-7f3a"


def delete(served, path, **headers):
    response = request(served.url + path, headers=headers, method="DELETE")
    return response.status, json.loads(response.data)


def files_that_hold(folder, text):
    traces = text.encode(), mmh3.hash_bytes(text)[:8]
    files = (each for each in folder.rglob("*") if each.is_file())
    return {each.name for each in files if any(trace in each.read_bytes() for trace in traces)}


def test_an_erased_id_is_in_no_file_and_stays_gone_after_a_kill(serve, tmp_path):
    config, folder = {"segments": ["who"]}, tmp_path / "threshold-monitor-data"
    served = serve(config)
    for turn in range(3):
        served.predict(labelled(TEXTBOOK, turn))
        served.predict({"id": ID, "score": 0.1, "label": 1, "who": ID, "model": f"m{turn}"})
        # Each reload leaves a checkpoint's old pages behind.
        served.reload(config)
    assert {"monitor.db-wal", "column-0"} <= files_that_hold(folder, ID)
    assert delete(served, f"/v1/events?id={ID}&id=other") == (200, {"erased": {ID: 3, "other": 0}})
    assert not files_that_hold(folder, ID)
    assert ID not in served.log_text
    served.kill()
    served = serve(config)
    models = served.get("/v1/report")["models"]
    assert models["default"]["confusion"] == {cell: 3 * n for cell, n in TEXTBOOK.items()}
    assert models["m0"]["confusion"] == cells()
    assert delete(served, f"/v1/events?id={ID}")[0] == 404
    assert (
        delete(served, "/v1/events")[0] == delete(served, "/v1/events?id=0tp0&model=m0")[0] == 400
    )


def test_forget_removes_the_named_models_for_good_and_touches_no_other(serve):
    served = serve({})
    for name in ("v1", "v2", "a&b=c", *(f"user-{n:040}" for n in range(300))):
        served.predict(labelled(cells(tp=2, fn=1), model=name))
    before = (
        served.get("/v1/report")["models"]["v2"]["confusion"],
        served.get("/v1/misses?model=v2"),
    )
    mistyped = run("forget", "--url", served.url, "--model", "v1", "--model", "v3")
    assert (mistyped.returncode, "no model has that name" in mistyped.stderr) == (1, True)
    named = ("--model", "v1", "--model", "a&b=c", "--match", "user-*")
    assert run("forget", "--url", served.url, *named).stdout.count(": forgotten\n") == 302
    served.kill()
    served = serve({})
    assert served.get("/v1/models") == {"models": ["v2"]}
    after = served.get("/v1/report")["models"]["v2"]["confusion"], served.get("/v1/misses?model=v2")
    assert after == before
    assert served.scrape().value("threshold_monitor_tracked_ids") == 3
    assert delete(served, "/v1/models")[0] == 400


def test_deleting_needs_the_token_and_no_web_page_can_do_it(serve, tmp_path):
    (tmp_path / "token").write_text("secret")
    served, allowed = serve({"server": {"token_file": "token"}}), {"Authorization": "Bearer secret"}
    served.post("/v1/predictions", labelled(cells(tp=2)), allowed)
    for path in ("/v1/events?id=tp0", "/v1/models?model=default"):
        assert delete(served, path)[0] == 401
        assert delete(served, path, Origin="http://elsewhere.test", **allowed)[0] == 403
        assert delete(served, path, **{"Sec-Fetch-Site": "cross-site"}, **allowed)[0] == 403
        assert request(served.url + path, b"", allowed, "POST").status == 405
        assert delete(served, path, **allowed)[0] == 200
