"""An H.264 preview, with the motion's audio."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from pathlib import Path

import av
from PIL import Image

from omnimotion_characters.rendering.company import Company
from omnimotion_characters.rendering.figure import Figure
from omnimotion_characters.rendering.scene import Scene
from omnimotion_motion import audio
from omnimotion_motion.motion import Motion

_USUAL_SIZE = 512, 512
_STAGE_SIZE = 768, 432
_RATE = 48000
_CAMERA_LAG_SECONDS = 0.4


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
        stream = container.add_stream("libx264", rate, {"preset": "veryfast", "crf": "21"})
        stream.width, stream.height = width, height
        stream.pix_fmt = "yuv420p"
        sound = container.add_stream("aac", _RATE, layout="stereo") if cues else None
        samples = audio.mixed(cues, motion.seconds, _RATE) if sound else None

        def encode(frame: int, picture: Image.Image) -> None:
            container.mux(stream.encode(av.VideoFrame.from_image(picture)))
            if sound and samples is not None:
                first, end = (round(edge * _RATE / motion.fps) for edge in (frame, frame + 1))
                heard = av.AudioFrame.from_ndarray(samples[:, first:end].copy(), "fltp", "stereo")
                heard.sample_rate = _RATE
                heard.pts = first
                container.mux(sound.encode(heard))

        # A frame is encoded while the next is drawn.
        with ThreadPoolExecutor(1) as pool:
            encoding = pool.submit(encode, 0, scene.draw(0, width, height))
            for frame in range(1, motion.frames):
                if on_progress:
                    on_progress(frame / motion.frames)
                picture = scene.draw(frame, width, height)
                encoding.result()
                encoding = pool.submit(encode, frame, picture)
            encoding.result()
        container.mux([*stream.encode(), *(sound.encode() if sound else ())])
