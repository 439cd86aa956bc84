"""Why a number is absent or provisional, in words that say what would bring it."""

from monitor.clock import SECOND, iso_time, rough_duration
from monitor.domain.cells import NEGATIVE, POSITIVE, WAITING
from monitor.domain.ratios import Ratios
from monitor.models.baseline import MINIMUM_PER_CLASS, BaselineView
from monitor.models.settling import FEW_MISSES
from monitor.models.views import ModelView, WindowView

_NO_POSITIVES = "no labelled positives"
_NO_NEGATIVES = "no labelled negatives"
_NOTHING_FLAGGED = "no flagged prediction is labelled"
_SET_DELAY = "set labels.delay if you know it"
_FAIR_SAMPLE = "label a sample of them, or set labels.assume_negative_after"


def reasons(
    ratios: Ratios, rows: int, withheld: str | None, baseline: BaselineView
) -> dict[str, str]:
    """For each number at the operating threshold, the reason to give if it is absent."""
    empty = None if ratios.tp + ratios.fp + ratios.fn + ratios.tn else "no labels yet"
    empty = empty if rows else "no predictions in the window"
    one_sided = no_negatives = None
    if ratios.no_unflagged_labels:
        one_sided = f"no unflagged prediction is labelled, so misses cannot be seen; {_FAIR_SAMPLE}"
    elif ratios.no_flagged_labels:
        one_sided = "no flagged prediction is labelled, so hits cannot be seen"
    else:
        one_sided = withheld
    if ratios.no_negative_labels:
        no_negatives = f"no label is negative, so false alarms cannot be seen; {_FAIR_SAMPLE}"
    skewed = empty or one_sided or no_negatives
    precision = (
        empty or no_negatives or (_NOTHING_FLAGGED if ratios.flagged else "nothing is flagged")
    )
    if not baseline.ready:
        drift = "no baseline yet"
    else:
        drift = (
            precision if ratios.precision != ratios.precision else "the baseline has no precision"
        )
    return {
        "recall": empty or one_sided or _NO_POSITIVES,
        "precision": precision,
        "specificity": empty or one_sided or _NO_NEGATIVES,
        "npv": skewed or "no unflagged prediction is labelled",
        "mcc": skewed or "a row or a column of the matrix is empty",
        "roc_auc": skewed or (_NO_NEGATIVES if ratios.tp + ratios.fn else _NO_POSITIVES),
        "ppv_drift": drift,
        **dict.fromkeys(
            ("accuracy", "prevalence", "f1", "f2", "f0_5", "average_precision"),
            skewed or _NO_POSITIVES,
        ),
    }


def why_withheld(model: ModelView, window: WindowView) -> str | None:
    """The reason to hold back a recall that the cells alone would give."""
    if window.may_omit_flags and not window.counts.rows[1].any():
        return "every flagged prediction has weight 0; let a random share through, weighted up"
    if window.cut_short:
        return f"it is too early to tell how long misses take to be labelled; {_SET_DELAY}"
    if model.settling.too_few_misses and window.counts.rows[:, WAITING].any():
        return f"fewer than {FEW_MISSES} misses are labelled, and more may come; {_SET_DELAY}"
    return None


def why_provisional(model: ModelView, window: WindowView) -> str | None:
    unlabelled = window.counts.rows[:, WAITING].any()
    if unlabelled and window.holds_unsettled:
        reason = "the totals include predictions whose slow labels are still to come"
        if not (settled := window.settled_counts):
            return f"{reason}; {_SET_DELAY}"
        ratios = Ratios(settled.operating_cells)
        numbers = {"recall": float(ratios.recall), "precision": float(ratios.precision)}
        known = " and ".join(
            f"{name} {value:.4f}" for name, value in numbers.items() if value == value
        )
        return f"{reason}. The {settled.rows.sum():,} settled ones alone give {known or 'no ratio'}"
    if window.cut_short or (unlabelled and model.settling.provisional):
        return f"labels slower than any seen so far may still come; {_SET_DELAY}"
    return None


def describe_delay(model: ModelView) -> str:
    delay = rough_duration(model.settling.delay)
    return {
        "configured": f"label delay {delay}",
        "learned": f"label delay {delay}, learned",
        "horizon": f"label delay not learned yet, so taken to be {delay}",
    }[model.settling.delay_source]


def baseline_progress(baseline: BaselineView, timed: bool) -> str:
    rows = baseline.counts.rows.sum(axis=0)
    counts = " and ".join(
        f"{min(rows[label], MINIMUM_PER_CLASS)} of {MINIMUM_PER_CLASS} {name}"
        for label, name in ((POSITIVE, "positives"), (NEGATIVE, "negatives"))
    )
    if not timed or baseline.last is None:
        return counts
    end = iso_time(baseline.last // SECOND * SECOND)
    if min(rows[POSITIVE], rows[NEGATIVE]) >= MINIMUM_PER_CLASS:
        return f"it has enough labels, and needs predictions settled up to {end}"
    return f"{counts}; it also needs predictions settled up to {end}"
