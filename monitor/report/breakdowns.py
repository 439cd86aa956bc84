"""A window's numbers by threshold, by segment value and by period."""

import numpy as np
from msgspec.structs import asdict

from monitor.clock import SECOND, iso_time
from monitor.domain.arrays import Array
from monitor.domain.cells import CELLS, WAITING
from monitor.domain.ratios import Ratios, divide
from monitor.models.snapshot.types import ModelView, WindowView
from monitor.models.windows.counts import ratios_at_points
from monitor.report import schema
from monitor.report.stack import Stack
from monitor.report.tables import bounded_points, in_runs, point_columns, ratio_list

_NO_ROWS = np.zeros(CELLS, np.int64)


def by_threshold(stack: Stack) -> list[list[schema.ThresholdPoint]]:
    points = [each.settings.exported_points for each in stack.models]
    sizes, nothing = list(map(len, points)), np.zeros_like(stack.withheld)
    ratios, shown = ratios_at_points(stack.counts, points, stack.withheld), None
    if any(each.settled for each in stack.windows):
        shown = ratios_at_points([each.counts for each in stack.windows], points, nothing)
    baselines = [each.baseline.counts for each in stack.models]
    drift = (
        ratios.precision - ratios_at_points(baselines, points, stack.baseline_withheld).precision
    )
    thresholds = [each for own in points for each in own]
    more = thresholds, ratio_list(ratios.specificity), ratio_list(drift)
    return in_runs(map(schema.ThresholdPoint, *point_columns(ratios, shown), *more), sizes)


def by_segment(stack: Stack) -> list[dict[str, dict[str, schema.SegmentPoint]]]:
    sizes = [sum(map(len, each.segments.values())) for each in stack.windows]
    tables = [
        (cells, basis.segments[field].get(value, _NO_ROWS))
        for window, basis in zip(stack.windows, stack.bases, strict=True)
        for field, values in window.segments.items()
        for value, cells in values.items()
    ]
    shown, judged = np.array(tables, np.int64).reshape(-1, 2, *CELLS).swapaxes(0, 1)
    ratios = Ratios(judged, stack.withheld.repeat(sizes))
    rates = np.where(np.isnan(ratios.specificity), np.nan, divide(ratios.fp, ratios.fp + ratios.tn))
    bounded = bounded_points(
        ratios, stack.late_share.repeat(sizes), stack.row_weights.repeat(sizes, 0), Ratios(shown)
    )
    points = (
        schema.SegmentPoint(**asdict(point), false_positive_rate=rate)
        for point, rate in zip(bounded, ratio_list(rates), strict=True)
    )
    return [
        {field: {value: next(points) for value in own} for field, own in each.segments.items()}
        for each in stack.windows
    ]


def history_of(model: ModelView, window: WindowView, timed: bool) -> schema.History | None:
    if not (chart := window.chart):
        return None
    periods = by_period(model, window, chart.cells, timed)
    return schema.History(chart.length // SECOND if timed else chart.length, periods)


def by_period(
    model: ModelView, window: WindowView, cells: dict[int, Array], timed: bool = True
) -> list[schema.Period]:
    if not cells:
        return []
    ratios, starts = Ratios(np.stack(list(cells.values())), window.withheld), list(cells)
    last_settled = np.searchsorted(starts, model.settling.time, "right") - 1
    late = (np.arange(len(starts)) >= last_settled) & window.holds_unsettled
    settled = ~(late & ratios.cells[..., WAITING].any(axis=1))
    points = bounded_points(ratios, window.late_share, window.counts.row_weights, None)
    for late_one in np.flatnonzero(~settled):
        # Bounds know nothing of the labels that a period still lacks.
        points[late_one].recall_bounds = points[late_one].precision_bounds = None
    drifts = ratio_list(ratios.precision - model.baseline.ratios.precision)
    return [
        schema.Period(
            **asdict(point),
            start=iso_time(start) if timed else start,
            settled=is_settled,
            ppv_drift=drift,
        )
        for point, start, is_settled, drift in zip(
            points, starts, settled.tolist(), drifts, strict=True
        )
    ]
