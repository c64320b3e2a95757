"""Put our motion on another skeleton: retargeting, run backwards."""

from dataclasses import replace
from functools import cache, partial
from typing import Literal

import numpy as np
from numpy import ndarray

from omnimotion_characters.retargeting import alignment, among_things, anatomy, footprints, inferred_pose, rest_pose
from omnimotion_characters.retargeting.among_things import FRAMES_BEFORE_TARGET
from omnimotion_characters.retargeting.animation import Poses, leg_length
from omnimotion_characters.retargeting.bulk import Bulk, Flesh
from omnimotion_characters.retargeting.hints import Hints
from omnimotion_characters.retargeting.placing import SAMPLED_FRAMES
from omnimotion_characters.retargeting.up_axis import nearest_axis, up_axis
from omnimotion_motion import (
    aims,
    cleanup,
    hands,
    kinematics,
    laps,
    overlays,
    props,
    reaching,
    signals,
    transforms,
)
from omnimotion_motion import quaternions as quat
from omnimotion_motion.errors import OmniMotionError
from omnimotion_motion.goals import Goals
from omnimotion_motion.motion import Miss, Motion, worst_of_each
from omnimotion_motion.props import PropTrack
from omnimotion_motion.skeleton import (
    BODY_JOINT_COUNT,
    JOINT_COUNT,
    OFFSETS,
    PARENTS,
    PARTS,
    REST,
    both,
    nearest_among,
    offsets,
)
from omnimotion_motion.timing import FPS
from omnimotion_motion.transforms import GROUND

_HIPS, _ANKLES, _BALLS = both("hip"), both("ankle"), both("foot")
_IN_PLACE_METRES_A_SECOND = 0.2
_DRIFT_SMOOTHING_SECONDS = 0.4
_LEVEL_HIPS = 0.05
_LOWEST_ANKLE, _HIGHEST_ANKLE = 0.02, 0.6
"""In our metres. Beyond these, a rest pose says nothing of where the floor is."""
Planting = Literal["whole", "matching", "legs", "footprints", "none"]
"""With ``legs`` the body keeps its course, so the pieces of a stream can be planted apart. With ``footprints`` each
frame is planted alone, where our own feet are. ``matching`` does that for a whole clip, which is to join others."""
_LAP_MARGIN_FRAMES = 12
_HELD_METRES_A_SECOND = 0.1
_PALM_RADIUS = 0.025


class Humanoid:
    """A skeleton, measured once.

    Args:
        found: Our joints, each with the skeleton's.
        bound: One frame of it at rest, upright along some axis.
        placed: The same in its scene, whose axes and units the results have.
        example: Some motion of its own, which tells its joints' axes if its rest pose does not.
        up: Its scene's up axis, if the format has one.
        flesh: Its skin, as placed.
    """

    def __init__(
        self,
        found: dict[int, int],
        bound: Poses,
        placed: Poses,
        example: Poses | None,
        up: ndarray | None,
        hints: Hints,
        flesh: Flesh | None,
        mannequin: among_things.Mannequin,
    ) -> None:
        self.found = found
        calibration = rest_pose.calibrate(bound.in_our_order(found))
        placed = placed.in_our_order(found)
        moving = placed if example is None else example.thinned(SAMPLED_FRAMES).in_our_order(found)
        anatomy.check_human(moving.positions, stands_at_rest=calibration is not None)
        if hints.up_axis is not None or up is None:
            guess = calibration.up if calibration and calibration.up is not None else quat.Y
            up = up_axis(moving.positions, guess, trusted=True) if hints.up_axis is None else hints.up_axis
        if calibration is None and example is None:
            raise OmniMotionError(
                "it does not stand at rest, and has no motion to tell how it would; export it in a T- or an A-pose"
            )
        self.up = up
        self.scale = leg_length(placed.positions) / leg_length(REST)
        """How many of its units stand for one of our metres."""
        across_hips = np.subtract(*placed.positions[0, _HIPS])
        stands = calibration is not None and abs(across_hips @ up) < _LEVEL_HIPS * self.scale
        left = across_hips if stands else quat.rotate(quat.between(quat.Y, up), quat.X)
        self.to_scene = quat.frame(nearest_axis(left - up * (left @ up)), up)
        calibration = calibration or inferred_pose.infer(moving, set(found), up)

        rest = calibration.rest * leg_length(REST) / leg_length(calibration.rest)
        aligned = alignment.to_rest_pose(rest, set(found))
        self._to_joints = quat.inverse(quat.multiply(calibration.axes, aligned))
        self._drivers = [nearest_among(joint, set(found)) for joint in range(JOINT_COUNT)]
        to_our_pose = quat.multiply(self._to_joints, quat.inverse(placed.rotations[0]))
        sitter = partial(among_things.sitter_of, flesh, placed=placed, to_our_pose=to_our_pose, scale=self.scale)
        if flesh is not None:
            from_joints = (flesh.vertices - placed.positions[0, flesh.joints]) / self.scale
            flesh = replace(flesh, vertices=quat.rotate(to_our_pose[flesh.joints], from_joints))
        self._rest = _in_our_pose(rest, aligned, self._drivers, flesh)
        self.palms = _palms(self._rest, flesh)
        """(2, 3): the middle of each palm's skin from its wrist, in our rest pose and at our size."""
        self._bulk = None if flesh is None else Bulk(flesh, self._rest, self._drivers)
        self._in_scenes = cache(
            lambda: among_things.SceneFitter(
                sitter(self._rest, mannequin=mannequin), mannequin(REST), self._bulk, self.palms, self._drivers
            )
        )

    def pose(self, motion: Motion, planting: Planting = "whole") -> Poses:
        """Its joints in its scene, in our order, with the feet planted and the goals met at its own proportions."""
        has_aims = motion.aims is not None and len(motion.aims)
        if planting in ("whole", "matching") and not has_aims and (lap := laps.closing_lap(motion)):
            rotations, root = self._resting(motion, *self._closed(motion, lap))
        elif planting == "matching":
            rotations, root = self._resting(motion, *self._planted(motion, planting))
        elif motion.fps == FPS or planting in ("none", "footprints"):
            rotations, root = self._planted(motion, planting)
        else:
            # Planting is tuned for one rate, so its corrections are found there and carried over.
            at_usual = transforms.resample(motion, FPS)
            rotations, root = self._planted(at_usual, planting)
            times = np.minimum(np.arange(motion.frames) * FPS / motion.fps, at_usual.frames)
            planted = transforms.at_frames(at_usual.posed(kinematics.to_local(rotations), root), times)
            rotations, root = kinematics.to_world(planted.local_rotations), planted.root_position
        if planting == "whole" and has_aims and (lap := laps.closing_lap(motion)):
            rotations, root = _ending_as_it_began(motion, rotations, root, lap)
        if motion.gazes or motion.holds:
            rotations = overlays.refitted(motion, rotations, root, self._rest, self.palms)[:, self._drivers]
        positions = quat.rotate(self.to_scene, kinematics.positions(rotations, root, offsets(self._rest))) * self.scale
        return Poses(quat.multiply(self.to_scene, quat.multiply(rotations, self._to_joints)), positions)

    def props(self, motion: Motion, poses: Poses) -> dict[str, PropTrack]:
        """The tracks of a motion's props in the hands of these poses, in our axes and at our size."""
        if not motion.holds:
            return {}
        to_ours = quat.inverse(self.to_scene)
        rotations = quat.multiply(to_ours, quat.multiply(poses.rotations, quat.inverse(self._to_joints)))
        positions = quat.rotate(to_ours, poses.positions) / self.scale
        return props.tracks(motion.holds, (rotations, positions), motion.fps, self.palms)

    def _closed(self, motion: Motion, lap: transforms.Placement) -> tuple[ndarray, ndarray]:
        """A motion that ends as it begins still does, and goes exactly as far."""
        around = laps.extended(motion[:-1], lap, _LAP_MARGIN_FRAMES)
        rotations, root = self._planted(around, "matching")
        own = slice(_LAP_MARGIN_FRAMES, _LAP_MARGIN_FRAMES + motion.frames)
        closed = laps.closed(laps.joined_up(motion.posed(kinematics.to_local(rotations[own]), root[own]), lap))
        # A body that ends as it began may have spoken, or looked elsewhere.
        closed.local_rotations[:, PARTS["face"]] = motion.local_rotations[:, PARTS["face"]]
        return kinematics.to_world(closed.local_rotations), closed.root_position

    def _resting(self, motion: Motion, rotations: ndarray, root: ndarray) -> tuple[ndarray, ndarray]:
        """Where a clip begins or ends held still, the pose is that frame's alone, and so the same in every clip."""
        ends = [end for end, beside in ((0, 1), (-1, -2)) if motion.frames > 2 and _is_held(motion, end, beside)]
        if not ends:
            return rotations, root
        goals = Goals.free(motion.frames)
        for end in ends:
            alone_rotations, alone_root = self._planted(motion[np.full(3, end)], "matching")
            goals.poses[end] = kinematics.to_local(alone_rotations)[0]
            goals.positions[end, 0] = alone_root[0]
        rested = reaching.with_kept(motion.posed(kinematics.to_local(rotations), root), goals)
        return kinematics.to_world(rested.local_rotations), rested.root_position

    def misses(self, motion: Motion, size: float) -> tuple[Miss, ...]:
        if motion.aims is None or not len(motion.aims):
            return motion.misses
        # In place, a target is where our own joint got to, so what that missed by still counts.
        measured_again = aims.names(motion.aims[~motion.aims["in_place"]])
        others = [miss for miss in motion.misses if (miss.goal, miss.joint) not in measured_again]
        motion = transforms.resample(motion, FPS)
        rotations, root = self._planted(motion, "whole")
        pose = rotations, kinematics.positions(rotations, root, offsets(self._rest))
        missed = aims.misses(motion.aims, 0, pose, transforms.headings(motion), size, self.palms)  # type: ignore[arg-type]
        return worst_of_each([*missed, *others])

    def _met(self, motion: Motion, goals: Goals, rotations: ndarray, root: ndarray) -> tuple[ndarray, ndarray]:
        """The feet are planted between two rounds of reaching, as in the clean-up of our own body."""
        if motion.aims is not None and motion.aims["in_place"].any():
            # Its feet are meant to slide under it, and planting them would make it travel.
            rotations, root = footprints.in_footprints(motion, rotations, root, self._rest)
            return among_things.reached(motion, goals, rotations, root, self._rest)
        for planting in (True, False):
            rotations, root = among_things.reached(motion, goals, rotations, root, self._rest)
            if planting:
                rotations, root = cleanup.planted(rotations, root, FPS, self._rest, cleanup.Pins.of(goals, 1))
        return rotations, root

    def _planted(self, motion: Motion, planting: Planting) -> tuple[ndarray, ndarray]:
        rotations = kinematics.to_world(motion.local_rotations)[:, self._drivers]
        to_hips = OFFSETS[_HIPS].mean(0) - offsets(self._rest)[_HIPS].mean(0)
        taller = (self._rest[_HIPS] - REST[_HIPS]).mean(0) * quat.Y
        start = motion.root_position + quat.rotate(rotations[:, 0], to_hips) + taller
        if planting == "none":
            return rotations, start
        if planting == "footprints":
            return footprints.in_footprints(motion, rotations, start, self._rest)
        if motion.scene:
            return self._in_scenes().fitted(motion, rotations, start)
        freedom = np.ones(motion.frames, np.float32)
        arms_freedom = np.ones((motion.frames, 2), np.float32)
        if planting == "matching":
            rotations, root = footprints.in_footprints(motion, rotations, start, self._rest)
        elif motion.aims is not None and len(motion.aims):
            goals = aims.goals_of(motion.aims, 0, motion.frames, self.palms)
            rotations, root = self._met(motion, goals, rotations, start)
            # A target is met as it was asked for, even inside the body.
            has_target = ~np.isnan(goals.positions[..., 1]).all(1)
            freedom -= signals.envelope(has_target.astype(np.float32), FRAMES_BEFORE_TARGET)
            arms_freedom = among_things.arms_freedom(goals)
        elif planting == "legs":
            pins = cleanup.Pins(np.ones(motion.frames, bool), np.zeros((motion.frames, 2), bool))
            rotations, root = cleanup.planted(rotations, start, FPS, self._rest, pins)
        else:
            rotations, root = cleanup.planted(rotations, start, FPS, self._rest)
            # Planting makes a walk that was meant to stay in place travel.
            drift = signals.smooth((root - start) * GROUND, _DRIFT_SMOOTHING_SECONDS * FPS)
            root = root - drift * (quat.length(signals.steps(drift)).mean() * FPS > _IN_PLACE_METRES_A_SECOND)
        return self._bulk.cleared(rotations, root, freedom, arms_freedom) if self._bulk else (rotations, root)


def _ending_as_it_began(
    motion: Motion, rotations: ndarray, root: ndarray, lap: transforms.Placement
) -> tuple[ndarray, ndarray]:
    """Only a loop's last frames are bent, so that its goals stay met."""
    own = motion.posed(kinematics.to_local(rotations), root)
    following = lap.apply(own[:1])
    goals = Goals.free(motion.frames)
    goals.poses[-1] = following.local_rotations[0]
    goals.positions[-1, 0] = following.root_position[0]
    closed = reaching.with_kept(own, goals, BODY_JOINT_COUNT)
    return kinematics.to_world(closed.local_rotations), closed.root_position


def _is_held(motion: Motion, frame: int, beside: int) -> bool:
    positions = motion[np.array([frame, beside])].world_pose(BODY_JOINT_COUNT)[1]
    return bool(quat.length(positions[1] - positions[0]).max() * motion.fps < _HELD_METRES_A_SECOND)


def _palms(rest: ndarray, flesh: Flesh | None) -> ndarray:
    """As its bones suggest, and as deep as its skin shows."""
    palms = hands.palms(rest)
    if flesh is not None:
        for palm, wrist in zip(palms, hands.WRISTS, strict=True):
            vertices = flesh.vertices[flesh.joints == wrist]
            under = vertices[quat.length((vertices - palm) * GROUND) < _PALM_RADIUS]
            if len(under) and under[:, 1].min() < 0:
                palm[1] = under[:, 1].min()
    return palms


def _in_our_pose(rest: ndarray, aligned: ndarray, drivers: list[int], flesh: Flesh | None) -> ndarray:
    """Its joints when it takes our rest pose and stands on the floor. One that it lacks is at its parent."""
    posed = np.zeros((JOINT_COUNT, 3), np.float32)
    for joint, parent in enumerate(PARENTS[1:], 1):
        above = drivers[parent]
        posed[joint] = posed[parent]
        if drivers[joint] == joint:
            posed[joint] += quat.rotate(quat.inverse(aligned[above]), rest[joint] - rest[above])
        elif joint in _BALLS:
            posed[joint] += OFFSETS[joint]
    # A rig is usually modelled standing on the floor, but a BVH's rest pose hangs from the origin.
    ankle_height = float(rest[_ANKLES, 1].mean())
    if flesh is not None and (in_feet := np.isin(flesh.joints, _ANKLES + _BALLS)).any():
        sole = (flesh.vertices[in_feet] + posed[flesh.joints[in_feet]])[:, 1].min()
        ankle_height = float(posed[_ANKLES, 1].mean() - sole)
    over_balls = float((posed[_ANKLES, 1] - posed[_BALLS, 1]).mean())
    if not max(over_balls - _LOWEST_ANKLE, _LOWEST_ANKLE) < ankle_height < _HIGHEST_ANKLE:
        ankle_height = max(over_balls, 2 * _LOWEST_ANKLE) + REST[_BALLS, 1].mean()
    posed[:, 1] += ankle_height - posed[_ANKLES, 1].mean()
    posed[_BALLS, 1] = np.where([drivers[ball] == ball for ball in _BALLS], posed[_BALLS, 1], REST[_BALLS, 1])
    return posed
