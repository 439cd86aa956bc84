"""Progress and rejections for commands that read files. Both go to stderr."""

import sys
import time
from collections import Counter
from collections.abc import Iterable
from itertools import islice
from typing import TYPE_CHECKING, Self

from monitor.inputs.files.blocks import PROBLEMS_KEPT

if TYPE_CHECKING:
    from rich.progress import Progress, TaskID

_QUIET_SECONDS = 0.5


class FileProgress:
    """A bar appears only on a terminal, and only once the work has proved long."""

    def __init__(self) -> None:
        self.rejected = 0
        self._listed = Counter[str]()
        self._roles = set[str]()
        self._began = time.monotonic()
        self._bar: tuple[Progress, TaskID] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar:
            self._bar[0].stop()
        if total := self.rejected:
            unlisted = total - self._listed.total()
            more = f", {unlisted:,} of them not listed above" if unlisted else ""
            print(f"Rejected {total:,} row{'s' * (total > 1)}{more}.", file=sys.stderr)

    def show(self, task: str, done: float) -> None:
        if (
            not self._bar
            and sys.stderr.isatty()
            and time.monotonic() > self._began + _QUIET_SECONDS
        ):
            from rich.console import Console
            from rich.progress import Progress, TextColumn

            title = TextColumn("{task.description}", markup=False)
            columns = (title, *Progress.get_default_columns()[1:])
            bar = Progress(*columns, console=Console(stderr=True), transient=True)
            bar.start()
            self._bar = bar, bar.add_task(task, total=1)
        if self._bar:
            self._bar[0].update(self._bar[1], description=task, completed=done)

    def note_roles(self, name: str, roles: str) -> None:
        """Once for all the files that agree."""
        if roles not in self._roles:
            self._roles.add(roles)
            print(f"{name}: {roles}", file=sys.stderr)

    def note_problems(self, name: str, count: int, problems: Iterable[tuple[int, str]]) -> None:
        self.rejected += count
        for line, problem in islice(problems, PROBLEMS_KEPT - self._listed[name]):
            self._listed[name] += 1
            print(f"{name}, line {line}: {problem}", file=sys.stderr)
