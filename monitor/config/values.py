"""The kinds of value that settings take, and how each is spelled."""

import ipaddress
import re
from typing import Self

from monitor.clock import DAY, HOUR, MINUTE, SECOND

_UNITS = {"ms": 1, "s": SECOND, "m": MINUTE, "h": HOUR, "d": DAY, "w": 7 * DAY, "y": 365 * DAY}
_PART = r"(\d+(?:\.\d+)?)(ms|[smhdwy])"
_WHOLE_NUMBER = re.compile(r"\+?(-?\d++)(?:[.,]0*+)?")
_LONGEST = 100 * _UNITS["y"]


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


class Delay:
    """A fixed label delay, or `auto`."""

    def __init__(self, text: object) -> None:
        try:
            self.fixed = None if text == "auto" else Duration(text)
        except ValueError as error:
            raise ValueError(f"{error}, or auto") from None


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


def tidy_threshold(threshold: float) -> float:
    """Undo arithmetic noise (0.1 + 0.2), but keep a threshold that needs all its digits."""
    short = float(f"{threshold:.10g}")
    return (short if short == float(f"{threshold:.15g}") else threshold) + 0.0


def spell_threshold(threshold: float | str) -> str:
    return threshold if isinstance(threshold, str) else spell_number(threshold)


def spell_number(number: float) -> str:
    return repr(float(number)).removesuffix(".0")


def spell_label(value: object) -> str:
    """One spelling for each label, so that true and "True", or 1.0 and " 1 ", are the same."""
    text = str(value).strip().casefold()
    return whole[1] if (whole := _WHOLE_NUMBER.fullmatch(text)) else text
