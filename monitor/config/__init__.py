"""The configuration file: its schema, and loading with errors that say what to change."""

from monitor.config.load import load_config, parse_config
from monitor.config.schema import Config, ModelSettings

__all__ = ["Config", "ModelSettings", "load_config", "parse_config"]
