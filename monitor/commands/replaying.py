"""Gives `report`, `backfill` and `evaluate` an engine that has seen their files."""

from argparse import Namespace
from collections.abc import Sequence
from functools import partial
from itertools import chain

from monitor.clock import wall_clock
from monitor.commands.progress import FileProgress
from monitor.commands.shortcuts import NamedFields, field_shortcuts, reading_of
from monitor.commands.sides import LabelSides
from monitor.config import Config
from monitor.config.schema import Kind
from monitor.domain.events import NO_LABEL
from monitor.engine.replay import Replay
from monitor.errors import InputError
from monitor.forked import usable_cores
from monitor.inputs.decode.decode import CLOCK_SKEW
from monitor.inputs.decode.raw import quoted
from monitor.inputs.files.baseline import BaselineFiles
from monitor.inputs.files.whole import Input, Observer, WholeFiles, name_of
from monitor.tuning import tune_for_batches


def replay_files(args: Namespace, config: Config, progress: FileProgress) -> Replay:
    """For a command, which has the process and the machine's cores to itself."""
    tune_for_batches()
    named = field_shortcuts(args)
    return replay_inputs(args.predictions, args.labels, named, config, progress, usable_cores())


def replay_inputs(
    scored: Sequence[Input],
    truth: Sequence[Input],
    named: NamedFields,
    config: Config,
    progress: Observer,
    cores: int = 1,
) -> Replay:
    replay = Replay(config, BaselineFiles(config), wall_clock() + CLOCK_SKEW)

    def files(inputs: Sequence[Input], kind: Kind) -> WholeFiles:
        reading = reading_of(named, kind, has_labels=bool(truth), needs_labels=True)
        return WholeFiles(inputs, reading, config, progress, cores)

    predictions, labels = files(scored, "prediction"), files(truth, "label")
    has_labels, sides = False, LabelSides()
    for batch, on_rejected in chain(predictions.batches(), labels.batches()):
        has_labels |= batch.kind == "label" and bool((batch.events.label != NO_LABEL).any())
        sides.note(batch)
        replay.add(batch, on_rejected)
    sides.check(", ".join(map(name_of, truth or scored)))
    replay.finish(partial(progress.show, "Joining"))
    if predictions.first_id is not None:
        if has_labels and not replay.has_joined:
            raise nothing_joins(predictions.first_id, labels.first_id, "model" in labels.seen)
        if not truth and "label" not in predictions.seen and config.fields.label:
            raise InputError(
                f"{', '.join(map(name_of, scored))}: no column is named "
                f"{config.fields.label!r} (found "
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
