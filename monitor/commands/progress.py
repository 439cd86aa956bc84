"""Progress and rejections while files are read. A command's go to stderr."""

import sys
import time
from collections import Counter
from collections.abc import Callable, Iterable
from itertools import islice
from typing import TYPE_CHECKING, Self

from monitor.inputs.files.blocks import PROBLEMS_KEPT

if TYPE_CHECKING:
    from rich.progress import Progress, TaskID

_QUIET_SECONDS = 0.5


class FileNotes:
    """Counts the rejected rows, and hands `say` a line for each of a file's first few."""

    def __init__(self, say: Callable[[str], object]) -> None:
        self.rejected, self._say = 0, say
        self._listed = Counter[str]()

    def show(self, task: str, done: float) -> None:
        pass

    def note_roles(self, name: str, roles: str) -> None:
        pass

    def warn(self, name: str, problem: str) -> None:
        self._say(f"{name}: {problem}")

    def note_problems(
        self, name: str, count: int, problems: Iterable[tuple[int, str]], unit: str = "line"
    ) -> None:
        self.rejected += count
        for line, problem in islice(problems, PROBLEMS_KEPT - self._listed[name]):
            self._listed[name] += 1
            self.warn(f"{name}, {unit} {line}", problem)

    def rejected_in_all(self) -> str:
        total = self.rejected
        unlisted = total - self._listed.total()
        more = f", {unlisted:,} of them not listed above" if unlisted else ""
        return f"Rejected {total:,} row{'s' * (total > 1)}{more}."


class FileProgress(FileNotes):
    """A bar appears only on a terminal, and only once the work has proved long."""

    def __init__(self) -> None:
        super().__init__(lambda line: print(line, file=sys.stderr))
        self._roles = set[str]()
        self._began = time.monotonic()
        self._bar: tuple[Progress, TaskID] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar:
            self._bar[0].stop()
        if self.rejected:
            self._say(self.rejected_in_all())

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
            self._say(f"{name}: {roles}")
