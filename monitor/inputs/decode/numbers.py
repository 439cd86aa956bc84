"""Columns of numbers, as programs write them and as spreadsheets do."""

import math
import re
import struct
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from decimal import Decimal
from itertools import chain

import msgspec
import numpy as np

from monitor.config.values import DIGITS_OF_32_BITS, SHORTENED_SIZES
from monitor.domain.arrays import Array
from monitor.inputs.decode.raw import Column, quoted
from monitor.inputs.decode.typed import Typed

_NEIGHBOURS = 100
_POWERS_OF_TEN = np.array([float(10**n) for n in range(23)])
_NUMBER = re.compile(r"[+-]?(\d++(?:[.,]\d*+)?|[.,]\d++)(e[+-]?\d++)?", re.ASCII | re.IGNORECASE)
_PERCENT = re.compile(r"([+-]?[0-9]++(?:[.,][0-9]++)?)\s?%")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}", re.ASCII)
# With a mark between thousands, and a different one before any decimals.
_MONEY = re.compile(
    r"(?P<whole>[1-9]\d{0,2}(?P<mark>[,.'\s])\d{3}(?:(?P=mark)\d{3})*)"
    r"(?:(?!(?P=mark))[.,](?P<decimals>\d+))?"
)


def to_floats(values: Column, interpret: Callable[[object], float]) -> Array:
    """Numbers and plain numerals convert themselves. `interpret` sees the rest, and a few more."""
    if isinstance(values, Typed) and values.array.dtype.kind in "fiu":
        return values.array.astype(np.float64)
    if (floats := _converted(values)) is None:
        floats = list(chain.from_iterable(_in_runs(values, interpret)))
    return np.frombuffer(struct.Struct(f"{len(floats)}d").pack(*floats))


def _in_runs(values: Column, interpret: Callable[[object], float]) -> Iterator[Iterable[float]]:
    """Blanks are what usually stops a conversion. Anything else slows only its neighbours."""
    for start in range(0, len(values), _NEIGHBOURS):
        run = values[start : start + _NEIGHBOURS]
        yield _converted([value or interpret(value) for value in run]) or map(interpret, run)


def _converted(values: Column) -> Sequence[float] | None:
    try:
        return msgspec.convert(values, tuple[float, ...], strict=False)
    except (ValueError, OverflowError):
        return None


def read_number(value: object, largest: float = math.inf) -> float:
    """NaN if it is no number, or if 1,234 could mean over a thousand as well as about one."""
    if isinstance(value, int | float | Decimal):
        return float(value) if -1e308 < value < 1e308 else math.nan
    if not isinstance(value, str):
        return math.nan
    text = value.strip().replace("\N{MINUS SIGN}", "-")
    # On a wider scale, 50% could as well be 50 as 0.5.
    if largest <= 1 and (percent := _PERCENT.fullmatch(text)):
        return float(percent[1].replace(",", ".") + "e-2")
    if not _NUMBER.fullmatch(text) or (largest >= 1000 and is_ambiguous_number(text)):
        return math.nan
    return float(text.replace(",", "."))


def read_amount(value: object) -> float:
    """A number as a spreadsheet may show money: $1,234.50, or 1.234,50 €."""
    if not isinstance(value, str):
        return read_number(value)
    written = value.strip()
    text = "".join(each for each in written if unicodedata.category(each) != "Sc").strip()
    grouped = _MONEY.fullmatch(text)
    if not grouped or (text == written and _NUMBER.fullmatch(text)):
        return read_number(text)
    # One mark alone could come before decimals. Where the sign stands tells which is the custom.
    if _NUMBER.fullmatch(text) and grouped["mark"] != ("." if written[0].isdigit() else ","):
        return math.nan
    return float(f"{grouped['whole'].replace(grouped['mark'], '')}.{grouped['decimals'] or 0}")


def bad_amount(value: object) -> str:
    if isinstance(value, str) and re.fullmatch(r"[^\w-]*\d{1,3}[.,]\d{3}\W*", value):
        problem = "has a mark that could be for decimals or thousands; write a plain number"
    else:
        problem = "must be a number from 0 to 1e15; give a refund as its size, or leave it blank"
    return f"amount {quoted(value)} {problem}"


def shortest_where_32_bit(numbers: Array) -> Array:
    """A 32-bit 0.7 stays 0.7, though it was widened to 0.699999988079071 on its way here."""
    with np.errstate(over="ignore"):
        left = np.flatnonzero(numbers.astype(np.float32) == numbers)
    size = np.abs(numbers.take(left))
    left = left[(size > SHORTENED_SIZES[0]) & (size < SHORTENED_SIZES[1])]
    if not len(left):
        return numbers
    numbers = numbers.copy()
    wide = numbers.take(left)
    before_point = np.floor(np.log10(np.abs(wide))).astype(np.intp) + 1
    for digits in DIGITS_OF_32_BITS:
        scale = _POWERS_OF_TEN.take(digits - before_point, mode="clip")
        short = np.rint(wide * scale) / scale
        fits = short.astype(np.float32) == wide
        numbers[left[fits]] = short[fits]
        left, wide, before_point = left[~fits], wide[~fits], before_point[~fits]
    return numbers


def bad_number(role: str, value: object, problem: str) -> str:
    if is_ambiguous_number(value):
        problem = "has a comma that could mark decimals or thousands; use a point, or no mark"
    return f"{role} {quoted(value)} {problem}"


def is_ambiguous_number(value: object) -> bool:
    return isinstance(value, str) and bool(_GROUPED.fullmatch(value.strip()))
