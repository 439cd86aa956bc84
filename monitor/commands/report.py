import gc
import logging
import sys
from argparse import Namespace

import msgspec

from monitor.commands.progress import FileProgress
from monitor.commands.shortcuts import config_from
from monitor.core.snapshot import Snapshot
from monitor.errors import InputError
from monitor.files.history import load_history
from monitor.logs import configure_logs
from monitor.views.report import build_report


def run(args: Namespace) -> int:
    config = config_from(args)
    configure_logs(logging.ERROR)
    gc.freeze()
    with FileProgress() as progress:
        history = load_history(config, args.predictions, args.labels, progress)
    snapshot = history.engine.snapshot_everything(history.timed)
    report = build_report(snapshot, history.timed) | {"rejected": progress.rejected.total()}
    _note_oddities(snapshot, history.engine.ledger.lone_labels())
    if args.json:
        print(msgspec.json.format(msgspec.json.encode(report)).decode())
    else:
        from monitor.views.terminal import print_report

        print_report(report, config.timezone)
    if not report["models"] and not report["rejected"]:
        raise InputError(f"{', '.join(args.predictions)}: there are no predictions in it")
    return 1 if report["rejected"] else 0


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
