"""Failures that users can act on. Each message names the place, the cause and the remedy."""


class MonitorError(Exception):
    exit_status = 1


class ConfigError(MonitorError):
    exit_status = 2


class InputError(MonitorError):
    """A whole file or body cannot be read. A bad row is a rejection instead."""


class TooLargeError(InputError):
    """Input is past a stated limit."""


class StorageError(MonitorError):
    """The data directory cannot be opened or written."""
