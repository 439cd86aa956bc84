"""Which fields to read from a row, under the configuration's names or the default ones.

A column's key says what it is for: a role, or one of the keys that the functions here make.
"""

import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import Final, Self

from msgspec.structs import asdict

from monitor.config import Config
from monitor.config.schema import LABEL_ROLES, Fields, Kind, Labels
from monitor.inputs.decode.json_rows import JsonParser, parser_for
from monitor.inputs.decode.numbers import read_number
from monitor.inputs.decode.raw import RawRows, quoted

SCORES = "scores"
ROLES = Fields.__struct_fields__
# A column that is named for one of these is not also what its own name suggests.
_EXCLUSIVE = ("score", "label", "weight", "predicted")
# These are read only once they are named.
OPTIONAL_ROLES: Final = ("amount", "version")
_MISSPELT = 0.8


def id_key(part: int) -> str:
    return f"id:{part}"


def segment_key(name: str) -> str:
    return f"segment:{name}"


def class_key(name: str) -> str:
    """For a column such as score_cat."""
    return f"score:{name}"


def bare_class_key(name: str) -> str:
    """For a column that has only the class's name."""
    return f"scores:{name}"


def role_of(key: str) -> str:
    return key.partition(":")[0]


@dataclass(frozen=True)
class FieldSelection:
    # By key: the field's configured name, and its name in an event that uses the defaults.
    sources: Mapping[str, str]
    default_names: Mapping[str, str] = field(default_factory=dict)
    # For each role that a table is of no use without, the sets of keys that would do.
    required: Mapping[str, list[list[str]]] = field(default_factory=dict)
    # The keys of optional fields to which the user gave other names.
    renamed: tuple[str, ...] = ()
    # At most. A multiclass row becomes an event for each class.
    events_per_row: int = 1

    @classmethod
    def of(cls, config: Config, kind: Kind, own: Fields | None = None) -> Self:
        fields, size = config.fields_for(kind, own), len(config.all_classes) + 1
        unused = ["retract", *(role for role in OPTIONAL_ROLES if not config.takes(role))]
        unused += () if config.takes_decisions else ("flagged", "threshold")
        roles = LABEL_ROLES if kind == "label" else [each for each in ROLES if each not in unused]
        sources = _sources(fields, roles, config.all_segments)
        renamed = [key for key, name in sources.items() if name != key]
        defaults = {role: role for role in roles}
        if kind == "label":
            ids = [key for key in sources if role_of(key) == "id"]
            # The shared names are for predictions too, so a label may well lack them.
            shared = _sources(config.fields, roles, ())
            renamed = [key for key in renamed if sources[key] != shared.get(key)]
            required = {"id": [ids], "label": [["label"], ["retract"]]}
            return cls(sources, defaults, required, (*renamed,), size)
        for role in {"weight", "predicted"}.intersection(config.all_segments) - sources.keys():
            del defaults[role]
        others = {segment_key(name): name for name in config.all_segments}
        scores = [["score"], *([["predicted"]] if fields.predicted else [])]
        taken = {*roles, *sources.values(), *config.all_segments}
        for each in config.all_settings:
            if each.classes:
                others[SCORES] = SCORES
                scores += [[SCORES], *([class_key(name)] for name in each.classes)]
            for name in each.classes or ():
                sources[class_key(name)] = f"{fields.score}_{name}"
                defaults[class_key(name)] = f"score_{name}"
            if (names := each.classes or named_sides(config.labels)) and taken.isdisjoint(names):
                others |= {bare_class_key(name): name for name in names}
                scores.append(list(map(bare_class_key, names)))
        return cls(sources | others, defaults | others, {"score": scores}, (*renamed,), size)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self.sources.values())

    def lacking(self, keys: Collection[str]) -> str | None:
        """A key without which these columns are of no use."""
        for choices in self.required.values():
            if not any(all(key in keys for key in choice) for choice in choices):
                return next(key for key in choices[0] if key not in keys)
        return None

    def parser(self, default_names: bool = False) -> JsonParser:
        return _parser(self.default_names if default_names else self.sources)

    def parser_by(self, spelled: Callable[[str], str]) -> JsonParser:
        return _parser({key: spelled(name) for key, name in self.sources.items()})

    def reject_if_misspelt(self, raw: RawRows, names: Callable[[], Collection[str]]) -> None:
        """For events, which may leave a field out, but not have nearly its name in its place."""
        for key in self.renamed:
            if key not in raw.columns:
                unread = [name for name in names() if name not in self.names]
                for close in get_close_matches(self.sources[key], unread, 1, _MISSPELT):
                    problem = (
                        f"has {quoted(close)} and no {self.sources[key]!r}; correct the row, or "
                        f"fields.{role_of(key)}"
                    )
                    raw.unreadable = dict.fromkeys(range(raw.size), problem) | raw.unreadable


def named_sides(labels: Labels) -> tuple[str, ...]:
    """The negative class and the positive, if the user has given them words for names."""
    names = (*labels.negative[:1], *labels.positive[:1])
    words = tuple(each for each in names if isinstance(each, str) and math.isnan(read_number(each)))
    return words if len(words) == 2 else ()


def _sources(fields: Fields, roles: Collection[str], segments: Collection[str]) -> dict[str, str]:
    given = {role: name for role, name in fields.given.items() if role in roles}
    taken = {name.casefold() for role, name in given.items() if role in _EXCLUSIVE}
    taken |= {"weight"}.intersection(map(str.casefold, segments))
    sources: dict[str, str] = {}
    for role, name in asdict(fields).items():
        if role == "id" and len(fields.id_parts) > 1:
            sources |= {id_key(n): part for n, part in enumerate(fields.id_parts)}
        elif role in roles and name and (role in given or role == "score" or name not in taken):
            sources[role] = str(fields.id_parts[0] if role == "id" else name)
    return sources


def _parser(names: Mapping[str, str]) -> JsonParser:
    few_values = (key for key in names if role_of(key) in ("label", "model", "segment", "version"))
    return parser_for(tuple(names.items()), frozenset(few_values))
