"""What a label's spelling means: positive or negative, or one of the classes."""

import math
import shlex
from collections.abc import Iterable

from monitor.config import Config
from monitor.config.values import spell_label
from monitor.domain.events import NO_LABEL
from monitor.inputs.decode.classes import NO_CLASS
from monitor.inputs.decode.numbers import read_number
from monitor.inputs.decode.raw import NOT_GIVEN, is_blank
from monitor.inputs.decode.text import as_text

BAD_LABEL = -2
_LONGEST_SHOWN = 60
# As PostgreSQL and many exports shorten them.
_INITIALS = {"true": "t", "false": "f", "yes": "y", "no": "n"}


class LabelReader:
    def __init__(self, config: Config) -> None:
        self._classes = {name: number for number, name in enumerate(config.all_classes)}
        listed = {spell_label(each): 0 for each in config.labels.negative}
        listed |= {spell_label(each): 1 for each in config.labels.positive}
        initials = {short: listed[word] for word, short in _INITIALS.items() if word in listed}
        unlisted = dict.fromkeys(NOT_GIVEN, NO_LABEL) | initials
        self._sides = {k: v for k, v in unlisted.items() if k not in self._classes} | listed
        # Whether some number, as a hard prediction, means other than it does as a score.
        self.has_unusual_numbers = any(
            not math.isnan(number := read_number(name)) and number != side
            for name, side in listed.items()
        )
        self.true_is_1 = not self._classes and all(
            self.side(bool(n)) == self.side(n) >= 0 for n in (0, 1)
        )

    def side(self, value: object) -> int:
        """1 for positive, 0 for negative, NO_LABEL or BAD_LABEL."""
        if is_blank(value):
            return NO_LABEL
        return self._sides.get(spell_label(as_text(value) or "\0"), BAD_LABEL)

    def is_whole(self, text: str) -> bool:
        """Whether it is a known spelling, and the start of no other."""
        spelled = spell_label(text)
        return {each for each in self._sides | self._classes if each.startswith(spelled)} == {
            spelled
        }

    def class_number(self, value: object) -> int:
        """Its position among all the classes, or NO_CLASS."""
        return self._classes.get(spell_label(as_text(value) or ""), NO_CLASS)


def listing_remedy(side: int, spellings: Iterable[str]) -> str:
    name = "positive" if side else "negative"
    shown = (
        each if each.isprintable() and len(each) <= _LONGEST_SHOWN else "LABEL"
        for each in spellings
    )
    options = " ".join(f"--{name} {shlex.quote(each)}" for each in shown)
    return f"pass {options} or set labels.{name}"


def read_flag(value: object) -> int:
    """1 or 0 for a decision, whatever the labels are called, or NO_LABEL or BAD_LABEL."""
    return _DEFAULT_READER.side(value)


_DEFAULT_READER = LabelReader(Config())
