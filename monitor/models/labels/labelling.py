"""What a model's history shows of how it is labelled: the evidence that windows are settled by."""

from dataclasses import dataclass, field

from monitor.clock import DAY, LONG_AGO
from monitor.domain.cells import CELLS, FN, FP, STATES, TP, WAITING
from monitor.models.history.history import KNOWN, RECEIVED, UNTIMED, WEIGHTLESS, Entries
from monitor.models.labels.coverage import Coverage, Shortfall
from monitor.models.labels.delay import DAYS_KEPT, learned_delay, steady_start
from monitor.models.labels.feeds import (
    LONG_WEEKEND,
    SUDDEN,
    is_overdue,
    is_stalled,
    labelling_began,
    late_start,
    past_silences,
)
from monitor.models.state import ModelState

# Labels of true negatives play no part in recall or precision.
_FEEDS = (FN, TP, FP)
_TOO_MANY_FOR_NO_MISS = 1000


@dataclass(frozen=True)
class Outage:
    """A time in which one cell's labels did not come."""

    cell: int
    start: int
    # None while it goes on.
    end: int | None
    # Otherwise a good model may have had no such labels to bring.
    is_sure: bool = True


@dataclass(frozen=True)
class Labelling:
    entries: Entries
    # When steady traffic and its feeds had begun, and the end of any history without label times.
    began: int
    loaded_through: int
    learned_delay: int | None
    # Misses whose waits are known.
    timed_misses: int
    # Whether any prediction has weight 0.
    has_weightless: bool
    # The time up to which every feed is known to have delivered.
    delivered_through: int
    # The cells whose feed has stopped, wholly or in part.
    stalled: list[int]
    # Those whose labels have not come, and those whose labels came late, all at once.
    outages: list[Outage]
    backlogs: list[Outage]
    # The cohorts that have only some of their labels.
    shortfalls: list[Shortfall]
    # The times of any predictions that were made long before the first label.
    before_labelling: list[tuple[int, int]]

    @property
    def past_shortfalls(self) -> list[Shortfall]:
        return [each for each in self.shortfalls if each.cell not in self.stalled]

    def losses(self, step: int, now: int) -> list[tuple[int, int]]:
        """In order, the times of predictions that lost labels in a mishap that is surely over."""
        reach = self.learned_delay or 0
        found = [
            (each.start - reach, each.end + step)
            for each in self.outages
            if each.end and SUDDEN * (now - each.end) > each.end - each.start
        ]
        found += [(each.first * step, each.stop * step) for each in self.past_shortfalls]
        return sorted(found + self.before_labelling)

    @classmethod
    def of(cls, state: ModelState, now: int, retention: int, live: bool) -> "Labelling":
        history, step = state.history, state.history.step
        # Far enough back for the labels that came in the days kept, even after a feed has stopped.
        latest_miss = int(state.last_few_known[FN].max())
        oldest = min(now, latest_miss) if latest_miss > LONG_AGO else now
        first = max((oldest - 2 * retention - DAYS_KEPT * DAY) // step, 0)
        entries, reset = history.entries(first), max(state.baseline.reset_at // step, first)
        loaded = entries.cohort[entries.bucket == UNTIMED]
        # Loaded labels do not show when the feeds delivered.
        known = history.entries(int(loaded.max(initial=reset)), KNOWN)
        # Files are received all at once.
        received = history.entries(reset, RECEIVED) if live else known
        since_reset = entries.between(reset, 1 << 50)
        evidence = _Evidence(state, now, since_reset, known, received, Coverage(since_reset))
        feeds = {cell: evidence.about(cell) for cell in _FEEDS}
        outages = [outage for each in feeds.values() for outage in each.outages]
        backlogs = [backlog for each in feeds.values() for backlog in each.backlogs]
        began, unlabelled = state.first_time, []
        if state.first_time >= first * step and len(entries.rows):
            began = max(steady_start(entries) * step, began)
            if (labelled_from := labelling_began(entries, known) * step) > began + DAY:
                unlabelled, began = [(state.first_time, labelled_from)], labelled_from
        ends = sorted({(each.end or 0) // step for each in backlogs})
        # Cohorts that lost their first labels would seem slow.
        gaps = [
            ((2 * each.start - each.end) // step, each.end // step) for each in outages if each.end
        ]
        watched = entries.without([(start // step, end // step) for start, end in unlabelled])
        return cls(
            entries,
            began=max(began, *(each.began for each in feeds.values())),
            loaded_through=(int(loaded[-1]) + 1) * step if len(loaded) else LONG_AGO,
            learned_delay=learned_delay(watched.without(gaps), step, state.longest_wait, ends),
            timed_misses=watched.take(watched.bucket < UNTIMED).total(FN),
            has_weightless=bool((entries.bucket == WEIGHTLESS).any()),
            delivered_through=min(each.delivered_through for each in feeds.values()),
            stalled=[cell for cell, each in feeds.items() if each.is_stalled],
            outages=outages,
            backlogs=backlogs,
            shortfalls=[shortfall for each in feeds.values() for shortfall in each.shortfalls],
            before_labelling=unlabelled,
        )


@dataclass
class _Feed:
    delivered_through: int
    shortfalls: list[Shortfall]
    is_stalled: bool
    began: int = LONG_AGO
    outages: list[Outage] = field(default_factory=list)
    backlogs: list[Outage] = field(default_factory=list)


@dataclass(frozen=True)
class _Evidence:
    """A model's history since its last reset: by cohort, by when known, and by when received."""

    state: ModelState
    now: int
    entries: Entries
    known: Entries
    received: Entries
    coverage: Coverage

    def about(self, cell: int) -> _Feed:
        state, entries, coverage, step = (
            self.state,
            self.entries,
            self.coverage,
            self.state.history.step,
        )
        current, last_few = self.now // step, int(state.last_few_known[cell].min())
        # A side's rows may be waiting for either of its labels.
        both = state.last_few_known.reshape(*CELLS, -1)[cell // STATES, :WAITING]
        shortfalls = coverage.shortfalls(cell, min(int(both.min()), self.now) // step)
        feed = _Feed(state.latest_label, shortfalls, any(each.is_latest for each in shortfalls))
        for silence, is_lost in past_silences(self.known, cell, current):
            if not coverage.has_other_label(cell, silence.start, silence.end, current):
                outage = Outage(cell, silence.start * step, silence.end * step)
                (feed.outages if is_lost else feed.backlogs).append(outage)
        if (start := late_start(entries, self.known, cell, current)) is not None:
            is_sure = entries.between(0, start).total(TP) >= _TOO_MANY_FOR_NO_MISS
            feed.began = start * step
            feed.outages.append(Outage(cell, int(entries.cohort[0]) * step, feed.began, is_sure))
        since = last_few // step
        if is_overdue(entries, cell, since) and not coverage.has_other_label(
            cell, since, current, current
        ):
            feed.delivered_through = min(state.latest_label, last_few)
            has_stopped = is_stalled(self.received, cell, current)
            feed.is_stalled |= has_stopped
            if has_stopped or self.now - last_few > LONG_WEEKEND * step:
                feed.outages.append(Outage(cell, last_few, None))
        return feed
