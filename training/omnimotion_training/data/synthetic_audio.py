"""Sounds with a rhythm and nothing else."""

import numpy as np
from numpy import ndarray


def drums(beats: ndarray, samples: int, rate: int, random: np.random.Generator) -> ndarray:
    """A drum kit that plays on beats given in seconds, and more softly between them."""
    times = np.arange(int(0.25 * rate)) / rate
    kick = np.sin(2 * np.pi * random.uniform(45, 80) * (times + 0.03 * (1 - np.exp(-times / 0.02))))
    kick = kick * np.exp(-times / random.uniform(0.04, 0.1))
    snare, hat = (random.standard_normal(len(times)) * np.exp(-times / fade) for fade in (0.04, 0.012))
    snare = snare * random.uniform(0.15, 0.5)
    hat = np.diff(hat, prepend=0) * random.uniform(0, 0.06)
    track = np.zeros(samples + 2 * len(times), np.float32)
    for number, (beat, gap) in enumerate(zip(beats, np.gradient(beats), strict=True)):
        for time, hit in ((beat, kick + snare * (1 if number % 2 else 0.4)), (beat + gap / 2, hat)):
            if 0 <= (first := round(time * rate)) < samples:
                track[first : first + len(times)] += hit * random.uniform(0.7, 1)
    return track[:samples]


def babble(samples: int, rate: int, random: np.random.Generator) -> ndarray:
    """A hum in bursts as long as syllables, with pauses."""
    times = np.arange(samples) / rate
    knots = np.cumsum(random.uniform(0.07, 0.16, int(times[-1] / 0.07) + 2))
    levels = random.uniform(0.3, 1, len(knots)) * (np.arange(len(knots)) % 2)
    levels *= np.sin(knots * random.uniform(0.8, 2) + random.uniform(0, 7)) > -0.6
    pitch = random.uniform(90, 230)
    harmonics = np.arange(1, 13)[:, None]
    voice = (np.sin(2 * np.pi * pitch * harmonics * times) * random.uniform(0.2, 1, (12, 1)) / harmonics).sum(0)
    return (voice * np.interp(times, knots, levels)).astype(np.float32)
