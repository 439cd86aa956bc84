from importlib.util import find_spec

from monitor.clock import FAR_AHEAD
from monitor.config import Config
from monitor.engine.intake import Intake
from monitor.errors import ConfigError
from monitor.inputs.follow.files import FollowedFiles
from monitor.inputs.runner import Source, Together
from monitor.inputs.sql.query import open_database
from monitor.inputs.sql.source import SqlSource


def check_sources(config: Config) -> None:
    """What can be checked without a connection."""
    if config.kafka:
        if not (find_spec("confluent_kafka") and find_spec("fastavro")):
            raise ConfigError('sources[0].kafka: needs the extra; run pip install ".[kafka]"')
        from monitor.inputs.kafka.settings import consumer_settings, with_secrets

        with_secrets(consumer_settings(config.kafka.kafka or {}), "kafka")
        with_secrets(config.kafka.schema_registry or {}, "schema_registry")
    for number, source in enumerate(config.sources):
        if source.sql:
            open_database(source.sql, f"sources[{number}].sql")


def open_source(intake: Intake) -> Source | None:
    config = intake.config
    if config.kafka:
        from monitor.inputs.kafka.source import KafkaSource

        return KafkaSource(config.kafka, intake)
    sources: list[Source] = []
    if any(each.sql for each in config.sources):
        sources.append(SqlSource(intake))
    else:
        intake.note_polled(FAR_AHEAD, False)
    if not all(each.sql for each in config.sources):
        sources.append(FollowedFiles(intake))
    return Together(sources) if sources else None
