"""One spelling for each id, whichever program wrote it."""

import re
import unicodedata
from collections.abc import Iterable
from decimal import Decimal

# A spreadsheet keeps 15 digits of a number, and from 12 digits on it shows only the first few.
ROUNDED_FROM, _SHORTENED_FROM = 10**15, 10**11
NULL_MARK = "\\N"

_UUID = re.compile(r"\{?[\dA-F]{8}(?:-?[\dA-F]{4}){3}-?[\dA-F]{12}\}?", re.ASCII | re.IGNORECASE)
_WITH_EXPONENT = re.compile(r"([1-9](?:\.\d{1,14})?)[eE]\+?(\d\d?)", re.ASCII)
_MOMENT = re.compile(r"(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d:\d\d)(?:\.0+)?(?:Z|\+00(?::?00)?)?")
# ASCII text that has none of these is spelled the one way already.
_MARKS = "ABCDEF+\\"


def may_need_respelling(text: str) -> bool:
    """For many ids end to end, which spares plain ones a look each."""
    return not text.isascii() or any(mark in text for mark in _MARKS)


def spell_id(text: str) -> str:
    if not text.isascii():
        return unicodedata.normalize("NFC", text)
    if len(text) >= 32:
        return text.lower() if _UUID.fullmatch(text) else text
    if "+" in text or ("." in text and "E" in text):
        return _in_digits(text)
    return "" if text == NULL_MARK else text


def _in_digits(text: str) -> str:
    """R's 1e+05 and Java's 1.2345678E7 are exact. A spreadsheet's and printf's are rounded."""
    if not (found := _WITH_EXPONENT.fullmatch(text)):
        return text
    number, digits = Decimal(text), len(found[1].replace(".", ""))
    is_padded = "+" in text and found[1].endswith("0")
    could_be_rounded = digits <= int(found[2]) and (
        digits == 6 or is_padded or ("E+" in text and number >= _SHORTENED_FROM)
    )
    if could_be_rounded or number >= ROUNDED_FROM or number != int(number):
        return text
    return str(int(number))


def joined_id(parts: Iterable[str]) -> str:
    """The text of an id that has several parts, or none if one is missing."""
    spelled = [_spell_part(part) for part in parts]
    return "|".join(spelled) if all(spelled) else ""


def _spell_part(text: str) -> str:
    # A date is saved as midnight by some programs, and with a T or a space.
    if ":" in text and (moment := _MOMENT.fullmatch(text)):
        return f"{moment[1]}T{moment[2]}".removesuffix("T00:00:00")
    return spell_id(text).replace("\\", "\\\\").replace("|", "\\|")
