"""An H.264 preview, with the motion's audio."""

from fractions import Fraction
from pathlib import Path

import av

from omnimotion_core import audio
from omnimotion_core.motion.motion import Motion
from omnimotion_core.rendering.scene import Scene

_SIZE, _RATE = 512, 48000


def write(motion: Motion, path: Path) -> None:
    scene = Scene(motion, lag_seconds=0.4)
    with path.open("wb") as file, av.open(file, "w", format="mp4") as container:
        rate = Fraction(motion.fps).limit_denominator(1001)
        stream = container.add_stream("libx264", rate, {"preset": "veryfast", "crf": "21"})
        stream.width, stream.height, stream.pix_fmt = _SIZE, _SIZE, "yuv420p"
        sound = container.add_stream("aac", _RATE, layout="stereo") if motion.audio else None
        samples = audio.mixed(motion.audio, motion.seconds, _RATE) if sound else None
        for frame in range(motion.frames):
            container.mux(stream.encode(av.VideoFrame.from_image(scene.draw(frame, _SIZE, _SIZE))))
            if sound and samples is not None:
                first, end = (round(it * _RATE / motion.fps) for it in (frame, frame + 1))
                heard = av.AudioFrame.from_ndarray(samples[:, first:end].copy(), "fltp", "stereo")
                heard.sample_rate, heard.pts = _RATE, first
                container.mux(sound.encode(heard))
        container.mux([*stream.encode(), *(sound.encode() if sound else ())])
