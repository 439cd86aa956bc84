from importlib.util import find_spec

from monitor.config import Config
from monitor.errors import ConfigError
from monitor.shards import Shards
from monitor.sources.files import FollowedFiles
from monitor.sources.runner import OnEngineThread, Source


def check_sources(config: Config) -> None:
    """What can be checked without a connection."""
    if config.kafka:
        if not (find_spec("confluent_kafka") and find_spec("fastavro")):
            raise ConfigError('sources[0].kafka: needs the extra; run pip install ".[kafka]"')
        from monitor.sources.kafka.settings import consumer_settings, with_secrets

        with_secrets(consumer_settings(config.kafka.kafka or {}), "kafka")
        with_secrets(config.kafka.schema_registry or {}, "schema_registry")


def open_source(shards: Shards, on_engine: OnEngineThread) -> Source | None:
    config = shards.config
    if config.kafka:
        from monitor.sources.kafka.source import KafkaSource

        return KafkaSource(config.kafka, shards, on_engine)
    return FollowedFiles(list(config.sources), shards, on_engine) if config.sources else None
