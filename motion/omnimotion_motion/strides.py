"""Find a gait's footfalls, and cut whole strides of it as a loop."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
from numpy import ndarray

from omnimotion_motion import laps, signals, transforms
from omnimotion_motion import quaternions as quat
from omnimotion_motion.cleanup import Pins, plant_feet
from omnimotion_motion.feet import ANKLES
from omnimotion_motion.motion import Motion
from omnimotion_motion.skeleton import BODY_JOINT_COUNT
from omnimotion_motion.timing import FPS
from omnimotion_motion.transforms import GROUND, Placement

_SWINGING = 1.3
_LANDED = 0.4
"""Shares of the body's speed. A foot that has been faster than the first comes down as it falls below the second."""
_UNEVEN_STYLE = 0.15
"""If the right foot usually lands further than this from the middle of a stride, as in a gallop, that is the style."""
_METRES_FOR_UNEVENNESS = 0.3
"""In choosing strides, a step that is a whole stride out of time costs as much as this gap at the seam."""
_SEAM_SMOOTHING_SECONDS = 0.03
_LANDING_SHARE = 0.18
"""Of a stride. Both a walk and a run then have the left foot flat."""
_MARGIN_FRAMES = 30
"""Planting sees so much of the laps before and after."""


def mean_velocity(motion: Motion) -> ndarray:
    """Over the ground, in metres a second."""
    return (motion.root_position[-1] - motion.root_position[0]) * GROUND * motion.fps / max(motion.frames - 1, 1)


def _footfalls(speeds: ndarray) -> ndarray:
    """The fractional frames at which a foot lands, from its speed as a share of the body's."""
    landings = []
    swinging = False
    for frame, (speed, next_speed) in enumerate(pairwise(speeds.tolist())):
        swinging = swinging or speed > _SWINGING
        if swinging and next_speed < _LANDED:
            landings.append(frame + 0.5 + (speed - _LANDED) / (speed - next_speed))
            swinging = False
    return np.array(landings)


def strides_of(motion: Motion) -> ndarray:
    """(strides, 3): the frames at which the left foot lands, then the right, then the left again."""
    velocity = mean_velocity(motion)
    ankles = motion.world_pose(BODY_JOINT_COUNT)[1][:, ANKLES]
    speeds = np.diff(ankles, axis=0) @ velocity * motion.fps / max(float(velocity @ velocity), 1e-6)
    left, right = map(_footfalls, speeds.T)
    found = []
    for first, last in pairwise(left):
        within = right[(first < right) & (right < last)]
        if len(within) == 1:
            found.append((first, within[0], last))
    return np.array(found).reshape(-1, 3)


def best_run(motion: Motion, strides: ndarray, count: int) -> ndarray | None:
    """So many strides in a row that are the most regular, and end most nearly as they begin."""
    runs = [strides[first : first + count] for first in range(len(strides) - count + 1)]
    runs = [run for run in runs if (run[1:, 0] == run[:-1, 2]).all()]
    if not runs:
        return None
    usual_frames = np.median(strides[:, 2] - strides[:, 0])
    usual_steps = usual_frames * np.array([_right_share(strides), 1 - _right_share(strides)])

    def cost(run: ndarray) -> float:
        ends = transforms.at_frames(motion, run[[0, -1], [0, 2]]).world_pose(BODY_JOINT_COUNT)[1]
        poses = ends - ends[:, :1] * GROUND
        unevenness = np.abs(np.diff(run) - usual_steps).max() / usual_frames
        return float(quat.length(poses[1] - poses[0]).mean() + _METRES_FOR_UNEVENNESS * unevenness)

    return min(runs, key=cost)


def _right_share(strides: ndarray) -> float:
    """How far through a stride the right foot is to land."""
    return _landed_share(strides) if limp(strides) > _UNEVEN_STYLE else 0.5


def _landed_share(strides: ndarray) -> float:
    return float(np.median((strides[:, 1] - strides[:, 0]) / (strides[:, 2] - strides[:, 0])))


def limp(strides: ndarray) -> float:
    """How far from the middle of a stride the right foot usually lands, as a share of the stride."""
    return abs(_landed_share(strides) - 0.5)


def cut(motion: Motion, run: ndarray, frames: int) -> Motion:
    """A run of strides in so many frames and a closing one, in even time, from the origin and facing +Z on average."""
    starts = np.arange(len(run))
    phases = np.append(np.stack([starts, starts + _right_share(run)], 1), len(run)) / len(run)
    landings = np.append(run[:, :2], run[-1, 2])
    wanted = np.linspace(0, 1, frames + 1)
    # The pace changes gently from step to step.
    times = signals.smooth(np.interp(wanted, phases, landings), frames / len(run) / 12)
    strides = transforms.at_frames(motion, times)
    heading = float(transforms.headings(strides)[:-1].mean())
    return Placement(heading, strides.root_position[0] * GROUND).inverse().apply(strides)


def looped(strides: Motion, shift: ndarray, count: int, *, raw: bool = False) -> Motion:
    """What ``cut`` gave of so many strides, as a loop whose lap goes straight by ``shift`` about an even line.

    It begins once the left foot bears the weight. The landing just before is a stride's roughest moment.
    """
    lap = Placement(0.0, shift.astype(np.float32))
    loop = laps.joined_up(replace(strides, fps=FPS), lap)
    first = _MARGIN_FRAMES + min(round(loop.frames / count * _LANDING_SHARE), _MARGIN_FRAMES)
    loop = laps.extended(loop, lap, _MARGIN_FRAMES)[first : first + loop.frames]
    line = np.arange(loop.frames)[:, None] / loop.frames * shift
    loop = Placement(0.0, -((loop.root_position - line) * GROUND).mean(0)).apply(loop)
    if raw:
        return laps.marked(loop, lap)
    around = transforms.smooth(laps.extended(loop, lap, _MARGIN_FRAMES), _SEAM_SMOOTHING_SECONDS)
    planted = plant_feet(around, Pins(np.ones(around.frames, bool), np.zeros((around.frames, 2), bool)))
    return laps.joined_up(planted[_MARGIN_FRAMES : _MARGIN_FRAMES + loop.frames + 1], lap)
