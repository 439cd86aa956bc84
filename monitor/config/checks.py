"""Rules that span several settings, which the schema's types cannot state."""

from collections.abc import Mapping
from difflib import get_close_matches
from typing import Any
from zoneinfo import ZoneInfo, available_timezones

from monitor.clock import MINUTE
from monitor.config.schema import AT_AMOUNT, LABEL_ROLES, Config, ModelSettings, SourceSettings
from monitor.config.values import is_link, is_query, is_url, spell_label, spell_number

_SQL_EXAMPLE = (
    '{sql: {url: ..., cursor: updated_at}, labels: "select id, label, updated_at from outcomes"}'
)


class SettingError(Exception):
    def __init__(self, key: str, problem: str) -> None:
        self.key, self.problem = key, problem


def check_model(settings: ModelSettings, given: Mapping[str, Any]) -> None:
    low, high = settings.score_range
    if not low < high:
        raise SettingError("score_range", "write the lowest score first, as in [0, 1]")
    span = f"[{spell_number(low)}, {spell_number(high)}]"
    if (low, high) != (0, 1) and "threshold" not in given:
        raise SettingError(
            "threshold",
            f"must be given when score_range is {span}; set it to the score at which the "
            "classifier flags a case",
        )
    try:
        operating = settings.operating_threshold
    except ValueError:
        raise SettingError("threshold", "expected a number, or served") from None
    for key, values in (("threshold", [operating]), ("thresholds", settings.thresholds)):
        for value in values or ():
            if not isinstance(value, str) and not low <= value <= high:
                raise SettingError(
                    key, f"{spell_number(value)} is outside score_range {span}; change one of them"
                )
    if min(settings.windows) <= 0:
        raise SettingError("windows", "a window must be longer than 0s")
    classes = [spell_label(name) for name in settings.classes or ()]
    for key, items in (
        ("windows", [(each, each.labels) for each in settings.windows]),
        ("segments", settings.segments),
        ("classes", classes),
    ):
        if len(set(items)) < len(items):
            raise SettingError(key, "lists the same one twice; remove the repeat")
    if is_url(settings.baseline.file or ""):
        raise SettingError("baseline.file", "is a URL; export the rows, and name that file")
    if settings.alerts.monitor_url and not is_link(settings.alerts.monitor_url):
        raise SettingError(
            "alerts.monitor_url",
            "must start with http:// or https://, and have no password, #, braces or spaces",
        )
    _check_timing(settings)


def _check_timing(settings: ModelSettings) -> None:
    labels = settings.labels
    if labels.horizon <= 0:
        raise SettingError("labels.horizon", "must be longer than 0s")
    raise_horizon = (
        f"labels.horizon ({labels.horizon.spelled}); shorten it, or lengthen the horizon"
    )
    if (labels.assume_negative_after or 0) >= labels.horizon:
        raise SettingError("labels.assume_negative_after", f"must be less than {raise_horizon}")
    if (labels.delay.fixed or 0) > labels.horizon:
        raise SettingError("labels.delay", f"cannot be more than {raise_horizon}")
    if settings.alerts.false_alarm_every < MINUTE:
        raise SettingError("alerts.false_alarm_every", "must be at least 1m")


def check_shared(config: Config) -> None:
    try:
        ZoneInfo(config.timezone)
    except (KeyError, ValueError, OSError):
        nearest = get_close_matches(config.timezone, available_timezones(), 1, 0)[0]
        raise SettingError(
            "timezone", f"{config.timezone!r} is not a time zone; did you mean {nearest}?"
        ) from None
    positive = set(map(spell_label, config.labels.positive))
    if both := positive & set(map(spell_label, config.labels.negative)):
        raise SettingError(
            "labels.positive",
            f"{min(both)!r} is in labels.negative too; list each label on one side only",
        )
    if not positive:
        raise SettingError("labels.positive", "is empty; list the labels that mean positive")
    for role in ("id", "score", "label", "time", "version"):
        if (name := getattr(config.fields, role)) in config.all_segments:
            raise SettingError(
                "segments", f"{name!r} is the {role} field; a segment needs a field of its own"
            )
    for role, name in config.label_fields.given.items():
        if role not in LABEL_ROLES:
            raise SettingError(
                f"label_fields.{role}",
                f"a label has only {', '.join(LABEL_ROLES)}; give the {role} with the prediction",
            )
        if not name and role in ("id", "label"):
            raise SettingError(f"label_fields.{role}", "cannot be turned off; name its field")
    for name, own in [("", config), *config.models.items()]:
        _check_against_shared(config, own, name)
    for number, source in enumerate(config.sources):
        _check_source(config, source, f"sources[{number}]")


def _check_against_shared(config: Config, own: ModelSettings, name: str) -> None:
    under = f"models.{name}." if name else ""
    if own.advice.miss_cost == AT_AMOUNT and not config.takes("amount"):
        raise SettingError(
            f"{under}advice.miss_cost",
            "is amount, so name the field that holds it in fields.amount",
        )
    if config.kafka and any(each.labels for each in own.windows):
        raise SettingError(
            f"{under}windows",
            "cannot go by a count of labels with a Kafka source, since each partition would cover "
            "another period; give a duration",
        )
    if name and own.compare_to and own.compare_to != config.compare_to:
        if own.compare_to == name:
            raise SettingError(f"{under}compare_to", "is the model itself; name the other one")
        if set(own.classes or ()) != set(config.model(own.compare_to).classes or ()):
            raise SettingError(
                f"{under}compare_to", f"{own.compare_to!r} has other classes; give both the same"
            )


def _check_source(config: Config, source: SourceSettings, key: str) -> None:
    if not source.predictions and not source.labels:
        raise SettingError(key, 'needs predictions or labels, as in {predictions: "logs/*.jsonl"}')
    labels = config.labels.positive + config.labels.negative + config.all_classes
    if source.label is not None and spell_label(source.label) not in map(spell_label, labels):
        raise SettingError(f"{key}.label", "must be in labels.positive, labels.negative or classes")
    if source.label is not None and source.predictions:
        raise SettingError(
            f"{key}.label", "is for files of labels, in an entry without predictions"
        )
    _check_sql(source, key)
    if source.kafka is None:
        if source.schema_registry is not None:
            raise SettingError(f"{key}.schema_registry", "is only for a source with `kafka`")
        return
    for needed in ("bootstrap.servers", "group.id"):
        if needed not in source.kafka:
            raise SettingError(f"{key}.kafka", f"needs {needed}")
    if not source.predictions or source.format:
        raise SettingError(key, "with `kafka`, needs a predictions topic and takes no format")
    if len(config.sources) > 1:
        raise SettingError(key, "must be the only source, since ids are joined within a partition")
    if any(each.labels.delay.fixed is None for each in config.all_settings):
        raise SettingError(
            "labels.delay",
            "must be a duration with a Kafka source, so that every partition's windows cover the "
            "same period; set it to the time within which 95% of misses are labelled",
        )


def _check_sql(source: SourceSettings, key: str) -> None:
    # No message quotes the text, since a URL can hold a password.
    for name, text in (("predictions", source.predictions), ("labels", source.labels)):
        if text and (is_url(text) or (is_query(text) and not source.sql)):
            found, wanted = "URL" if is_url(text) else "query", "query" if source.sql else "file"
            raise SettingError(
                f"{key}.{name}",
                f"is a {found}, where a {wanted} is expected. For a database, write {_SQL_EXAMPLE}",
            )
    if not source.sql:
        return
    if source.kafka is not None or source.format:
        raise SettingError(key, "with `sql`, takes neither `kafka` nor `format`")
    for name, text in (("predictions", source.predictions), ("labels", source.labels)):
        if text and len(text.split()) == 1:
            raise SettingError(f"{key}.{name}", f"must be a query, as in: select * from {text}")
    if source.sql.every <= 0:
        raise SettingError(f"{key}.sql.every", "must be longer than 0s")
