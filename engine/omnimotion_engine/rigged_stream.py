"""Put a motion on a rig piece by piece."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from omnimotion_characters.formats.rigs import Rig
from omnimotion_characters.formats.scene_graph import ROTATION
from omnimotion_characters.formats.tracks import Tracks, own_tracks
from omnimotion_motion import aims, grips, signals
from omnimotion_motion import quaternions as quat
from omnimotion_motion.motion import Motion, joined
from omnimotion_motion.timing import FPS

_CONTEXT_SECONDS = 1.5
_FADE_SECONDS = 0.4
"""Planting sees about a stride before each piece, and two plantings are cross-faded over about a step."""


def _cut(tracks: Tracks, frames: slice) -> Tracks:
    contacts, face = (None if values is None else values[frames] for values in (tracks.contacts, tracks.face))
    props = {name: track[frames] for name, track in tracks.props.items()}
    return replace(tracks, keys=tracks.keys[frames], contacts=contacts, face=face, props=props)


def _reaching_for_props(window: Motion) -> Motion:
    """Pieces come without their goals, but a rig with shorter arms must lean further for a prop."""
    wanted = [grips.aims_of(hold, round(window.seconds * FPS), "timeline", (0, 0)) for hold in window.holds]
    return replace(window, aims=aims.merged(*wanted)) if wanted else window


def planted(pieces: Iterator[Motion], rig: Rig | None, frames: int) -> Iterator[tuple[Tracks, Motion]]:
    """Each piece's keys, and the piece. On a rig its last frames wait for the next, and fade into its planting."""
    before = list[Motion]()
    held = None
    done = 0
    for piece in pieces:
        if rig is None:
            yield own_tracks(piece, ""), piece
            continue
        window = _reaching_for_props(joined([*before, piece]))
        done = done + piece.frames
        tracks = _cut(rig.tracks(window, "", "legs"), slice(-piece.frames - (0 if held is None else len(held)), None))
        if held is not None:
            new = tracks.keys[: len(held)]
            shares = signals.fade_in(len(held))
            rotations = quat.slerp(held[..., ROTATION], new[..., ROTATION], shares)
            new[:] = held + shares[..., None] * (new - held)
            new[..., ROTATION] = rotations
        waiting = 0 if done >= frames else min(round(_FADE_SECONDS * piece.fps), len(tracks.keys) - 1)
        ready = len(tracks.keys) - waiting
        before = [window[-round(_CONTEXT_SECONDS * piece.fps) :]]
        held = tracks.keys[ready:] if waiting else None
        yield _cut(tracks, slice(ready)), piece


class LiveRig:
    """For steering, where no frame may wait. The rig stands in the footprints of our own body."""

    def __init__(self, rig: Rig | None) -> None:
        self._rig = rig
        self._before = list[Motion]()

    def tracks(self, piece: Motion, foresee: Callable[[], Motion | None]) -> Tracks:
        """``foresee`` gives the frames that are likely to follow, which smooth the root bone and the hips' height."""
        if self._rig is None:
            return own_tracks(piece, "")
        known = joined([*self._before, replace(piece, misses=())])
        self._before = [known[-round(_FADE_SECONDS * piece.fps) - 1 :]]
        window = joined([known, following]) if (following := foresee()) else known
        tracks = _cut(self._rig.clip(window, "", "footprints"), slice(known.frames - piece.frames, known.frames))
        return tracks.filled()
