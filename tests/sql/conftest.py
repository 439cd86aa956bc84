from contextlib import ExitStack, closing

import pytest

from tests.sql.databases import Database, Postgres
from tests.sql.polling import Polling


@pytest.fixture(scope="package")
def postgres():
    with closing(Postgres()) as server:
        yield server


@pytest.fixture
def sqlite(tmp_path):
    return Database(f"sqlite:///{tmp_path}/test.db")


@pytest.fixture(params=["sqlite", "postgres"])
def db(request):
    found = request.getfixturevalue(request.param)
    return found.new_database() if request.param == "postgres" else found


@pytest.fixture
def poll(tmp_path, monkeypatch):
    # So that a small table makes many chunks.
    monkeypatch.setattr("monitor.inputs.sql.database._ROWS_AT_A_TIME", 10)
    with ExitStack() as opened:

        def start(*sources, **settings):
            polling = Polling(tmp_path / "data", *sources, **settings)
            opened.callback(lambda: polling.store.close())
            return polling

        yield start
