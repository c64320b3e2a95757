"""Tables and progress. Users' text is never read as markup."""

import sys
import time
from collections import deque
from collections.abc import Iterable, Sequence
from datetime import timedelta

_SECONDS_BETWEEN_LOG_LINES = 30


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    lines = [headings, *rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for first, *others in lines:
        print("  ".join([first.ljust(widths[0]), *map(str.rjust, others, widths[1:])]).rstrip())


class Status:
    """One line that is rewritten on a terminal, and repeated now and then in a log."""

    def __init__(self) -> None:
        self._terminal = sys.stderr.isatty()
        self._shown = time.monotonic()
        self._marks: deque[tuple[float, int]] = deque(maxlen=200)
        self._width = 0

    def __enter__(self) -> "Status":
        return self

    def __exit__(self, *error: object) -> None:
        if self._width:
            print("\r" + " " * self._width, end="\r", file=sys.stderr)

    def show(self, text: str, *, now: bool = False) -> None:
        if self._terminal:
            print("\r" + text.ljust(self._width), end="", file=sys.stderr, flush=True)
            self._width = len(text)
        elif now or time.monotonic() - self._shown > _SECONDS_BETWEEN_LOG_LINES:
            print(text, file=sys.stderr, flush=True)
            self._shown = time.monotonic()

    def count(self, unit: str, done: int, total: int, detail: str = "", *, announce: bool = False) -> None:
        """Show how far the work is, and the time left at its recent speed. Long work can ``announce`` it at once."""
        self._marks.append((time.monotonic(), done))
        (began, first), (latest, _) = self._marks[0], self._marks[-1]
        text = f"{unit} {done:,} of {total:,}{detail}"
        if done > first:
            text += f", {timedelta(seconds=round((latest - began) / (done - first) * (total - done)))} left"
        self.show(text, now=announce and len(self._marks) == 2)
