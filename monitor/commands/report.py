import sys
from argparse import Namespace
from pathlib import Path

import msgspec

from monitor.commands.compared import check_compared
from monitor.commands.progress import FileProgress
from monitor.commands.replaying import replay_files
from monitor.commands.shortcuts import config_from
from monitor.commands.summary import Summary
from monitor.errors import ConfigError, InputError, MonitorError
from monitor.inputs.files.reader import display_name
from monitor.models.labels.fairness import Unfair
from monitor.report.absence import describe_doubt
from monitor.report.schema import Report

_CHECK_FAILED = 3


def run(args: Namespace) -> int:
    config = config_from(args)
    if args.html:
        inputs = [*args.predictions, *args.labels, args.config]
        _refuse_to_overwrite(args.html, inputs + [s.baseline.file for s in config.all_settings])
    with FileProgress(map(display_name, [*args.predictions, *args.labels])) as progress:
        replay = replay_files(args, config, progress)
    summary = Summary(replay, progress)
    report = summary.report
    check_compared(report, config, args.compare or ())
    for note in summary.oddities():
        print(note, file=sys.stderr)
    if args.html:
        _write(args.html, summary.page().html(report, args.html_ids))
    if args.json:
        print(msgspec.json.format(msgspec.json.encode(report)).decode())
    else:
        from monitor.outputs.terminal.report import print_report

        print_report(report, config.timezone)
        if progress.rejected and report.models:
            print(f"\nThese numbers leave out the rejected rows: {progress.rejected:,}.")
        if unmatched := summary.origin.unmatched_labels:
            print(f"\nThese numbers leave out the labels that match no prediction: {unmatched:,}.")
    if not report.models and not report.rejected:
        raise InputError(f"{', '.join(args.predictions)}: there are no predictions in it")
    for key, model in report.each_class():
        if model.ranking_warning and args.json and not args.check:
            print(f"Model {key.title!r}: {model.ranking_warning}.", file=sys.stderr)
    if args.check and not _passes_check(report):
        return _CHECK_FAILED
    for view in summary.snapshot.models:
        for window in view.windows.values():
            if Unfair.NOTHING_UNFLAGGED in window.doubts:
                reason = describe_doubt(Unfair.NOTHING_UNFLAGGED, view, window)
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
