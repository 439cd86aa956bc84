import sys
from argparse import Namespace
from collections.abc import Iterable
from itertools import chain, islice
from pathlib import Path

import msgspec

from monitor.commands.progress import FileProgress
from monitor.commands.replaying import replay_files
from monitor.commands.shortcuts import config_from
from monitor.engine.reading import cases_of
from monitor.errors import ConfigError, InputError, MonitorError
from monitor.inputs.files.reader import display_name
from monitor.models.doubts import Doubt
from monitor.outputs.page.document import offline_page
from monitor.outputs.page.origin import Origin, origin_of
from monitor.outputs.page.steps import saved_steps
from monitor.report.absence import describe_doubt
from monitor.report.build import build_report
from monitor.report.schema import Report

_CHECK_FAILED = 3
_PROBLEMS_SAVED = 5


class _Noted(FileProgress):
    """Keeps for the page what stderr is told."""

    def __init__(self, paths: Iterable[str]) -> None:
        super().__init__()
        self.inputs, self.problems = dict.fromkeys(map(display_name, paths), ""), list[str]()

    def note_roles(self, name: str, roles: str) -> None:
        # Of a folder's many files, one stands for all that agree with it.
        if name in self.inputs or roles not in self.inputs.values():
            self.inputs[name] = roles
        super().note_roles(name, roles)

    def note_problems(
        self, name: str, count: int, problems: Iterable[tuple[int, str]], unit: str = "line"
    ) -> None:
        first = list(islice(rest := iter(problems), _PROBLEMS_SAVED - len(self.problems)))
        self.problems += [f"{name}, {unit} {line}: {problem}" for line, problem in first]
        super().note_problems(name, count, chain(first, rest), unit)


def run(args: Namespace) -> int:
    config = config_from(args)
    if args.html:
        inputs = [*args.predictions, *args.labels, args.config]
        _refuse_to_overwrite(args.html, inputs + [s.baseline.file for s in config.all_settings])
    with _Noted([*args.predictions, *args.labels]) as progress:
        replay = replay_files(args, config, progress)
    snapshot = replay.totals()
    report = build_report(snapshot, replay.timed)
    report.rejected = progress.rejected
    for name in (each for each in args.compare or () if each not in report.models):
        raise InputError(
            f"--compare: no prediction is for a model {name!r}; the models are: "
            f"{', '.join(report.models) or 'none'}. Name their column with --field model=COLUMN"
        )
    # A rejected row may quote its id.
    origin = origin_of(replay.engine, progress.inputs, progress.problems[: args.html_ids])
    _note_oddities(origin)
    if args.html:
        misses = cases_of(replay.engine).latest_misses(None)
        steps = saved_steps(replay.engine, snapshot, report)
        page = offline_page(report, misses, config.timezone, steps, origin, args.html_ids)
        _write(args.html, page)
    if args.json:
        print(msgspec.json.format(msgspec.json.encode(report)).decode())
    else:
        from monitor.outputs.terminal.report import print_report

        print_report(report, config.timezone)
        if progress.rejected and report.models:
            print(f"\nThese numbers leave out the rejected rows: {progress.rejected:,}.")
        if unmatched := origin.unmatched_labels:
            print(f"\nThese numbers leave out the labels that match no prediction: {unmatched:,}.")
    if not report.models and not report.rejected:
        raise InputError(f"{', '.join(args.predictions)}: there are no predictions in it")
    for key, model in report.each_class():
        if model.ranking_warning and args.json and not args.check:
            print(f"Model {key.title!r}: {model.ranking_warning}.", file=sys.stderr)
    if args.check and not _passes_check(report):
        return _CHECK_FAILED
    for view in snapshot.models:
        if any(each.doubt is Doubt.NOTHING_UNFLAGGED for each in view.windows.values()):
            reason = describe_doubt(Doubt.NOTHING_UNFLAGGED)
            raise InputError(f"model {view.key.title!r} has no recall: {reason}")
    return 1 if report.rejected else 0


def _passes_check(report: Report) -> bool:
    from monitor.outputs.terminal.cells import printable

    failed = False
    for name, model in report.models.items():
        for finding in model.findings:
            is_critical = finding.severity == "critical"
            failed |= is_critical
            verdict = "Check failed" if is_critical else "Warning"
            print(printable(f"{verdict} for model {name!r}: {finding.text}"), file=sys.stderr)
    if failed:
        return False
    models = [each for _, each in report.each_class()]
    if all(each.recall is None for each in models):
        reason = models[0].absent["recall"] if models else "no rows"
        raise InputError(f"there is no recall to check: {reason}")
    return True


def _refuse_to_overwrite(out: Path, inputs: list[str | Path | None]) -> None:
    if out.resolve() in {Path(each).resolve() for each in inputs if each}:
        raise ConfigError(f"--html: {out} is one of the inputs; name another file")


def _write(out: Path, html: str) -> None:
    try:
        out.write_text(html, encoding="utf-8")
    except OSError as error:
        raise MonitorError(f"--html: cannot write {out}: {error.strerror}") from None


def _note_oddities(origin: Origin) -> None:
    notes = {
        "Labels whose id matches no prediction": origin.unmatched_labels,
        "Repeated predictions, counted once": origin.repeated_predictions,
    }
    for note, count in notes.items():
        if count:
            print(f"{note}: {count:,}", file=sys.stderr)
