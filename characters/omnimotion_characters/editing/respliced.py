"""Put a span of our motion back on the skeleton that it came from.

Retargeting loses a little, and would leave a step at each edge. So what each joint differs by from ours is measured in
the frames on both sides, and carried across the span.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy import ndarray

from omnimotion_characters.formats.scene_graph import ROTATION, SCALE, TRANSLATION, Graph, local_matrices
from omnimotion_characters.retargeting.animation import Poses, leg_length
from omnimotion_motion import kinematics, splicing
from omnimotion_motion import quaternions as quat
from omnimotion_motion.motion import Motion
from omnimotion_motion.skeleton import LIMB_BONES, PARENTS, both, nearest_among

_HIPS, _KNEES, _ANKLES = both("hip"), both("knee"), both("ankle")
_ALWAYS_TURNED = {0, *LIMB_BONES}
"""Any other joint is turned only if the take turns it, so that no channel is added or set moving."""
_RIGID = 0.01
"""In leg lengths. A node that keeps its place beside a joint to within this follows it."""
_STILL = 1e-5
_JUDGED_FRAMES = 200
_LONGEST_LOOSE_CHAIN = 4
"""Of pieces that each hang from the rig's root, as a foot under its control does. Each takes a pass."""


@dataclass(frozen=True)
class Take:
    """An animation as its file has it."""

    graph: Graph
    transforms: ndarray
    """(frames, nodes, 10)."""
    fps: float
    start_seconds: float = 0
    """When its first frame is, by its file's clock."""
    contacts: ndarray | None = None
    """(frames, 4) bool, once it is edited, for a file that marks them."""


def respliced(take: Take, found: dict[int, int], from_file: ndarray, motion: Motion, span: slice) -> ndarray:
    """The take's transforms, with those of the span replaced.

    Args:
        found: Our joints, each with its node.
        from_file: (4, 4), from the file's space to the motion's.
        motion: With the same frames as the take, and equal to it outside the span.
    """
    outside = np.delete(np.arange(motion.frames), span)
    judged = outside[:: -(-len(outside) // _JUDGED_FRAMES)] if len(outside) else np.arange(motion.frames)
    window = slice(max(span.start - splicing.CONTEXT_FRAMES, 0), span.stop + splicing.CONTEXT_FRAMES)
    inner = slice(span.start - window.start, span.stop - window.start)
    splice = _Splice(replace(take, transforms=take.transforms[window]), found, inner, take.transforms[judged])
    ours, hinges = _in_file_space(motion[window], from_file)
    ankles = splice.wanted(ours, _ANKLES)
    if len(outside):
        steps = take.graph.world(take.transforms[judged], {}).positions[:, [found[ankle] for ankle in _ANKLES]]
        ankles[inner] = _no_higher(ankles[inner], steps, from_file[1, :3], splicing.ankle_heights(motion), span)
    transforms = take.transforms.copy()
    transforms[span] = splice.posed_as(ours, ankles, hinges)[inner]
    return transforms


def _no_higher(ankles: ndarray, steps: ndarray, up: ndarray, our_heights: ndarray, span: slice) -> ndarray:
    """Where our feet stay within the take's steps, so do this body's, whose other proportions could lift them more."""
    if our_heights[span].max() > np.delete(our_heights, span, 0).max() + 1e-3:
        return ankles
    up = quat.unit(up)
    floor, ceiling = (steps @ up).min(), (steps @ up).max()
    lifts = np.maximum(ankles @ up - floor, 0)
    excess = max(lifts.max() - 0.98 * (ceiling - floor), 0)
    from_edges = np.minimum(np.arange(len(ankles)), np.arange(len(ankles))[::-1])[:, None] + 1
    shares = (lifts / max(lifts.max(), 1e-9)) ** 3 * np.minimum(from_edges / (2 * splicing.CONTEXT_FRAMES), 1) ** 2
    return ankles - excess * shares[..., None] * up


def _in_file_space(motion: Motion, from_file: ndarray) -> tuple[Poses, ndarray]:
    """Our joints, and the (frames, 2, 3) axes about which our knees bend."""
    rotations, positions = motion.world_pose()
    to_file = np.linalg.inv(from_file)
    # A rotation's axis does not turn over in a mirror.
    axes = to_file[:3, :3] / np.cbrt(np.linalg.det(to_file))
    hinges = quat.rotate(rotations[:, _HIPS], quat.X) @ axes.T
    rotations = np.concatenate([rotations[..., :3] @ axes.T, rotations[..., 3:]], -1)
    return Poses(rotations, positions @ to_file[:3, :3].T + to_file[:3, 3]), hinges


def _seen_from(poses: Poses, leader: int, node: int) -> ndarray:
    """(frames, 3): where a node is in another's axes."""
    return quat.rotate(quat.inverse(poses.rotations[:, leader]), poses.positions[:, node] - poses.positions[:, leader])


class _Splice:
    """Works on the span with a few frames on each side. ``judged`` are transforms from the rest of the take."""

    def __init__(self, take: Take, found: dict[int, int], span: slice, judged: ndarray) -> None:
        self._take = take
        self._found = dict(found)
        self._span = span
        self._skeleton = take.graph.skeleton()
        self._source = take.graph.world(take.transforms, {})
        self._turns = np.abs(quat.dot(judged[..., ROTATION], judged[:1, :, ROTATION])).min(0) < 1 - _STILL / 100
        self._slides = np.ptp(judged[..., TRANSLATION], axis=0).max(1) > _STILL
        self._leaders = self._loose_joints()
        self._leaders = self._followers(take.graph.world(judged, {})) | self._leaders
        self._base = self._emptied()

    def _bridged(self, values: ndarray) -> ndarray:
        """With the span filled in from the frames on both sides of it."""
        span = self._span
        before = values[span.start - 1 if span.start else min(span.stop, len(values) - 1)]
        after = values[span.stop] if span.stop < len(values) else before
        filled = values.astype(float)
        filled[span] = np.linspace(before, after, span.stop - span.start + 2)[1:-1]
        return splicing.eased(filled, span, self._take.fps)

    def _bridged_rotations(self, rotations: ndarray) -> ndarray:
        """Whatever the span holds, it must not choose the signs of the frames after it."""
        outside = np.delete(np.arange(len(rotations)), self._span)
        rotations = rotations.copy()
        rotations[outside] = quat.continuous(rotations[outside])
        return quat.unit(self._bridged(rotations))

    def _loose_joints(self) -> dict[int, int]:
        """The nodes that carry a limb's end apart from the limb, each with the node of the joint above that end.

        A control that does all its joint's turning takes that joint's place.
        """
        found = self._found
        leaders = {}
        for joint, node in list(found.items()):
            leader = found[nearest_among(PARENTS[joint], set(found))] if joint else node
            own, shared = (self._skeleton.ancestry(each) for each in (node, leader))
            carriers = [above for above in own if above not in shared and self._slides[above]]
            if leader not in own and carriers and not set(own[own.index(carriers[-1]) : -1]) & set(found.values()):
                leaders[carriers[-1]] = leader
                found[joint] = node if self._turns[node] else carriers[-1]
        return leaders

    def _followers(self, judged: Poses) -> dict[int, int]:
        """Controls, props and copies that are keyed to go with a joint, each with that joint's node."""
        mapped = list(self._found.values())
        tolerance = _RIGID * leg_length(judged.in_our_order(self._found).positions)
        body = {*self._skeleton.ancestry(self._found[0]), *mapped}
        followers = {}
        for node in (node for node in np.flatnonzero(self._slides).tolist() if node not in body):
            if self._skeleton.parents[node] in mapped and set(self._skeleton.below(node)) & body:
                continue
            seen = [_seen_from(judged, leader, node) for leader in mapped]
            costs = [np.ptp(place, axis=0).max() + 1e-3 * quat.length(place).mean() for place in seen]
            if min(costs) < tolerance:
                followers[node] = mapped[int(np.argmin(costs))]
        return followers

    def _emptied(self) -> ndarray:
        """The body's own keys give way in the span. Those of hair, a face or another person play on."""
        skeleton, found = self._skeleton, self._found
        limbs = {node for joint in LIMB_BONES for node in skeleton.below(found[joint])}
        chains = {node for end in found.values() for node in skeleton.ancestry(end)}
        nodes = sorted((limbs | chains | set(self._leaders)) - set(skeleton.ancestry(found[0])[:-1]))
        base = self._take.transforms.astype(float)
        base[:, nodes] = self._bridged(base[:, nodes])
        base[:, nodes, ROTATION] = self._bridged_rotations(self._take.transforms[:, nodes, ROTATION])
        base[..., SCALE] = self._take.transforms[..., SCALE]
        return base

    def wanted(self, ours: Poses, pair: list[int]) -> ndarray:
        """(frames, 2, 3): where a pair of this body's joints should be, to go with ours."""
        theirs = self._source.positions[:, [self._found[joint] for joint in pair]]
        return ours.positions[:, pair] + self._bridged(theirs - ours.positions[:, pair])

    def posed_as(self, ours: Poses, ankles: ndarray, hinges: ndarray) -> ndarray:
        """(frames, nodes, 10) transforms that follow our joints. All the arguments are in the file's space."""
        source, found = self._source, self._found
        joints = [joint for joint, node in found.items() if joint in _ALWAYS_TURNED or self._turns[node]]
        nodes = [found[joint] for joint in joints]
        differences = quat.multiply(quat.inverse(ours.rotations[:, joints]), source.rotations[:, nodes])
        turned = quat.multiply(ours.rotations[:, joints], self._bridged_rotations(differences))
        rotations = dict(zip(nodes, turned.swapaxes(0, 1), strict=True))

        hips = [found[joint] for joint in _HIPS]
        to_hips = self._bridged(np.mean([_seen_from(source, found[0], hip) for hip in hips], 0))
        pelvis = self.wanted(ours, _HIPS).mean(1) - quat.rotate(rotations[found[0]], to_hips)
        poses = self._take.graph.world(self._solved(rotations, pelvis), {})
        self._reach(rotations, poses, ankles, hinges)
        return self._solved(rotations, pelvis)

    def _reach(self, rotations: dict[int, ndarray], poses: Poses, ankles: ndarray, hinges: ndarray) -> None:
        """Bend the legs, in place, so that feet which stand still on our body do so on this one."""
        pairs = [[self._found[joint] for joint in pair] for pair in (_HIPS, _KNEES, _ANKLES)]
        chain = np.stack([poses.positions[:, pair] for pair in pairs])
        # Near a straight knee, a millimetre of reach costs degrees of bend. There the leg only swings.
        posed, wanted = quat.length(chain[2] - chain[0]), quat.length(ankles - chain[0])
        slack = (quat.length(np.diff(chain, axis=0)).sum(0) - posed) / 2 + 1e-9 * posed
        length = posed + slack * np.tanh((wanted - posed) / slack)
        ankles = chain[0] + quat.unit(ankles - chain[0]) * length[..., None]
        for pair, turns in zip(pairs, kinematics.reach(chain, ankles, hinges), strict=False):
            for node, turn in zip(pair, turns.swapaxes(0, 1), strict=True):
                rotations[node] = quat.multiply(turn, rotations[node])

    def _solved(self, rotations: dict[int, ndarray], pelvis: ndarray) -> ndarray:
        """The transforms that give some nodes their world rotations, and put the pelvis and the followers in place."""
        source = self._source
        places = {self._found[0]: pelvis}
        transforms = self._with_world(rotations, places)
        rotations = dict(rotations)
        for _ in range(_LONGEST_LOOSE_CHAIN if self._leaders else 0):
            poses = self._take.graph.world(transforms, {})
            for node, leader in self._leaders.items():
                offset = self._bridged(_seen_from(source, leader, node))
                places[node] = poses.positions[:, leader] + quat.rotate(poses.rotations[:, leader], offset)
                if self._turns[node] and node not in self._found.values():
                    relative = quat.multiply(quat.inverse(source.rotations[:, leader]), source.rotations[:, node])
                    rotations[node] = quat.multiply(poses.rotations[:, leader], self._bridged_rotations(relative))
            transforms = self._with_world(rotations, places)
        return transforms

    def _with_world(self, rotations: dict[int, ndarray], places: dict[int, ndarray]) -> ndarray:
        transforms = self._base.copy()
        world = local_matrices(transforms)
        for node, parent in enumerate(self._take.graph.parents):
            above = world[:, parent] if parent >= 0 else np.broadcast_to(np.eye(4), world[:, node].shape)
            if node in rotations or node in places:
                undo = np.linalg.inv(above)
                if node in rotations:
                    placed = above @ world[:, node]
                    turn = quat.multiply(rotations[node], quat.inverse(Poses.of_matrices(placed[None]).rotations[0]))
                    local = (
                        undo[:, :3, :3] @ quat.to_matrix(turn) @ placed[:, :3, :3] / transforms[:, node, None, SCALE]
                    )
                    transforms[:, node, ROTATION] = quat.from_matrix(local)
                if node in places:
                    transforms[:, node, TRANSLATION] = (undo[:, :3, :3] @ places[node][..., None])[..., 0] + undo[
                        :, :3, 3
                    ]
                world[:, node] = local_matrices(transforms[:, node])
            world[:, node] = above @ world[:, node]
        return transforms


def changed(old: ndarray, new: ndarray, columns: slice) -> list[int]:
    """The nodes whose translations or rotations differ by more than rounding, of (frames, nodes, 10) transforms."""
    before, after = old[..., columns], new[..., columns]
    if columns == ROTATION:
        before, after = quat.unit(before), quat.unit(after)
        after = after * np.sign(quat.dot(before, after))[..., None]
    return np.flatnonzero((np.abs(after - before) > 1e-6 * (1 + np.abs(before))).any((0, 2))).tolist()
