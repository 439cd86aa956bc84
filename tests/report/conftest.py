from tests.commands.conftest import cli  # noqa: F401
