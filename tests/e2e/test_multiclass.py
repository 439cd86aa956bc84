import pytest

from tests.support.outside import public_rows
from tests.support.served import eventually, run

CLASSES = ["VF", "F", "M", "L"]


def test_classes_with_late_labels_and_a_crash_reach_the_recorded_series(
    serve, prometheus, tmp_path
):
    rows = public_rows("yardstick_hpc_cv.csv.gz")
    served = serve(config := {"classes": CLASSES})
    scores = [{"id": row["id"], "scores": [row[f"score_{c}"] for c in CLASSES]} for row in rows]
    assert served.predict(scores)["accepted"] == len(rows)
    served.label([{"id": row["id"], "label": "L"} for row in rows[:1000]])
    served.kill()
    served = serve(config)
    assert served.label([{"id": r["id"], "label": r["label"]} for r in rows])["rejected"] == 0

    recalls = {}
    for name in CLASSES:
        flagged = [float(row[f"score_{name}"]) >= 0.5 for row in rows if row["label"] == name]
        recalls[name] = sum(flagged) / len(flagged)
    gauges = served.scrape().all("classifier_recall_ratio", window="24h", threshold="0.5")
    assert {each.labels["class"]: each.value for each in gauges} == recalls
    macro = served.get("/v1/report")["models"]["default"]["macro"]
    assert macro["recall"] == pytest.approx(sum(recalls.values()) / 4)
    fates = {each["class"]: each["fate"] for each in served.get("/v1/events?id=1")["events"]}
    assert fates == {"VF": "tp", "F": "tn", "M": "tn", "L": "tn"}
    truth = {row["id"]: row["label"] for row in rows}
    assert {truth[m["id"]] == m["class"] for m in served.get("/v1/misses")["misses"]} == {True}

    (tmp_path / "rules.yaml").write_text(run("rules", "--config", served.config_path).stdout)
    server = prometheus([served.address], {"rule_files": ["rules.yaml"]})
    query = 'job:classifier_recall:ratio{window="24h", threshold="0.5"}'
    found = eventually(lambda: server.query(query))
    assert {labels["class"]: value for labels, value in found} == pytest.approx(recalls)
