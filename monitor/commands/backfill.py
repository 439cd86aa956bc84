import re
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from itertools import islice
from zoneinfo import ZoneInfo

import numpy as np

from monitor.clock import DAY, HOUR, MINUTE, SECOND, iso_time, wall_clock
from monitor.commands.progress import FileProgress
from monitor.commands.replaying import replay_files
from monitor.commands.shortcuts import config_from
from monitor.config.values import Duration
from monitor.domain.periods import period_starts
from monitor.engine.past_windows import PastWindows
from monitor.errors import ConfigError, InputError
from monitor.forked import shared_map, usable_cores
from monitor.inputs.decode.times import TimeReader
from monitor.outputs.prometheus.backfill import Backfill
from monitor.outputs.prometheus.catalog import CATALOG
from monitor.report.absence import describe_delay

_STEPS_AT_A_TIME = 48
# Each is one model at one step, and takes about 0.2 MB.
_VIEWS_AT_A_TIME = 24
_LOOKBACK = 5 * MINUTE
# How far back Prometheus may still hold its scrapes outside any block.
_HEAD = 3 * HOUR
_OWN_LABELS = {label for each in CATALOG if "model" in each.labels for label in each.labels}


def run(args: Namespace) -> int:
    config = config_from(args)
    target, step = dict(map(_target_label, args.target_label)), _step(args.step)
    start, end = (_time(args, option, config.timezone) for option in ("start", "end"))
    with FileProgress() as progress:
        replay = replay_files(args, config, progress)
        files = ", ".join(args.predictions)
        if not replay.engine.models.names():
            raise InputError(f"{files}: there are no predictions in it")
        if not replay.timed:
            raise InputError(
                f"{files}: no prediction has a time, so there is no history; name the column "
                "that holds it with --field time=COLUMN"
            )
        past = PastWindows(replay)
        times = _times(past, start, end, step, config.timezone)
        backfill = _count(past, times, progress)
    for part in backfill.text(target):
        sys.stdout.buffer.write(part.encode())
    print(*_notes(past, backfill, times), sep="\n", file=sys.stderr)
    return 1 if progress.rejected else 0


def _count(past: PastWindows, times: range, progress: FileProgress) -> Backfill:
    def count(run: range) -> Backfill:
        part, left = Backfill(run), iter(reversed(run))
        together = max(_VIEWS_AT_A_TIME // len(past.final.models), 1)
        while snapshots := list(map(past.before, islice(left, together))):
            part.add(snapshots)
        return part

    # Latest first: that has the most series, so too large an output is refused at once.
    backfill = Backfill(times)
    backfill.include(count(times[-1:]))
    ends = range(len(times) - 1, 0, -_STEPS_AT_A_TIME)
    runs = [times[max(end - _STEPS_AT_A_TIME, 0) : end] for end in ends]
    cores = min(usable_cores(), len(runs))
    with closing(shared_map(count, runs, cores, partial(progress.warn, "backfill"))) as parts:
        for done, part in enumerate(parts):
            progress.show("Counting", done / len(runs))
            backfill.include(part)
    return backfill


def _target_label(pair: str) -> tuple[str, str]:
    name, _, value = pair.partition("=")
    if not re.fullmatch(r"(?!__)[a-zA-Z_][a-zA-Z0-9_]*", name) or not value:
        problem = "write NAME=VALUE, as in job=threshold-monitor"
    elif not value.isprintable():
        problem = "the value must be printable text"
    elif name in _OWN_LABELS:
        problem = f"the monitor sets {name} itself"
    else:
        return name, value
    raise ConfigError(f"--target-label {pair!r}: {problem}")


def _step(text: str) -> int:
    try:
        step = Duration(text)
    except ValueError as error:
        raise ConfigError(f"--step: {error}") from None
    if not step or step % SECOND:
        raise ConfigError(f"--step: {text} must be a whole number of seconds, and at least 1s")
    return int(step)


def _time(args: Namespace, option: str, timezone: str) -> int | None:
    if (text := getattr(args, option)) is None:
        return None
    reader = TimeReader(ZoneInfo(timezone), lambda _: None)
    if not 0 <= (time := reader.milliseconds([text])[0]) < np.inf:
        raise ConfigError(f"--{option}: {text!r} is not a time; write it as 2026-03-01T00:00:00Z")
    return int(time)


def _times(
    past: PastWindows, start: int | None, end: int | None, step: int, timezone: str
) -> range:
    """Steps are counted from a midnight, so that a day's window is among the samples."""
    first, last = past.first_prediction + 1, past.last_settled + 1
    midnight = int(period_starts(DAY, timezone)(first, first)[0])
    first, last = max(first, start or 0), last if end is None else min(last, end)
    if times := range(first + (midnight - first) % step, last + 1, step):
        return times
    raise InputError(
        f"there is nothing to print: predictions begin at {iso_time(past.first_prediction)} "
        f"and are settled up to {iso_time(past.last_settled)}; check --start, --end and "
        "--step, or set labels.delay"
    )


def _notes(past: PastWindows, backfill: Backfill, times: range) -> Iterator[str]:
    yield f"Printed history from {iso_time(times[0])} to {iso_time(times[-1])}."
    for model in past.final.models:
        if model.settling.time < past.final.now:
            yield (
                f"Model {model.key.title!r} is settled up to "
                f"{iso_time(model.settling.time)} ({describe_delay(model)})."
            )
        if model.settling.time < past.final.now and model.settling.delay_source == "horizon":
            yield "It has no recall until the delay is known; pass --label-delay."
    if backfill.passed_series_limit:
        yield "Some segments or thresholds were left out to keep within limits.series."
    if times.step > _LOOKBACK:
        yield "Graphs will have gaps: Prometheus looks back 5m for a sample, less than --step."
    if times[-1] > wall_clock() - _HEAD:
        yield (
            "Warning: this reaches into the last 3 hours. Importing it can cost a running "
            "Prometheus its own latest samples; give an earlier --end."
        )
