"""The page: its controls, and what each one does."""

import re
import secrets
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import viser

from omnimotion import Motion, MotionMaker, OmniMotionError, Puppet, Rig, load_rig
from omnimotion.studio.brief import MOST_SECONDS, Brief, Upload
from omnimotion.studio.desk import Desk, Progress
from omnimotion.studio.goals import Goals
from omnimotion.studio.player import Player
from omnimotion.studio.stage import Stage

_UPLOADS = ("music", "speech", "reference", "rig")
_REQUEST = "request"
_FORMATS = ("glb", "fbx", "bvh", "npz", "vrm", "vrma", "mp4", "png", _REQUEST)
_WITHOUT_RIG = ("npz",)
_VARIATIONS = 4
_SEEDS = 10**6
"""A drawn seed is below this, so that it is short enough to note down."""
_MISSES_SHOWN = 3
_LONGEST_STEM = 40
"""How many characters of the prompts go into a saved file's name."""


@dataclass(frozen=True)
class _Shown:
    """The work on screen. It is replaced whole, and only by work that has succeeded."""

    brief: Brief = field(default_factory=Brief)
    motions: tuple[Motion, ...] = ()
    rig: Rig | None = None
    puppet: Puppet = field(default_factory=Puppet)


class Studio:
    def __init__(self, server: viser.ViserServer, maker: Callable[[], MotionMaker]) -> None:
        self._shown = _Shown()
        self._stage = Stage(server)
        gui = server.gui
        self._prompts = gui.add_text("Prompts", "", multiline=True, hint="One to a line. They play one after another.")
        hint = "With 0, the audio's length, or 5 for each prompt."
        self._seconds = gui.add_number("Seconds", 0.0, min=0.0, max=float(MOST_SECONDS), step=0.5, hint=hint)
        gui.add_button("Generate").on_click(self._on_generate)
        gui.add_button("Another take", color="gray").on_click(self._on_another)
        self._desk = Desk(gui)
        self._player = Player(gui, self._stage)
        self._maker = self._desk.call(maker)
        with gui.add_folder("Options"):
            self._seed = gui.add_number("Seed", secrets.randbelow(_SEEDS), min=0, max=2**50, step=1)
            self._four = gui.add_checkbox("Four variations", False)
            self._loop = gui.add_checkbox("Seamless loop", False, hint="The last frame leads into the first.")
            self._in_place = gui.add_checkbox("In place", False)
        for box in (self._four, self._loop, self._in_place):
            box.on_update(self._on_option)
        with gui.add_folder("Files"):
            self._removers = {kind: self._add_upload(gui, kind) for kind in _UPLOADS}
        self._goals = Goals(server, lambda: (self._on_screen(self._shown)[0], self._player.paused_at), self._remake)
        with gui.add_folder("Download"):
            self._format = gui.add_dropdown("Format", _FORMATS)
            self._chosen = gui.add_dropdown("Variation", ("1 orange", "2 blue", "3 green", "4 purple"), visible=False)
            gui.add_button("Save file").on_click(self._on_download)
        self._show(self._shown, rewind=True)
        self._desk.say('Type a prompt, such as "a person walks in a circle", or drop a file on its button.')

    def close(self) -> None:
        self._desk.cancel()
        self._player.close()

    def _add_upload(self, gui: viser.GuiApi, kind: str) -> viser.GuiButtonHandle:
        button = gui.add_upload_button(kind.title(), color="gray", icon=viser.Icon.UPLOAD)
        remover = gui.add_button("", color="gray", icon=viser.Icon.X, visible=False)

        async def change(event: viser.GuiEvent[Any]) -> None:
            file = button.value if event.target is button else None
            self._desk.submit(kind, partial(self._with_upload, kind, file))

        button.on_upload(change)
        remover.on_click(change)
        return remover

    async def _on_generate(self, _: object) -> None:
        self._remake(rewind=True)

    async def _on_another(self, _: object) -> None:
        self._seed.value = secrets.randbelow(_SEEDS)
        self._remake(rewind=True)

    async def _on_option(self, _: object) -> None:
        if self._shown.motions:
            self._remake(rewind=True)

    def _remake(self, rewind: bool = False) -> None:
        self._desk.submit("motion", lambda progress: self._make(self._asked(), self._shown, rewind, progress))

    def _asked(self) -> Brief:
        return Brief(
            prompts=tuple(line.strip() for line in self._prompts.value.splitlines() if line.strip()),
            seconds=self._seconds.value,
            seed=self._seed.value,
            variations=_VARIATIONS if self._four.value else 1,
            loop=self._loop.value,
            in_place=self._in_place.value,
            goals=self._goals.all,
            uploads=self._shown.brief.uploads,
        )

    def _with_upload(self, kind: str, file: viser.UploadedFile | None, progress: Progress) -> None:
        shown = self._shown
        uploads = {name: upload for name, upload in self._shown.brief.uploads.items() if name != kind}
        uploads |= {kind: Upload.of(kind, file.name, file.content)} if file else {}
        brief = replace(shown.brief if kind == "rig" else self._asked(), uploads=uploads)
        if kind == "rig":
            with _blaming(brief):
                rig = load_rig(uploads[kind].path) if file else None
                self._show(replace(shown, brief=brief, rig=rig, puppet=Puppet(rig)), rewind=False)
        elif brief.is_empty:
            self._show(replace(shown, brief=brief, motions=()), rewind=True)
        else:
            self._make(brief, shown, True, progress)

    def _make(self, brief: Brief, before: _Shown, rewind: bool, progress: Progress) -> None:
        def report(variation: int, made: float, seconds: float) -> None:
            if seconds > MOST_SECONDS:
                raise OmniMotionError(f"the studio shows up to {MOST_SECONDS} seconds, not {seconds:.0f}; set Seconds")
            progress((variation + made / seconds) / brief.variations)

        with _blaming(brief), self._player.held():
            motions = [
                self._maker.generate(request=brief.request(variation), on_progress=partial(report, variation))
                for variation in range(brief.variations)
            ]
            self._show(replace(before, brief=brief, motions=tuple(motions)), rewind)

    @staticmethod
    def _on_screen(shown: _Shown) -> tuple[Motion, ...]:
        return shown.motions or (Motion.at_rest(),)

    def _show(self, shown: _Shown, rewind: bool) -> None:
        motions = self._on_screen(shown)
        moves = [(*shown.puppet.moves(motion), motion.root_position) for motion in motions]
        sound = motions[0].soundtrack()
        self._player.load(partial(self._stage.cast, shown.puppet, moves), motions[0].frames, sound, rewind)
        self._shown = shown
        self._chosen.visible = len(motions) > 1
        self._stage.trace(motions, framing=rewind)
        for kind, remover in self._removers.items():
            upload = shown.brief.uploads.get(kind)
            remover.visible = upload is not None
            remover.label = upload.name if upload else ""
        facts = f"{' → '.join(shown.brief.prompts)}\n{motions[0].seconds:.1f} s, seed {shown.brief.seed}".strip()
        self._desk.say("\n".join([facts, *map(str, motions[0].misses[:_MISSES_SHOWN])]) if shown.motions else "")

    async def _on_download(self, event: viser.GuiEvent[Any]) -> None:
        chosen = int(self._chosen.value[0]) - 1 if self._chosen.visible else 0
        ending = self._format.value
        if event.client:
            self._desk.submit(object(), partial(self._download, event.client, chosen, ending))

    def _download(self, client: viser.ClientHandle, chosen: int, ending: str, progress: Progress) -> None:
        if not (shown := self._shown).motions:
            raise OmniMotionError("there is nothing to save yet; generate a motion first")
        words = re.findall(r"\w+", " ".join(shown.brief.prompts).lower())
        stem = f"{'-'.join(words)[:_LONGEST_STEM].rstrip('-') or 'motion'}-{shown.brief.seed + chosen}"
        if ending == _REQUEST:
            ending, content = shown.brief.request_file(chosen, shown.rig)
        else:
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder, f"{stem}.{ending}")
                rig = None if ending in _WITHOUT_RIG else shown.rig
                try:
                    shown.motions[chosen].save(path, rig=rig, on_progress=progress)
                except OmniMotionError as error:
                    raise OmniMotionError(str(error).replace(str(path), path.name)) from error
                content = path.read_bytes()
        client.send_file_download(f"{stem}.{ending}", content, save_immediately=True)


@contextmanager
def _blaming(brief: Brief) -> Iterator[None]:
    try:
        yield
    except OmniMotionError as error:
        raise OmniMotionError(brief.in_own_words(str(error))) from error
