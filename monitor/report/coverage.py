"""Whether some groups of predictions are labelled far more often than others."""

from monitor.domain.arrays import Array
from monitor.domain.cells import WAITING
from monitor.models.labels.fairness import COVERAGE_SKEW


def coverage_of(groups: Array) -> list[float]:
    """From counts by group and state, the labelled share of each group that has any rows."""
    return [sum(each[:WAITING]) / sum(each) for each in groups.tolist() if any(each)]


def is_skewed(groups: Array) -> bool:
    coverage = coverage_of(groups)
    return max(coverage, default=0) > COVERAGE_SKEW * min(coverage, default=0)
