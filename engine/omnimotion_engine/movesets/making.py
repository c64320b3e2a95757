"""Make a move set's clips: first its stances, then what rests in them, then what joins those."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from omnimotion_engine import planning, resting
from omnimotion_engine.assets import Assets
from omnimotion_engine.constraints import Constraints, Kept
from omnimotion_engine.movesets import events
from omnimotion_engine.movesets.definition import JUMP_PARTS, Event, Move, moves_in
from omnimotion_engine.pipeline import Pipeline
from omnimotion_engine.plan import Plan, Segment
from omnimotion_motion import laps, signals, transforms
from omnimotion_motion import quaternions as quat
from omnimotion_motion.errors import OmniMotionError
from omnimotion_motion.motion import Motion, joined
from omnimotion_motion.skeleton import BODY_JOINT_COUNT, JOINT_COUNT
from omnimotion_motion.timing import FPS
from omnimotion_motion.transforms import GROUND, ORIGIN, Placement
from omnimotion_proto.v1.jobs_pb2 import MoveSet
from omnimotion_proto.v1.request_pb2 import GenerateRequest

_DEFAULT_SECONDS = {"idle": 4.0, "transition": 1.2, "fall": 4.0}
_STANCE_FRAMES = 4 * FPS
"""Long enough for a body that begins by standing to have taken up the stance."""
_POSTURE_FRAMES = 2 * FPS
_CROUCHED_METRES = 0.76
"""Of the pelvis. A runner's is higher."""
_JOINING_FRAMES = 3
"""A transition shares so many frames with each of the clips that it joins, and so their velocities too."""
_ATTEMPTS = 5
"""A jump that stays on the ground, or a fall that stays up, is drawn again."""
_WIND_UP_FRAMES = 8
_STILL_METRES = 0.003
_LYING_FRAMES = 8
"""A fall ends so long after its joints last move by that much in a frame."""


@dataclass(frozen=True)
class Clip:
    move: Move
    motion: Motion
    events: dict[str, int] = field(default_factory=dict)
    """Their frames."""

    @property
    def lacking(self) -> list[str]:
        """The events that the set names for it, and that it does not show."""
        return [event for event in self.move.events if event not in self.events]


class Maker:
    """Checks a whole set as it is created, before any work is done."""

    def __init__(self, asked: MoveSet, assets: Assets) -> None:
        self._moves = moves_in(asked.definition, asked.weapon or None)
        self.seed = planning.seed_of(GenerateRequest(seed=asked.seed if asked.HasField("seed") else None))
        self._asked = asked
        self._assets = assets
        self._reference = planning.style_of(assets.motion(asked.reference, "reference")) if asked.reference else None
        self.plans = {name: self._plan(name, move, asked.style) for name, move in self._moves.items()}
        self._stances: dict[str, Motion] = {}
        self._made: dict[str, Motion] = {}

    def _plan(self, name: str, move: Move, style: str = "") -> Plan:
        text = f"{move.text}, {style}" if style.strip() else move.text
        request = GenerateRequest(text=text, speed=move.speed, direction=move.direction, turn=move.turn)
        request.output.rig = self._asked.output.rig
        # A clip keeps its noise when others are added to the set or taken from it.
        request.seed = ((self.seed if move.seed is None else move.seed) + (zlib.crc32(name.encode()) << 32)) % 2**64
        if (seconds := _DEFAULT_SECONDS.get(move.kind) if move.seconds is None else move.seconds) is not None:
            request.seconds = seconds
        request.cycle = move.kind == "cycle"
        request.loop = move.kind == "idle"
        if move.kind in ("idle", "action", "jump"):
            request.MergeFrom(GenerateRequest(rest="idle", speed=None if move.travel else 0))
        try:
            return replace(planning.plan(request, self._assets), reference=self._reference)
        except OmniMotionError as error:
            raise type(error)(f"{name}: {error}") from error

    def make(self, pipeline: Pipeline, check_wanted: Callable[[], None] = lambda: None) -> dict[str, Clip]:
        """``check_wanted`` is called after each clip, and raises to stop the work."""

        def run(plans: dict[str, Plan]) -> dict[str, Motion]:
            motions = pipeline.run([*plans.values()], lambda *_: check_wanted())
            return dict(zip(plans, motions, strict=True))

        moves = self._moves
        if self._asked.style.strip() and "reference" in pipeline.checkpoint.conditions:
            self._take_style_from_a_walk(pipeline)
        self._keep_crouches_low(pipeline)
        sketches = run({name: self._stance_plan(name) for name, move in moves.items() if move.is_stance})
        self._stances = {name: resting.typical_pose(sketch) for name, sketch in sketches.items()}
        self._made = run({name: self._from_rest(name) for name, move in moves.items() if move.kind != "transition"})
        for attempt in range(1, _ATTEMPTS):
            failed = {name: self._from_rest(name) for name in self._made if self._lacks_an_event(name)}
            self._made |= run({name: replace(plan, seed=plan.seed ^ attempt) for name, plan in failed.items()})
        self._made |= run({name: self._joining(name) for name, move in moves.items() if move.kind == "transition"})
        return {part: clip for name in moves for part, clip in self._clips(name).items()}

    def _take_style_from_a_walk(self, pipeline: Pipeline) -> None:
        """In a prompt, a style's words can name another action: "crouch walk, drunk" is read as drinking."""
        request = GenerateRequest(text=f"walk, {self._asked.style}", seed=self.seed)
        (walk,) = pipeline.run([replace(planning.plan(request), reference=self._reference, with_face=False)])
        style = planning.style_of(walk)
        self.plans = {name: replace(self._plan(name, move), reference=style) for name, move in self._moves.items()}

    def _keep_crouches_low(self, pipeline: Pipeline) -> None:
        """A reference gives its own posture to a gait or an idle, so those that are made low go without it."""
        names = [name for name, move in self._moves.items() if move.kind in ("cycle", "idle")]
        styled = [name for name in names if self.plans[name].reference is not None]
        plain = [Plan((Segment(self._moves[name].text, _POSTURE_FRAMES),), self.seed) for name in styled]
        for name, sketch in zip(styled, pipeline.run(plain), strict=True):
            if np.median(sketch.root_position[:, 1]) < _CROUCHED_METRES:
                self.plans[name] = replace(self.plans[name], reference=None)

    def _lacks_an_event(self, name: str) -> bool:
        move = self._moves[name]
        needed: tuple[Event, ...] = ("take_off",) if move.kind == "jump" else move.events
        return any(events.frame_of(event, self._made[name]) is None for event in needed)

    def _stance_plan(self, name: str) -> Plan:
        plan = self.plans[name]
        return replace(plan, timeline=(Segment(plan.timeline[0].text, _STANCE_FRAMES),), rest=None, loop=False)

    def _from_rest(self, name: str) -> Plan:
        plan = self.plans[name]
        move = self._moves[name]
        if move.kind == "cycle":
            return plan
        pose = self._stances[move.rests_in or name]
        return replace(plan, rest=replace(plan.rest, pose=pose)) if plan.rest else resting.between(plan, pose, None)

    def _joining(self, name: str) -> Plan:
        """It begins with one loop's first frame, and ends with another's. Its speed changes evenly between theirs."""
        plan = self.plans[name]
        move = self._moves[name]
        source, target = (self._made[str(other)] for other in (move.source, move.to))
        opening = source[:_JOINING_FRAMES]
        ending = laps.extended(target, laps.lap_of(target), _JOINING_FRAMES)[1 : 1 + _JOINING_FRAMES]
        steps = [laps.lap_of(loop).shift / loop.frames for loop in (source, target)]
        end = Placement(0.0, np.mean(steps, 0) * (plan.frames - 1))
        joints = list(range(JOINT_COUNT))
        kept = (
            Kept(0, _JOINING_FRAMES, opening, 0, joints, "from"),
            Kept(plan.frames - _JOINING_FRAMES, _JOINING_FRAMES, ending, 0, joints, "to"),
        )
        start = transforms.placement_at(opening, 0)
        return replace(plan, start=start, constraints=Constraints(kept=kept, anchors={"from": ORIGIN, "to": end}))

    def _clips(self, name: str) -> dict[str, Clip]:
        move = self._moves[name]
        motion = self._made[name]
        if move.kind == "jump":
            return _jump_parts(name, move, motion)
        if move.kind == "fall" and move.seconds is None:
            motion = _until_still(_without_waiting(motion))
        found = {str(event): events.frame_of(event, motion) for event in move.events}
        return {name: Clip(move, motion, {event: frame for event, frame in found.items() if frame is not None})}


def _without_waiting(motion: Motion) -> Motion:
    """It goes straight from its first pose into the action."""
    first = max(resting.action_in(motion, motion[:1]).start - _WIND_UP_FRAMES, 0)
    held = motion[np.zeros(_WIND_UP_FRAMES, int)]
    action = laps.between(motion[first:], motion).apply(motion[first:])
    return joined([held[:1], transforms.cross_faded(held, action)]) if first else motion


def _until_still(motion: Motion) -> Motion:
    steps = quat.length(signals.steps(motion.world_pose(BODY_JOINT_COUNT)[1])).mean(1)
    return motion[: max(np.flatnonzero(steps > _STILL_METRES), default=0) + _LYING_FRAMES]


def _jump_parts(name: str, move: Move, motion: Motion) -> dict[str, Clip]:
    """Each begins over the origin, with the pose that the one before it ends with."""
    if (flight := events.flight_of(motion)) is None:
        raise OmniMotionError(f"{name}: the body does not leave the ground; change its text, or the style")
    take_off, landing = flight
    parts = (
        Clip(move, motion[: take_off + 1], {"take_off": take_off}),
        Clip(move, motion[take_off:landing]),
        Clip(move, motion[landing - 1 :], {"landing": 1}),
    )
    return {
        f"{name}_{suffix}": replace(
            part, motion=Placement(0.0, -part.motion.root_position[0] * GROUND).apply(part.motion)
        )
        for suffix, part in zip(JUMP_PARTS, parts, strict=True)
    }
