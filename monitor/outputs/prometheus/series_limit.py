"""Past limits.series, segments and then other thresholds are left out, a model at a time."""

from collections.abc import Mapping
from functools import lru_cache
from typing import TypeVar

from monitor.outputs.prometheus import catalog as m

T = TypeVar("T")

_ESSENTIAL, _OTHER_THRESHOLDS, _SEGMENTS = range(3)
_FOR_ALERTS = (m.FINDING, m.DROP_LEVEL, m.DROP_START, m.DROP_MOSTLY_IN, m.DROP_RELEASE)
# An importance, and a model's name.
Group = tuple[int, str]


@lru_cache(maxsize=1 << 15)
def importance(metric: m.Metric, labels: tuple[str, ...], is_set: bool, operating: str) -> int:
    """For a model's sample, and whether its value is other than 0. The lowest is kept first."""
    if metric in _FOR_ALERTS or (metric is m.SEGMENT_ALARM and is_set):
        return _ESSENTIAL
    if "segment" in metric.labels or metric is m.CLASS_MATRIX:
        return _SEGMENTS
    threshold = dict(zip(metric.labels[1:], labels, strict=False)).get("threshold", operating)
    return _ESSENTIAL if threshold == operating else _OTHER_THRESHOLDS


def within_limit(groups: Mapping[Group, list[T]], limit: int) -> tuple[list[T], int]:
    """The samples that are kept, and how many are not."""
    kept, dropped = list[T](), 0
    for group in sorted(groups):
        if group[0] == _ESSENTIAL or len(kept) + len(groups[group]) <= limit:
            kept += groups[group]
        else:
            dropped += len(groups[group])
    return kept, dropped
