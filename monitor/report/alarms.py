"""Alarms in the report."""

from dataclasses import astuple

from monitor.clock import iso_time
from monitor.models.alarm.watch import AlarmView
from monitor.report.schema import Alarm, Blame, Moment


def alarm_reports(alarm: AlarmView, timed: bool) -> list[Alarm]:
    """Oldest first. Without times, row numbers stand in their place."""

    def when(time: int) -> Moment:
        return iso_time(time) if timed else time

    return [
        Alarm(
            time=iso_time(each.fired) if timed else None,
            row=None if timed else each.fired,
            cleared=None if each.cleared is None else when(each.cleared),
            began=when(each.began),
            reference_recall=each.reference_recall,
            misses=round(each.misses),
            expected_misses=each.expected_misses,
            segments=[Blame(*astuple(found)) for found in alarm.blame if each.cleared is None],
        )
        for each in alarm.episodes
    ]
