"""Harmless patterns of traffic. Mean recall stays 0.9, and only how it wobbles differs.

Hits are labelled within an hour, and misses after a lognormal median of three days. A campaign is
50 to 500 positives within six hours that share one recall, drawn from a beta distribution.
"""

from dataclasses import dataclass

import numpy as np

from monitor.clock import DAY, HOUR
from tests.support.traffic import Traffic

USUAL_RECALL = 0.9
SEGMENT_VALUES = 20


@dataclass(frozen=True)
class Pattern:
    in_campaigns: float = 0
    campaign_sd: float = 0.1
    # Each is in points of recall: a daily cycle, weekends under the mean, and a draw for each day.
    cycles: float = 0
    daily_sd: float = 0
    # Whose labels wait until Monday: "flagged" or "all".
    idle_at_weekends: str = ""
    miss_wait: int = 3 * DAY


MIXED = Pattern(in_campaigns=0.3, cycles=0.03, daily_sd=0.015)
PATTERNS = {
    "Independent": Pattern(),
    "Half in campaigns, sd 10 points": Pattern(in_campaigns=0.5),
    "The same, sd 20 points": Pattern(in_campaigns=0.5, campaign_sd=0.2),
    "Daily and weekly cycles of 4 points": Pattern(cycles=0.04),
    "Day-to-day sd 3 points": Pattern(daily_sd=0.03),
    "Flagged cases not reviewed at weekends": Pattern(idle_at_weekends="flagged"),
    "No labels at weekends": Pattern(idle_at_weekends="all"),
    "Mixed": MIXED,
    "Mixed, every label within the hour": Pattern(0.3, cycles=0.03, daily_sd=0.015, miss_wait=0),
}


def patterned(seed, days, pattern, positives=1000, change=None):
    """As many negatives as positives, of which 10% are flagged, so that precision is 0.9.

    `change` is given each row's day, label, segment value and chance of a flag, and returns that
    chance.
    """
    random = np.random.default_rng(seed)
    time, recall = _positives(random, days, pattern, positives)
    day = time / DAY
    recall += pattern.cycles * (np.sin(2 * np.pi * day) + np.where(day % 7 >= 5, -1, 0.4))
    recall += pattern.daily_sd * random.normal(size=days + 1)[day.astype(int)]
    negatives = random.poisson(positives * days)
    time = np.append(time, random.random(negatives) * days * DAY)
    label = np.repeat([1, 0], [len(recall), negatives]).astype(np.int8)
    chance = np.append(recall, np.full(negatives, 0.1))
    order = np.argsort(time)[: np.count_nonzero(time < days * DAY)]
    time, label, chance = time[order].astype(np.int64), label[order], chance[order]
    value = random.integers(0, SEGMENT_VALUES, len(time))
    flagged = random.random(len(time)) < (
        change(time / DAY, label, value, chance) if change else chance
    )
    is_slow = (label == 1) & ~flagged & (pattern.miss_wait > 0)
    slow = pattern.miss_wait * random.lognormal(0, 1, len(time))
    known = np.floor(time + np.where(is_slow, slow, HOUR * random.random(len(time))))
    if pattern.idle_at_weekends:
        waits = (known // DAY % 7 >= 5) & (flagged | (pattern.idle_at_weekends == "all"))
        known[waits] = (known[waits] // (7 * DAY) + 1) * 7 * DAY
    return Traffic(time, np.where(flagged, 0.9, 0.1), label, known, known.copy(), value)


def _positives(random, days, pattern, a_day):
    """Each one's time, and its recall before the cycles."""
    alone = random.poisson(a_day * days * (1 - pattern.in_campaigns))
    sizes = random.integers(50, 501, random.poisson(a_day * days * pattern.in_campaigns / 275))
    starts = np.repeat(random.random(len(sizes)) * days * DAY, sizes)
    strength = USUAL_RECALL * (1 - USUAL_RECALL) / pattern.campaign_sd**2 - 1
    shared = random.beta(USUAL_RECALL * strength, (1 - USUAL_RECALL) * strength, len(sizes))
    return (
        np.append(
            random.random(alone) * days * DAY, starts + random.random(len(starts)) * 6 * HOUR
        ),
        np.append(np.full(alone, USUAL_RECALL), np.repeat(shared, sizes)),
    )


def recall_falls(day):
    return lambda days, label, _, chance: chance - 0.2 * ((days >= day) & (label == 1))


def one_value_falls(day):
    return lambda days, label, value, chance: np.where(
        (days >= day) & (label == 1) & (value == 0), 0.5, chance
    )


def precision_falls(day):
    """To 0.5, which is as low as it can go with as many negatives as positives."""
    return lambda days, label, _, chance: np.where((days >= day) & (label == 0), 0.9, chance)
