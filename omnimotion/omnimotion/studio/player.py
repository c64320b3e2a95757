"""The clock that moves the figures and the sound."""

import base64
import html
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import viser

from omnimotion.studio.stage import Stage

_FPS = 30
_SLIDER_FRAMES, _SOUND_FRAMES = 6, 30
"""How often each is brought up to date."""


def _script(code: str) -> str:
    """A script that is put into a page as HTML does not run, but an image's handler does."""
    return f'<img hidden src="data:," onerror="{html.escape(code)}">'


class Player:
    def __init__(self, gui: viser.GuiApi, stage: Stage) -> None:
        self._stage = stage
        self._changed = threading.Condition()
        self._frames = 1
        self._frame = 0
        self._began = 0.0
        self._held = False
        self._closed = False
        self._heard = b""
        self._slider = gui.add_slider("Time", 0.0, 5.0, 0.01, 0.0)
        self._playing = gui.add_checkbox("Play", True)
        self._repeating = gui.add_checkbox("Repeat", True)
        gui.add_html(_script(Path(__file__).with_name("page.js").read_text("utf-8")))
        self._sound = gui.add_html("")
        self._cue = gui.add_html("")
        self._slider.on_update(self._scrubbed)
        self._playing.on_update(self._toggled)
        threading.Thread(target=self._run, name="player", daemon=True).start()

    @property
    def paused_at(self) -> float | None:
        return None if self._playing.value else round(self._frame / _FPS, 2)

    def close(self) -> None:
        """Stop for good, before the server does, as nothing can be sent after that."""
        with self._changed:
            self._closed = True

    @contextmanager
    def held(self) -> Iterator[None]:
        """Stand still while a motion is made, since drawing would take its processors."""
        self._held = True
        self._cue_sound()
        try:
            yield
        finally:
            with self._changed:
                if self._held:
                    self._held = False
                    self._go_to(self._frame)

    def load(self, cast: Callable[[], None], frames: int, sound: bytes, rewind: bool) -> None:
        """``cast`` changes the figures, between two frames."""
        with self._changed:
            cast()
            self._frames = frames
            self._held = False
            if sound != self._heard:
                source = f'<audio id="studio-sound" src="data:audio/wav;base64,{base64.b64encode(sound).decode()}">'
                self._heard = sound
                self._sound.content = source if sound else ""
            if rewind and not self._playing.value:
                self._playing.value = True
            self._go_to(0 if rewind else self._frame)
            self._slider.max = round(frames / _FPS, 2)

    async def _scrubbed(self, event: viser.GuiEvent[Any]) -> None:
        if event.client:
            frame = round(self._slider.value * _FPS)
            was_playing = self._playing.value
            with self._changed:
                self._playing.value = False
                # A time that was sent while it played may reach the page after the user's own.
                self._go_to(frame, slide=was_playing)

    async def _toggled(self, event: viser.GuiEvent[Any]) -> None:
        if event.client:
            with self._changed:
                self._go_to(0 if self._playing.value and self._frame == self._frames - 1 else self._frame)

    @property
    def _moving(self) -> bool:
        return self._playing.value and not (self._held or self._closed) and self._frames > 1

    def _go_to(self, frame: int, slide: bool = True) -> None:
        self._frame = min(frame, self._frames - 1)
        self._began = time.monotonic() - self._frame / _FPS
        self._stage.pose(self._frame)
        if slide:
            self._slider.value = round(self._frame / _FPS, 2)
        self._cue_sound()
        self._changed.notify()

    def _cue_sound(self) -> None:
        if self._heard:
            self._cue.content = _script(f"studio.follow({self._frame / _FPS}, {int(self._moving)}) // {self._began}")

    def _run(self) -> None:
        with self._changed:
            while self._changed.wait_for(lambda: self._moving):
                before, now = self._frame, int((time.monotonic() - self._began) * _FPS)
                if now >= self._frames:
                    self._playing.value = self._repeating.value
                    self._go_to(0 if self._repeating.value else now)
                elif now > before:
                    self._frame = now
                    self._stage.pose(now)
                    if now // _SLIDER_FRAMES > before // _SLIDER_FRAMES:
                        self._slider.value = round(now / _FPS, 2)
                    if now // _SOUND_FRAMES > before // _SOUND_FRAMES:
                        self._cue_sound()
                self._changed.wait(max(self._began + (self._frame + 1) / _FPS - time.monotonic(), 0.002))
