"""How well lips follow voices that they never heard, beside a jaw that follows loudness, and pylipsync.

    pip install pylipsync && apt-get install gcin-voice
    python benchmarks/lips.py DATA PHONES [--split validation] [--lips FILE] [--no-rivals]

PHONES is the folder that the scripts in ``scripts/lips/`` write. Lips are shut if the gap between them, on the
mannequin's mesh, is within a millimetre of that at rest. The network never sees a transcript or an alignment.
"""

import argparse
import json
from collections import defaultdict
from collections.abc import Callable
from functools import cache
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy import ndarray
from scipy.signal import lfilter

from omnimotion_characters.body import face as mannequin
from omnimotion_motion.audio import SPEECH_SAMPLES, Sound, levelled, loudness
from omnimotion_motion.face.lips import Lips
from omnimotion_motion.face.shapes import SHAPE, SHAPE_COUNT
from omnimotion_motion.face.visemes import VISEMES, VOWELS
from omnimotion_motion.timing import FPS
from omnimotion_training.lips import phones

SHUT_METRES = 0.001
RESTING_WEIGHT = 0.05
PAUSE_SECONDS, PAUSE_EDGE_SECONDS = 0.35, 0.12
BACKGROUND_DECIBELS = -10
BILABIALS = ("P", "B", "M")
OTHER_CONSONANTS = ("T", "D", "N", "K", "G", "S")
OPEN_VOWELS = ("AA", "AE", "EH", "AY", "IY")
ROUNDED, UNROUNDED = ("UW", "OW", "AO", "W"), ("IY", "AA")
SYLLABLES = Path("/usr/share/gcin-voice/ogg")
Method = Callable[[ndarray], ndarray]


@cache
def lip_heights() -> list[tuple[ndarray, ndarray]]:
    """For the upper and the lower lip: the heights of its vertices on the midline, and how each shape moves them."""
    body = mannequin.load()
    moves = np.stack([body.shaped(weights) for weights in np.eye(SHAPE_COUNT)]) - body.mesh.positions
    x, y, z = body.mesh.positions.T
    puckering = np.linalg.norm(moves[SHAPE["mouthPucker"]], axis=1)
    on_lips = (np.abs(x) < 1e-3) & (puckering > 0.5 * puckering.max())
    on_lips &= z > z[on_lips].max() - 0.015
    drops = moves[SHAPE["jawOpen"], :, 1] < -0.015
    return [(y[lip], moves[:, lip, 1]) for lip in (on_lips & ~drops, on_lips & drops)]


def lip_gap(face: ndarray) -> ndarray:
    upper, lower = (rest + np.vstack([face, np.zeros(SHAPE_COUNT)]) @ moves for rest, moves in lip_heights())
    gaps = upper.min(1) - lower.max(1)
    return gaps[:-1] - gaps[-1]


def rounding(face: ndarray) -> ndarray:
    return face[:, SHAPE["mouthFunnel"]] + face[:, SHAPE["mouthPucker"]]


def loudness_jaw(speech: ndarray) -> ndarray:
    face = np.zeros((len(speech), SHAPE_COUNT))
    levels = loudness(speech)
    face[:, SHAPE["jawOpen"]] = 0.55 * (levels / np.percentile(levels, 95)).clip(0, 1)
    return face


def pylipsync(speech: ndarray) -> ndarray:
    """With its own settings. Its five vowels are given our poses for them."""
    from pylipsync import PhonemeAnalyzer

    rate = SPEECH_SAMPLES * FPS
    segments = PhonemeAnalyzer().extract_phoneme_segments(speech.ravel(), rate, fps=FPS, return_seconds=True)
    poses = dict(zip(("aa", "ee", "ih", "oh", "ou"), (VISEMES[name] for name in VOWELS), strict=True))
    mouths = [sum(poses[part.name] * part.target for part in each.phonemes if part.name in poses) for each in segments]
    middles = [(segment.start + segment.end) / 2 * FPS for segment in segments]
    return np.stack([np.interp(np.arange(len(speech)), middles, weights) for weights in np.transpose(mouths)], 1)


def scores(method: Method, recordings: list[tuple[Path, ndarray]]) -> str:
    found = defaultdict(list)
    for path, speech in recordings:
        face = method(speech)
        seconds = np.arange(len(face)) / FPS
        shut = lip_gap(face) < SHUT_METRES
        for start, end, phone in phones.read(path.with_suffix(".phones")):
            middle = min(round((start + end) / 2 * FPS), len(face) - 1)
            if phone in BILABIALS:
                found["p, b, m shut"].append(shut[(seconds >= start - 1 / FPS) & (seconds <= end + 1 / FPS)].any())
                found["at their middle"].append(shut[max(middle - 1, 0) : middle + 2].any())
            for name, group in (("t, d, n, k, g, s shut", OTHER_CONSONANTS), ("vowels shut", OPEN_VOWELS)):
                found[name] += [shut[middle]] * (phone in group)
            for name, group in (("rounded", ROUNDED), ("unrounded", UNROUNDED)):
                found[name] += [rounding(face)[middle]] * (phone in group)
            if phone == phones.SILENCE and end - start >= PAUSE_SECONDS:
                inside = (seconds > start + PAUSE_EDGE_SECONDS) & (seconds < end - PAUSE_EDGE_SECONDS)
                found["at rest in pauses"] += list(face[inside].max(1) < RESTING_WEIGHT)
        if path.with_suffix(".letters").exists():
            letters = phones.read(path.with_suffix(".letters"))
            for (start, end, letter), (_, _, following) in pairwise(letters):
                if letter in BILABIALS and letter + following != "PH":
                    near = (seconds >= start - 1 / FPS) & (seconds <= end + 1 / FPS)
                    found["by wav2vec's letters"].append(shut[near].any())
    rounded, unrounded = np.mean(found.pop("rounded")), np.mean(found.pop("unrounded"))
    shares = [f"{name} {np.mean(values):.1%}" for name, values in sorted(found.items()) if values]
    ratio = f"{rounded / unrounded:.1f}" if unrounded else "none"
    return (
        f"{'; '.join(shares)}; rounding {ratio} ({rounded:.2f}, {unrounded:.2f}); {len(found['p, b, m shut'])} p, b, m"
    )


def over(background: ndarray, speech: ndarray) -> ndarray:
    behind = np.resize(background, speech.shape)
    gain = 10 ** (BACKGROUND_DECIBELS / 20) * speech.std() / behind.std()
    return levelled((speech + gain * behind).astype(np.float32))


def listed(path: Path, split: str) -> list[dict]:
    return [entry for entry in map(json.loads, path.read_text().splitlines()) if entry["split"] == split]


def facegood(method: Method, folder: Path, split: str) -> str:
    figures = []
    for pair in listed(folder / "pairs.jsonl", split):
        made = method(Sound.read(folder / pair["audio"]).speech)
        with np.load(folder / pair["motion"]) as stored:
            recorded = stored["arkit"][: len(made), [list(stored["arkit_names"]).index(name) for name in SHAPE]]
            # The makers' table for ARKit has no entry for "oh", the commonest rounding of their own rig.
            oh = stored["bs_value"][: len(made), list(stored["bs_name"]).index("mouth_oh_c")]
        made, recorded = made[: len(recorded)], recorded.astype(float)
        jaw = np.corrcoef(made[:, SHAPE["jawOpen"]], recorded[:, SHAPE["jawOpen"]])[0, 1]
        rounds, with_oh = (
            np.corrcoef(rounding(made), rounding(recorded) + more)[0, 1] if rounding(made).any() else 0
            for more in (0, oh)
        )
        figures.append(f"{Path(pair['audio']).stem}: jaw {jaw:.2f}, rounding {rounds:.2f}, with oh {with_oh:.2f}")
    return "; ".join(figures)


def syllables(method: Method) -> str:
    """Real speakers' single syllables of Mandarin, named in Zhuyin. Lips at rest are shut too, so these must press."""
    pressed, rounded = defaultdict(list), defaultdict(list)
    for path in sorted(SYLLABLES.glob("*/*.ogg")):
        name = path.parent.name.rstrip("1234")
        if len(name) == 2 and name[0] in "ㄅㄆㄇㄉㄊㄋㄍㄎ" and name[1] in "ㄚㄧㄨㄛ":
            speech = np.pad(Sound.read(path).speech, ((15, 15), (0, 0)))
            face = method(speech)
            vowel = loudness(speech).argmax()
            pressed[name[0] in "ㄅㄆㄇ"].append(((lip_gap(face) < SHUT_METRES) & (face.max(1) > 0.05))[:vowel].any())
            rounded[name[1] in "ㄨㄛ"].append(rounding(face)[vowel])
    return (
        f"b, p, m pressed {np.mean(pressed[True]):.1%} of {len(pressed[True])}; others {np.mean(pressed[False]):.1%}; "
        f"rounding {np.mean(rounded[True]):.2f} on u and o, {np.mean(rounded[False]):.2f} on i and a"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("phones", type=Path)
    parser.add_argument("--split", default="test", choices=["validation", "test"])
    parser.add_argument("--lips", type=Path)
    parser.add_argument("--no-rivals", action="store_true")
    arguments = parser.parse_args()
    testing = arguments.split == "test"

    def recordings(folder: str) -> list[tuple[Path, ndarray]]:
        paths = sorted((arguments.phones / folder).iterdir())
        return [(path, Sound.read(path).speech) for path in paths if path.suffix in (".opus", ".wav")]

    clean = recordings(arguments.split)
    white = np.random.default_rng(0).standard_normal(30 * FPS * SPEECH_SAMPLES)
    tracks = listed(arguments.data / "music/tracks.jsonl", "test" if testing else "train")
    music = [Sound.read(arguments.data / "music" / track["file"]).speech for track in tracks[:7]]
    backgrounds = {"white noise": [white], "rumbling noise": [lfilter([1], [1, -0.9], white)], "music": music}
    cases = {"clean": clean}
    for name, sounds in backgrounds.items():
        cases[name] = [(path, over(sounds[number % len(sounds)], said)) for number, (path, said) in enumerate(clean)]
    if testing:
        cases |= {language: recordings(language) for language in ("german", "mandarin")}

    lips = Lips.load(arguments.lips)
    methods: dict[str, Method] = {"ours": lambda speech: lips.speak(speech)[0]}
    if not arguments.no_rivals:
        methods |= {"loudness": loudness_jaw, "pylipsync": pylipsync}
    for name, method in methods.items():
        for case, heard in cases.items():
            print(f"{name}, {case}: {scores(method, heard)}", flush=True)
        if testing:
            print(f"{name}, FACEGOOD: {facegood(method, arguments.data / 'facegood', 'test')}")
            print(f"{name}, Mandarin syllables: {syllables(method)}")


if __name__ == "__main__":
    main()
