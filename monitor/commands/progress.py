"""Progress and rejections while files are read. A command's go to stderr."""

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


class FileNotes:
    """Keeps which columns were read and which rows were rejected, and says nothing."""

    def __init__(self, inputs: Iterable[str] = ()) -> None:
        # By each input's name.
        self.roles = dict.fromkeys(inputs, "")
        # A line for each of a file's first few.
        self.rejected, self.listed = 0, list[str]()
        self._listed = Counter[str]()
        # The first doubt about a column. Other files of the same log would only repeat it.
        self.warnings = list[str]()

    def show(self, task: str, done: float) -> None:
        pass

    def warn(self, name: str, problem: str) -> None:
        pass

    def note_roles(self, name: str, roles: str) -> None:
        # Of a folder's many files, one stands for all that agree with it.
        if name in self.roles or roles not in self.roles.values():
            self.roles[name] = roles

    def note_warning(self, name: str, warning: str) -> None:
        if not self.warnings:
            self.warnings.append(f"{name}: {warning}")
            self.warn(name, warning)

    def note_problems(
        self, name: str, count: int, problems: Iterable[tuple[int, str]], unit: str = "line"
    ) -> None:
        self.rejected += count
        for line, problem in islice(problems, PROBLEMS_KEPT - self._listed[name]):
            self._listed[name] += 1
            self.listed.append(f"{name}, {unit} {line}: {problem}")
            self.warn(f"{name}, {unit} {line}", problem)

    def rejected_in_all(self) -> str:
        total = self.rejected
        unlisted = total - self._listed.total()
        more = f", {unlisted:,} of them not listed above" if unlisted else ""
        return f"Rejected {total:,} row{'s' * (total > 1)}{more}."


class FileProgress(FileNotes):
    """A bar appears only on a terminal, and only once the work has proved long."""

    def __init__(self, inputs: Iterable[str] = ()) -> None:
        super().__init__(inputs)
        self._began = time.monotonic()
        self._bar: tuple[Progress, TaskID] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar:
            self._bar[0].stop()
        if self.rejected:
            print(self.rejected_in_all(), file=sys.stderr)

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

    def warn(self, name: str, problem: str) -> None:
        print(f"{name}: {problem}", file=sys.stderr)

    def note_roles(self, name: str, roles: str) -> None:
        """Once for all the files that agree."""
        if roles not in self.roles.values():
            self.warn(name, roles)
        super().note_roles(name, roles)
