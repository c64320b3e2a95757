"""Put the arms to a prop. Each frame is posed alone, so any piece of a motion can be.

The model does not know that a hand is full. Where it lets the hand hang, the prop is carried upright on a bent arm,
and where it raises the hand, the prop goes along.
"""

from collections.abc import Iterable

import numpy as np
from numpy import ndarray

from omnimotion_motion import hands, kinematics
from omnimotion_motion import quaternions as quat
from omnimotion_motion.hands import PALMS, WRISTS, HeldShape
from omnimotion_motion.props import LINE_SECONDS, NEARING_SECONDS, STILL_SECONDS, Hold, Pose, blended, on_line
from omnimotion_motion.signals import smoothstep
from omnimotion_motion.skeleton import JOINT, PARTS, REST, SIDES, both, offsets
from omnimotion_motion.things import Thing

MARGIN_SECONDS = 1.3
"""A hold changes nothing that is further from it than this."""
_SHOULDERS = both("shoulder")
_ELBOWS = both("elbow")
_CHEST = JOINT["spine3"]
_CARRIED_PALM = np.array([0, -0.31, 0.32])
"""From the shoulder, for a body that faces +Z: the elbow is at the side, and the forearm slopes down a little."""
_HANGING_PALM = np.array([0, -0.58, 0.03])
_SWING_SHARE = 0.2
"""Of the arm's own swing, what a carrying arm keeps."""
_LOW_METRES = (0.05, 0.42)
"""As the model lowers a palm below its shoulder over this range, the arm goes over to carrying."""
_TRUNK_CLEARANCE = 0.17
"""How far in front of the shoulders the near face of a prop in two hands stays."""
_ABOVE_A_TABLE = 0.04
_TABLE_NOTICED_METRES = 0.35
_BELOW_THE_SHOULDERS = 0.15
"""A top that is not so far below them is no table, and nothing is lifted over it."""
_OWN_WAY_SECONDS = (1.0, 1.7)
"""After taking a prop, the arm first goes to carry it. Over this range it becomes free to follow the model."""
_DRAWING_BACK_SHARE = 0.7
"""A hand that leaves a spot has come back over the ground in so much of its time, and so clears a shelf's edge."""
_FOREARM_TWIST_SHARE = 0.6
_STRAIGHT_SHARES = (0.96, 0.992)
"""Of an arm's length: where its reach begins to give, and where it ends."""
_HINGE_PULL = 0.03
"""Towards the elbow's natural hinge, which decides how an arm bends that is nearly straight."""
_TWO_HANDED_ROUNDS = 3
"""If one arm is too short, the prop is drawn towards it."""
_OPENING_SECONDS = 0.4
_CLOSING_SECONDS = 0.22
_LETTING_GO_SHARE = 0.5
"""After so much of that time, the elbow goes back to where it would be."""
_BY_THE_SHOULDER_METRES = (0.15, 0.6)
_WIDE_METRES = 0.24
_OFF_A_WALL = 0.05
_MOST_DRAWN_BACK = 0.22


def _ready_arm(leftwards: int) -> ndarray:
    """(3, 4) rotations on the chest: the elbow is down and a little out, and the forearm points ahead."""
    upper_arm = quat.multiply(quat.about(quat.X, -0.5), quat.about(quat.Z, -1.15 * leftwards))
    forearm = quat.multiply(upper_arm, quat.about(quat.Y, -1.3 * leftwards))
    return np.stack([upper_arm, forearm, forearm])


_READY_ARMS = (_ready_arm(1), _ready_arm(-1))


def shapes(hold: Hold) -> list[HeldShape]:
    """A hand opens as it comes, closes on the prop, and opens again to leave it."""
    open_seconds = STILL_SECONDS + NEARING_SECONDS / 2
    found = []
    for grip in hold.grips:
        opened = hands.rotations("open", grip.side)
        found.append(HeldShape(hold.start - open_seconds, hold.end + open_seconds, grip.side, opened, _OPENING_SECONDS))
        found.append(HeldShape(hold.start, hold.end, grip.side, grip.fingers, _CLOSING_SECONDS))
    return found


def carry(hold: Hold, body: Pose, seconds: ndarray, things: Iterable[Thing]) -> None:
    """Bend the arms of our own body, in place, to go to the prop, to carry it and to come away."""
    _carry(hold, body, seconds, things)
    for spot, inside in hold.handlings(seconds):
        for grip in hold.grips:
            _lead_to_line(body, grip.side, hold.palm_on(grip, hold.lifted(spot, inside), inside), np.abs(inside))


def _lead_to_line(body: Pose, side: str, line: Pose, seconds_away: ndarray) -> None:
    """A hand takes its time to and from the line that leads to a prop, wherever the model has it meanwhile."""
    number = SIDES.index(side)
    own_rotations = body[0][:, WRISTS[number]]
    own_places = body[1][:, WRISTS[number]] + quat.rotate(own_rotations, PALMS[number])
    progress = (seconds_away - LINE_SECONDS) / (MARGIN_SECONDS - LINE_SECONDS)
    own_shares = smoothstep(progress)
    rotations, places = blended(line, (own_rotations, own_places), own_shares)
    early = smoothstep(progress, 0, _DRAWING_BACK_SHARE) - own_shares
    places += early[:, None] * (own_places - line[1]) * np.array([1, 0, 1])
    # An elbow whips round if its hand passes close by the shoulder, so the hand goes wide.
    nearness = 1 - smoothstep(quat.length(places - body[1][:, _SHOULDERS[number]]), *_BY_THE_SHOULDER_METRES)
    outwards = quat.rotate(body[0][:, _CHEST], -quat.X if number else quat.X)
    places += (_WIDE_METRES * nearness * np.sin(np.pi * progress.clip(0, 1)))[:, None] * outwards
    _pose_afresh(body, side, (rotations, places), 1 - smoothstep(progress, _LETTING_GO_SHARE, 1))


def _pose_afresh(body: Pose, side: str, wanted: Pose, shares: ndarray) -> None:
    """Place a hand from a set pose of the arm. From wherever the model has it, an elbow may swing right round."""
    if not len(frames := np.flatnonzero(shares)):
        return
    fresh = body[0][frames], body[1][frames]
    ready = quat.multiply(fresh[0][:, [_CHEST]], _READY_ARMS[SIDES.index(side)])
    own = fresh[0][:, _arm(side)]
    _set_arm(fresh, REST, side, ready, slice(None))
    _place_hand(fresh, REST, side, (wanted[0][frames], wanted[1][frames]), np.ones(len(frames)), PALMS)
    placed = fresh[0][:, _arm(side)]
    posed = quat.slerp(own, placed, shares[frames, None])
    # In the world two forearms may point opposite ways, so the elbow's own bend is what is blended.
    own_bend, placed_bend = (quat.multiply(quat.inverse(arm[:, 0]), arm[:, 1]) for arm in (own, placed))
    posed[:, 1] = quat.multiply(posed[:, 0], quat.slerp(own_bend, placed_bend, shares[frames]))
    _set_arm(body, REST, side, posed, frames)


def _carry(hold: Hold, body: Pose, seconds: ndarray, things: Iterable[Thing]) -> None:
    shares = np.ones(len(seconds))
    own_way = np.ones(len(seconds))
    for _, inside in hold.handlings(seconds):
        shares *= smoothstep(inside, -LINE_SECONDS, LINE_SECONDS)
        own_way *= smoothstep(inside, *_OWN_WAY_SECONDS)
    (rotations, positions) = body
    sides = [SIDES.index(grip.side) for grip in hold.grips]
    yaw = quat.unit(rotations[:, _CHEST] * np.array([0, 1, 0, 1], np.float32))
    palms = positions[:, WRISTS] + quat.rotate(rotations[:, WRISTS], PALMS)
    reaches = quat.rotate(quat.inverse(yaw)[:, None], palms - positions[:, _SHOULDERS])[:, sides]
    idle = 1 - own_way * (1 - smoothstep(-reaches[..., 1], *_LOW_METRES).max(1))
    reach = reaches.mean(1)
    wanted = _CARRIED_PALM + _SWING_SHARE * (reach - _HANGING_PALM)
    between_palms = np.mean([grip.palm for grip in hold.grips], 0)
    if len(sides) == 1:
        shares *= idle
    else:
        # Two hands keep the prop level and in front, wherever the model has them.
        wanted = reach + idle[:, None] * (wanted - reach)
        to_body = quat.about(quat.Y, -hold.facing)
        half_depth = np.abs(quat.rotate(quat.inverse(to_body), quat.Z)) @ (hold.size / 2)
        nearest = _TRUNK_CLEARANCE + half_depth + quat.rotate(to_body, between_palms)[2]
        wanted[:, 2] = np.maximum(wanted[:, 2], nearest)
    upright = quat.multiply(yaw, quat.about(quat.Y, -hold.facing))
    middle = positions[:, _SHOULDERS][:, sides].mean(1) + quat.rotate(yaw, wanted)
    bases = middle - quat.rotate(upright, between_palms)
    bases[:, 1] += _rise_over(things, bases, hold.size, positions[:, _SHOULDERS, 1].mean(1))
    if len(sides) == 1:
        bases -= _depth_in_walls(things, bases, hold.size)[:, None] * quat.rotate(yaw, quat.Z)
    carried = upright, bases
    for grip in hold.grips:
        _pose_afresh(body, grip.side, hold.palm_on(grip, carried, np.zeros(len(seconds))), shares)


def _rise_over(things: Iterable[Thing], bases: ndarray, size: ndarray, shoulder_heights: ndarray) -> ndarray:
    """How much higher a prop is carried to clear the tables and counters that it comes near."""
    rises = np.zeros(len(bases))
    radius = size[::2].max() / 2
    for thing in things:
        if thing.kind == "obstacle":
            top = thing.position[1] + thing.size[1] + _ABOVE_A_TABLE
            nearness = 1 - smoothstep(thing.distances(bases), radius, radius + _TABLE_NOTICED_METRES)
            is_low = smoothstep(shoulder_heights - top, 0, _BELOW_THE_SHOULDERS)
            rises = np.maximum(rises, (top - bases[:, 1]) * nearness * is_low)
    return rises


def _depth_in_walls(things: Iterable[Thing], bases: ndarray, size: ndarray) -> ndarray:
    """How far a prop is drawn back from the boxes that it is not carried over. A file's mesh may be a whole room."""
    depths = np.zeros(len(bases))
    for thing in things:
        if thing.kind == "obstacle" and thing.mesh is None:
            own = thing.to_own(bases)
            outside = (np.abs(own) - thing.size / 2)[:, ::2].max(1)
            is_beside = smoothstep(np.minimum(thing.size[1] - own[:, 1], own[:, 1] + size[1]), 0, _BELOW_THE_SHOULDERS)
            depths = np.maximum(
                depths, np.minimum(size[::2].max() / 2 + _OFF_A_WALL - outside, _MOST_DRAWN_BACK) * is_beside
            )
    return depths


def close(hold: Hold, body: Pose, seconds: ndarray, rest: ndarray, palms: ndarray) -> None:
    """Put the palms of any body exactly on the prop, in place: as it is taken and left, and with two, throughout."""
    for spot, inside in hold.handlings(seconds):
        prop = hold.lifted(spot, inside)
        for grip in hold.grips:
            _place_hand(body, rest, grip.side, hold.palm_on(grip, prop, inside), on_line(inside), palms)
    if len(hold.grips) > 1:
        inside = np.minimum(seconds - hold.start, hold.end - seconds)
        shares = smoothstep(inside, 0, STILL_SECONDS)
        for _ in range(_TWO_HANDED_ROUNDS):
            prop = hold.in_hand(body, palms)
            for grip in hold.grips:
                _place_hand(body, rest, grip.side, hold.palm_on(grip, prop, inside), shares, palms)


def _place_hand(body: Pose, rest: ndarray, side: str, wanted: Pose, shares: ndarray, palms: ndarray) -> None:
    """Turn an arm some share of the way to a rotation for its wrist and a place for its palm."""
    if not len(frames := np.flatnonzero(shares)):
        return
    number = SIDES.index(side)
    arm = _arm(side)
    rotations = body[0][frames]
    joints = body[1][frames][:, arm].swapaxes(0, 1)
    (upper_arm, forearm, hand) = rotations[:, arm].swapaxes(0, 1)
    turned = wanted[0][frames]
    target = _short_of_straight(joints, wanted[1][frames] - quat.rotate(turned, palms[number]))
    bent = quat.cross(joints[1] - joints[0], joints[2] - joints[1])
    hinge = quat.unit(bent + _HINGE_PULL * quat.rotate(upper_arm, quat.Y if number else -quat.Y))
    upper_turn, lower_turn = kinematics.reach(joints, target, hinge)
    placed = quat.multiply(lower_turn, forearm)
    # A hand turns over by its forearm. At the wrist alone, the skin would be wrung.
    along = quat.unit(rest[arm[2]] - rest[arm[1]])
    added_twist = _twist(placed, turned, along) - _twist(forearm, hand, along)
    placed = quat.multiply(placed, quat.about(along, _FOREARM_TWIST_SHARE * added_twist))

    posed = np.stack([quat.multiply(upper_turn, upper_arm), placed, turned], 1)
    _set_arm(body, rest, side, quat.slerp(rotations[:, arm], posed, shares[frames, None]), frames)


def _arm(side: str) -> list[int]:
    return [JOINT[f"{side}_{name}"] for name in ("shoulder", "elbow", "wrist")]


def _set_arm(body: Pose, rest: ndarray, side: str, posed: ndarray, frames: ndarray | slice) -> None:
    """Give an arm's three joints these world rotations, in place. The fingers go with the wrist."""
    arm = _arm(side)
    rotations = body[0][frames]
    fingers = PARTS[f"{side}_hand"]
    hand_turns = quat.multiply(posed[:, -1], quat.inverse(rotations[:, arm[-1]]))
    rotations[:, fingers] = quat.multiply(hand_turns[:, None], rotations[:, fingers])
    rotations[:, arm] = posed
    body[0][frames] = rotations
    body[1][frames] = kinematics.positions(rotations, body[1][frames, 0], offsets(rest))


def _short_of_straight(joints: ndarray, targets: ndarray) -> ndarray:
    """Targets that an arm nears ever more slowly as it straightens, since its elbow would otherwise snap."""
    (shoulder, elbow, wrist) = joints
    length = quat.length(elbow - shoulder) + quat.length(wrist - elbow)
    present = quat.length(wrist - shoulder)
    easy, furthest = (np.maximum(share * length, present) for share in _STRAIGHT_SHARES)
    distances = quat.length(targets - shoulder)
    slack = furthest - easy + 1e-6
    softened = np.minimum(distances, easy) + slack * np.tanh(np.maximum(distances - easy, 0) / slack)
    return shoulder + quat.unit(targets - shoulder) * softened[:, None]


def _twist(elbows: ndarray, wrists: ndarray, forearm: ndarray) -> ndarray:
    """The radians by which a hand is turned about its forearm. It fades near half a turn, where its sign is lost."""
    relative = quat.multiply(quat.inverse(elbows), wrists)
    return np.pi * (relative[:, :3] @ forearm) * relative[:, 3]
