import json
import sys
from argparse import Namespace
from collections import Counter

import numpy as np

from monitor.commands.progress import FileProgress
from monitor.commands.remote import Remote
from monitor.commands.shortcuts import field_shortcuts
from monitor.config import Config, load_config
from monitor.config.load import merge
from monitor.config.schema import Kind
from monitor.errors import ConfigError, MonitorError
from monitor.files.position import size_of
from monitor.files.reader import FileReader, Reading, display_name
from monitor.files.table import explained, open_plain
from monitor.ingest.raw import ABSENT, RawRows


def run(args: Namespace) -> int:
    inputs: dict[Kind, list[str]] = {"prediction": args.predictions, "label": args.labels}
    if not any(inputs.values()):
        raise ConfigError("name the files to send with --predictions, --labels or both")
    remote = Remote(args)
    config = load_config(
        None, merge(remote.call("GET", "/v1/fields"), {"fields": field_shortcuts(args)})
    )
    accepted = Counter[str]()
    with FileProgress() as progress:
        for kind, paths in inputs.items():
            for path in paths:
                accepted[f"{kind}s"] += _send(path, kind, config, remote, progress)
    sent = " and ".join(f"{count:,} {kind}" for kind, count in accepted.items())
    print(f"Sent {sent} to {remote.url}.")
    return 1 if progress.rejected else 0


def _send(path: str, kind: Kind, config: Config, remote: Remote, progress: FileProgress) -> int:
    name, accepted = display_name(path), 0
    with explained(name), open_plain(path) as file:
        reader = FileReader(file, Reading(kind), config)
        for raw, position in reader.rows():
            problems = [(raw.line_of(row), problem) for row, problem in raw.unreadable.items()]
            readable = (
                raw.take([row for row in range(raw.size) if row not in raw.unreadable])
                if problems
                else raw
            )
            try:
                reply = remote.post_rows(
                    f"/v1/{kind}s?fields=default", _as_events(readable, reader)
                )
            except MonitorError:
                if accepted:
                    print(
                        f"{name}: {accepted:,} rows were sent before line {raw.line_of(0)}.",
                        file=sys.stderr,
                    )
                raise
            accepted += reply["accepted"]
            problems += [
                (readable.line_of(each["line"] - 1), each["reason"])
                for each in reply.get("errors", ())
            ]
            progress.note_problems(name, len(raw.unreadable) + reply["rejected"], sorted(problems))
            progress.show(f"Sending {name}", position.offset / size_of(file))
    return accepted


def _as_events(raw: RawRows, reader: FileReader) -> bytes:
    """Only the fields that the monitor uses. It checks the values itself."""
    decoder, columns = reader.decoder, dict(raw.columns)
    # Only here is the whole column at hand, to settle day against month.
    if written := columns.get(decoder.fields.time):
        times = decoder.times.milliseconds(written)
        pairs = zip(written, (times / 1000).tolist(), np.isfinite(times).tolist(), strict=True)
        columns[decoder.fields.time] = [
            time if is_time else value for value, time, is_time in pairs
        ]
    names = [decoder.wanted.default_names[name] for name in columns]
    rows = zip(*columns.values(), strict=True) if columns else [()] * raw.size
    events = [
        {name: value for name, value in zip(names, row, strict=True) if value is not ABSENT}
        for row in rows
    ]
    return json.dumps(events, default=str).encode()
