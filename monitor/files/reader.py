"""Reads a whole file as checked batches."""

import os
from collections.abc import Callable, Iterator
from functools import cache
from typing import IO

from monitor.config import Config
from monitor.config.schema import Fields, Kind
from monitor.core.batch import Batch
from monitor.errors import InputError
from monitor.files.header import Wanted
from monitor.files.table import STANDARD_INPUT, explained, open_plain, open_table
from monitor.ingest.decode import Decoder
from monitor.ingest.raw import RawRows, quoted
from monitor.ingest.times import DayOrder, day_first_by_itself


def display_name(path: str) -> str:
    return "standard input" if path == STANDARD_INPUT else path


def read_batches(
    path: str,
    kind: Kind,
    config: Config,
    now: int,
    ids_optional: bool = False,
    on_progress: Callable[[float], None] = lambda _: None,
) -> Iterator[tuple[Batch, RawRows]]:
    with explained(display_name(path)), open_plain(path) as file:
        size = os.fstat(file.fileno()).st_size
        decoder = Decoder(config, kind, None, day_order(file, config.fields), ids_optional)
        for raw in open_table(file, Wanted(decoder.wanted, decoder.required)).chunks():
            on_progress(file.tell() / size)
            yield decoder.decode(raw, now), raw


def day_order(file: IO[bytes], fields: Fields) -> DayOrder:
    """Settles day against month from the whole time column, if a date ever calls for it."""

    @cache
    def witnesses() -> dict[bool, str]:
        found: dict[bool, str] = {}
        for raw in open_table(file, Wanted((fields.time,), {"time": fields.time})).chunks():
            for value in raw.columns.get(fields.time, ()):
                if isinstance(value, str) and (order := day_first_by_itself(value)) is not None:
                    found.setdefault(order, value)
        return found

    def settle(date: str) -> bool:
        found = witnesses()
        if len(found) == 1:
            return True in found
        cause = (
            f"the column has both orders, as in {quoted(found[True])} and {quoted(found[False])}"
            if found
            else "no other date in the column settles it"
        )
        raise InputError(
            f"{fields.time} {quoted(date)} is ambiguous: its day or its month could be first, and "
            f"{cause}. Write dates as YYYY-MM-DD"
        )

    return settle
