"""A character that follows the keyboard, as keys for the nodes of its GLB."""

from typing import Any

from omnimotion import Motion, MotionMaker, OmniMotionError
from omnimotion.studio import viewing
from omnimotion.studio.brief import Brief, with_files
from omnimotion.studio.desk import Progress
from omnimotion.studio.performances import Performance, check_length, rig_of
from omnimotion.studio.uploads import Uploads
from omnimotion_characters.formats.scene_graph import ROTATION
from omnimotion_engine.rigged_stream import LiveRig
from omnimotion_motion.motion import joined

_DECIMALS = 5


class Drive:
    def __init__(self, brief: Brief, maker: MotionMaker, uploads: Uploads, progress: Progress) -> None:
        self._brief = brief
        self._uploads = uploads
        request = with_files(brief.asked(), lambda address: str(uploads.path(address)))
        rig = rig_of(brief.asked(), uploads)
        self.standing = Performance(Motion.at_rest(), rig).made("standing", progress)
        """The character, for the page to move."""
        self._rig = LiveRig(rig)
        self._nodes: list[int | None] | None = None
        self._pieces: list[Motion] = []
        self._text = ""
        self._live = maker.steer(seed=brief.seed, reference=request.get("reference"))

    def step(self, playhead: float, velocity: tuple[float, float], facing: float | None, text: str) -> dict[str, Any]:
        """The frames that are now due. The velocity is at the mannequin's size, so every character keeps its gait."""
        check_length(playhead)
        refusal = self._say(text)
        self._live.drive(velocity, facing)
        piece = self._live.advance(playhead)
        if piece is None:
            return {"nodes": [], "frames": [], "refusal": refusal}
        self._pieces.append(piece)
        tracks = self._rig.tracks(piece, lambda: None)
        self._nodes = self._nodes or viewing.node_numbers(self.standing.contents["glb"], tracks.labels())
        frames = tracks.keys[..., : ROTATION.stop].astype(float).round(_DECIMALS)
        return {"nodes": self._nodes, "frames": frames.tolist(), "refusal": refusal}

    def recording(self, seconds: float) -> Brief | None:
        """A brief that shows again what has been seen, up to that second."""
        if not (pieces := list(self._pieces)):
            return None
        whole = Motion.adopt(joined(pieces))
        path = self._uploads.destination(self._uploads.new_batch(), "driven.npz")
        whole[: max(round(seconds * whole.fps), 1) + 1].save(path)
        drive = {"recording": self._uploads.address(path)} | ({"text": self._text} if self._text else {})
        return self._brief.model_copy(update={"drive": drive})

    def close(self) -> None:
        self._live.close()

    def _say(self, text: str) -> str | None:
        """Lay a prompt on top. One that is refused must not end the drive."""
        if text == self._text:
            return None
        self._text = text
        try:
            self._live.change(text or None, clear=() if text else "text")
        except OmniMotionError as error:
            return str(error)
        return None
