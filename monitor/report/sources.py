"""What is wrong with the sources. These findings are the monitor's own, and no one model's."""

from collections.abc import Iterable

from monitor.domain.health import SourceHealth
from monitor.report import concerns as c
from monitor.report import wording
from monitor.report.overview import Status
from monitor.report.schema import Finding

# No model can have this name.
THE_MONITOR = ""


def source_status(sources: Iterable[SourceHealth]) -> Status:
    """A source that is down falls behind too, and that is no second finding."""
    down, lagging, unmeasured = [], [], {}
    for each in sources:
        behind = _finding(
            c.SOURCE_LAGGING,
            each,
            f"is {wording.duration(each.lag)} behind, and so are the windows and alarms",
        )
        if not each.is_up:
            cause = (each.error or "the log says why").rstrip(".")
            text = f"cannot be read, so the numbers may be old or incomplete: {cause}"
            down.append(_finding(c.SOURCE_DOWN, each, text))
            unmeasured[behind.subject] = "the source cannot be read"
        elif each.lag > c.LONGEST_LAG:
            lagging.append(behind)
    return Status(THE_MONITOR, down + lagging, None, False, unmeasured)


def _finding(concern: c.Concern, source: SourceHealth, text: str) -> Finding:
    text = f"The source {source.name} {text}."
    return Finding(concern.kind, concern.severity, text, concern.alert, source=source.name)
