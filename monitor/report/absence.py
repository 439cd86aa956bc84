"""Why a number is absent or provisional, in words that say what would bring it."""

from monitor.clock import rough_duration
from monitor.domain.cells import FN, FP, NEGATIVE, POSITIVE, TP, WAITING
from monitor.domain.ratios import Ratios, Withheld
from monitor.models.labels.withholding import Doubt
from monitor.models.snapshot.types import ModelView, WindowView
from monitor.models.state import FEW_LABELS
from monitor.models.windows.baseline import MINIMUM_PER_CLASS, BaselineView
from monitor.report.wording import duration

_NO_POSITIVES = "no labelled positives"
_NO_NEGATIVES = "no labelled negatives"
_NOTHING_FLAGGED = "no flagged prediction is labelled"
_SET_DELAY = "set labels.delay if you know it"
_FAIR_SAMPLE = "label a sample of them, or set labels.assume_negative_after"
_RESEND = "send them, or else run `baseline reset` or leave those days out of the files"
_FEEDS = {FN: "misses", TP: "hits", FP: "false positives"}
_DOUBTS = {
    Doubt.ROWS_FORGOTTEN: "the window reaches back past the rows that are held; it fills with time",
    Doubt.NOTHING_UNFLAGGED: (
        "every score so far is flagged, and none is on the other side of the threshold, so misses "
        "cannot be seen. Either the score is the confidence in the predicted class (name that "
        "class's column in fields.predicted), or only flagged rows are logged (log the others "
        "too). If neither, check the threshold"
    ),
    Doubt.WEIGHTLESS: (
        "predictions on one side have weight 0, and no others stand for them; let a random share "
        "through, weighted up"
    ),
    Doubt.VALUE_UNLABELLED: (
        "one segment value has hits and no labelled unflagged prediction, so its misses cannot be "
        "seen; label a sample of them as for the other values"
    ),
    Doubt.FLAGS_NEVER_LABELLED: (
        "no flagged prediction has ever had a label, so hits cannot be seen; label a sample of them"
    ),
    Doubt.FLAGGED_LABELS_MISSING: f"labels of flagged predictions are missing; {_RESEND}",
    Doubt.MISSES_MISSING: f"labels of misses are missing; {_RESEND}",
    Doubt.HORIZON_OUTRUN: (
        "labels take nearly as long as labels.horizon, so slower ones are lost; lengthen it"
    ),
    Doubt.DELAY_UNKNOWN: (
        f"it is too early to tell how long misses take to be labelled; {_SET_DELAY}"
    ),
    Doubt.TOO_FEW_MISSES: (
        f"fewer than {FEW_LABELS} misses have been seen to arrive, and more may come; {_SET_DELAY}"
    ),
    Doubt.NOTHING_SETTLED: (
        "no prediction is old enough to have its slow labels; give older ones, or a shorter "
        "labels.delay"
    ),
}


def describe_doubt(doubt: Doubt) -> str:
    return _DOUBTS[doubt]


def reasons(
    ratios: Ratios, rows: int, doubt: Doubt | None, baseline: BaselineView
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
        one_sided = doubt and _DOUBTS[doubt]
    if doubt and Withheld.PRECISION in doubt.withheld:
        empty = _DOUBTS[doubt]
    if ratios.no_negative_labels:
        no_negatives = f"no label is negative, so false positives cannot be seen; {_FAIR_SAMPLE}"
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


def why_provisional(model: ModelView, name: str) -> str | None:
    window = model.windows[name]
    unlabelled, labelled = (
        window.counts.rows[:, WAITING].any(),
        window.counts.rows[:, :WAITING].sum(),
    )
    if any(str(each) == name and labelled < (each.labels or 0) for each in model.settings.windows):
        return f"only {labelled:,} settled rows have a label, so the window holds them all"
    if window.settled and window.settled.doubt is Doubt.NOTHING_SETTLED:
        return f"slow labels are still to come for every prediction; {_SET_DELAY}"
    if settled := window.settled:
        return (
            "the counts include predictions whose slow labels are still to come, so the ratios "
            f"are those of the {settled.counts.rows.sum():,} settled ones"
        )
    if unlabelled and window.holds_unsettled:
        return f"the totals include predictions whose labels may still come; {_SET_DELAY}"
    if window.doubt is Doubt.DELAY_UNKNOWN or (unlabelled and model.settling.provisional):
        return f"labels slower than any seen so far may still come; {_SET_DELAY}"
    return None


def stalled_feeds(model: ModelView) -> list[str]:
    return [name for cell, name in _FEEDS.items() if cell in model.stalled]


def describe_stall(feeds: str) -> str:
    return f"Some or all labels of {feeds} have stopped coming; check the job that sends them"


def label_warnings(model: ModelView) -> list[str]:
    stalled = [f"{describe_stall(name)}." for name in stalled_feeds(model)]
    outrun = "Labels take nearly as long as labels.horizon, so slower ones are lost; lengthen it."
    return stalled + [outrun] * model.settling.outruns_horizon


def describe_settling(model: ModelView, window: WindowView) -> str:
    """A delay that is only assumed is not worth telling while it holds nothing back."""
    is_behind = model.arrivals and model.settling.time < model.arrivals.now
    is_waiting = is_behind or window.counts.rows[:, WAITING].any()
    if model.settling.delay_source == "horizon" and not is_waiting:
        return "no prediction is waiting for its label"
    return describe_delay(model)


def describe_delay(model: ModelView) -> str:
    delay = rough_duration(model.settling.delay)
    return {
        "configured": f"label delay {delay}",
        "learned": f"label delay {delay}, learned",
        "horizon": f"label delay not learned yet, so taken to be {delay}",
    }[model.settling.delay_source]


def baseline_progress(baseline: BaselineView, settled: int, timed: bool) -> str:
    rows = baseline.counts.rows.sum(axis=0)
    counts = " and ".join(
        f"{min(rows[label], MINIMUM_PER_CLASS)} of {MINIMUM_PER_CLASS} {name}"
        for label, name in ((POSITIVE, "positives"), (NEGATIVE, "negatives"))
    )
    if not timed or baseline.last is None or baseline.last <= settled:
        return counts
    more = f"another {duration(baseline.last - settled)} of settled predictions"
    if min(rows[POSITIVE], rows[NEGATIVE]) >= MINIMUM_PER_CLASS:
        return f"it has enough labels, and needs {more}"
    return f"{counts}; it also needs {more}"
