"""Which fields to read from a row, under the configuration's names or the default ones."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Self

from monitor.config import Config
from monitor.config.schema import Fields, Kind
from monitor.inputs.decode.classes import SCORES, class_column
from monitor.inputs.decode.json_rows import JsonParser, parser_for


@dataclass(frozen=True)
class FieldSelection:
    # Each field's configured name, and its name in an event that uses the defaults.
    default_names: Mapping[str, str]
    # For each role that a table is of no use without, the names that would do.
    required: Mapping[str, tuple[str, ...]]
    # At most. A multiclass row becomes an event for each class.
    events_per_row: int = 1
    # The fields whose few values come again and again.
    named: frozenset[str] = frozenset()

    @classmethod
    def of(cls, config: Config, kind: Kind, fields: Fields | None = None) -> Self:
        fields = fields or config.fields
        roles = ("id", "label", "time") if kind == "label" else Fields.__struct_fields__
        unused = () if config.takes_decisions else ("flagged", "threshold")
        names = {getattr(fields, role): role for role in roles if role not in unused}
        if kind == "label":
            required = {"id": (fields.id,), "label": (fields.label,)}
            return cls(names, required, len(config.all_classes) + 1, frozenset([fields.label]))
        by_class = {
            class_column(fields.score, name): class_column("score", name)
            for settings in config.all_settings
            for name in settings.classes or ()
        }
        by_class |= {SCORES: SCORES} if by_class else {}
        segments = {name: name for name in config.all_segments}
        return cls(
            segments | by_class | names,
            {"score": (fields.score, *by_class)},
            len(config.all_classes) + 1,
            frozenset([fields.label, fields.model, *segments]),
        )

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self.default_names)

    def parser(self, default_names: bool = False) -> JsonParser:
        """Either way, its columns go by the configured names."""
        return self.parser_by(lambda name: self.default_names[name] if default_names else name)

    def parser_by(self, key_of: Callable[[str], str]) -> JsonParser:
        return parser_for(tuple((name, key_of(name)) for name in self.names), self.named)
