"""All the SQL queries, as one source.

A database can take any time to answer. So each entry has a thread of its own, and neither a
followed file nor a stop waits for it.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from monitor.clock import DAY, MINUTE, SECOND
from monitor.config.schema import Kind
from monitor.domain.health import Health, SourceHealth
from monitor.domain.positions import Cursor, Positions
from monitor.engine.intake import Intake
from monitor.errors import MonitorError
from monitor.inputs.sql.query import LedgerFull, Query, cursor_key
from monitor.logs import log

_KINDS: tuple[Kind, ...] = ("prediction", "label")
_POLL_SECONDS = 0.1
_RETRY = 10 * SECOND
# A reading may take this long before its query counts as behind.
_USUAL_READING = 10 * SECOND
_NO_ANSWER = 5 * MINUTE
_UNUSED_CURSORS_KEPT = 7 * DAY


class _Closed(Exception):
    pass


class SqlSource:
    def __init__(self, intake: Intake) -> None:
        self._intake, self._clock = intake, intake.clock
        self._closed, self._committing = threading.Event(), threading.Lock()
        self._threads: list[threading.Thread] = []
        self._crash: Exception | None = None
        # Why each query is down, and those whose last reading did not reach the end.
        self._problems: dict[Query, str] = {}
        self._cut_short: set[Query] = set()
        # A query that is listed twice is read once.
        wanted = {
            cursor_key(source, kind): (number, kind)
            for number, source in enumerate(intake.config.sources)
            for kind in _KINDS
            if source.sql and source.given(kind)
        }
        stored = intake.cursors()
        unused = {key: each.read_through for key, each in stored.items() if key not in wanted}
        fresh = Cursor(self._start_of_new_queries(max(unused.values(), default=None)))
        old = self._clock() - _UNUSED_CURSORS_KEPT
        self._to_store: dict[str, Cursor | None] = dict.fromkeys(wanted.keys() - stored, fresh)
        self._to_store |= {key: None for key, through in unused.items() if through < old}
        self._entries: dict[int, list[Query]] = {}
        for key, (number, kind) in wanted.items():
            query = Query(number, kind, stored.get(key, fresh), intake, self._while_open)
            self._entries.setdefault(number, []).append(query)
        self.queries = [query for entry in self._entries.values() for query in entry]
        self.note_progress()

    def poll(self) -> float:
        if self._crash:
            raise self._crash
        if not self._threads:
            if self._to_store:
                self._intake.record(Positions(cursors=self._to_store))
            for queries in self._entries.values():
                thread = threading.Thread(target=self._run, args=[queries], name="sql", daemon=True)
                self._threads.append(thread)
                thread.start()
        self.note_progress()
        return _POLL_SECONDS

    def read(self, query: Query) -> None:
        """Once, as far as it goes."""
        problem = None
        try:
            query.read()
        except LedgerFull:
            self._cut_short.add(query)
            log.warning("paused, since limits.tracked_ids is reached", source=query.name)
        except MonitorError as error:
            self._cut_short.add(query)
            problem = str(error)
        else:
            self._cut_short.discard(query)
            if query.has_rows_without_cursor:
                problem = (
                    f"rows whose {query.settings.cursor} is null cannot be read; give them one, as "
                    "with coalesce(updated_at, created_at), or leave them out with a `where`"
                )
        self._note_problem(query, problem)

    def note_progress(self) -> None:
        through = min(each.cursor.read_through for each in self.queries)
        self._intake.note_polled(through, any(map(self._lag, self.queries)))

    def health(self) -> Health:
        errors = {query: self._why_down(query) for query in self.queries}
        return Health([SourceHealth(q.name, not e, self._lag(q), e) for q, e in errors.items()])

    def close(self) -> None:
        """The engine's time stays held, so that a reload cannot let it slip."""
        with self._committing:
            self._closed.set()

    def _start_of_new_queries(self, replaced: int | None) -> int:
        """Numbers that stand are not taken back, but none is made until the query has been read."""
        if replaced is not None:
            return replaced
        history = 0 if self._intake.has_models() else self._intake.config.longest_horizon
        return self._clock() - history

    def _run(self, queries: list[Query]) -> None:
        pause, every = 0.0, queries[0].settings.every
        try:
            while not self._closed.wait(pause):
                began = self._clock()
                for query in queries:
                    self.read(query)
                wait = min(every, _RETRY) if self._cut_short.intersection(queries) else every
                pause = min(max(began + wait - self._clock(), 0), wait) / SECOND
        except _Closed:
            pass
        except Exception as error:
            self._crash = error

    @contextmanager
    def _while_open(self) -> Iterator[None]:
        with self._committing:
            if self._closed.is_set():
                raise _Closed
            yield

    def _note_problem(self, query: Query, problem: str | None) -> None:
        if problem:
            if problem != self._problems.get(query):
                log.error("cannot read a query", source=query.name, error=problem)
            self._problems[query] = problem
        elif self._problems.pop(query, None):
            log.info("a query is read again", source=query.name)

    def _why_down(self, query: Query) -> str | None:
        now = self._clock()
        is_silent = now - (query.waiting_since or now) >= _NO_ANSWER
        return self._problems.get(query, "the database does not answer" if is_silent else None)

    def _lag(self, query: Query) -> int:
        lag = max(self._clock() - query.cursor.read_through, 1)
        is_due = lag > query.settings.every + _USUAL_READING or not query.cursor.has_caught_up
        return lag if is_due or query in self._cut_short else 0
