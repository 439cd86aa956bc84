"""Versions of one model: what is said of each, and of a fall that came with one."""

from dataclasses import replace

import numpy as np
import pytest

from monitor.clock import DAY, HOUR
from monitor.report.overview import statuses
from monitor.report.schema import Subject
from tests.support.alarm_runs import days_of, replayed, settings_for
from tests.support.inprocess import START, Monitor
from tests.support.rows import cells, labelled
from tests.support.traffic import feed, simulate
from tests.trust.faults import BREAKS, weekly_releases

VERSIONED = {"fields": {"version": "version"}, "labels": {"delay": "0s"}}


def lived(traffic, step=DAY):
    monitor = Monitor(block_bits=16, **settings_for(traffic))
    for _ in feed(monitor, traffic, step):
        pass
    return monitor


def test_a_bad_release_pages_no_later_than_the_same_fall_and_is_named():
    plain, named = (replayed(weekly_releases(0, named)) for named in (False, True))
    assert [(each.kind, each.release) for each in named] == [("recall", "v9")]
    assert named[0].fired <= plain[0].fired
    monitor = lived(weekly_releases(0, days=BREAKS + 6))
    report, scrape = monitor.report(), monitor.scrape()
    assert report["findings"][0]["text"].endswith(", after the release of v9.")
    *_, good, bad = report["versions"]
    assert (bad["against"], bad["recall_difference"]["bounds"]["upper"] < 0) == (["v8"], True)
    for version, truth in ((good, 0.85), (bad, 0.55)):
        assert version["recall_bounds"]["lower"] < truth < version["recall_bounds"]["upper"]
    exported = scrape.all("classifier_version_recall_ratio")
    assert [each.labels["model_version"] for each in exported] == ["v6", "v7", "v8", "v9"]
    assert scrape.value("classifier_release_timestamp_seconds", to="v9") == (
        (START + BREAKS * DAY) / 1000
    )


def test_a_rollback_ends_it_within_a_day_and_its_late_misses_do_not_page_again():
    traffic = weekly_releases(0, bad_days=5, days=BREAKS + 35)
    (episode,) = replayed(traffic)
    assert BREAKS + 5 < days_of(episode)[1] <= BREAKS + 6
    monitor = lived(traffic)
    report = monitor.report()
    assert [(each["version"], each["withdrawn"]) for each in report["alarms"]] == [("v9", True)]
    assert report["versions"][-1]["recall"] == pytest.approx(0.55, abs=0.04)
    (status,) = statuses(monitor.shards)
    assert status.withdrawn == {Subject("recall_drop"): "v9"}


def with_canary(flags_kept):
    traffic, random = simulate(0, 24, miss_wait=HOUR), np.random.default_rng(1)
    is_canary = (traffic.time > 20 * DAY) & (random.random(len(traffic.time)) < 0.1)
    traffic.score[is_canary & (random.random(len(traffic.time)) > flags_kept)] = 0.1
    return replace(traffic, version=is_canary.astype(int))


def test_a_canary_is_set_against_the_version_beside_it():
    _, canary = lived(with_canary(0.8)).report()["versions"]
    assert (canary["against"], canary["side_by_side"]) == (["v0"], True)
    bounds = canary["recall_difference"]["bounds"]
    assert bounds["lower"] < -0.18 < bounds["upper"] < 0


def test_a_canary_that_flags_nothing_pages_by_its_own_name():
    first, *_ = replayed(with_canary(0))
    assert (first.kind, first.value, days_of(first)[0] < 20.5) == ("flags", "v1", True)


def test_a_change_of_the_served_threshold_is_marked_and_named():
    monitor = Monitor(threshold="served")
    scores = np.random.default_rng(0).random((10, 2000)).tolist()
    for day, own in enumerate(scores):
        rows = [
            {"id": f"{day}-{n}", "score": score, "time": monitor.now + n * DAY // 2000}
            for n, score in enumerate(own)
        ]
        monitor.wait(DAY)
        monitor.predict([row | {"threshold": 0.9 if day < 8 else 0.995} for row in rows])
    report = monitor.report()
    assert [(each["change"], each["to"]) for each in report["releases"]] == [("threshold", "0.995")]
    assert report["findings"][0]["text"].endswith(", after the threshold changed to 0.995.")


def test_a_version_is_read_only_once_its_field_is_named():
    plain, versioned = Monitor(), Monitor(**VERSIONED)
    for monitor in (plain, versioned):
        monitor.predict(labelled(cells(90, 10, 10, 90), version=7))
        reply = monitor.predict({"id": "odd", "score": 0.5, "version": {"major": 1}})
        assert reply["rejected"] == (monitor is versioned)
    assert plain.report()["versions"] == []
    (version,) = versioned.report()["versions"]
    assert (version["version"], version["predictions"]) == ("7", 200)
    assert (version["recall"], versioned.report()["segments"]) == (pytest.approx(0.9, abs=0.05), {})


@pytest.mark.parametrize("seed", range(3))
def test_of_two_values_that_fall_alike_neither_is_blamed(seed):
    traffic = simulate(seed, 36, recall=lambda day: 0.9 if day < 30 else 0.7)
    value = np.random.default_rng(seed).integers(0, 2, len(traffic.time))
    assert lived(replace(traffic, value=value), 6 * DAY).report()["alarm"]["segments"] == []


def test_a_new_value_is_not_blamed_for_a_fall_that_all_share():
    traffic = simulate(0, 36, recall=lambda day: 0.9 if day < 30 else 0.7)
    by_week = replace(traffic, value=(traffic.time // (6 * DAY)).astype(int))
    assert lived(by_week, 6 * DAY).report()["alarm"]["segments"] == []
