"""Gives `report` and `backfill` an engine that has seen their files."""

from argparse import Namespace
from functools import partial

from monitor.clock import wall_clock
from monitor.commands.progress import FileProgress
from monitor.config import Config
from monitor.engine.replay import Replay
from monitor.inputs.decode.decode import CLOCK_SKEW
from monitor.inputs.files.baseline import BaselineFiles
from monitor.inputs.files.whole import read_files
from monitor.tuning import tune_for_batches


def replay_files(args: Namespace, config: Config, progress: FileProgress) -> Replay:
    tune_for_batches()
    replay = Replay(config, BaselineFiles(config), wall_clock() + CLOCK_SKEW)
    for batch in read_files(config, args.predictions, args.labels, progress):
        replay.add(batch)
    replay.finish(partial(progress.show, "Joining"))
    return replay
