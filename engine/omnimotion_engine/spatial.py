"""Check a request's ``start``, ``path``, ``targets``, ``keep`` and ``edit``, and put them on the motion's frames."""

import difflib
import math
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np
from numpy import ndarray

from omnimotion_characters.formats.rigs import Rig
from omnimotion_engine.assets import Assets
from omnimotion_engine.constraints import Constraints, Kept
from omnimotion_engine.lengths import MOST_HISTORY_FRAMES
from omnimotion_engine.plan import Segment
from omnimotion_engine.requests import shown
from omnimotion_motion import quaternions as quat
from omnimotion_motion.aims import AIM, field_of
from omnimotion_motion.errors import OmniMotionError
from omnimotion_motion.skeleton import JOINT, JOINT_COUNT, PARTS, both
from omnimotion_motion.timing import FPS
from omnimotion_motion.transforms import GROUND, ORIGIN, Placement, placement_at
from omnimotion_proto.v1.request_pb2 import Edit, GenerateRequest, HandShape, Keep, Look, PathPoint, Start, Target

MAX_METRES = 10_000
_SAME_METRES = 0.01
_SAME_COSINE = 0.999
"""Two goals that differ by less say the same thing."""
_UNIT_TOLERANCE = 0.1
"""A quaternion may have been typed with one digit."""
_IN_STEP_FRAMES = 1.5
"""Two times that were each rounded to a frame can differ by so much."""
_MARGIN_FRAMES = 10
"""Enough frames beside a cut to tell how the body stands and moves there."""
_MOST_HELD_FRAMES = 1_000_000
"""Of all a request's targets together: nine joints for an hour."""
_MOST_NAMES_SHOWN = 24
_ALL = list(range(JOINT_COUNT))
_NOWHERE = (math.nan,) * 3
_ANY_WAY = (math.nan,) * 4
_Aim = tuple[int, int, Sequence[float], Sequence[float], float, bool, int]


def last_second(request: GenerateRequest) -> float:
    kept = [_at(keep) + (keep.end - keep.start if keep.HasField("end") else 0) for keep in request.keep]
    aimed = [point.time for point in request.path]
    spans: tuple[Target | Look | HandShape, ...] = (*request.targets, *request.look, *request.hands)
    return max(filter(math.isfinite, [0, *kept, *aimed, *(max(span.time, span.until) for span in spans)]))


def _at(keep: Keep) -> float:
    return keep.at if keep.HasField("at") else keep.start


def frame_at(seconds: float, frames: int | None, where: str) -> int:
    """The nearest frame. The very end of a motion stands for its last."""
    if not 0 <= seconds < 1e9:
        raise OmniMotionError(f"{where}: must be a time from 0 on, not {seconds:g}")
    if frames is not None and round(seconds * FPS) > frames:
        raise OmniMotionError(f"{where}: {seconds:g} s is past the end of the motion, at {frames / FPS:.3g} s")
    return round(seconds * FPS) if frames is None else min(round(seconds * FPS), frames - 1)


def last_frame(time: float, until: float, frames: int, where: str) -> int:
    """That of an entry which holds from one time until another."""
    if until < time:
        raise OmniMotionError(f"{where}.until: must not be before its time, {time:g}, but is {until:g}")
    return frame_at(until, frames, f"{where}.until")


def numbers(values: Sequence[float], count: int, where: str) -> Sequence[float]:
    if len(values) != count:
        raise OmniMotionError(f"{where}: must be {count} numbers, not {len(values)}")
    if not all(abs(value) <= MAX_METRES for value in values):
        raise OmniMotionError(f"{where}: must be from -{MAX_METRES:,} to {MAX_METRES:,}, not {shown(list(values))}")
    return list(values)


def named(name: str, known: Collection[str], what: str, where: str) -> str:
    """Spelt as we do: ``RightWrist`` and ``right wrist`` are ``right_wrist``."""
    plain = re.sub(r"(?<=[a-z])(?=[A-Z])|[ -]+", "_", name.strip()).lower()
    if plain not in known:
        near = [plain.replace("hand", "wrist")] if "hand" in plain and what == "joint" else []
        near = [candidate for candidate in near if candidate in known] or difflib.get_close_matches(plain, known, 1)
        advice = f'did you mean "{near[0]}"?' if near else f"there are {', '.join(list(known)[:_MOST_NAMES_SHOWN])}"
        raise OmniMotionError(f"{where}: there is no {what} {shown(name)}; {advice}")
    return plain


def _require(entry: PathPoint | Target | Edit, where: str, *names: str) -> None:
    for name in names:
        if not entry.HasField(name):
            raise OmniMotionError(f"{where}: {name} is missing")


def _each_aim(request: GenerateRequest, frames: int, own_names: Mapping[str, int]) -> Iterator[tuple[float, _Aim]]:
    for number, point in enumerate(request.path):
        _require(point, where := f"path[{number}]", "time", "x", "z")
        x, z, heading = numbers([point.x, point.z, point.heading], 3, where)
        heading = math.radians(heading) if point.HasField("heading") else math.nan
        yield (
            point.time,
            (frame_at(point.time, frames, f"{where}.time"), 0, (x, math.nan, z), _ANY_WAY, heading, True, number),
        )
    for number, target in enumerate(request.targets):
        _require(target, where := f"targets[{number}]", "time")
        joint = own_names.get(target.joint, JOINT.get(target.joint))
        joint = JOINT[named(target.joint, JOINT, "joint", f"{where}.joint")] if joint is None else joint
        position = (
            numbers(target.position, 3, f"{where}.position") if target.position or not target.rotation else _NOWHERE
        )
        rotation = numbers(target.rotation, 4, f"{where}.rotation") if target.rotation else _ANY_WAY
        if abs(math.hypot(*rotation) - 1) > _UNIT_TOLERANCE:
            raise OmniMotionError(f"{where}.rotation: must be a quaternion of length 1, as x, y, z, w")
        yield (
            target.time,
            (frame_at(target.time, frames, f"{where}.time"), joint, position, rotation, math.nan, False, number),
        )


def _through_their_spans(
    request: GenerateRequest, frames: int, aims: ndarray, times: ndarray
) -> tuple[ndarray, ndarray, ndarray]:
    """With an aim for each frame of a target that has an ``until``; their times; and which come from such a one."""
    counts = np.ones(len(aims), int)
    for number, target in enumerate(request.targets):
        if target.HasField("until"):
            index = len(request.path) + number
            counts[index] += last_frame(target.time, target.until, frames, f"targets[{number}]") - aims["frame"][index]
    if (total := counts.sum()) > _MOST_HELD_FRAMES:
        raise OmniMotionError(f"targets: together they last {total:,} frames, over the limit of {_MOST_HELD_FRAMES:,}")
    aims = aims.repeat(counts)
    aims["frame"] += np.arange(total) - (np.cumsum(counts) - counts).repeat(counts)
    is_held = (counts > 1).repeat(counts)
    return aims, np.where(is_held, aims["frame"] / FPS, times.repeat(counts)), is_held


def aims(request: GenerateRequest, frames: int, rig: Rig | None) -> ndarray:
    """Of several for one joint and frame, the nearest in time counts."""
    listed = list(_each_aim(request, frames, rig.joints if rig else {}))
    aims = np.array([(*aim, b"", False, False) for _, aim in listed], AIM)
    if not listed:
        return aims
    aims, times, is_held = _through_their_spans(request, frames, aims, np.array([time for time, _ in listed]))
    aims["rotation"] = quat.unit(aims["rotation"])
    order = np.lexsort((times, aims["joint"]))
    times = times[order]
    aims = aims[order]
    is_held = is_held[order]
    at_once = (np.diff(times) < 1e-4) | ((np.diff(aims["frame"]) == 0) & (is_held[1:] | is_held[:-1]))
    apart = quat.length(np.nan_to_num(np.diff(aims["position"], axis=0))) > _SAME_METRES
    apart |= np.abs(quat.dot(aims["rotation"][1:], aims["rotation"][:-1])) < _SAME_COSINE
    apart |= np.cos(np.diff(aims["heading"])) < _SAME_COSINE
    for first in np.flatnonzero(apart & at_once & (np.diff(aims["joint"]) == 0))[:1]:
        names = f"{field_of(aims[first])} and {field_of(aims[first + 1])}"
        raise OmniMotionError(f"{names} contradict each other: they differ about one joint at {times[first]:g} s")
    aims["position"] /= rig.size if rig else 1
    aims = aims[np.argsort(np.abs(times * FPS - aims["frame"]), kind="stable")]
    keys = [aims["frame"], aims["joint"], aims["of_path"], np.isnan(aims["position"][:, 0])]
    return aims[np.unique(np.stack(keys, 1), axis=0, return_index=True)[1]]


def _span(keep: Keep, where: str, assets: Assets, frames: int) -> Kept:
    source = assets.motion(keep.motion, f"{where}.motion")
    for name, seconds in (("start", keep.start), ("end", keep.end)):
        if not 0 <= seconds <= source.seconds + 1 / FPS:
            raise OmniMotionError(
                f"{where}.{name}: must be within the motion's {source.seconds:.3g} s, not {seconds:g}"
            )
    if keep.HasField("end") and keep.end < keep.start:
        raise OmniMotionError(f"{where}: it ends, at {keep.end:g} s, before it starts")
    frame = frame_at(_at(keep), frames, f"{where}.at")
    count = max(round((keep.end - keep.start) * FPS), 1)
    if frame + count > frames + 1:
        raise OmniMotionError(f"{where}: it lasts until {(frame + count) / FPS:.3g} s, past the end of the motion")
    parts = [named(part, PARTS, "part", f"{where}.parts") for part in keep.parts]
    joints = sorted({joint for part in parts for joint in PARTS[part]}) or _ALL
    return Kept(frame, min(count, frames - frame), source, keep.start, joints, keep.motion)


def _kept(request: GenerateRequest, assets: Assets, frames: int) -> list[Kept]:
    spans = [_span(keep, f"keep[{number}]", assets, frames) for number, keep in enumerate(request.keep)]
    for (number, one), (other_number, other) in combinations(enumerate(spans), 2):
        shared = min(one.frame + one.frames, other.frame + other.frames) - max(one.frame, other.frame)
        in_step = (
            one.group == other.group
            and abs(one.frame - other.frame - (one.start - other.start) * FPS) < _IN_STEP_FRAMES
        )
        if shared > 0 and not in_step and {*one.joints} & {*other.joints}:
            raise OmniMotionError(f"keep[{number}] and keep[{other_number}] contradict each other: they overlap")
    # Poses that keep their file's timing are its keyframes. Any other stands wherever the motion has got to.
    delays = [span.frame - span.start * FPS for span in spans]
    first_delays = dict(zip([span.group for span in spans][::-1], delays[::-1], strict=True))
    return [
        replace(span, group=number)
        if not keep.HasField("end") and (request.path or abs(delay - first_delays[span.group]) > _IN_STEP_FRAMES)
        else span
        for number, (span, keep, delay) in enumerate(zip(spans, request.keep, delays, strict=True))
    ]


def _outside(edit: Edit, assets: Assets, frames: int) -> list[Kept]:
    _require(edit, "edit", "start", "end")
    source = assets.motion(edit.motion, "edit.motion")
    first = frame_at(edit.start, frames, "edit.start")
    frame_at(edit.end, frames, "edit.end")
    if (end := round(edit.end * FPS)) <= first:
        raise OmniMotionError(f"edit: the span from {edit.start:g} to {edit.end:g} s is empty")
    spans = ((0, first), (end, frames))
    return [Kept(start, stop - start, source, start / FPS, _ALL, Edit) for start, stop in spans if stop > start]


def around_edit(constraints: Constraints, whole: Segment) -> list[Segment]:
    """A prompt is for the span that is made anew, so that span gets a clip of its own, with a little on each side."""
    outside = [span for span in constraints.kept if span.group is Edit]
    first = max((span.frames - _MARGIN_FRAMES for span in outside if not span.frame), default=0)
    end = min((span.frame + _MARGIN_FRAMES for span in outside if span.frame), default=whole.frames)
    first = first * (first >= 2 * _MARGIN_FRAMES)
    end = min(end, whole.frames)
    segments = [Segment("", first), Segment(whole.text, end - first), Segment("", whole.frames - end)]
    return [segment for segment in segments if segment.frames]


def constraints(
    request: GenerateRequest, assets: Assets, frames: int, rig: Rig | None
) -> tuple[Constraints, Placement]:
    """A request's goals, and where its motion begins, at our own size."""
    aimed = aims(request, frames, rig)
    spans = _kept(request, assets, frames)
    start = request.start
    anchors: dict[object, Placement] = {}
    opening = next((span for span in spans if span.frame == 0 and 0 in span.joints), None)
    if request.HasField("edit"):
        if request.HasField("start") or spans:
            raise OmniMotionError("edit: it keeps the motion's own start and spans, so give no start or keep")
        spans = _outside(request.edit, assets, frames)
        source = assets.motion(request.edit.motion, "edit.motion")
        return Constraints(aimed, tuple(spans), {Edit: ORIGIN}), placement_at(source, 0)
    if start.HasField("motion"):
        source = assets.motion(start.motion, "start.motion")
        last = (source.frames - 1) / source.fps
        lead_in = MOST_HISTORY_FRAMES
        opening = Kept(-lead_in, lead_in, source, last - (lead_in - 1) / FPS, _ALL, Start)
        spans.append(opening)
    own = ORIGIN
    if opening:
        first, end = (-_MARGIN_FRAMES, 0) if opening.frame else (0, min(opening.frames, 2 * _MARGIN_FRAMES))
        poses = opening.posed(first, end)
        own = placement_at(poses, -1 if opening.frame else 0)
    lone = opening and opening.frames == 1 and sum(span.group == opening.group for span in spans) == 1
    place = _start(request, Constraints(aimed), ORIGIN if lone else own, rig.size if rig else 1)
    if opening:
        anchors[opening.group] = ORIGIN if place is own else place.after(own.inverse())
    return Constraints(aimed, tuple(sorted(spans, key=lambda span: span.frame)), anchors), place


def _start(request: GenerateRequest, constraints: Constraints, default: Placement, size: float) -> Placement:
    """What ``start`` says, else what the goals at time 0 say."""
    start = request.start
    goals = constraints.goals(0, 1)
    pelvis = np.nan_to_num(goals.positions[0, 0]) * GROUND
    (left, right) = goals.positions[0, both("hip")]
    shift = pelvis if goals.placed[0, 0] else None
    if start.position:
        shift = np.array(numbers(start.position, 3, "start.position"), np.float32) * GROUND / size
        if goals.placed[0, 0] and quat.length(shift - pelvis) > _SAME_METRES:
            raise OmniMotionError("start.position contradicts where the path or a target has the pelvis at 0 s")
    given = math.radians(numbers([start.heading], 1, "start.heading")[0]) if start.HasField("heading") else math.nan
    headings = (given, float(goals.headings[0]), math.atan2(right[2] - left[2], left[0] - right[0]))
    heading = next(filter(math.isfinite, headings), None)
    if shift is None and heading is None:
        return default
    return Placement(default.radians if heading is None else heading, default.shift if shift is None else shift)
