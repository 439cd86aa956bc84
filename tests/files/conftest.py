from tests.commands.conftest import cli
from tests.sources.conftest import follow

__all__ = ["cli", "follow"]
