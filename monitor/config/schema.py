"""Every setting, with its type and default. config/defaults.yaml explains them."""

import math
from collections.abc import Iterable
from functools import cached_property
from typing import Annotated, Any, Final, Literal, Self

from msgspec import Meta, Struct, convert, field
from msgspec.structs import asdict, force_setattr, replace

from monitor.clock import DAY
from monitor.config.values import (
    Address,
    Delay,
    Duration,
    Horizon,
    Window,
    shortest_if_32_bit,
    spell_label,
    tidy_threshold,
)

Name = Annotated[str, Meta(min_length=1)]
Count = Annotated[int, Meta(gt=0)]
Positive = Annotated[float, Meta(gt=0, le=1e15)]
Share = Annotated[float, Meta(gt=0, lt=1)]
Spelling = bool | int | float | str
Threshold = float | Literal["served"]
Kind = Literal["prediction", "label"]

DEFAULT_MODEL = "default"
DEFAULT_LISTEN = "127.0.0.1:19464"
EVEN_STEPS = 20
# With `labels.horizon: auto`, ids wait longer than the shortest while so many rows hold them.
_SHORTEST_AUTO, AUTO_ROWS = 30 * DAY, 10_000_000
# In place of a threshold: each prediction says how it was decided.
SERVED: Final = "served"
# In place of a cost: each miss costs its own amount.
AT_AMOUNT: Final = "amount"


class Section(Struct, frozen=True, forbid_unknown_fields=True):
    pass


class _Usual(str):
    """A field's name that the user did not give."""


class Fields(Section, frozen=True):
    """Where each role's value is in a row. An empty name turns the role off."""

    id: str | Annotated[tuple[Name, ...], Meta(min_length=1, max_length=10)] = _Usual("id")
    score: Name = _Usual("score")
    label: str = _Usual("label")
    time: str = _Usual("time")
    model: str = _Usual("model")
    weight: str = _Usual("weight")
    predicted: str = _Usual("")
    flagged: str = _Usual("flagged")
    threshold: str = _Usual("threshold")
    amount: str = _Usual("")
    retract: str = _Usual("retract")
    version: str = _Usual("")

    @property
    def id_parts(self) -> tuple[str, ...]:
        return self.id if isinstance(self.id, tuple) else (self.id,)

    @property
    def given(self) -> dict[str, Any]:
        """The roles that the user set, even if to their usual names."""
        return {role: name for role, name in asdict(self).items() if not isinstance(name, _Usual)}


LABEL_ROLES = ("id", "label", "time", "model", "retract")


class LabelTiming(Section, frozen=True):
    horizon: Horizon = Horizon("auto")
    delay: Delay = Delay("auto")
    assume_negative_after: Duration | None = None

    @property
    def shortest_horizon(self) -> int:
        """How long ids wait however many rows are held."""
        if not self.horizon.is_auto:
            return int(self.horizon)
        stated = max(self.delay.fixed or 0, self.assume_negative_after or 0)
        return _SHORTEST_AUTO if stated < _SHORTEST_AUTO else min(2 * stated, int(self.horizon))


class Labels(LabelTiming, frozen=True):
    positive: tuple[Spelling, ...] = (1, True, "yes")
    negative: tuple[Spelling, ...] = (0, False, "no")


class BaselineSettings(Section, frozen=True):
    file: Name | None = None
    period: Duration = Duration("7d")


class Alerts(Section, frozen=True):
    tolerance: Annotated[float, Meta(ge=0, lt=1)] = 0.02
    false_alarm_every: Duration = Duration("365d")
    recall_floor: Annotated[float, Meta(gt=0, le=1)] | None = None
    # A file of Apprise URLs.
    notify: Name | None = None
    # Where people open the page, for a link in each notification and alert.
    monitor_url: Name | None = None


class Advice(Section, frozen=True):
    miss_cost: Positive | str = 1
    false_positive_cost: Positive = 1
    beta: Annotated[float, Meta(gt=0, le=1000)] = 1
    min_recall: Share | None = None
    prevalence: Share | None = None

    def __post_init__(self) -> None:
        # YAML does not take 1e3 for a number.
        if isinstance(self.miss_cost, str) and self.miss_cost != AT_AMOUNT:
            try:
                force_setattr(self, "miss_cost", convert(self.miss_cost, Positive, strict=False))
            except ValueError:
                raise ValueError("miss_cost must be a number above 0, or amount") from None


class Tls(Section, frozen=True):
    cert_file: Name
    key_file: Name
    client_ca_file: Name | None = None


class Server(Section, frozen=True):
    listen: Address = Address(DEFAULT_LISTEN)
    metrics_listen: Address | None = None
    token_file: Name | None = None
    tls: Tls | None = None


class Secret(Section, frozen=True):
    """Where a value is kept."""

    file: Name | None = None
    env: Name | None = None


class Sql(Section, frozen=True):
    url: Name | Secret
    cursor: Name
    password: str | Secret | None = None
    every: Duration = Duration("1m")
    overlap: Duration = Duration("1h")


class SourceSettings(Section, frozen=True):
    # Patterns of files; with `kafka`, topics; with `sql`, queries.
    predictions: Name | None = None
    labels: Name | None = None
    fields: Fields | None = None
    label: Spelling | None = None
    model: Name | None = None
    format: Literal["sagemaker"] | None = None
    kafka: dict[str, Any] | None = None
    schema_registry: dict[str, Any] | None = None
    sql: Sql | None = None

    def given(self, kind: Kind) -> str | None:
        return self.predictions if kind == "prediction" else self.labels

    def location(self, kind: Kind) -> str | None:
        """A pattern of files, or a topic."""
        return None if self.sql else self.given(kind)


class Limits(Section, frozen=True):
    body_bytes: Count = 64 << 20
    connections: Count = 4096
    tracked_ids: Annotated[int, Meta(gt=0, le=1_000_000_000)] = 300_000_000
    models: Annotated[int, Meta(gt=0, le=10_000)] = 500
    segment_values: Annotated[int, Meta(gt=0, le=60_000)] = 300
    series: Count = 200_000


def _as_threshold(number: float) -> float:
    return tidy_threshold(shortest_if_32_bit(number))


class ModelSettings(Section, frozen=True, dict=True):
    """What a model may set for itself under `models`."""

    # Any other text is a number that YAML did not take for one, such as 1e-3.
    threshold: float | str = 0.5
    thresholds: Annotated[tuple[float, ...], Meta(max_length=1001)] | None = None
    windows: Annotated[tuple[Window, ...], Meta(min_length=1, max_length=20)] = (
        Window("1h"),
        Window("24h"),
        Window("7d"),
    )
    score_range: tuple[float, float] = (0.0, 1.0)
    positive_scores: Literal["high", "low"] = "high"
    classes: Annotated[tuple[Name, ...], Meta(min_length=2, max_length=200)] | None = None
    segments: Annotated[tuple[Name, ...], Meta(max_length=20)] = ()
    labels: LabelTiming = LabelTiming()
    baseline: BaselineSettings = BaselineSettings()
    alerts: Alerts = Alerts()
    advice: Advice = Advice()
    compare_to: Name | None = None

    @cached_property
    def operating_threshold(self) -> Threshold:
        return SERVED if self.threshold == SERVED else _as_threshold(float(self.threshold))

    @property
    def flags_low(self) -> bool:
        return self.positive_scores == "low"

    @property
    def main_length(self) -> Window:
        """The middle window, which is the one to show and alert on when none is named."""
        return sorted(self.windows)[len(self.windows) // 2]

    @property
    def main_window(self) -> str:
        return str(self.main_length)

    @cached_property
    def exported_thresholds(self) -> tuple[float, ...]:
        low, high = self.score_range
        listed = self.thresholds or ()
        if self.thresholds is None and math.isfinite(high - low):
            steps = range(1, EVEN_STEPS)
            listed = tuple((low * (EVEN_STEPS - n) + high * n) / EVEN_STEPS for n in steps)
        own = () if isinstance(operating := self.operating_threshold, str) else (operating,)
        return tuple(sorted({*own, *map(_as_threshold, listed)}))

    @property
    def exported_points(self) -> tuple[Threshold, ...]:
        """The thresholds, and last the served decisions if those are the operating point."""
        thresholds = self.exported_thresholds
        return (*thresholds, SERVED) if self.threshold == SERVED else thresholds


class Config(ModelSettings, frozen=True, dict=True):
    timezone: Name = "UTC"
    fields: Fields = Fields()
    label_fields: Fields = Fields()
    labels: Labels = Labels()
    sample: Annotated[float, Meta(gt=0, le=1)] = 1
    models: dict[str, ModelSettings] = field(default_factory=dict)
    sources: tuple[SourceSettings, ...] = ()
    data_dir: Name = "threshold-monitor-data"
    server: Server = Server()
    limits: Limits = Limits()

    def model(self, name: str) -> ModelSettings:
        return self.models.get(name, self)

    @property
    def kafka(self) -> SourceSettings | None:
        return next((source for source in self.sources if source.kafka), None)

    def with_fields(self, fields: Fields) -> Self:
        return replace(self, fields=fields)

    def fields_for(self, kind: Kind, own: Fields | None = None) -> Fields:
        """A source's `own` names come before `label_fields`, and those before the shared ones."""
        fields = own or self.fields
        if kind == "prediction":
            return fields
        # A label is nothing without these, so turning them off is meant for predictions.
        names = {role: _Usual(role) for role in ("id", "label") if not getattr(fields, role)}
        for role, name in self.label_fields.given.items():
            if getattr(fields, role) == getattr(self.fields, role):
                names[role] = name
        return replace(fields, **names)

    def are_rivals(self, one: str, other: str) -> bool:
        """Whether some model has both classes."""
        return any({one, other} <= each for each in self._class_sets)

    @cached_property
    def _class_sets(self) -> list[set[str]]:
        listed = [each.classes or () for each in self.all_settings]
        return [set(map(spell_label, each)) for each in (*listed, *self.__dict__.get("former", ()))]

    def with_former_classes(self, class_sets: Iterable[Iterable[str]]) -> Self:
        """A class that was taken out of a model is still a label, and negative for the others."""
        config = replace(self)
        config.__dict__["former"] = [tuple(each) for each in class_sets]
        return config

    @property
    def takes_decisions(self) -> bool:
        return any(each.threshold == SERVED for each in self.all_settings)

    def takes(self, role: Literal["amount", "version"]) -> bool:
        """Whether any input names a field for it."""
        every = self.fields, *(source.fields for source in self.sources)
        return any(each and getattr(each, role) for each in every)

    @cached_property
    def all_classes(self) -> tuple[str, ...]:
        """As labels are spelled."""
        return tuple(sorted(set[str]().union(*self._class_sets)))

    @property
    def all_settings(self) -> list[ModelSettings]:
        return [self, *self.models.values()]

    @property
    def all_segments(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for each in self.all_settings for name in each.segments))

    @property
    def auto_rows(self) -> int:
        """How many rows `horizon: auto` may fill. It must leave room under the limit."""
        return min(AUTO_ROWS, self.limits.tracked_ids // 2)

    @property
    def longest_horizon(self) -> int:
        return max(each.labels.horizon for each in self.all_settings)

    @cached_property
    def retention(self) -> int:
        """How long a row can still be joined, or lie in a window."""
        return max(each.labels.horizon + max(each.windows) for each in self.all_settings)
