import re
import sys
from argparse import Namespace
from collections.abc import Iterator
from zoneinfo import ZoneInfo

import numpy as np

from monitor.clock import DAY, HOUR, MINUTE, SECOND, iso_time, wall_clock
from monitor.commands.progress import FileProgress
from monitor.commands.shortcuts import config_from
from monitor.config.schema import split_class
from monitor.config.values import Duration
from monitor.core.periods import period_starts
from monitor.errors import ConfigError, InputError
from monitor.export.backfill import Backfill
from monitor.export.catalog import CATALOG
from monitor.files.hindsight import Hindsight
from monitor.files.history import load_history
from monitor.ingest.times import TimeReader
from monitor.tuning import tune_for_batches
from monitor.views.absence import describe_delay
from monitor.views.multiclass import class_title

_LOOKBACK = 5 * MINUTE
# How far back Prometheus may still hold its scrapes outside any block.
_HEAD = 3 * HOUR
_OWN_LABELS = {label for each in CATALOG if "model" in each.labels for label in each.labels}


def run(args: Namespace) -> int:
    config = config_from(args)
    target, step = dict(map(_target_label, args.target_label)), _step(args.step)
    start, end = (_time(args, option, config.timezone) for option in ("start", "end"))
    tune_for_batches()
    with FileProgress() as progress:
        history = load_history(config, args.predictions, args.labels, progress)
        files = ", ".join(args.predictions)
        if not history.engine.model_names():
            raise InputError(f"{files}: there are no predictions in it")
        if not history.timed:
            raise InputError(
                f"{files}: no prediction has a time, so there is no history; name the column "
                "that holds it with --field time=COLUMN"
            )
        hindsight = Hindsight(history)
        times = _times(hindsight, start, end, step, config.timezone)
        backfill = Backfill(times)
        # Latest first: that has the most series, so too large an output is refused at once.
        for done, time in enumerate(reversed(times)):
            progress.show("Counting", done / len(times))
            backfill.add(hindsight.before(time))
    for part in backfill.text(target):
        sys.stdout.buffer.write(part.encode())
    print(*_notes(hindsight, backfill, times), sep="\n", file=sys.stderr)
    return 1 if progress.rejected else 0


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
    hindsight: Hindsight, start: int | None, end: int | None, step: int, timezone: str
) -> range:
    """Steps are counted from a midnight, so that a day's window is among the samples."""
    first, last = hindsight.first_prediction + 1, hindsight.last_settled + 1
    midnight = int(period_starts(DAY, timezone)(first, first)[0])
    first, last = max(first, start or 0), last if end is None else min(last, end)
    if times := range(first + (midnight - first) % step, last + 1, step):
        return times
    raise InputError(
        f"there is nothing to print: predictions begin at {iso_time(hindsight.first_prediction)} "
        f"and are settled up to {iso_time(hindsight.last_settled)}; check --start, --end and "
        "--step, or set labels.delay"
    )


def _notes(hindsight: Hindsight, backfill: Backfill, times: range) -> Iterator[str]:
    yield f"Printed history from {iso_time(times[0])} to {iso_time(times[-1])}."
    for model in hindsight.final.models:
        if model.settling.time < hindsight.final.now:
            yield (
                f"Model {class_title(*split_class(model.name))!r} is settled up to "
                f"{iso_time(model.settling.time)} ({describe_delay(model)})."
            )
        if model.settling.time < hindsight.final.now and model.settling.delay_source == "horizon":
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
