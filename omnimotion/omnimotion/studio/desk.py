"""Slow work, one piece at a time, with its progress, its errors and a way to cancel it."""

import html
import logging
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import viser

from omnimotion import OmniMotionError

_PATIENCE_SECONDS = 0.25
"""Work that ends sooner shows no progress."""
Progress = Callable[[float], None]
Work = Callable[[Progress], None]
_Result = TypeVar("_Result")
_STYLE = "margin: 0 0.7em 0.5em; font-size: 0.8em; white-space: pre-line; overflow-wrap: anywhere"


class _CancelledError(Exception):
    pass


class Desk:
    def __init__(self, gui: viser.GuiApi) -> None:
        self._bar = gui.add_progress_bar(0, visible=False, animated=True)
        self._button = gui.add_button("Cancel", color="gray", visible=False)
        self._status = gui.add_html("")
        self._button.on_click(self._cancel)
        self._waiting: dict[object, Work] = {}
        self._running: object = None
        self._lock = threading.Lock()
        self._unwanted = False
        self._thread = ThreadPoolExecutor(1)

    def call(self, work: Callable[[], _Result]) -> _Result:
        """On the thread that does all the work. A model is slower on any but the one that loaded it."""
        return self._thread.submit(work).result()

    def say(self, text: str, wrong: bool = False) -> None:
        role, colour = ("alert", "#c22") if wrong else ("status", "inherit")
        self._status.content = f'<p id="studio-{role}" style="{_STYLE}; color: {colour}">{html.escape(text)}</p>'

    def submit(self, kind: object, work: Work) -> None:
        """It takes the place of any work of its kind that waits, or that has run for long."""
        with self._lock:
            self._waiting[kind] = work
            self._unwanted |= kind == self._running and self._bar.visible
        self._thread.submit(self._run, kind)

    async def _cancel(self, _: object) -> None:
        self.cancel()

    def cancel(self) -> None:
        with self._lock:
            self._waiting.clear()
            self._unwanted = True

    def _show_progress(self, shown: bool) -> None:
        self._bar.visible = self._button.visible = shown

    def _progress(self, share: float) -> None:
        if self._unwanted:
            raise _CancelledError
        if self._bar.visible and abs(100 * share - self._bar.value) >= 1:
            self._bar.value = 100 * share

    def _run(self, kind: object) -> None:
        with self._lock:
            if (work := self._waiting.pop(kind, None)) is None:
                return
            self._unwanted = False
            self._running = kind
        slow = threading.Timer(_PATIENCE_SECONDS, self._show_progress, [True])
        slow.start()
        try:
            work(self._progress)
        except _CancelledError:
            self.say("Cancelled.")
        except (OmniMotionError, OSError) as error:
            self.say(str(error), wrong=True)
        except Exception as error:  # The page must go on working.
            logging.getLogger("omnimotion").exception("the studio's work failed")
            self.say(f"an internal error ({type(error).__name__}); the terminal has more", wrong=True)
        slow.cancel()
        slow.join()
        self._show_progress(False)
        self._bar.value = 0
        self._running = None
