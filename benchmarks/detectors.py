"""Mean positives until an alarm as recall falls from 0.90, with no label delay or tolerance.

Each detector first sees 10,000 positives at 0.90, and is tuned on streams that stay there.
"""

import math
from functools import partial

import numpy as np
from river import drift

from benchmarks.tables import print_table
from monitor.clock import DAY
from monitor.domain.events import UNIT_WEIGHT
from monitor.models.alarm.cohorts import FN, TP, Labelled
from monitor.models.alarm.detector import AlarmState, Detector

USUAL, FALLEN = 0.90, (0.85, 0.80, 0.60)
WARM_UP, RUN_LENGTH = 10_000, 20_000
TUNING_RUNS, DELAY_RUNS = 120, 600


def ours(positives_between_alarms, misses):
    """The first alarm after the warm-up, as a number of positives; the same for each detector."""
    every = 365 * DAY
    detector = Detector(AlarmState(), 0, every)
    time = (np.arange(len(misses)) * every / positives_between_alarms).astype(np.int64)
    cell, weight = np.where(misses, FN, TP), np.full(len(misses), UNIT_WEIGHT)
    labels, sent = Labelled(time, time, np.zeros_like(time), cell, weight), 0
    # Only a miss can raise the alarm.
    for end in np.flatnonzero(misses[WARM_UP:]) + WARM_UP + 1:
        now = int(time[end - 1])
        detector.note_predictions(time[sent:end], ~misses[sent:end], now)
        detector.note_labels(labels.take(slice(sent, end)), now)
        detector.judge(now)
        if detector.state.firing:
            return end - WARM_UP
        sent = end
    return None


def first_of(alarms):
    found = np.flatnonzero(alarms[WARM_UP:])
    return int(found[0]) + 1 if len(found) else None


def cusum(fallen, limit, misses):
    walk = np.where(misses, math.log((1 - fallen) / (1 - USUAL)), math.log(fallen / USUAL)).cumsum()
    return first_of(walk - np.minimum.accumulate(walk) >= limit)


def chunks(sigmas, misses, size=500):
    share = misses[: len(misses) // size * size].reshape(-1, size).mean(axis=1)
    usual = share[: WARM_UP // size]
    alarms = np.zeros((len(share), size), bool)
    alarms[:, -1] = share > usual.mean() + sigmas * usual.std(ddof=1)
    return first_of(alarms.ravel())


def from_river(detector, misses):
    for seen, miss in enumerate(misses.astype(float).tolist(), 1):
        detector.update(miss)
        if detector.drift_detected and seen > WARM_UP:
            return seen - WARM_UP
    return None


def adwin(strictness, misses):
    return from_river(drift.ADWIN(delta=math.exp(-strictness), clock=8), misses)


def page_hinkley(limit, misses):
    return from_river(drift.PageHinkley(delta=0.03, threshold=limit, alpha=1, mode="up"), misses)


def streams(runs, recall, length):
    for seed in range(runs):
        chance = np.repeat([USUAL, recall], [WARM_UP, length])
        yield np.random.default_rng([seed, round(recall * 100)]).random(len(chance)) >= chance


def run_length(detect):
    alarms = [detect(misses) for misses in streams(TUNING_RUNS, USUAL, RUN_LENGTH)]
    watched = sum(each or RUN_LENGTH for each in alarms)
    return watched / max(sum(each is not None for each in alarms), 0.5)


def tuned(detect, low, high):
    """The setting's run length rises with it. Returns the detector and its measured run length."""
    errors = {
        each: math.log(run_length(partial(detect, each)) / RUN_LENGTH) for each in (low, high)
    }
    for _ in range(8):
        best = min(errors, key=lambda each: abs(errors[each]))
        if abs(errors[best]) < 0.05:
            break
        guess = low - errors[low] * (high - low) / (errors[high] - errors[low])
        errors[guess] = math.log(run_length(partial(detect, guess)) / RUN_LENGTH)
        low, high = (guess, high) if errors[guess] < 0 else (low, guess)
    return partial(detect, best), RUN_LENGTH * math.exp(errors[best])


def mean_delay(detect, recall):
    return np.mean([detect(misses) or 5000 for misses in streams(DELAY_RUNS, recall, 5000)])


def rows():
    told = [tuned(partial(cusum, fallen), 3, 9) for fallen in FALLEN]
    limit = [mean_delay(detect, fallen) for (detect, _), fallen in zip(told, FALLEN, strict=True)]
    yield (
        "CUSUM told both recalls",
        f"{np.mean([each for _, each in told]):,.0f}",
        *map(round, limit),
    )
    for name, detect, low, high in (
        ("threshold-monitor", ours, 9000, 18000),
        ("river Page-Hinkley", page_hinkley, 4, 14),
        ("river ADWIN", adwin, 0.01, 4),
        ("Chunks of 500 at k sigma", chunks, 1.5, 3),
    ):
        detect, measured = tuned(detect, low, high)
        delays = [mean_delay(detect, fallen) for fallen in FALLEN]
        shown = (f"{own:.0f} ({own / best:.2f}x)" for own, best in zip(delays, limit, strict=True))
        yield name, f"{measured:,.0f}", *shown


def main():
    print_table(
        ("Detector", "Positives per false alarm", *(f"to {each:.2f}" for each in FALLEN)), rows()
    )
