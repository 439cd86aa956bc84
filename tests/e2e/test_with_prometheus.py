import random
import subprocess
import time
from functools import partial

import pytest

from tests.support.outside import program, public_rows
from tests.support.served import request

AT = 'window="24h", threshold="0.5"'


def test_spam_scores_with_late_labels_and_a_crash_reach_promql(serve, prometheus):
    rows = public_rows("sms_spam_nb.csv")
    began = int(time.time()) - 5 * 3600
    config = {"baseline": {"period": "2000s"}}
    served = serve(config)
    predictions = [
        {"id": row["id"], "score": float(row["score"]), "time": began + n}
        for n, row in enumerate(rows)
    ]
    assert served.predict(predictions)["accepted"] == len(rows)
    labels = [{"id": int(row["id"]), "label": int(row["label"])} for row in rows]
    random.Random(0).shuffle(labels)
    served.label(labels[:3000])
    served.kill()
    served = serve(config)
    served.label(labels[2500:])
    served.kill()
    served = serve(config)

    server = prometheus([served.address])
    moment = server.moment_with("classifier_confusion_matrix")
    value = partial(server.value, time=moment)
    found = server.query(f"classifier_confusion_matrix{{{AT}}}", time=moment)
    assert {labels["cell"]: n for labels, n in found} == {"tn": 3529, "fp": 13, "fn": 67, "tp": 465}
    assert value(f"classifier_recall_ratio{{{AT}}}") == pytest.approx(465 / 532)
    assert value(f"classifier_precision_ratio{{{AT}}}") == pytest.approx(465 / 478)
    first_flagged = [int(row["label"]) for row in rows[:2000] if float(row["score"]) >= 0.5]
    drift = 465 / 478 - sum(first_flagged) / len(first_flagged)
    assert value(f"classifier_ppv_drift_ratio{{{AT}}}") == pytest.approx(drift)
    assert value('sum(classifier_ppv_drift_part_ratio{window="24h"})') == pytest.approx(drift)


def test_the_demos_metrics_pass_promtool_and_it_leaves_no_files(serve, tmp_path):
    promtool, demo = program("promtool"), serve(command="demo")
    body = request(demo.url + "/metrics").data
    checked = subprocess.run([promtool, "check", "metrics"], input=body, capture_output=True)
    assert (checked.returncode, checked.stdout + checked.stderr) == (0, b"")
    assert b"classifier_ppv_drift_part_ratio{" in body
    assert demo.stop() == 0
    assert [path.name[:4] for path in tmp_path.iterdir()] == ["log-"]
