"""Audio built from formulas."""

import av
import numpy as np

from omnimotion_training.data import synthetic_audio

RATE = 16000


def write(path, samples, rate=RATE, codec="pcm_f32le", title=None, **options):
    """``samples`` is one channel, or (channels, samples)."""
    channels = np.atleast_2d(samples).astype(np.float32)
    layout = {1: "mono", 2: "stereo", 6: "5.1"}[len(channels)]
    with av.open(str(path), "w", **options) as container:
        if title:
            container.metadata["title"] = title
        stream = container.add_stream(codec, rate, layout=layout)
        frame = av.AudioFrame.from_ndarray(channels, "fltp", layout)
        frame.sample_rate, frame.pts = rate, 0
        container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def drums(bpm, seconds, first_beat=0.2, rate=RATE):
    beats = first_beat + np.arange(max(seconds * bpm / 60, 2)) * 60 / bpm
    return 0.4 * synthetic_audio.drums(beats, round(seconds * rate), rate, np.random.default_rng(0))


def voice(seconds, seed=0, rate=RATE):
    return 0.3 * synthetic_audio.babble(round(seconds * rate), rate, np.random.default_rng(seed))
