"""What the page can ask for. It knows nothing of HTTP."""

import secrets
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Literal

import numpy as np

from omnimotion import Motion, MotionMaker, OmniMotionError
from omnimotion.studio import opening, viewing
from omnimotion.studio.brief import Brief, request_file
from omnimotion.studio.choices import choices
from omnimotion.studio.desk import Desk, Progress
from omnimotion.studio.driving import Drive
from omnimotion.studio.move_sets import MoveSet
from omnimotion.studio.performances import Made, Performance, perform, rig_of, written
from omnimotion.studio.stages import Stage, stage
from omnimotion.studio.suggestions import EXAMPLES, suggestions
from omnimotion.studio.takes import Take, Takes
from omnimotion.studio.uploads import BATCH, Uploads

_VARIATIONS = 4
_WORKS_HELD = 8
"""The motions of so many takes stay in memory. Another is made again when a new format is wanted of it."""
_SAME_METRES = 0.002
_LONGEST_WAIT_SECONDS = 20
_MAKING = "making"
Work = Performance | MoveSet | Stage


@dataclass(frozen=True)
class Source:
    """Where motions come from."""

    maker: MotionMaker
    flags: Sequence[str] = ()
    """Those that make a command use the same model or server."""
    actions: Callable[[], Sequence[Sequence[str]]] = tuple
    """The prompts of each action that the model knows."""


class Studio:
    def __init__(self, source: Source, folder: Path) -> None:
        self._source = source
        self._takes = Takes(folder)
        self.uploads = Uploads(folder / "files")
        if self._takes.are_all_readable:
            briefs = " ".join(take.brief.model_dump_json() for take in self._takes.kept)
            self.uploads.sweep({*BATCH.findall(briefs)})
        self._changes = threading.Condition()
        self._run = secrets.token_hex(4)
        self._version = 0
        self._desk = Desk(self._changed)
        self._works: dict[int, Work] = {}
        self._drive: Drive | None = None
        self._actions: Sequence[Sequence[str]] = [[example] for example in EXAMPLES]
        self._desk.later(self._learn_actions)

    def close(self) -> None:
        self._end_drive()
        self._desk.close()
        self._changed()

    def state(self, run: str = "", version: int = -1) -> dict[str, Any]:
        """What every page shows. Given the run and the version that a page has, it waits a while for a change."""

        def has_news() -> bool:
            return (run, version) != (self._run, self._version) or self._desk.is_closed

        with self._changes:
            self._changes.wait_for(has_news, _LONGEST_WAIT_SECONDS)
            screen = self._takes.screen
            return {
                "run": self._run,
                "version": self._version,
                "takes": [_summary(take) for take in self._takes.kept],
                "shown": screen.shown,
                "picked": screen.picked,
                "can_undo": self._takes.can_step(-1),
                "can_redo": self._takes.can_step(1),
                "work": self._desk.in_progress(),
            }

    def take(self, number: int) -> dict[str, Any]:
        take = self._takes.numbered(number)
        formats = take.view["formats"] + ["request"] * (take.brief.kind in ("clip", "cycle"))
        facts = {"brief": take.brief.model_dump(), "formats": formats, "has_sound": "wav" in take.pieces}
        return take.view | _summary(take) | facts

    def model(self, number: int) -> bytes:
        return viewing.unpacked(self._takes.content(self._takes.numbered(number), "glb"))

    def sound(self, number: int) -> bytes:
        return self._takes.content(self._takes.numbered(number), "wav")

    def standing(self, brief: Brief) -> dict[str, Any]:
        """A brief's character at rest, for a page that has no take to show."""
        return self._standing(brief).view

    def standing_model(self, brief: Brief) -> bytes:
        return viewing.unpacked(self._standing(brief).contents["glb"])

    def make(self, brief: Brief, compare: bool = False) -> dict[str, Any]:
        """With ``compare``, it and the next three seeds are shown side by side."""
        briefs = [brief.variation(number) for number in range(_VARIATIONS if compare else 1)]

        def work(progress: Progress) -> list[Take]:
            def of_one(number: int, share: float | None) -> None:
                progress(None if share is None else (number + share) / len(briefs))

            return [self._take_for(own, partial(of_one, number)) for number, own in enumerate(briefs)]

        self._desk.replace(_MAKING)
        takes = self._desk.run(_MAKING, "Making a move set" if brief.kind == "set" else "Generating", work)
        return self._after(partial(self._takes.show, takes, takes[0]))

    def pick(self, number: int, alone: bool = False) -> dict[str, Any]:
        """One of several that are side by side stays among them, unless it is wanted ``alone``."""
        self._desk.replace(_MAKING)
        shown = self._takes.screen.shown
        takes = [*map(self._takes.numbered, shown if number in shown and not alone else [number])]
        return self._after(partial(self._takes.show, takes, self._takes.numbered(number)))

    def clear(self) -> dict[str, Any]:
        """Take what is shown off the screen. It is still kept."""
        self._desk.replace(_MAKING)
        return self._after(self._takes.show_none)

    def step(self, steps: Literal[-1, 1]) -> dict[str, Any]:
        self._desk.replace(_MAKING)
        return self._after(partial(self._takes.step, steps))

    def delete(self, number: int) -> dict[str, Any]:
        return self._after(partial(self._takes.delete, self._takes.numbered(number)))

    def cancel(self) -> dict[str, Any]:
        return self._after(self._desk.cancel)

    def open(self, batch: str, role: str | None = None) -> dict[str, Any]:
        return self._desk.run("opening", "Reading the file", lambda _: opening.opened(batch, role, self.uploads))

    def save(self, number: int, ending: str) -> tuple[str, bytes]:
        """The name and the content of a download."""
        take = self._takes.numbered(number)
        if ending not in self.take(number)["formats"]:
            raise OmniMotionError(f"take {number} cannot be saved as {ending}")
        if ending == "request":
            ending, content = request_file(take.brief, self.uploads)
        elif ending in take.pieces:
            content = self._takes.content(take, ending)
        else:
            content = self._desk.run("saving", f"Writing the {ending.upper()}", partial(self._converted, take, ending))
        return f"{take.brief.stem(number)}.{ending}", content

    def choices(self) -> dict[str, list[str]]:
        return choices()

    def suggest(self, typed: str) -> list[str]:
        earlier = [prompt for take in reversed(self._takes.kept) for prompt in take.brief.prompts]
        return suggestions(typed, self._actions, earlier)

    def start_drive(self, brief: Brief) -> dict[str, Any]:
        self._end_drive()
        self._desk.replace(_MAKING)
        self._drive = self._desk.run(_MAKING, "Starting", partial(Drive, brief, self._source.maker, self.uploads))
        return self._drive.standing.view

    def drive(self, playhead: float, velocity: tuple[float, float], facing: float | None, text: str) -> dict[str, Any]:
        if self._drive is None:
            raise OmniMotionError("the drive has ended")
        return self._drive.step(playhead, velocity, facing, text)

    def stop_drive(self, seconds: float) -> dict[str, Any]:
        """What was driven is kept as a take."""
        brief = self._drive.recording(seconds) if self._drive else None
        self._end_drive()
        return self.make(brief) if brief else self.state()

    def _end_drive(self) -> None:
        if self._drive:
            self._desk.later(self._drive.close)  # A silent server would keep it waiting.
        self._drive = None

    def _learn_actions(self) -> None:
        self._actions = self._source.actions() or self._actions

    def _changed(self) -> None:
        with self._changes:
            self._version += 1
            self._changes.notify_all()

    def _after(self, change: Callable[[], None]) -> dict[str, Any]:
        with self._changes:
            change()
            self._changed()
            return self.state()

    def _standing(self, brief: Brief) -> Made:
        rig = rig_of(brief.asked(), self.uploads)
        return Performance(Motion.at_rest(), rig).made("standing", lambda _: None) if rig else self._mannequin

    @cached_property
    def _mannequin(self) -> Made:
        return Performance(Motion.at_rest(), None).made("standing", lambda _: None)

    def _work_for(self, brief: Brief, progress: Progress) -> Work:
        if brief.kind == "set":
            return MoveSet(brief, self.uploads, self._source.flags)
        if brief.has_cast:
            return stage(brief, self._source.maker, self.uploads, progress)
        return perform(brief, self._source.maker, self.uploads, progress)

    def _take_for(self, brief: Brief, progress: Progress) -> Take:
        """A take that this model has just made of the same brief would only come out again."""
        for take in self._takes.kept:
            if take.number in self._works and take.brief == brief:
                return take
        work = self._work_for(brief, progress)
        number = self._takes.new_number()
        made = work.made(brief.stem(number), progress)
        self._works = dict([*self._works.items(), (number, work)][-_WORKS_HELD:])
        pieces = self._takes.store(made.contents)
        return Take(number=number, brief=brief, view=made.view, fingerprint=made.fingerprint, pieces=pieces)

    def _converted(self, take: Take, ending: str, progress: Progress) -> bytes:
        work = self._works.get(take.number) or self._work_for(take.brief, progress)
        content, fingerprint = written(work.save, f"{take.brief.stem(take.number)}.{ending}", progress)
        if len(fingerprint) != len(take.fingerprint) or not np.allclose(fingerprint, take.fingerprint, 0, _SAME_METRES):
            kept = " or ".join(kept.upper() for kept in take.pieces if kept != "wav")
            raise OmniMotionError(
                f"take {take.number} was made by another model or release; save it as {kept}, or generate it again"
            )
        return content


def _summary(take: Take) -> dict[str, Any]:
    return {
        "number": take.number,
        "title": take.brief.title,
        "ingredients": take.brief.ingredients,
        "seed": str(take.brief.seed),
        "seconds": take.view["seconds"],
        "thumbnail": take.view.get("thumbnail", ""),
    }
