"""Why a number is absent or provisional: what has come, what is awaited, and what would help."""

import math

from monitor.clock import DAY, HOUR, MINUTE, iso_time, rough_duration
from monitor.domain.cells import FN, FP, NEGATIVE, POSITIVE, TP, WAITING
from monitor.domain.ratios import Ratios, Withheld
from monitor.models.labels.fairness import Unfair
from monitor.models.labels.withholding import Doubt, Lacking
from monitor.models.snapshot.types import ModelView, WindowView
from monitor.models.state import FEW_LABELS
from monitor.models.windows.baseline import MINIMUM_PER_CLASS, BaselineView
from monitor.models.windows.counts import ScoreCounts
from monitor.report.coverage import coverage_of
from monitor.report.wording import duration, moment, percents, several

_NO_POSITIVES = "no labelled positives"
_NO_NEGATIVES = "no labelled negatives"
_NOTHING_FLAGGED = "no flagged prediction is labelled"
_RESEND = "send them, or else run `baseline reset` or leave those days out of the files"
_WEIGHTLESS = (
    "predictions have weight 0, and no others stand for them; let a random share through, "
    'such as 1 in 20 with "weight": 20'
)
_FEEDS = {FN: "misses", TP: "hits", FP: "false positives"}
_DOUBTS: dict[Doubt, str] = {
    Lacking.ROWS: "the window reaches back past the rows that are held; it fills with time",
    Lacking.MISSES: f"labels of misses are missing; {_RESEND}",
    Lacking.HITS: f"labels of hits are missing; {_RESEND}",
    Lacking.FLAGGED_LABELS: f"labels of flagged predictions are missing; {_RESEND}",
    Unfair.NOTHING_UNFLAGGED: (
        "every score so far is flagged, and none is on the other side of the threshold, so misses "
        "cannot be seen. Either the score is the confidence in the predicted class (name that "
        "class's column in fields.predicted), or only flagged rows are logged (log the others "
        "too). If neither, check the threshold"
    ),
    Unfair.WEIGHTLESS_FLAGS: f"flagged {_WEIGHTLESS}",
    Unfair.WEIGHTLESS_UNFLAGGED: f"unflagged {_WEIGHTLESS}",
    Unfair.VALUE_UNLABELLED: (
        "one segment value has hits and no labelled unflagged prediction, so its misses cannot be "
        "seen; label a sample of them as for the other values"
    ),
    Unfair.AUDIT_ASSUMED: (
        "only a sample of unflagged predictions is labelled, so the misses among the others are "
        "assumed negative; remove labels.assume_negative_after, and give those rows a weight"
    ),
    Unfair.NO_FLAGS: (
        "no flagged prediction has ever had a label, so hits cannot be seen; label a sample of them"
    ),
}


def describe_doubt(doubt: Doubt, model: ModelView, window: WindowView) -> str:
    match doubt:
        case Lacking.A_DELAY:
            wait = "but it is too early to tell how long labels take"
            return f"{_received(model)}, {wait}{_until(model, 'until at least')}{_set_delay(model)}"
        case Lacking.SETTLED_ROWS:
            wait = "but no prediction is old enough to have its slow labels"
            if model.settling.delay_source != "horizon":
                wait += f" ({describe_delay(model)}){_until(model, 'until')}"
            return f"{_received(model)}, {wait}{_set_delay(model)}"
        case Lacking.FIRST_MISSES:
            seen = several(int(model.labels[FN]), "miss", "misses")
            wait = f"until {FEW_LABELS} have been seen to arrive"
            if model.settling.delay_source == "configured":
                wait = "for the first"
            text = f"with {seen} among them, and recall waits {wait}"
            return f"{_received(model)}, {text}{_set_delay(model)}"
        case Lacking.SLOWEST_LABELS:
            return describe_outrun(model, "labels")
        case Unfair.ONLY_POSITIVES:
            return _only_positives(model)
        case Unfair.ONLY_MISSES:
            return (
                f"of the unflagged predictions, only misses are labelled; {_get_negatives(model)}"
            )
        case Unfair.SKEWED:
            return describe_skew((window.settled or window).counts)
    return _DOUBTS[doubt]


def reasons(model: ModelView, window: WindowView, ratios: Ratios) -> dict[str, str]:
    """For each number at the operating threshold, the reason to give if it is absent."""

    def withheld(ratio: Withheld) -> str | None:
        found = (each for each in window.doubts if ratio & each.withheld)
        return next((describe_doubt(each, model, window) for each in found), None)

    empty = withheld(Withheld.EVERYTHING) if window.withheld == Withheld.EVERYTHING else None
    if not empty and not ratios.tp + ratios.fp + ratios.fn + ratios.tn:
        rows = several(int(window.counts.rows.sum()), "prediction")
        empty = f"no labels yet for the window's {rows}"
        if not window.counts.rows.any():
            end = moment(iso_time(window.covers[1] // MINUTE * MINUTE), model.timezone)
            empty = f"{_received(model)}, but no predictions in the window, which ends at {end}"
    one_sided = None
    if ratios.no_unflagged_labels:
        one_sided = (
            "no unflagged prediction is labelled, so misses cannot be seen; send the labels of "
            "the misses, or of a random sample"
        )
    elif ratios.no_flagged_labels:
        one_sided = "no flagged prediction is labelled, so hits cannot be seen"
    no_negatives = _only_positives(model) if ratios.no_negative_labels else None
    skewed = empty or one_sided or withheld(Withheld.EVERYTHING) or no_negatives
    precision = (
        empty
        or withheld(Withheld.PRECISION)
        or no_negatives
        or (_NOTHING_FLAGGED if ratios.flagged else "nothing is flagged")
    )
    if not model.baseline.ready:
        drift = "no baseline yet"
    else:
        drift = precision if math.isnan(ratios.precision) else "the baseline has no precision"
    return {
        "recall": empty or one_sided or withheld(Withheld.RECALL) or _NO_POSITIVES,
        "precision": precision,
        "specificity": empty or one_sided or withheld(Withheld.SPECIFICITY) or _NO_NEGATIVES,
        "npv": skewed or "no unflagged prediction is labelled",
        "mcc": skewed or "a row or a column of the matrix is empty",
        "roc_auc": skewed or (_NO_NEGATIVES if ratios.tp + ratios.fn else _NO_POSITIVES),
        "ppv_drift": drift,
        **dict.fromkeys(
            ("accuracy", "prevalence", "f1", "f2", "f0_5", "average_precision"),
            skewed or _NO_POSITIVES,
        ),
    }


def describe_skew(counts: ScoreCounts) -> str:
    coverage = coverage_of(counts.rows)
    thin = 0 if counts.rows[0, NEGATIVE] and coverage[0] < coverage[1] else 1
    shares, side = percents(*coverage), ("unflagged", "flagged")[thin]
    against = f", against {shares[1 - thin]} of the others" * (coverage[thin] < coverage[1 - thin])
    weight = max(coverage[1 - thin], 1 - bool(against)) / coverage[thin]
    return (
        f"{shares[thin]} of {side} predictions are labelled{against}, so recall would be biased; "
        f'if those are a random sample, give each {side} prediction "weight": {weight:.3g}'
    )


def describe_outrun(model: ModelView, labels: str) -> str:
    longer = _setting(3 * (model.settling.learned or 0))
    return (
        f"{labels} take nearly as long as labels.horizon, so slower ones are lost; lengthen it, "
        f"as in `labels: {{horizon: {longer}}}`"
    )


def _received(model: ModelView) -> str:
    predictions, labels = sum(model.predictions), int(model.labels.sum())
    return f"{several(predictions, 'prediction')} and {several(labels, 'label')} have come"


def _until(model: ModelView, word: str) -> str:
    if (due := model.settling.first_due) is None or not model.silence:
        return ""
    return f", {word} {moment(iso_time(due // MINUTE * MINUTE), model.timezone)}"


def _set_delay(model: ModelView) -> str:
    """A delay that only fits the labels so far would bring a number, and a wrong one."""
    remedy = "; set labels.delay to the time that 95% of labels take, as in `labels: {delay: 7d}`"
    if model.settling.needs_setting:
        return remedy
    return "" if model.silence else "; give older predictions too, or export the labels again later"


def _only_positives(model: ModelView) -> str:
    return (
        f"only positives are labelled, so false positives cannot be seen; {_get_negatives(model)}"
    )


def _get_negatives(model: ModelView) -> str:
    remedy = "label a random sample, whatever its truth"
    if not model.is_timed:
        return remedy
    age = _setting(max(2 * (model.settling.learned or 0), DAY))
    return f"if no news in {age} means negative, write `labels: {{assume_negative_after: {age}}}`"


def _setting(length: int) -> str:
    """Rounded up."""
    unit, name = (DAY, "d") if length >= DAY else (HOUR, "h") if length >= HOUR else (MINUTE, "m")
    return f"{math.ceil(length / unit)}{name}"


def why_provisional(model: ModelView, name: str) -> str | None:
    window = model.windows[name]
    unlabelled, labelled = (
        window.counts.rows[:, WAITING].any(),
        window.counts.rows[:, :WAITING].sum(),
    )
    if any(str(each) == name and labelled < (each.labels or 0) for each in model.settings.windows):
        return f"only {labelled:,} settled rows have a label, so the window holds them all"
    if window.settled and Lacking.SETTLED_ROWS in window.doubts:
        return "slow labels are still to come for every prediction"
    if settled := window.settled:
        return (
            "the counts include predictions whose slow labels are still to come, so the ratios "
            f"are those of the {settled.counts.rows.sum():,} settled ones"
        )
    if unlabelled and window.holds_unsettled:
        return "the totals include predictions whose labels may still come"
    if Lacking.A_DELAY in window.doubts or (unlabelled and model.settling.provisional):
        return "labels slower than any seen so far may still come"
    return None


def stalled_feeds(model: ModelView) -> list[str]:
    return [name for cell, name in _FEEDS.items() if cell in model.stalled]


def describe_stall(feeds: str) -> str:
    return f"Some or all labels of {feeds} have stopped coming; check the job that sends them"


def label_warnings(model: ModelView) -> list[str]:
    stalled = [f"{describe_stall(name)}." for name in stalled_feeds(model)]
    return stalled + [f"{describe_outrun(model, 'Labels')}."] * model.settling.outruns_horizon


def describe_settling(model: ModelView, window: WindowView) -> str:
    """A delay that is only assumed is not worth telling while it holds nothing back."""
    is_behind = model.silence and model.settling.time < model.silence.now
    is_waiting = is_behind or window.counts.rows[:, WAITING].any()
    if model.settling.delay_source == "horizon" and not is_waiting:
        return "no prediction is waiting for its label"
    return describe_delay(model)


def describe_delay(model: ModelView) -> str:
    settling, stated = model.settling, model.settings.labels.delay.fixed
    delay, so_far = rough_duration(settling.delay), rough_duration(settling.learned or 0)
    if settling.delay_source == "configured":
        return f"label delay {delay}"
    text = f"label delay {delay}, learned"
    if settling.delay_source == "horizon":
        text = "label delay not learned yet" + f", and at least {so_far}" * bool(settling.learned)
    return text + f", since labels take longer than the {stated} that is set" * (stated is not None)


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
