"""Motion on somebody else's skeleton, as a file holds it."""

from dataclasses import dataclass

from numpy import ndarray


@dataclass(frozen=True)
class Skeleton:
    names: tuple[str, ...]
    """A bone's bare end, such as a BVH End Site, is a joint with an empty name."""
    parents: tuple[int, ...]
    """Each comes before its children; the root's is -1."""
    rest_positions: ndarray
    """(joints, 3), in the file's own axes and units."""

    def ancestry(self, joint: int) -> list[int]:
        """The joints from the root down to this one."""
        chain = [joint]
        while self.parents[chain[-1]] >= 0:
            chain.append(self.parents[chain[-1]])
        return chain[::-1]

    def children(self, joint: int) -> list[int]:
        return [child for child, parent in enumerate(self.parents) if parent == joint]


@dataclass(frozen=True)
class Animation:
    skeleton: Skeleton
    world_rotations: ndarray
    """(frames, joints, 4): how each joint has turned from the rest pose, in world space."""
    world_positions: ndarray
    """(frames, joints, 3)."""
    fps: float
