"""Write SMPL-X parameters under the names that AMASS and BEAT2 use."""

from pathlib import Path
from typing import Any

import numpy as np

from omnimotion_motion import quaternions as quat
from omnimotion_motion.face.shapes import FACE_SHAPES
from omnimotion_motion.motion import Motion
from omnimotion_motion.skeleton import MODEL_PELVIS

FORMAT_VERSION = 1


def write(motion: Motion, path: Path) -> None:
    tracks = motion.props
    props: dict[str, Any] = {
        "prop_names": list(tracks),
        "prop_positions": [track.positions for track in tracks.values()],
        "prop_rotations": [track.rotations for track in tracks.values()],
        "prop_held": [track.held for track in tracks.values()],
    }
    with path.open("wb") as file:
        np.savez_compressed(
            file,
            poses=quat.to_axis_angle(motion.local_rotations).reshape(motion.frames, -1),
            trans=motion.root_position - MODEL_PELVIS,
            expressions=motion.expressions,
            face=motion.face,
            face_shapes=FACE_SHAPES,
            betas=motion.betas,
            gender=motion.gender,
            mocap_frame_rate=float(motion.fps),
            surface_model_type="smplx",
            contacts=motion.contacts,
            captured=motion.captured,
            omnimotion_format=FORMAT_VERSION,
            **(props if tracks else {}),
        )
