"""What is wrong with a model, in sentences. Each finding has an alert."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from msgspec import UNSET

from monitor.clock import iso_time
from monitor.config.values import spell_number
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
_SHIFTS = {
    "flood": "Far more predictions{} are being flagged than usual at these hours",
    "stuck": "Many of the scores{} have lately been stuck on one value",
    "moved": "The latest scores{} are far from those of the days before",
}


def findings_of(model: ModelView) -> list[Finding]:
    return in_order(_Examiner(model).findings())


def in_order(findings: Iterable[Finding]) -> list[Finding]:
    """The most pressing first. What a model's classes all find is listed once."""
    distinct = {each.subject: each for each in findings}
    return sorted(distinct.values(), key=lambda each: _ORDER[each.kind])


@dataclass(frozen=True)
class _Examiner:
    model: ModelView

    def findings(self) -> Iterator[Finding]:
        model = self.model
        yield from self._silence()
        # A model that has gone quiet is no longer exported, so no other alert stands for it.
        if model.silence and not model.active:
            return
        for alarm in alarm_reports(model):
            if alarm.cleared is None:
                yield self._drop(alarm)
        for place, (name, window) in enumerate(model.watched.items()):
            yield from self._in_window(name, window, is_main=not place)
        if shift := "flood" if model.alarm.is_flooded else model.scores_shift:
            text = _SHIFTS[shift].format(self._of_class)
            yield self._finding(c.SCORES_SHIFT, f"{text}; check the model's inputs and its release")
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
        where = self._of_class + (f" in {alarm.segment} = {alarm.value}" if alarm.segment else "")
        began, (before, after) = wording.moment(alarm.began, self.model.timezone), alarm.levels
        text = f"{'Precision' if alarm.kind == 'precision' else 'Recall'}{where} fell"
        if before is not None and after is not None and after < before:
            text += " from {} to about {}".format(*wording.percents(before, after))
        else:
            text += f", with {alarm.evidence}"
        if blamed := alarm.mostly_in:
            text += f", mostly in {blamed.segment} = {blamed.value}"
        text += f", starting around {began}"
        if alarm.kind == "flags":
            text = (
                f"{alarm.flags:,} of {alarm.predictions:,} predictions{where} flagged since "
                f"{began}, where about {alarm.expected_flags:,.0f} were expected"
            )
        if alarm.version and alarm.version != alarm.value:
            text += f", after the release of {alarm.version}"
        if alarm.new_threshold is not None:
            text += f", after the threshold changed to {spell_number(alarm.new_threshold)}"
        concern, place = c.DROPS[alarm.kind], {"segment": alarm.segment, "value": alarm.value}
        return self._finding(concern, text, since=alarm.began, **place)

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
