"""An H.264 preview, with the motion's audio."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from omnimotion_characters.rendering.company import Company
from omnimotion_characters.rendering.figure import Figure
from omnimotion_characters.rendering.scene import Scene
from omnimotion_motion import audio
from omnimotion_motion.hardware import usable_cores
from omnimotion_motion.motion import Motion

_USUAL_SIZE = 512, 512
_STAGE_SIZE = 768, 432
_RATE = 48000
_CAMERA_LAG_SECONDS = 0.4
_ENCODING = {"preset": "veryfast", "crf": "21", "x264-params": "subme=1:me=dia:partitions=none:weightp=0:b-adapt=0"}
"""On such plain pictures, the preset's searches would double the time for a file that is a sixth smaller."""
_MOST_PAINTERS = 3
"""More would only wait for Python's lock."""


def write(
    motion: Motion,
    path: Path,
    figure: Figure | None,
    company: Company,
    size: tuple[int, int] | None,
    on_progress: Callable[[float], None] | None,
) -> None:
    scene = Scene(motion, _CAMERA_LAG_SECONDS, figure, company)
    width, height = size or (_STAGE_SIZE if company.others else _USUAL_SIZE)
    cues = (
        *motion.audio,
        *{cue: None for other, _ in company.others for cue in other.audio if cue not in motion.audio},
    )
    with path.open("wb") as file, av.open(file, "w", format="mp4") as container:
        rate = Fraction(motion.fps).limit_denominator(1001)
        stream = container.add_stream("libx264", rate, _ENCODING)
        stream.width, stream.height = width, height
        stream.pix_fmt = "yuv420p"
        sound = container.add_stream("aac", _RATE, layout="stereo") if cues else None
        samples = audio.mixed(cues, motion.seconds, _RATE) if sound else None

        # One converter serves every frame. A frame's own would be set up anew each time.
        converter = VideoReformatter()
        for frame, picture in enumerate(_pictures(scene, motion.frames, width, height)):
            if on_progress and frame:
                on_progress(frame / motion.frames)
            container.mux(stream.encode(converter.reformat(picture, format=stream.pix_fmt)))
            if sound and samples is not None:
                first, end = (round(edge * _RATE / motion.fps) for edge in (frame, frame + 1))
                heard = av.AudioFrame.from_ndarray(samples[:, first:end].copy(), "fltp", "stereo")
                heard.sample_rate = _RATE
                heard.pts = first
                container.mux(sound.encode(heard))
        container.mux([*stream.encode(), *(sound.encode() if sound else ())])


def _pictures(scene: Scene, frames: int, width: int, height: int) -> Iterator[av.VideoFrame]:
    """In order. The next few are drawn on other threads meanwhile."""

    def drawn(frame: int) -> av.VideoFrame:
        # Pillow keeps four bytes for a pixel, so this form is a plain copy.
        pixels = np.frombuffer(scene.draw(frame, width, height).tobytes("raw", "RGBX"), np.uint8)
        return av.VideoFrame.from_numpy_buffer(pixels.reshape(height, width, 4), "rgba")

    painters = min(usable_cores(), _MOST_PAINTERS)
    with ThreadPoolExecutor(painters, "painter") as pool:
        waiting: deque[Future[av.VideoFrame]] = deque()
        for frame in range(frames):
            waiting.append(pool.submit(drawn, frame))
            if len(waiting) > painters:
                yield waiting.popleft().result()
        yield from (picture.result() for picture in waiting)
