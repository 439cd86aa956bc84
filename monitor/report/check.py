"""What `report --check` fails on: anything that would page."""

from collections.abc import Iterator, Sequence

from monitor.domain.model_key import ModelKey
from monitor.models.views import ModelView
from monitor.report.schema import Report, WindowReport
from monitor.report.window import window_report


def failures(report: Report, latest: Sequence[ModelView]) -> Iterator[str]:
    """An alarm, a reversed ranking, or the floor breached by the totals or a `latest` window."""
    for key, model in report.each_class():
        for alarm in (each for each in model.alarms if each.cleared is None):
            where = f", in {alarm.segment!r} = {alarm.value!r}" if alarm.segment else ""
            kind = alarm.kind.replace("_", " ")
            yield f"the {kind} alarm is firing for model {key.title!r}{where}"
        if model.ranking_warning:
            yield f"for model {key.title!r}, {model.ranking_warning}"
        yield from _floor(key, model)
    for view in latest:
        for window in view.windows:
            yield from _floor(view.key, window_report(view, window))


def _floor(key: ModelKey, report: WindowReport) -> Iterator[str]:
    if report.recall_floor and report.recall_floor.breached:
        yield (
            f"recall {report.recall:.4f} is under the floor of {report.recall_floor.floor} for "
            f"model {key.title!r}, in window {report.window}"
        )
