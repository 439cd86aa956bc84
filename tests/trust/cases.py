"""The scoreboard's traffic: real label delays, healthy set-ups, and mishaps."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from monitor.clock import DAY, HOUR
from tests.support.flights import flights
from tests.support.mishaps import is_miss, stop_labels
from tests.support.outside import public_file
from tests.support.traffic import Traffic, nightly, simulate, weekdays_only, weekly
from tests.trust.living import Case

WEEK = 7 * DAY
HOLIDAY = 100 * DAY, 110 * DAY


def real(name, _seed):
    table = pd.read_csv(public_file(f"delays/{name}.csv.gz"))
    time, known = (
        (pd.to_datetime(table[key]) - pd.Timestamp(table.time[0]).floor("D")).dt.total_seconds()
        for key in ("time", "label_time")
    )
    known = 1000 * known.fillna(np.inf).to_numpy()
    score, label = table.score.to_numpy(), table.label.to_numpy(np.int8)
    return Traffic(1000 * time.to_numpy(np.int64), score, label, known, known)


def made(seed, days, rate, prevalence, waits, recall=0.8, busy=lambda time: 1):
    """`waits` are the lognormal medians for true negatives, misses, false positives and hits."""
    random = np.random.default_rng(seed)
    hours = np.arange(days * 24) * HOUR
    hours = hours.repeat(random.poisson(rate / 24 * busy(hours), len(hours)))
    time = np.sort(hours + random.integers(0, HOUR, len(hours)))
    label = random.random(len(time)) < prevalence
    flagged = random.random(len(time)) < np.where(label, recall, prevalence / 2)
    waits = np.take(waits, 2 * flagged + label) * random.lognormal(0, 0.8, len(time))
    known = np.floor(time + waits)
    return Traffic(time, np.where(flagged, 0.9, 0.1), label.astype(np.int8), known, known.copy())


NEVER = np.inf
CHARGEBACKS = NEVER, 20 * DAY, NEVER, 20 * DAY
REVIEWED = NEVER, 14 * DAY, HOUR, HOUR
ALL_LABELLED = 2 * DAY, 4 * DAY, HOUR, HOUR


def chargebacks(seed):
    return made(seed, 150, 5000, 0.005, CHARGEBACKS)


def reviewed(seed, days=150, rate=5000, prevalence=0.005):
    return made(seed, days, rate, prevalence, REVIEWED)


def office_hours(seed):
    def busy(time):
        return (time % WEEK < 5 * DAY) * (abs(time % DAY - 12.5 * HOUR) < 4 * HOUR) * 3

    traffic = made(seed, 240, 60, 0.2, (3 * DAY, 5 * DAY, DAY, DAY), busy=busy)
    day, hour = np.divmod(weekdays_only(traffic.known), DAY)
    traffic.known = traffic.arrives = np.maximum(day * DAY + 9 * HOUR + hour // 3, traffic.time)
    return traffic


def in_batches(delivery, seed):
    traffic = made(seed, 120, 2000, 0.05, ALL_LABELLED)
    return replace(traffic, arrives=delivery(traffic.known))


def holidays(seed, closed=True, at_once=False):
    """Nobody labels for ten days. The work is then done at once, or just carries on."""
    begins, ends = HOLIDAY

    def busy(time):
        return 1 - closed * ((time >= begins) & (time < ends))

    traffic = made(seed, 300, 1000, 0.1, ALL_LABELLED, busy=busy)
    idle = (ends - np.maximum(traffic.time, begins)).clip(0) * (traffic.known > begins)
    known = np.where(idle, np.maximum(traffic.known, ends), traffic.known)
    traffic.known = traffic.arrives = known if at_once else traffic.known + idle
    return traffic


def churn(seed):
    """A customer may leave at any time, and has stayed after 60 days."""
    traffic = made(seed, 200, 1000, 0.1, ALL_LABELLED)
    share = np.where(traffic.label, np.random.default_rng(seed).random(len(traffic.time)), 1)
    traffic.known = traffic.arrives = np.floor(traffic.time + 60 * DAY * share)
    return traffic


def fixed_wait(seed):
    traffic = made(seed, 100, 1000, 0.1, ALL_LABELLED)
    traffic.known = traffic.arrives = traffic.time + 30.0 * DAY
    return traffic


def growing(seed):
    return made(seed, 120, 200, 0.05, ALL_LABELLED, busy=lambda time: 2 ** (time / (20 * DAY)))


def audited(seed, days=90, share=0.02, weighted=True):
    traffic = made(seed, days, 10_000, 0.1, (DAY, DAY, HOUR, HOUR), recall=0.89)
    unflagged = traffic.score < 0.5
    traffic.arrives[some_of(unflagged, 1 - share)] = NEVER
    return replace(traffic, weight=np.where(unflagged, 1 / share, 1) if weighted else None)


def blocked(seed, days=150):
    traffic = made(seed, days, 5000, 0.02, CHARGEBACKS)
    flagged = traffic.score > 0.5
    traffic.weight = np.where(flagged, 20 * some_of(flagged, 1 / 20), 1)
    traffic.arrives[traffic.weight == 0] = NEVER
    return traffic


def some_of(rows, share):
    return rows & (np.random.default_rng(1).random(len(rows)) < share)


def steady(seed, days=70, **options):
    return simulate(seed, days, **{"recall": lambda day: 0.8} | options)


def is_hit(traffic):
    return (traffic.label == 1) & ~is_miss(traffic)


def is_true_negative(traffic):
    return (traffic.label == 0) & (traffic.score < 0.5)


def every_row(traffic):
    return traffic.label >= 0


def mishap(rows_of, first_day, days=np.inf, share=1, lost=True, label_times=True, **options):
    def traffic(seed):
        whole = steady(seed, **options | {"days": int(first_day + min(days, 10) + 40)})
        return stop_labels(whole, some_of(rows_of(whole), share), first_day, days, lost)

    return Case(traffic, {}, label_times, 4, first_day)


def improving(seed, only_positives=False):
    traffic = steady(seed, 80, recall=lambda day: 0.8 if day < 45 else 0.95)
    traffic.arrives[(traffic.label == 0) & only_positives] = NEVER
    return traffic


FRAUD = {
    "windows": ["24h", "7d", "30d"],
    "labels": {"horizon": "120d", "delay": "60d", "assume_negative_after": "60d"},
}

REAL = {
    "hotel": Case(partial(real, "hotel")),
    "sari": Case(partial(real, "sari")),
    "compas": Case(partial(real, "compas")),
    "hotel, with its delay set": Case(partial(real, "hotel"), {"labels": {"delay": "200d"}}),
    "flights": Case(lambda _: replace(flights(), value=None)),
}
HEALTHY = {
    "Steady": Case(partial(steady, recall=lambda day: 0.9), looks_a_day=3),
    "Chargebacks only, at 0.5%": Case(chargebacks),
    "Hits reviewed at once, misses in weeks": Case(reviewed),
    "The same, at 20%": Case(partial(reviewed, rate=1000, prevalence=0.2)),
    "60 cases a day in office hours": Case(office_hours, looks_a_day=2),
    "Nightly batches without times": Case(partial(in_batches, nightly), {}, False, 3),
    "Weekly batches": Case(partial(in_batches, weekly), looks_a_day=2),
    "Weekly batches without times": Case(partial(in_batches, weekly), {}, False, 2),
    "Ten days closed": Case(holidays),
    "Ten days without labelling": Case(partial(holidays, closed=False)),
    "The same, made up at once": Case(partial(holidays, closed=False, at_once=True)),
    "Every label after 30 days": Case(fixed_wait),
    "Negatives after 60 days": Case(churn),
    "Growing traffic": Case(growing),
    "A 2% audit": Case(audited),
    "Blocked payments, 1 in 20 let through": Case(blocked),
    "The same, with fraud.yaml's delay": Case(blocked, FRAUD),
    "A model that improves": Case(improving),
    "The same, with positives only": Case(partial(improving, only_positives=True)),
    "A delay set far too short": Case(steady, {"labels": {"delay": "1h"}}, looks_a_day=2),
}
MISHAPS = {
    "Misses stop": mishap(is_miss, 45),
    "Misses are held for 21 days": mishap(is_miss, 45, 21, lost=False),
    "The same, without times": mishap(is_miss, 45, 21, lost=False, label_times=False),
    "Misses are lost for 21 days": mishap(is_miss, 45, 21),
    "All labels are lost for 10 days": mishap(every_row, 45, 10),
    "Half of the misses are lost for good": mishap(is_miss, 40, share=0.5),
    "90% are lost for 10 days, of 98% labelled": mishap(is_miss, 40, 10, 0.9, labelled=0.98),
    "The same, with prompt misses": mishap(is_miss, 15, 10, 0.9, labelled=0.98, miss_wait=HOUR),
    "The same, of 50% labelled": mishap(is_miss, 15, 10, 0.9, labelled=0.5, miss_wait=HOUR),
    "30% of prompt misses are lost for 10 days": mishap(is_miss, 15, 10, 0.3, miss_wait=HOUR),
    "Half of the hits are lost for 10 days": mishap(is_hit, 15, 10, 0.5, miss_wait=HOUR),
    "Half of all labels are lost for good": mishap(every_row, 15, share=0.5, miss_wait=HOUR),
    "True negatives stop": mishap(is_true_negative, 15),
    "Prompt misses begin on day 10": mishap(is_miss, 0, 10, miss_wait=HOUR),
    "Slow misses begin on day 3": mishap(is_miss, 0, 3),
    "Slow misses begin on day 20": mishap(is_miss, 0, 20),
    "All labels begin on day 10": mishap(every_row, 0, 10),
}
CASES = REAL | HEALTHY | MISHAPS
