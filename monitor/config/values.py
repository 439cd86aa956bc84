"""The kinds of value that settings take, and how each is spelled."""

import ipaddress
import re
import struct
import unicodedata
from functools import lru_cache
from typing import Self

from monitor.clock import DAY, HOUR, MINUTE, SECOND

_UNITS = {"ms": 1, "s": SECOND, "m": MINUTE, "h": HOUR, "d": DAY, "w": 7 * DAY, "y": 365 * DAY}
_PART = r"(\d+(?:\.\d+)?)(ms|[smhdwy])"
_WHOLE_NUMBER = re.compile(r"\+?(-?\d++)(?:[.,]0*+)?")
_WITH_ZERO_DECIMAL = re.compile(r"(-?\d++)(?:\.0++|,0)")
_LONGEST = 100 * _UNITS["y"]
DIGITS_OF_32_BITS = range(6, 10)
# Within these, rounding to so many digits needs only powers of ten that a float holds exactly.
SHORTENED_SIZES = (1e-13, 1e6)


class Duration(int):
    """Milliseconds that remember their spelling, because a window is labelled as configured."""

    text: str

    def __new__(cls, text: object) -> Self:
        if not isinstance(text, str) or not re.fullmatch(f"(?:{_PART})+", text):
            raise ValueError(
                f"{text!r} is not a duration; write a number and a unit, such as 0s, 15m, 24h or 7d"
            )
        length = sum(float(number) * _UNITS[unit] for number, unit in re.findall(_PART, text))
        if length > _LONGEST:
            raise ValueError(f"{text} is too long; the longest duration is 100y")
        duration = super().__new__(cls, round(length))
        duration.text = text
        return duration

    def __str__(self) -> str:
        return self.text


class Window(Duration):
    """A length of time, or a number of labelled rows, as in `200 labels`.

    For the second kind, a week stands in where a length is needed, as for the early estimates.
    """

    labels: int | None

    def __new__(cls, text: object) -> Self:
        counted = re.fullmatch(r"([1-9]\d{0,6}) *labels?", str(text))
        try:
            window = super().__new__(cls, "7d" if counted else text)
        except ValueError as error:
            raise ValueError(f"{error}, or a count under 10 million, as in 200 labels") from None
        window.text, window.labels = str(text), counted and int(counted[1])
        return window


class Horizon(Duration):
    """A duration or `auto`, which as a number is the longest that it can be."""

    def __new__(cls, text: object) -> Self:
        try:
            horizon = super().__new__(cls, "5y" if text == "auto" else text)
        except ValueError as error:
            raise ValueError(f"{error}, or auto") from None
        horizon.text = str(text)
        return horizon

    @property
    def is_auto(self) -> bool:
        return self.text == "auto"

    @property
    def spelled(self) -> str:
        return "auto, at most 5y" if self.is_auto else self.text


class Delay:
    """A fixed label delay, or `auto`."""

    def __init__(self, text: object) -> None:
        try:
            self.fixed = None if text == "auto" else Duration(text)
        except ValueError as error:
            raise ValueError(f"{error}, or auto") from None

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Delay) and self.fixed == other.fixed

    def __hash__(self) -> int:
        return hash(self.fixed)


class Address:
    def __init__(self, text: object) -> None:
        found = re.fullmatch(r"(?:\[(.+)\]|([^:/\s]*)):(\d{1,5})", str(text))
        if not found or int(found[3]) > 65535:
            raise ValueError(f"{text!r} is not an address; write HOST:PORT, as in 127.0.0.1:19464")
        self.host: str = found[1] or found[2] or "0.0.0.0"
        self.port = int(found[3])

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    @property
    def is_loopback(self) -> bool:
        return is_loopback(self.host)


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def is_url(text: str) -> bool:
    return bool(re.match(r"\s*[A-Za-z][\w+.:-]+://", text))


def is_link(text: str) -> bool:
    """A web address that is fit to be shown, and to have a fragment added."""
    return bool(re.fullmatch(r"https?://[^\s#{}/@]+(/[^\s#{}]*)?", text))


def is_query(text: str) -> bool:
    return bool(re.match(r"(?is)\s*(select|with)\s.*\bfrom\s", text))


def tidy_threshold(threshold: float) -> float:
    """Undo arithmetic noise (0.1 + 0.2), but keep a threshold that needs all its digits."""
    short = float(f"{threshold:.10g}")
    return (short if short == float(f"{threshold:.15g}") else threshold) + 0.0


def shortest_if_32_bit(number: float) -> float:
    """0.699999988079071 is a 32-bit 0.7. Scores are read so, and thresholds must agree."""
    low, high = SHORTENED_SIZES
    if (
        not low < abs(number) < high
        or struct.unpack("f", bits := struct.pack("f", number))[0] != number
    ):
        return number
    spellings = (float(f"{number:.{digits}g}") for digits in DIGITS_OF_32_BITS)
    return next(each for each in spellings if struct.pack("f", each) == bits)


@lru_cache(maxsize=4096)
def spell_threshold(threshold: float | str) -> str:
    return threshold if isinstance(threshold, str) else spell_number(threshold)


def spell_number(number: float) -> str:
    return repr(float(number)).removesuffix(".0")


def spell_name(text: str) -> str:
    """One spelling for each segment value, whichever program saved it. Letter case is kept."""
    if text in ("True", "TRUE", "False", "FALSE"):
        return text.lower()
    whole = _WITH_ZERO_DECIMAL.fullmatch(text)
    return whole[1] if whole else unicodedata.normalize("NFC", text)


def spell_label(value: object) -> str:
    """One spelling for each label, so that true and "True", or 1.0 and " 1 ", are the same."""
    text = unicodedata.normalize("NFC", str(value).strip().casefold())
    return whole[1] if (whole := _WHOLE_NUMBER.fullmatch(text)) else text
