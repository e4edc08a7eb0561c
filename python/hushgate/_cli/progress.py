"""A progress bar, on a terminal and for long work only."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from hushgate._options import Progress

if TYPE_CHECKING:
    import rich.progress

_PATIENCE_SECONDS = 0.5


class _Bar:
    def __init__(self) -> None:
        self._first_heard: float | None = None
        # A long program runs in batches, and only the running one has a known size.
        self._earlier = 0
        self._shown: rich.progress.Progress | None = None

    def update(self, done: int, total: int) -> None:
        self._first_heard = self._first_heard or time.monotonic()
        if self._shown is None and time.monotonic() - self._first_heard >= _PATIENCE_SECONDS:
            self._shown = _start(self._earlier + total)
        if self._shown is not None:
            (task,) = self._shown.task_ids
            self._shown.update(task, completed=self._earlier + done, total=self._earlier + total)
        self._earlier += total if done == total else 0

    def close(self) -> None:
        if self._shown is not None:
            self._shown.stop()


def _start(total: int) -> "rich.progress.Progress":
    from rich import progress
    from rich.console import Console

    bar = progress.Progress(
        progress.BarColumn(),
        progress.TextColumn("{task.completed:,.0f} of {task.total:,.0f} AND gates"),
        progress.TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=sys.stdout.isatty(),
    )
    bar.add_task("", total=total)
    bar.start()
    return bar


@contextmanager
def progress_bar() -> Iterator[Progress | None]:
    """The callback for a session, or `None` if nobody would see it."""
    bar = _Bar()
    try:
        yield bar.update if sys.stderr.isatty() else None
    finally:
        bar.close()
