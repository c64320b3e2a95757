"""An H.264 preview."""

from fractions import Fraction
from pathlib import Path

import av

from omnimotion_core.motion.motion import Motion
from omnimotion_core.rendering.scene import Scene

_SIZE = 512


def write(motion: Motion, path: Path) -> None:
    scene = Scene(motion, lag_seconds=0.4)
    with path.open("wb") as file, av.open(file, "w", format="mp4") as container:
        rate = Fraction(motion.fps).limit_denominator(1001)
        stream = container.add_stream("libx264", rate, {"preset": "veryfast", "crf": "21"})
        stream.width, stream.height, stream.pix_fmt = _SIZE, _SIZE, "yuv420p"
        for frame in range(motion.frames):
            container.mux(stream.encode(av.VideoFrame.from_image(scene.draw(frame, _SIZE, _SIZE))))
        container.mux(stream.encode())
