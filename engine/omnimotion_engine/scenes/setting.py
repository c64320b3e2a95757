"""A request's scene, as planning asks about it: how long its moves take, and then its blocking."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from omnimotion_engine import playback, spatial
from omnimotion_engine.assets import Assets
from omnimotion_engine.blocking import Blocking
from omnimotion_engine.constraints import Constraints
from omnimotion_engine.plan import Segment
from omnimotion_engine.scenes import handling, reading
from omnimotion_engine.scenes.directing import goes_somewhere
from omnimotion_engine.scenes.handling import PropDirector
from omnimotion_motion import aims, feet
from omnimotion_motion.errors import OmniMotionError
from omnimotion_motion.ground import SAME_LEVEL, ground_under
from omnimotion_motion.timing import FPS
from omnimotion_motion.transforms import Placement
from omnimotion_proto.v1.request_pb2 import GenerateRequest

_SLOWEST = 0.1
_FIXED_COURSES = ("loop", "cycle", "direction", "rest", "turn", "edit")


class Setting:
    def __init__(self, request: GenerateRequest, assets: Assets) -> None:
        self._request = request
        self._assets = assets
        is_placed = request.path or request.targets or request.start.position or request.look
        needs_rig = request.output.rig and (is_placed or request.HasField("scene"))
        self.rig = assets.rig(request.output.rig) if needs_rig else None
        self.size = self.rig.size if self.rig else 1
        self.scene = reading.scene_of(request.scene, assets, [request]).scaled(1 / self.size)
        """At our size."""
        handling.check(request)
        self.has_moves = any(goes_somewhere(entry) or entry.HasField("with") for entry in request.timeline)
        if self.has_moves:
            self._check_form()

    def _check_form(self) -> None:
        request = self._request
        for field, value in request.ListFields():
            if field.name in _FIXED_COURSES and value is not False:
                raise OmniMotionError(f'{field.name}: it sets its own course, so give no "to", "on" or "with"')
        check_speed(request, self.size)

    def natural_seconds(
        self, texts: Sequence[str], given: Sequence[float | None], usual: float, longest: float
    ) -> list[float | None]:
        """How long each prompt takes at its own pace, if it has any moves. Any action then lasts ``usual`` more."""
        if not self.has_moves or None not in given:
            return [None] * len(given)
        director = self._director(*spatial.constraints(self._request, self._assets, round(longest * FPS), self.rig))
        lengths = [None if seconds is None else round(seconds * FPS) for seconds in given]
        director.direct(self._request.timeline, texts, lengths, round(usual * FPS), rehearsing=True)
        return director.natural_seconds

    def blocked(
        self, timeline: list[Segment], constraints: Constraints, start: Placement
    ) -> tuple[list[Segment], Blocking, Constraints, Placement]:
        """The timeline cut into its moves, their goals, the constraints with those of props, and the start."""
        if not self.has_moves:
            level = (
                ground_under(self.scene, raised(self._request, constraints, start, self.size).shift)
                if self.scene
                else 0.0
            )
            self._check_level(level)
            return timeline, Blocking(levels=((0, level),)), constraints, start
        director = self._director(constraints, start)
        texts = [segment.text for segment in timeline]
        director.direct(self._request.timeline, texts, [segment.frames for segment in timeline], 0)
        blocking = director.draft.blocking()
        self._check_level(max(abs(height) for _, height in blocking.levels))
        hand_aims, overlay = director.goals()
        constraints = replace(
            constraints, aims=aims.merged(constraints.aims, hand_aims), overlay=overlay + constraints.overlay
        )
        return director.draft.segments, blocking, constraints, director.start

    def _check_level(self, level: float) -> None:
        if not level:
            return
        given = [field.name for field, value in self._request.ListFields() if value is not False]
        for name in {*given} & {*_FIXED_COURSES, "keep"}:
            raise OmniMotionError(
                f"{name}: it works only on the floor, and this motion is {level * self.size:.2f} m up"
            )

    def _director(self, constraints: Constraints, start: Placement) -> PropDirector:
        request = self._request
        is_placed = request.start.position or request.start.HasField("motion") or constraints.goals(0, 1).placed[0, 0]
        speed = request.speed / self.size if request.HasField("speed") else None
        start = raised(self._request, constraints, start, self.size)
        return PropDirector(self.scene, self.size, start, bool(is_placed), constraints.aims, speed)


def check_speed(request: GenerateRequest, size: float) -> None:
    slowest, fastest = _SLOWEST * size, playback.FASTEST * size
    if request.HasField("speed") and not slowest <= request.speed <= fastest:
        raise OmniMotionError(f"speed: must be from {slowest:.2g} to {fastest:.3g} m/s, not {request.speed:g}")


def raised(request: GenerateRequest, constraints: Constraints, start: Placement, size: float) -> Placement:
    """With the height that the request's ``start`` gives, which chooses among the surfaces at its place."""
    height = request.start.position[1] / size if request.start.position else 0.0
    if lead_in := constraints.lead_in(1):
        height = float(feet.sole_heights(*lead_in.world_pose()).min())
        height *= abs(height) > SAME_LEVEL
    return replace(start, shift=np.array([start.shift[0], height, start.shift[2]]))
