"""What `report` and `evaluate` make of a replay."""

from collections.abc import Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from monitor.commands.progress import FileNotes
from monitor.engine.reading import cases_of
from monitor.engine.replay import Replay
from monitor.inputs.decode.raw import quoted
from monitor.models.snapshot.cases import Case
from monitor.outputs.page.document import offline_page
from monitor.outputs.page.origin import Origin, origin_of
from monitor.outputs.page.steps import Steps, saved_steps
from monitor.report.build import build_report
from monitor.report.schema import Report

_PROBLEMS_SAVED = 5


@dataclass(frozen=True)
class Page:
    """What a saved page holds beside the report. It does not keep the engine's rows alive."""

    misses: list[Case]
    timezone: str
    steps: Sequence[Steps]
    origin: Origin

    def html(self, report: Report, ids: int) -> str:
        # A rejected row may quote its id.
        origin = replace(self.origin, problems=self.origin.problems[:ids])
        return offline_page(report, self.misses, self.timezone, self.steps, origin, ids)


class Summary:
    def __init__(self, replay: Replay, notes: FileNotes) -> None:
        self._engine, self.snapshot = replay.engine, replay.totals()
        self.report = build_report(self.snapshot, replay.timed)
        self.report.rejected, self.report.sample = notes.rejected, self._engine.config.sample
        self.origin = origin_of(replay, notes.roles, notes.listed[:_PROBLEMS_SAVED])
        self._contradiction = replay.contradictions.example()

    def page(self) -> Page:
        misses = cases_of(self._engine).latest_misses(None)
        steps = saved_steps(self._engine, self.snapshot, self.report)
        return Page(misses, self._engine.config.timezone, steps, self.origin)

    def oddities(self) -> list[str]:
        counts = {
            "Labels whose id matches no prediction": self.origin.unmatched_labels,
            "Repeated predictions, counted once": self.origin.repeated_predictions,
        }
        notes = [f"{note}: {count:,}" for note, count in counts.items() if count]
        if example := self._contradiction:
            notes.append(
                "Labels that contradict another for their id, with no time to say which is right: "
                f"{self.origin.contradictory_labels:,}. Of two without times, the last one read "
                f"stands. Id {quoted(example.id)} counts as {example.truth}. Keep one label for "
                "each id, or give each the time when it became known"
            )
        return notes
