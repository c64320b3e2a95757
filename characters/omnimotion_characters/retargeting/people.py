"""Find each person in a skeleton that holds several."""

from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from omnimotion_characters.retargeting.animation import Animation, Poses, Recording, Skeleton, leg_length
from omnimotion_characters.retargeting.hints import Hints
from omnimotion_characters.retargeting.joint_finder import find_joints
from omnimotion_characters.retargeting.retarget import retarget
from omnimotion_motion import quaternions as quat
from omnimotion_motion.errors import OmniMotionError
from omnimotion_motion.skeleton import JOINT, LIMB_BONES

_FEWEST_JOINTS = 14
"""A pelvis, a head, and three joints to each limb."""
_APART = 0.1
"""In leg lengths. Skeletons whose limbs stay nearer than this are copies that drive one body."""
_JUDGED_FRAMES = 16


@dataclass(frozen=True)
class Person:
    name: str
    """Empty for someone who is alone in the file."""
    joints: list[int]
    """Their joints in the whole skeleton, after those that they hang from."""


def recordings(takes: Iterable[tuple[str, Animation]], hints: Hints) -> list[Recording]:
    """Retarget every person of every named take. Someone who waits through another's take is left out of it."""
    found = []
    for take, animation in takes:
        for person in people_in(animation, hints):
            recording = retarget(alone(animation, person), hints)
            found.append(replace(recording, take=take, person=person.name))
    moving = [recording for recording in found if _moves(recording)]
    actors = {recording.person for recording in moving}
    acted = {recording.take for recording in moving}
    return [
        recording
        for recording in found
        if _moves(recording) or not (recording.person and recording.person in actors and recording.take in acted)
    ]


def _moves(recording: Recording) -> bool:
    motion = recording.motion
    return bool(max(np.ptp(motion.local_rotations, axis=0).max(), np.ptp(motion.root_position, axis=0).max()) > 1e-4)


def people_in(animation: Animation, hints: Hints) -> list[Person]:
    """A mapping that names joints means one person."""
    skeleton = animation.skeleton
    roots = [joint for joint, parent in enumerate(skeleton.parents) if parent < 0]
    judged = replace(animation, poses=animation.poses[:: -(-len(animation.poses.positions) // _JUDGED_FRAMES)])
    bodies = {} if hints.joints or skeleton.roles else _bodies(judged, roots)
    tops: list[int] = []
    for top, limbs in bodies.items():
        if all(_distance(limbs, bodies[other]) > _APART for other in tops):
            tops.append(top)
    if len(tops) < 2:
        return [Person("", list(range(len(skeleton.names))))]
    counts = Counter(skeleton.names[top] for top in tops)
    names = [skeleton.names[top] if counts[skeleton.names[top]] == 1 else "" for top in tops]
    return [
        Person(name or f"person{number}", _branch(skeleton, top))
        for number, (name, top) in enumerate(zip(names, tops, strict=True), 1)
    ]


def _distance(first: np.ndarray, second: np.ndarray) -> float:
    limbs = list(LIMB_BONES)
    return float(quat.length(first[:, limbs] - second[:, limbs]).mean()) / max(leg_length(first), 1e-9)


def _branch(skeleton: Skeleton, top: int) -> list[int]:
    return skeleton.ancestry(top) + skeleton.below(top)


def _bodies(animation: Animation, siblings: list[int]) -> dict[int, np.ndarray]:
    """The humanoids at or below some joints, by their topmost joints, with their positions in our joints' order."""
    skeleton = animation.skeleton
    large = [joint for joint in siblings if len(skeleton.below(joint)) >= _FEWEST_JOINTS - 1]
    # A chain of groups leads to a fork, or else to the only person.
    while len(large) == 1:
        large = [joint for joint in skeleton.children[large[0]] if len(skeleton.below(joint)) >= _FEWEST_JOINTS - 1]
    bodies: dict[int, np.ndarray] = {}
    for top in large:
        with suppress(OmniMotionError):
            own = alone(animation, Person("", _branch(skeleton, top)))
            named = find_joints(own.skeleton, own.poses.positions, {})
            group = _bodies(animation, [top])
            positions = own.poses.in_our_order({JOINT[name]: joint for name, joint in named.items()}).positions
            bodies |= group if len(group) > 1 else {top: positions}
    return bodies


def alone(animation: Animation, person: Person) -> Animation:
    """One person's part of an animation."""
    skeleton, joints = animation.skeleton, person.joints
    if len(joints) == len(skeleton.names):
        return animation
    places = {joint: place for place, joint in enumerate(joints)}

    def part(poses: Poses) -> Poses:
        return Poses(poses.rotations[:, joints], poses.positions[:, joints])

    names = tuple(skeleton.names[joint] for joint in joints)
    parents = tuple(places.get(skeleton.parents[joint], -1) for joint in joints)
    return replace(animation, skeleton=Skeleton(names, parents, part(skeleton.rest)), poses=part(animation.poses))
