from tests.commands.conftest import cli
from tests.follow.conftest import follow

__all__ = ["cli", "follow"]
