"""The part of the terminal report that is not measured: advice and estimates."""

from collections.abc import Iterator

from rich.console import RenderableType
from rich.text import Text

from monitor.config.schema import SERVED
from monitor.config.values import spell_threshold
from monitor.outputs.terminal.cells import amount_text, grid, moment, ratio_text
from monitor.report.schema import EarlyPrecision, EarlyRecall, ModelReport

# An estimate whose bounds are further apart than this is given as a range alone.
_WIDE = 0.2


def advice_lines(model: ModelReport) -> Iterator[RenderableType]:
    if found := model.at_prevalence:
        values = f"PPV {ratio_text(found.ppv)}, NPV {ratio_text(found.npv)}"
        yield f"At prevalence {found.prevalence:g}: {values}"
    advice = model.advice
    if advice.absent:
        yield f"No threshold advice: {advice.absent}"
        return
    settings = advice.settings
    miss = (
        "at its amount" if isinstance(settings.miss_cost, str) else amount_text(settings.miss_cost)
    )
    costs = f"miss {miss}, false positive {amount_text(settings.false_positive_cost)}"
    goals = {
        f"Lowest cost ({costs})": advice.lowest_cost,
        f"Best F{settings.beta:g}": advice.best_f_score,
    }
    if settings.min_recall:
        goals[f"Recall's lower bound over {settings.min_recall:g}"] = advice.min_recall
    table = grid("Advice", "Threshold", "Recall", "Precision", "Cost")
    now = map(ratio_text, (model.recall, model.precision))
    table.add_row(
        "Now", spell_threshold(model.threshold), *now, amount_text(advice.current_cost or 0)
    )
    for goal, point in goals.items():
        if point:
            ratios = map(ratio_text, (point.recall, point.precision))
            at = "flag nothing" if point.threshold is None else spell_threshold(point.threshold)
            table.add_row(goal, at, *ratios, amount_text(point.cost))
        else:
            table.add_row(goal, "too few positives")
    yield from ("", table)
    best = advice.lowest_cost
    if model.threshold == SERVED and best and (advice.current_cost or 0) < best.cost:
        yield "The decisions as served cost less than any one threshold would."


def estimate_lines(model: ModelReport) -> Iterator[RenderableType]:
    lines, estimates = [], model.estimates
    if (recall := estimates.early_recall) and model.recall is not None:
        lines.append(f"recall {_early(recall.recall, recall)}")
    if (precision := estimates.early_precision) and model.precision is not None:
        lines.append(f"precision {_early(precision.precision, precision)}")
    if found := estimates.from_scores:
        values = f"recall {ratio_text(found.recall)} and precision {ratio_text(found.precision)}"
        lines.append(f"{values}, from scores calibrated on the baseline")
    if estimates.score_drift is not None:
        lines.append(
            f"score drift {ratio_text(estimates.score_drift)} from the baseline (KS distance)"
        )
    if lines:
        yield from (
            "",
            "Estimates for the latest predictions, not measurements:",
            *(f"  {line}" for line in lines),
        )


def early_headlines(model: ModelReport) -> Iterator[RenderableType]:
    """While a ratio is not settled, its estimate is all that is known."""
    recall, precision = model.estimates.early_recall, model.estimates.early_precision
    if recall and model.recall is None:
        yield Text(f"Early recall: {_early(recall.recall, recall)}", style="bold")
    if precision and model.precision is None:
        yield Text(f"Early precision: {_early(precision.precision, precision)}", style="bold")


def _early(share: float, early: EarlyRecall | EarlyPrecision) -> str:
    value = f"{ratio_text(early.bounds.lower)} to {ratio_text(early.bounds.upper)}"
    if early.bounds.upper - early.bounds.lower <= _WIDE:
        value = f"{ratio_text(share)} ({value})"
    return f"{value}, for predictions of {moment(early.since)} to {moment(early.through)}"
