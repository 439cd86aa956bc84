"""Runs a user's query through SQLAlchemy. Nothing is written, and no error holds a password."""

import logging
import re
import sqlite3
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from monitor.config.schema import Sql
from monitor.errors import ConfigError, InputError
from monitor.inputs.files.header import spelled_among
from monitor.inputs.secrets import read_secret

_ROWS_AT_A_TIME = 5000
# Left to itself, libpq waits for hours on a server that has gone without a word.
_POSTGRESQL_DEFAULTS = {
    "application_name": "threshold-monitor",
    "connect_timeout": "10",
    "keepalives_idle": "30",
    "keepalives_interval": "10",
    "keepalives_count": "3",
    "tcp_user_timeout": "60000",
}
_SECRET_OPTION = re.compile("pass|pwd|secret|token|key|credential|odbc", re.IGNORECASE)
_URL_FORMS = "write postgresql://user@host/name, or sqlite:///file"

# They would print a traceback for each failure to close a connection that is already lost.
for _library in ("sqlalchemy", "psycopg"):
    logging.getLogger(_library).addHandler(logging.NullHandler())


class Database:
    def __init__(self, settings: Sql, key: str) -> None:
        """Makes no connection."""
        url = _url(settings, key)
        options = url.normalized_query.items()
        self._secrets = [url.password or ""]
        self._secrets += [
            each for k, given in options if _SECRET_OPTION.search(k) for each in given
        ]
        try:
            self._engine = _engine(url)
        except sa.exc.NoSuchModuleError:
            problem = f"SQLAlchemy has no dialect for it; install one, or {_URL_FORMS}"
        except ImportError as error:
            problem = f"its driver is missing; install the package that has {error.name}"
        except (sa.exc.SQLAlchemyError, ValueError, TypeError):
            problem = f"its driver does not take it; {_URL_FORMS}"
        else:
            return
        raise ConfigError(f"{key}.url: {problem}")

    @contextmanager
    def result_of(self, query: str, cursor: str) -> Iterator["Result"]:
        """In a transaction that is rolled back."""
        try:
            with self._engine.connect() as connection:
                yield Result(connection, query, cursor)
        except (sa.exc.SQLAlchemyError, self._engine.dialect.loaded_dbapi.Error) as error:
            raise InputError(self._describe(error)) from None

    def _describe(self, error: Exception) -> str:
        problem = str(getattr(error, "orig", None) or error)
        for secret in filter(None, self._secrets):
            problem = problem.replace(secret, "...")
        return problem.strip().partition("\n")[0]


class Result:
    """A query's rows, in the order of their cursor."""

    def __init__(self, connection: sa.Connection, query: str, cursor: str) -> None:
        self._connection = connection
        # A colon is the user's text, and no parameter. The line break ends any last comment.
        text = sa.text(query.strip().rstrip(";").replace(":", r"\:") + "\n")
        self._all: sa.Select[Any] = sa.select(sa.literal_column("*"))
        nothing = self._all.select_from(text.columns().subquery("q")).where(sa.false())
        with connection.execute(nothing) as empty:
            self.names = list(empty.keys())
        if (name := spelled_among(cursor, self.names)) not in self.names:
            raise InputError(f"the query gives no column {cursor!r}; select it, or set sql.cursor")
        self.cursor_at = self.names.index(name)
        rows = text.columns(sa.column(name)).subquery("q")
        self._all, self._cursor = self._all.select_from(rows), rows.c[name]

    def highest(self) -> Any:
        return self._connection.scalar(sa.select(sa.func.max(self._cursor)))

    def has_rows_without_cursor(self) -> bool:
        some = sa.select(self._cursor).where(self._cursor.is_(None)).limit(1)
        return self._connection.execute(some).first() is not None

    def chunks(self, start: Any, with_start: bool) -> Generator[Sequence[Any], None, None]:
        """From a value of the cursor on, or all of them. They are fetched as they are needed."""
        wanted: sa.ColumnElement[bool] = self._cursor.is_not(None)
        if start is not None:
            wanted = self._cursor >= start if with_start else self._cursor > start
        ordered = self._all.where(wanted).order_by(self._cursor)
        with self._connection.execute(ordered.execution_options(yield_per=_ROWS_AT_A_TIME)) as rows:
            yield from rows.partitions()


def _url(settings: Sql, key: str) -> sa.URL:
    try:
        url = sa.make_url(read_secret(settings.url, f"{key}.url").strip())
    except (sa.exc.ArgumentError, ValueError):
        raise ConfigError(f"{key}.url: is not a database's URL; {_URL_FORMS}") from None
    # The rest of such a password would be taken for the host, and shown in its errors.
    if url.password is not None and "@" in f"{url.host}{url.database}{list(url.query)}":
        raise ConfigError(f"{key}.url: write a password's @ as %40, or give it in sql.password")
    if settings.password is not None:
        url = url.set(password=read_secret(settings.password, f"{key}.password"))
    return url


def _engine(url: sa.URL) -> sa.Engine:
    options: dict[str, Any] = {}
    if url.drivername in ("postgres", "postgresql", "postgresql+psycopg"):
        url = url.set(drivername="postgresql+psycopg", query=_POSTGRESQL_DEFAULTS | dict(url.query))
    if url.get_backend_name() == "postgresql":
        options["execution_options"] = {"postgresql_readonly": True}
    elif url.get_backend_name() == "sqlite":
        # Opened in the usual way, a missing file would be made.
        uri = f"{Path(url.database or '').absolute().as_uri()}?mode=ro"
        options["creator"] = lambda: sqlite3.connect(uri, uri=True)
    return sa.create_engine(url, poolclass=sa.NullPool, **options)
