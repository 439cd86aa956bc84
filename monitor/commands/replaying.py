"""Gives `report` and `backfill` an engine that has seen their files."""

from argparse import Namespace
from functools import partial
from itertools import chain

from monitor.clock import wall_clock
from monitor.commands.progress import FileProgress
from monitor.commands.shortcuts import reading_of
from monitor.config import Config
from monitor.domain.events import NO_LABEL
from monitor.engine.replay import Replay
from monitor.errors import InputError
from monitor.inputs.decode.decode import CLOCK_SKEW
from monitor.inputs.decode.raw import quoted
from monitor.inputs.files.baseline import BaselineFiles
from monitor.inputs.files.whole import WholeFiles
from monitor.tuning import tune_for_batches


def replay_files(args: Namespace, config: Config, progress: FileProgress) -> Replay:
    tune_for_batches()
    replay = Replay(config, BaselineFiles(config), wall_clock() + CLOCK_SKEW)
    predictions = WholeFiles(
        args.predictions, reading_of(args, "prediction", True), config, progress
    )
    labels = WholeFiles(args.labels, reading_of(args, "label", True), config, progress)
    has_labels = False
    for batch, on_rejected in chain(predictions.batches(), labels.batches()):
        has_labels |= batch.kind == "label" and bool((batch.events.label != NO_LABEL).any())
        replay.add(batch, on_rejected)
    replay.finish(partial(progress.show, "Joining"))
    if predictions.first_id is not None:
        if has_labels and not replay.has_joined:
            raise nothing_joins(predictions.first_id, labels.first_id, "model" in labels.seen)
        if not args.labels and "label" not in predictions.seen and config.fields.label:
            raise InputError(
                f"{', '.join(args.predictions)}: no column is named {config.fields.label!r} (found "
                f"{', '.join(map(quoted, predictions.names[:20])) or 'none'}), and there is no "
                "--labels. Name the column that holds the truth with --field label=COLUMN, or give "
                "--labels; to go without, pass --field label="
            )
    return replay


def nothing_joins(prediction_id: object, label_id: object, names_models: bool) -> InputError:
    models = (
        ". The labels also name a model, and so score no other; if that column means something "
        "else, pass --label-field model="
    )
    return InputError(
        f"no label joins a prediction: the predictions have ids such as {quoted(prediction_id)}, "
        f"and the labels such as {quoted(label_id)}. Name the columns that match with --field "
        f"id=COLUMN and --label-field id=COLUMN{models * names_models}"
    )
