"""Alarms in the report, and in words."""

from dataclasses import asdict

from monitor.alarm.watch import AlarmView
from monitor.clock import iso_time
from monitor.views import Json


def alarm_reports(alarm: AlarmView, timed: bool) -> list[Json]:
    """Oldest first. Without times, row numbers stand in their place."""

    def when(time: int | None) -> str | int | None:
        return iso_time(time) if timed and time is not None else time

    return [
        {
            "time": iso_time(each.fired) if timed else None,
            "row": None if timed else each.fired,
            "cleared": when(each.cleared),
            "began": when(each.began),
            "reference_recall": each.reference_recall,
            "misses": round(each.misses),
            "expected_misses": each.expected_misses,
            "segments": [asdict(found) for found in alarm.blame if each.cleared is None],
        }
        for each in alarm.episodes
    ]


def describe_alarm(alarm: Json) -> str:
    fired = moment(alarm["time"] or alarm["row"])
    return (
        f"Recall dropped from {alarm['reference_recall']:.3f}, starting around "
        f"{moment(alarm['began'])}. Since then there were {alarm['misses']:,} misses where "
        f"{alarm['expected_misses']:,.1f} were expected. The alarm fired at {fired}."
    )


def describe_blame(found: Json) -> str:
    return (
        f"{found['segment']} = {found['value']}: {found['misses']:,.0f} misses, "
        f"{found['expected_misses']:,.1f} expected"
    )


def moment(when: str | int) -> str:
    return f"row {when:,}" if isinstance(when, int) else f"{when[:19]}Z"
