"""Forgetting a model, erasing a case and retracting a label, beyond what the oracle counts."""

from dataclasses import astuple

import numpy as np
import pytest

from monitor.clock import DAY, HOUR
from monitor.errors import StorageError
from tests.support.inprocess import Monitor
from tests.support.rows import cells, labelled


def histories(monitor):
    """What the alarms and the learned delay go by."""
    (model,) = monitor.engine.models.configured()
    every = [model.state.history, *model.state.segment_histories.values()]
    return [
        np.stack(astuple(each))[:, each.rows != 0].tolist()
        for each in (history.entries() for history in every)
    ]


def test_an_erased_case_leaves_the_history_as_if_it_had_never_come(tmp_path):
    def with_ids(ids, folder=None):
        monitor = Monitor(folder, segments=["region"])
        weights = {"heavy": 50, "blocked": 0}
        rows = [{"id": id, "score": 0.1, "region": "eu", "weight": weights.get(id)} for id in ids]
        monitor.predict(rows)
        # The repeat moves each label's time on.
        for _ in range(2):
            monitor.wait(5 * HOUR)
            monitor.label([{"id": id, "label": 1} for id in ids if id != "waits"])
        return monitor

    erased = ["miss", "heavy", "blocked", "waits"]
    monitor = with_ids(["stays", *erased], tmp_path)
    assert monitor.shards.erase([*erased, "never"]) == dict.fromkeys(erased, 1) | {"never": 0}
    monitor.crash_and_restart()
    assert histories(monitor) == histories(with_ids(["stays"]))


def test_a_retracted_label_leaves_the_history_as_if_it_had_never_come():
    def with_labels(ids):
        monitor = Monitor(segments=["region"])
        monitor.predict([{"id": n, "score": 0.9, "region": "eu", "weight": 3} for n in range(9)])
        monitor.wait(2 * HOUR)
        monitor.label([{"id": n, "label": 1} for n in ids])
        monitor.wait(3 * DAY)
        return monitor

    monitor = with_labels(range(9))
    monitor.label([{"id": n, "retract": True} for n in range(2, 9)])
    assert histories(monitor) == histories(with_labels(range(2)))


def test_a_label_for_every_model_outlives_the_model_that_held_it(tmp_path):
    monitor = Monitor(tmp_path)
    monitor.predict([{"id": id, "score": 0.1, "model": "typo"} for id in "ab"])
    monitor.label([{"id": "a", "label": 1}, {"id": "b", "label": 1, "model": "typo"}])
    monitor.shards.forget(["typo"])
    monitor.crash_and_restart()
    monitor.predict([{"id": id, "score": 0.1} for id in "ab"])
    assert [monitor.find(id)[0]["fate"] for id in "ab"] == ["fn", "waiting"]


def test_an_id_is_erased_under_classes_that_are_no_longer_configured(tmp_path):
    monitor = Monitor(tmp_path, classes=["cat", "dog"])
    monitor.label({"id": "a", "label": "cat"})
    monitor.reload(classes=None)
    monitor.engine.tick()
    monitor.crash_and_restart()
    assert monitor.shards.erase(["a"]) == {"a": 2}


def test_a_segment_value_is_not_left_in_another_cases_archive(tmp_path):
    monitor = Monitor(tmp_path, segments=["who"], baseline={"period": "1h"})
    monitor.predict(labelled(cells(tp=300, tn=300), who="others"))
    monitor.wait(20 * DAY)
    monitor.predict({"id": "j", "score": 0.1, "who": "someone@example.org"})
    monitor.wait(20 * DAY)
    monitor.shards.erase(["j"])
    assert monitor.report()["baseline"]["ready"]
    assert not any(b"someone@" in each.read_bytes() for each in tmp_path.glob("monitor.db*"))


def test_a_window_by_count_keeps_no_silent_model_in_its_place():
    monitor = Monitor(windows=["200 labels"], limits={"models": 2}, labels={"delay": "0s"})
    monitor.predict({"id": "x", "score": 0.1, "model": "typo"})
    for day in range(0, 60, 10):
        monitor.predict(labelled(cells(tp=1), day))
        monitor.wait(10 * DAY)
    assert monitor.predict({"id": "y", "score": 0.1, "model": "real"})["accepted"] == 1
    monitor.reload(threshold=0.6)
    assert (list(monitor.models()), monitor.find("x")) == (["default", "real"], [])
    assert monitor.report()["labelled"] == 6


def test_a_model_whose_only_case_is_erased_can_still_be_read_and_fed():
    monitor = Monitor(classes=["cat", "dog"])
    monitor.predict(row := {"id": "a", "scores": [0.2, 0.8], "label": "cat"})
    assert monitor.report()["class_matrix"]["cat"] == {"cat": 0, "dog": 1}
    assert monitor.shards.erase(["a"]) == {"a": 2}
    assert (monitor.report()["predictions"], monitor.find("a"), monitor.misses()) == (0, [], [])
    monitor.predict(row | {"scores": [0.9, 0.1]})
    assert monitor.report()["class_matrix"]["cat"] == {"cat": 1, "dog": 0}


def test_forgetting_gives_back_the_places_of_models_and_segment_values():
    limits = {"models": 5, "segment_values": 5, "tracked_ids": 5}
    monitor = Monitor(segments=["region"], limits=limits)
    junk = [{"id": n, "score": 0.9, "model": f"u{n}", "region": f"u{n}"} for n in range(5)]
    monitor.predict(junk)
    real = labelled(cells(tp=4), model="real", region="eu")
    assert "`forget`" in monitor.predict(real)["errors"][0]["reason"]
    monitor.shards.forget([row["model"] for row in junk])
    assert monitor.predict(real)["accepted"] == 4
    assert list(monitor.report(model="real")["segments"]["region"]) == ["eu"]


def test_a_later_model_of_the_same_name_starts_clean():
    settings = {"baseline": {"period": "1h"}, "labels": {"delay": "0s"}}
    used, fresh = Monitor(**settings), Monitor(**settings)
    used.predict(labelled(cells(tp=300, tn=300)))
    used.label({"id": "tp0", "label": 0, "model": "default"})
    used.label({"id": "early", "label": 1, "model": "default"})
    for monitor in (used, fresh):
        monitor.wait(2 * HOUR)
    assert used.report()["baseline"]["ready"]
    used.shards.forget(["default"])
    assert used.models() == {}
    assert not used.scrape().all("classifier_predictions_total")
    for monitor in (used, fresh):
        monitor.predict([{"id": id, "score": 0.3} for id in ("tp0", "early")])
    assert used.report() == fresh.report()


@pytest.mark.parametrize(("horizon", "kept"), [("30d", []), ("auto", ["defualt"])])
def test_a_silent_model_leaves_by_itself_and_finds_its_baseline_if_it_returns(horizon, kept):
    monitor = Monitor(baseline={"period": "1h"}, labels={"delay": "0s", "horizon": horizon})
    monitor.predict(
        [*labelled(matrix := cells(tp=300, tn=300)), {"id": "x", "score": 0.1, "model": "defualt"}]
    )
    monitor.wait(36 * DAY)
    assert list(monitor.models()) == ["default", "defualt"]
    monitor.wait(2 * DAY)
    assert (monitor.models(), monitor.shards.model_names()) == ({}, ["default", *kept])
    monitor.predict(labelled(cells(tp=1), "new"))
    assert monitor.report()["baseline"]["confusion"] == matrix


@pytest.mark.parametrize("failing", ["commit", "scrub"])
def test_a_removal_on_a_full_disk_is_whole_or_not_at_all(failing, tmp_path, monkeypatch):
    def fail(*_):
        raise StorageError("full")

    monitor = Monitor(tmp_path)
    monitor.predict(labelled(cells(tp=2, fn=2)))
    monitor.report()
    with monkeypatch.context() as patched, pytest.raises(StorageError):
        patched.setattr(monitor.store, failing, fail)
        monitor.shards.erase(["fn0"])
    expected = cells(tp=2, fn=2 if failing == "commit" else 1)
    assert monitor.report()["confusion"] == expected
    monitor.crash_and_restart()
    assert monitor.report()["confusion"] == expected


def test_a_retracted_label_stays_out_until_a_later_one_comes():
    monitor = Monitor()
    monitor.predict({"id": "a1", "score": 0.1})
    monitor.label(label := {"id": "a1", "label": 1, "time": monitor.now})
    monitor.wait(HOUR)
    assert monitor.label({"id": "a1", "retract": True})["accepted"] == 1
    assert monitor.label(label)["overruled"] == 1
    assert (monitor.find("a1")[0]["fate"], monitor.misses()) == ("waiting", [])
    monitor.label({"id": "a1", "label": 0, "retract": False})
    assert monitor.find("a1")[0]["fate"] == "tn"
    (error,) = monitor.label({"id": "a1", "retract": "please"})["errors"]
    assert error["reason"] == "retract 'please' must be true or false"


def test_a_retraction_reaches_every_class():
    monitor = Monitor(classes=["cat", "dog"])
    monitor.predict({"id": "a", "scores": [0.2, 0.8], "label": "cat"})
    assert monitor.label({"id": "a", "retract": True})["accepted"] == 1
    assert [each["fate"] for each in monitor.find("a")] == ["waiting"] * 2
    monitor.wait(31 * DAY)
    assert monitor.scrape().events("label", "unmatched") == 0
