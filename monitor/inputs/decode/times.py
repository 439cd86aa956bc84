"""Columns of times: ISO 8601, Unix numbers, and the spellings that spreadsheets use."""

import math
import re
from collections.abc import Callable
from contextlib import suppress
from datetime import date, datetime, time, tzinfo
from functools import lru_cache

import numpy as np

from monitor.domain.arrays import Array
from monitor.inputs.decode.hours import looks_iso, split_hours, split_typed_hours
from monitor.inputs.decode.numbers import read_number, to_floats
from monitor.inputs.decode.raw import Column, is_missing, quoted
from monitor.inputs.decode.typed import Typed

MISSING = -math.inf
# Whether 03/04/2026 has its day first, or None if nothing settles it.
DayOrder = Callable[[str], bool | None]

DAY_AND_MONTH = re.compile(r"\s*(\d\d?)([/.-])(\d\d?)\2(\d{4}|\d\d)\b", re.ASCII)
_WITH_TIME_OF_DAY = re.compile(
    r"(?P<date>.*?\d)(?:,?\s+(?:at\s+)?|T)(?P<hour>\d\d?)(?P<rest>:\d\d(?::\d\d(?:[.,]\d+)?)?)"
    r"\s*(?P<half>[ap]m)?\s*(?:(?P<utc>z|utc|gmt)|(?P<offset>[+-][\d:]+)(?: UTC)?)?",
    re.IGNORECASE,
)
# Failing to read a spelled-out date is slow, so a batch that is full of junk stops trying.
_MOST_FAILURES = 2000
_LONGEST_TIME = 64
# Where each finer Unix unit takes over, and its milliseconds. Seconds end in the year 5138.
_FINER_UNITS = ((1e11, 1), (1e14, 1e-3), (1e17, 1e-6))
# No Unix time is taken to be under this, which is in 1973.
_LEAST_UNIX = 1e8
# Numbers that are a date's digits: the first, the last, and how to read them. Before 2013,
# 201203 could as well be 20-12-03.
_COMPACT = (
    (1971, 2099, "%Y"),
    (2013_01, 2099_12, "%Y%m"),
    (1971_01_01, 2099_12_31, "%Y%m%d"),
    (1971_01_01_00_00, 2099_12_31_23_59, "%Y%m%d%H%M"),
    (1971_01_01_00_00_00, 2099_12_31_23_59_59, "%Y%m%d%H%M%S"),
)
# The years 2000 to 2049, in days since 1900.
_DATE_NUMBERS = (36_526, 54_789)
_MONTH = re.compile(r"\d{4}-\d\d", re.ASCII)


class TimeReader:
    def __init__(self, zone: tzinfo, day_order: DayOrder = lambda _: None) -> None:
        self._zone, self._day_order = zone, day_order
        self._failures: dict[str, Exception] = {}

    def milliseconds(self, values: Column) -> Array:
        """As floats: NaN for a value that is no time, and MISSING for a blank one."""
        if isinstance(values, Typed) and values.holds_times:
            return self._from_hours(*split_typed_hours(values.array))
        if isinstance(values, Typed) or not looks_iso(next(filter(None, values), "")):
            return self._each(values)
        if split := split_hours(values):
            return self._from_hours(*split)
        if (is_given := np.fromiter(map(bool, values), bool)).all():
            return self._each(values)
        times = np.empty(len(values))
        times[is_given] = self.milliseconds(list(filter(None, values)))
        times[~is_given] = self._each([value for value in values if not value])
        return times

    def _from_hours(self, hours: Column, position: Array, past: Array) -> Array:
        return np.asarray(self._each(hours).take(position) + past)

    def _each(self, values: Column) -> Array:
        self._failures = {}
        unix = to_floats(values, self._unix_or_nan)
        suspects = (unix >= 0) & (unix < _LEAST_UNIX)
        for first, last, _ in _COMPACT[-2:]:
            suspects |= (unix >= first) & (unix <= last)
        if len(rows := suspects.nonzero()[0]):
            unix = unix.copy()
            unix[rows] = [self._unix_or_nan(values[row]) for row in rows.tolist()]
        with np.errstate(over="ignore"):
            milliseconds = unix * 1e3
        for start, per_unit in _FINER_UNITS:
            if not (is_finer := unix >= start).any():
                break
            np.multiply(unix, per_unit, out=milliseconds, where=is_finer)
        # The nudge undoes float error, as in 0.001 * 1000 falling just short of 1.
        return np.asarray(np.floor(milliseconds + 5e-4))

    def problem(self, value: object) -> str:
        try:
            self._unix(value)
        except (ValueError, OverflowError) as error:
            if isinstance(error, _UnclearTime):
                return f"time {quoted(value)} {error}"
        return (
            f"time {quoted(value)} is not a time; write ISO 8601, as in 2026-03-05T14:30:00Z, "
            "or a Unix number"
        )

    def _unix_or_nan(self, value: object) -> float:
        try:
            return self._unix(value)
        except (ValueError, OverflowError):
            return math.nan

    def _unix(self, value: object) -> float:
        if isinstance(value, str) and value[4:5] == "-":
            try:
                return self._seconds(datetime.fromisoformat(value))
            except ValueError:
                pass
        if is_missing(value):
            return MISSING
        if not isinstance(value, bool) and not math.isnan(number := read_number(value)):
            return self._from_number(number)
        if not isinstance(value, str | date) or len(text := str(value).strip()) > _LONGEST_TIME:
            raise ValueError
        if _MONTH.fullmatch(text):
            return self._seconds(datetime.fromisoformat(f"{text}-01"))
        if parts := _WITH_TIME_OF_DAY.fullmatch(text):
            # Parsed apart, because a file has far fewer dates than moments.
            day = self._spelled(parts["date"]).date()
            return self._seconds(datetime.combine(day, _time_of_day(parts)))
        return self._seconds(self._spelled(text))

    def _seconds(self, moment: datetime) -> float:
        return (moment if moment.tzinfo else moment.replace(tzinfo=self._zone)).timestamp()

    def _from_number(self, number: float) -> float:
        if moment := _from_digits(number):
            return self._seconds(moment)
        if _DATE_NUMBERS[0] <= number < _DATE_NUMBERS[1]:
            raise _UnclearTime(
                "looks like a spreadsheet's date number; format the column as a date, such as "
                "2026-03-05 14:30:00, and save it again"
            )
        if 0 <= number < _LEAST_UNIX:
            raise _UnclearTime(
                "is too small for a Unix time, and could count days, steps or seconds from any "
                "start; write a date, or leave the column out with --field time= or fields.time"
            )
        return number

    def _spelled(self, text: str) -> datetime:
        if not (found := DAY_AND_MONTH.match(text)):
            return self._parse(text, False)
        day_first = day_first_by_itself(text)
        if found[1].lstrip("0") != found[3].lstrip("0") and day_first is None:
            day_first = self._day_order(text)
            if day_first is None:
                raise _UnclearTime("could have its day or its month first; write it as YYYY-MM-DD")
        return self._parse(text, bool(day_first))

    def _parse(self, text: str, day_first: bool) -> datetime:
        if text not in self._failures and len(self._failures) < _MOST_FAILURES:
            try:
                return _parse(text, day_first)
            except (ValueError, OverflowError) as error:
                self._failures[text] = error
        raise self._failures.get(text, ValueError()).with_traceback(None)


class _UnclearTime(ValueError):
    pass


@lru_cache(maxsize=4096)
def _from_digits(number: float) -> datetime | None:
    for first, last, layout in _COMPACT:
        if first <= number <= last and number.is_integer():
            with suppress(ValueError):
                moment = datetime.strptime(digits := f"{number:.0f}", layout)
                # It would also take 2026131, as the last of January.
                return moment if moment.strftime(layout) == digits else None
    return None


def day_first_by_itself(text: str) -> bool | None:
    """What one date shows of the order of day and month. Dots always have the day first."""
    if not (found := DAY_AND_MONTH.match(text)):
        return None
    if int(found[1]) > 12 or int(found[3]) > 12:
        return int(found[1]) > 12
    return True if found[2] == "." else None


def _zone_offset(name: str | None, offset: int | None) -> int | None:
    if name and offset is None:
        raise _UnclearTime(f"names the zone {name}, which has several meanings; give an offset")
    return offset


@lru_cache(maxsize=4096)
def _parse(text: str, day_first: bool) -> datetime:
    from dateutil import parser

    # A part that the text leaves out shows as a difference between two defaults.
    defaults = (datetime(2000, 1, 1), datetime(2004, 3, 3))
    one, other = (
        parser.parse(text, default=each, dayfirst=day_first, tzinfos=_zone_offset)
        for each in defaults
    )
    if one != other:
        raise _UnclearTime(
            "lacks its day, month or year; write it as YYYY-MM-DD, or name the column that has the "
            "date in fields.time"
        )
    return one


def _time_of_day(parts: re.Match[str]) -> time:
    hour = int(parts["hour"])
    if parts["half"] and hour <= 12:
        hour = hour % 12 + 12 * (parts["half"].lower() == "pm")
    return time.fromisoformat(
        f"{hour:02}{parts['rest']}{'Z' if parts['utc'] else parts['offset'] or ''}"
    )
