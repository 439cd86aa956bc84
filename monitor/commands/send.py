import json
import math
import sys
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from itertools import chain
from typing import Any

import msgspec
import numpy as np

from monitor.commands.progress import FileProgress
from monitor.commands.remote import Remote
from monitor.commands.replaying import nothing_joins
from monitor.commands.sent_ids import BothSides, OwnCases
from monitor.commands.shortcuts import field_shortcuts, reading_of
from monitor.config import Config, load_config
from monitor.config.load import merge
from monitor.config.schema import LABEL_ROLES, Kind
from monitor.errors import ConfigError, MonitorError, TooLargeError
from monitor.inputs.decode.decode import Decoder
from monitor.inputs.decode.ids import id_column
from monitor.inputs.decode.raw import ABSENT, RawRows
from monitor.inputs.decode.selection import OPTIONAL_ROLES, role_of
from monitor.inputs.files.folders import files_in
from monitor.inputs.files.position import size_of
from monitor.inputs.files.reader import FileReader, Reading, display_name
from monitor.inputs.files.table import explained, open_plain

_ROWS_AT_A_TIME = 20_000


def run(args: Namespace) -> int:
    inputs: dict[Kind, list[str]] = {"prediction": args.predictions, "label": args.labels}
    if not any(inputs.values()):
        raise ConfigError("name the files to send with --predictions, --labels or both")
    if not args.predictions:
        for_labels = [each for each in args.field or () if each.partition("=")[0] in LABEL_ROLES]
        args.label_field = args.label_field or for_labels
    remote = Remote(args)
    settings = remote.call("GET", "/v1/fields")
    if "given_fields" not in settings:
        raise MonitorError(f"{remote.url} runs an earlier version than this command; upgrade it")
    # To pass on a role that is at its default would be to choose it.
    given = {role: settings["fields"][role] for role in settings.pop("given_fields")}
    config = load_config(None, merge(settings | {"fields": given}, field_shortcuts(args)))
    for role in OPTIONAL_ROLES:
        if config.takes(role) and not given.get(role):
            raise ConfigError(
                f"--field {role}: {remote.url} takes none until its fields.{role} is set"
            )
    accepted = Counter[str]()
    with FileProgress() as progress:
        sending = _Sending(config, remote, progress, inputs)
        for kind, paths in inputs.items():
            reading = reading_of(field_shortcuts(args), kind, bool(args.labels), needs_labels=False)
            for path in chain(*map(files_in, paths)):
                accepted[f"{kind}s"] += sending.send(path, reading)
    sent = " and ".join(f"{count:,} {kind}" for kind, count in accepted.items())
    print(f"Sent {sent} to {remote.url}.")
    if sending.overruled:
        print(
            f"In {sending.overruled:,} more rows, the label lost to one with a later time. To make "
            "it stand, send it in --labels, with a later time or none."
        )
    if (sides := sending.both_sides) and sides.nothing_joined(remote):
        raise nothing_joins(sides.examples["prediction"][0], sides.examples["label"][0], False)
    return 1 if progress.rejected else 0


class _Sending:
    def __init__(
        self, config: Config, remote: Remote, progress: FileProgress, inputs: dict[Kind, list[str]]
    ) -> None:
        self._config, self._remote, self._progress = config, remote, progress
        self._own_cases = None if inputs["label"] else OwnCases()
        self.overruled = 0
        self.both_sides = BothSides() if all(inputs.values()) else None

    def send(self, path: str, reading: Reading) -> int:
        name, accepted = display_name(path), 0
        try:
            with explained(name), open_plain(path) as file:
                reader = FileReader(file, reading, self._config, path)
                for raw, position in reader.rows():
                    if reader.warning:
                        self._progress.note_warning(name, reader.warning)
                    events = self._as_events(raw, reader.decoder)
                    problems, rejected = dict(raw.unreadable), len(raw.unreadable)
                    readable = [row for row in range(raw.size) if row not in problems]
                    for rows, reply in _post(self._remote, reading.kind, events, readable):
                        accepted += reply["accepted"]
                        rejected += reply["rejected"]
                        self.overruled += reply.get("overruled", 0)
                        for error in reply.get("errors", ()):
                            problems[rows[error["line"] - 1]] = error["reason"]
                    by_line = ((raw.line_of(row), problems[row]) for row in sorted(problems))
                    self._progress.note_problems(name, rejected, by_line)
                    self._progress.show(f"Sending {name}", position.offset / size_of(file))
        except MonitorError:
            if accepted:
                counted = f"{name}: {accepted:,} rows were counted before this failure."
                print(counted, file=sys.stderr)
            raise
        return accepted

    def _as_events(self, raw: RawRows, decoder: Decoder) -> list[dict[str, Any]]:
        """Only the fields that the monitor uses. It checks the values itself."""
        columns, names = dict(raw.columns), decoder.selection.default_names
        if ids := id_column(raw, len(decoder.fields.id_parts)):
            if self.both_sides:
                self.both_sides.note(decoder.kind, ids)
            columns["id"] = self._own_cases.ids(ids, raw, decoder) if self._own_cases else ids
        # Only here is the whole column at hand, to settle day against month.
        if written := columns.get("time"):
            times = decoder.times.milliseconds(written)
            pairs = zip(written, (times / 1000).tolist(), np.isfinite(times).tolist(), strict=True)
            columns["time"] = [time if is_time else value for value, time, is_time in pairs]
        events: list[dict[str, Any]] = [{} for _ in range(raw.size)]
        # Where a segment has a role's name, the role's value is the one to send.
        for key in sorted(columns.keys() & names.keys(), key=lambda k: role_of(k) != "segment"):
            for event, value in zip(events, columns[key], strict=True):
                if value is not ABSENT:
                    event[names[key]] = _sendable(value)
        return events


def _post(
    remote: Remote, kind: Kind, events: list[dict[str, Any]], rows: list[int]
) -> Iterator[tuple[list[int], Any]]:
    """Each request's rows and reply. Rows are halved until the monitor's limits allow them."""
    if len(rows) <= _ROWS_AT_A_TIME:
        body = msgspec.json.encode([events[row] for row in rows])
        try:
            yield rows, remote.post_rows(f"/v1/{kind}s?fields=default", body)
            return
        except TooLargeError:
            if len(rows) <= 1:
                raise
    for half in (rows[: len(rows) // 2], rows[len(rows) // 2 :]):
        yield from _post(remote, kind, events, half)


def _sendable(value: object) -> object:
    """msgspec refuses bad bytes in text, and writes infinity as null, which passes for blank."""
    if isinstance(value, str):
        is_plain = value.isascii()
    else:
        is_plain = math.isfinite(value) if isinstance(value, float) else isinstance(value, int)
    return value if is_plain else msgspec.Raw(json.dumps(value, default=str))
