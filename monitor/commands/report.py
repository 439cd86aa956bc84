import sys
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

import msgspec

from monitor.commands.progress import FileProgress
from monitor.commands.shortcuts import config_from
from monitor.config.schema import split_class
from monitor.core.model import EVERYTHING
from monitor.core.snapshot import Snapshot
from monitor.errors import ConfigError, InputError, MonitorError
from monitor.files.history import History, load_history
from monitor.page.document import offline_page
from monitor.tuning import tune_for_batches
from monitor.views import Json
from monitor.views.multiclass import class_title, each_class
from monitor.views.report import build_report, model_report

_CHECK_FAILED = 3


def run(args: Namespace) -> int:
    config = config_from(args)
    if args.html:
        inputs = [*args.predictions, *args.labels, args.config]
        _refuse_to_overwrite(args.html, inputs + [s.baseline.file for s in config.all_settings])
    tune_for_batches()
    with FileProgress() as progress:
        history = load_history(config, args.predictions, args.labels, progress)
    snapshot = history.totals()
    report: Json = build_report(snapshot, history.timed) | {"rejected": progress.rejected}
    _note_oddities(snapshot, history.engine.ledger.lone_labels())
    if args.html:
        misses = history.engine.cases().latest_misses(None)
        _write(args.html, offline_page(report, misses, config.timezone))
    if args.json:
        print(msgspec.json.format(msgspec.json.encode(report)).decode())
    else:
        from monitor.views.terminal import print_report

        print_report(report, config.timezone)
        if progress.rejected and report["models"]:
            print(f"\nThese numbers leave out the rejected rows: {progress.rejected:,}.")
    if not report["models"] and not report["rejected"]:
        raise InputError(f"{', '.join(args.predictions)}: there are no predictions in it")
    if args.check and (failures := list(_failures(history, report))):
        print(*failures, sep="\n", file=sys.stderr)
        return _CHECK_FAILED
    if args.check and all(each["recall"] is None for _, each in each_class(report["models"])):
        reasons = [each["absent"]["recall"] for _, each in each_class(report["models"])]
        raise InputError(f"there is no recall to check: {reasons[0] if reasons else 'no rows'}")
    return 1 if report["rejected"] else 0


def _refuse_to_overwrite(out: Path, inputs: list[str | Path | None]) -> None:
    if out.resolve() in {Path(each).resolve() for each in inputs if each}:
        raise ConfigError(f"--html: {out} is one of the inputs; name another file")


def _write(out: Path, html: str) -> None:
    try:
        out.write_text(html, encoding="utf-8")
    except OSError as error:
        raise MonitorError(f"--html: cannot write {out}: {error.strerror}") from None


def _failures(history: History, report: Json) -> Iterator[str]:
    """What would page: an alarm, or the floor breached by the totals or by a latest window."""
    reports = list(each_class(report["models"]))
    for model in history.latest_windows().models if history.timed else ():
        reports += [
            (class_title(*split_class(model.name)), model_report(model, window))
            for window in model.windows
        ]
    for name, each in reports:
        if each["alarm"] and each["window"] == EVERYTHING:
            yield f"Check failed: the recall alarm is firing for model {name!r}."
        if each["recall_floor"] and each["recall_floor"]["breached"]:
            yield (
                f"Check failed: recall {each['recall']:.4f} is under the floor of "
                f"{each['recall_floor']['floor']} for model {name!r}, in window {each['window']}."
            )


def _note_oddities(snapshot: Snapshot, lone_labels: int) -> None:
    notes = {
        "Labels whose id matches no prediction": lone_labels,
        "Repeated predictions, counted once": snapshot.counts.get("prediction/duplicate"),
        "Ids reused with another score, where the first stands": snapshot.counts.get(
            "prediction/conflict"
        ),
    }
    for note, count in notes.items():
        if count:
            print(f"{note}: {count:,}", file=sys.stderr)
