"""What is wrong with a model, in sentences. Each finding has an alert rule that tests the same."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from msgspec import UNSET

from monitor.clock import iso_time
from monitor.domain.ratios import Ratios, ranking
from monitor.models.labels.fairness import Unfair
from monitor.models.snapshot.types import ModelView, WindowView
from monitor.models.windows.counts import ScoreCounts
from monitor.report import concerns as c
from monitor.report import wording
from monitor.report.absence import describe_outrun, describe_skew, describe_stall, stalled_feeds
from monitor.report.alarms import alarm_reports, is_blind, why_unarmed
from monitor.report.schema import Alarm, Finding
from monitor.report.scores import ranking_warning
from monitor.report.silence import silences, what_stopped
from monitor.report.tables import bounds_of, ratio
from monitor.report.window import drift_parts, floor_of

_ORDER = {kind: place for place, kind in enumerate(c.CONCERNS)}
_DROPS = {
    "recall": c.RECALL_DROP,
    "segment_recall": c.SEGMENT_RECALL_DROP,
    "precision": c.PRECISION_DROP,
}


def findings_of(model: ModelView, timed: bool = True) -> list[Finding]:
    return in_order(_Examiner(model, timed).findings())


def in_order(findings: Iterable[Finding]) -> list[Finding]:
    """The most pressing first. What a model's classes all find is listed once."""
    distinct = {each.subject: each for each in findings}
    return sorted(distinct.values(), key=lambda each: _ORDER[each.kind])


@dataclass(frozen=True)
class _Examiner:
    model: ModelView
    timed: bool

    def findings(self) -> Iterator[Finding]:
        model = self.model
        yield from self._silence()
        # A model that has gone quiet is no longer exported, so no other alert stands for it.
        if model.silence and not model.active:
            return
        for alarm in alarm_reports(model.alarm, self.timed):
            if alarm.cleared is None:
                yield self._drop(alarm)
        for place, (name, window) in enumerate(model.watched.items()):
            yield from self._in_window(name, window, is_main=not place)
        yield from self._feeds()
        if is_blind(model) and (reason := why_unarmed(model)):
            yield self._finding(c.NOT_ARMED, f"The alarm{self._of_class} is not armed: {reason}")

    @property
    def _of_class(self) -> str:
        return f" for class {name}" if (name := self.model.key.class_name) else ""

    def _finding(self, concern: c.Concern, text: str, **more: Any) -> Finding:
        more = {"class_name": self.model.key.class_name or UNSET} | more
        return Finding(concern.kind, concern.severity, f"{text}.", concern.alert, **more)

    def _drop(self, alarm: Alarm) -> Finding:
        what = "Precision" if alarm.kind == "precision" else "Recall"
        where = f" in {alarm.segment} = {alarm.value}" if alarm.segment else ""
        text, (before, after) = f"{what}{self._of_class}{where} fell", alarm.levels
        if before is not None and after is not None:
            text += " from {} to about {}".format(*wording.percents(before, after))
        else:
            text += f", with {alarm.evidence}"
        if blamed := alarm.mostly_in:
            text += f", mostly in {blamed.segment} = {blamed.value}"
        return self._finding(
            _DROPS[alarm.kind],
            f"{text}, starting around {wording.moment(alarm.began, self.model.timezone)}",
            since=alarm.began,
            segment=alarm.segment,
            value=alarm.value,
        )

    def _silence(self) -> Iterator[Finding]:
        if (concern := what_stopped(self.model)) and self.model.silence:
            length, _ = silences(self.model)[concern]
            text = f"No prediction has come for {wording.duration(length)}; check the classifier"
            if concern is c.LABELS_STOPPED:
                text = (
                    f"Predictions have been coming for {wording.duration(length)} with no label, "
                    "so a drop would go unseen; check the job that sends labels"
                )
            since = iso_time(self.model.silence.now - length)
            yield self._finding(concern, text, since=since, class_name=UNSET)

    def _feeds(self) -> Iterator[Finding]:
        if stalled := " and ".join(stalled_feeds(self.model)):
            yield self._finding(c.FEED_STALLED, describe_stall(f"{stalled}{self._of_class}"))
        if self.model.settling.outruns_horizon:
            text = describe_outrun(self.model, f"Labels{self._of_class}")
            yield self._finding(c.HORIZON_OUTRUN, text)

    def _in_window(self, name: str, window: WindowView, is_main: bool) -> Iterator[Finding]:
        counts = (window.settled or window).counts
        ratios = Ratios(counts.operating_cells, window.withheld)
        over = "the settled rows" if window.settled else "all rows"
        if self.model.silence or not is_main:
            over = wording.window(name, is_latest=not self.model.silence)

        def finding(concern: c.Concern, text: str) -> Finding:
            return self._finding(concern, text, window=name)

        if (floor := floor_of(self.model, ratios, counts)) and ratios.recall < floor.floor:
            recall, level = wording.percents(float(ratios.recall), floor.floor)
            text = f"Recall{self._of_class} is {recall} over {over}, under the floor of {level}"
            if floor.breached:
                yield finding(c.BELOW_FLOOR, text)
            elif is_main and counts.weighted_rows:
                yield finding(c.WEIGHTED_BELOW_FLOOR, f"{text}; with weights, that may be chance")
        if not is_main:
            return
        auc = ratio(ratios.unless_skewed(ranking(counts.ranked_bins)[0]))
        if warning := ranking_warning(counts, auc):
            yield finding(c.RANKING_REVERSED, f"Over {over}{self._of_class}, {warning}")
        if fall := self._ppv_fall(ratios, counts):
            yield finding(
                c.PPV_DRIFT,
                f"Over {over}, the classifier's own errors have taken precision{self._of_class} "
                f"{100 * fall:.1f} points under its baseline",
            )
        if Unfair.SKEWED in window.doubts:
            yield finding(
                c.COVERAGE_SKEWED, f"Over {over}{self._of_class}, {describe_skew(counts)}"
            )

    def _ppv_fall(self, ratios: Ratios, counts: ScoreCounts) -> float | None:
        """Precision also moves with prevalence, as on a quiet weekend, and that is no fault."""
        if not (parts := drift_parts(ratios, self.model.baseline.ratios)[0]):
            return None
        _, (_, at_best) = bounds_of(ratios, counts.row_weights)
        allowed = c.PPV_FALL + float(at_best - ratios.precision)
        return -parts.classifier if parts.classifier < -allowed else None
