"""A random stick at 60 Hz, by ``drive`` and by ``change``: python benchmarks/driving.py [SECONDS] [O3DE_FOLDER]"""

import sys
import time
from pathlib import Path

import numpy as np
import played

import omnimotion
from omnimotion_motion import transforms
from omnimotion_motion.motion import joined

HERTZ = 60
STEP_FRAMES = 15
TEXTS = ["crouched", "waving", "walk", "walk", "walk"]


def random_stick(seconds, seed):
    """Each hold's first second, velocity, facing and new text. A quarter of them are reversals."""
    random = np.random.default_rng(seed)
    velocity = np.zeros(2)
    start = 0.0
    while start < seconds:
        way = random.uniform(0, 2 * np.pi)
        fresh = random.choice([0, 1, 1.4, 1.4, 2.5, 3.5]) * np.array([np.sin(way), np.cos(way)])
        velocity = -velocity if random.random() < 0.25 else fresh
        facing = random.uniform(0, 360) if random.random() < 0.2 else None
        yield start, velocity, facing, random.choice(TEXTS) if random.random() < 0.15 else None
        start += random.uniform(0.2, 3.5)


def by_drive(live, second, velocity, facing, last):
    live.drive(velocity, facing)


def by_change(live, second, velocity, facing, last):
    """A path from the last frame that was given, as a game would send one."""
    aheads = (0.4, 0.7, 1, 1.5, 2)
    places = [last.root_position[-1, ::2] + ahead * velocity for ahead in aheads]
    path = [{"time": second + 0.2 + ahead, "x": x, "z": z} for ahead, (x, z) in zip(aheads, places, strict=True)]
    live.change(request={"path": path})


def play(maker, holds, seconds, send, seed=0):
    waiting = list(holds)
    with maker.steer("walk", seed=seed) as live:
        pieces = [live.advance(0)]
        for tick in range(1, round(seconds * HERTZ)):
            while waiting and waiting[0][0] <= tick / HERTZ:
                _, velocity, facing, text = waiting.pop(0)
                if text:
                    live.change(text)
            send(live, tick / HERTZ, velocity, facing, pieces[-1])
            pieces += filter(None, [live.advance(tick / HERTZ)])
    return joined(pieces)


def velocity_errors(motion, holds):
    """For each hold that lasts long enough, the worst step's, from the time that a change of its size is allowed."""
    ground = motion.root_position[:, ::2]
    over_a_step = (ground[STEP_FRAMES:] - ground[:-STEP_FRAMES]) * played.FPS / STEP_FRAMES
    errors = []
    for (_, before, *_), (start, velocity, *_), (end, *_) in zip(holds, holds[1:], holds[2:], strict=False):
        allowed = start + 0.4 + 0.15 * np.linalg.norm(velocity - before)
        steps = over_a_step[round(allowed * played.FPS) : max(round(end * played.FPS) - STEP_FRAMES, 0)]
        errors += [np.linalg.norm(steps - velocity, axis=1).max()] if len(steps) else []
    return np.array(errors)


def broken_share(clip):
    """Of frames with the pelvis at a height that no gait has, the head below it, or a joint that leaps."""
    pelvis = clip.positions[1:-1, 0, 1]
    leaps = np.linalg.norm(np.diff(clip.positions, 2, axis=0), axis=-1).max(1) > 0.25
    return float(((pelvis < 0.4) | (pelvis > 1.3) | (clip.positions[1:-1, 15, 1] < pelvis) | leaps).mean())


def report(generator, name, send, seconds):
    holds = list(random_stick(seconds, 0))
    began = time.process_time()
    motion = play(generator, holds, seconds, send)
    cores = (time.process_time() - began) / seconds
    clip = played.of_motion(motion)
    errors = velocity_errors(motion, holds)
    print(f"{name}, {seconds:g} s: {broken_share(clip):.2%} broken, jerk {played.jerks(clip).mean():.0f} m/s3")
    print(f"  {np.mean(errors < 0.3):.0%} of {len(errors)} holds within 0.3 m/s in time, worst {errors.max():.2f}")
    print(f"  planted feet slide {100 * played.slide(clip):.1f} cm/s; {cores:.3f} of a core")


if __name__ == "__main__":
    length = float(sys.argv[1]) if len(sys.argv) > 1 else 600
    for folder in sys.argv[2:]:
        takes = [transforms.resample(omnimotion.load(path), 30) for path in sorted(Path(folder).rglob("*.bvh"))]
        captured = np.concatenate([played.jerks(played.of_motion(take)) for take in takes])
        print(f"captured takes: jerk {captured.mean():.0f} m/s3")
    loaded = omnimotion.Generator()
    report(loaded, "drive", by_drive, length)
    report(loaded, "change", by_change, length / 10)
