"""Score how good a model's motion is: python benchmarks/quality.py DATA [SECTION]... [--model MODEL] [--samples N]

DATA holds `accad` and `music`. The data sets that the action catalogue names must have been added. The section `checks`
tries the geometry checks themselves on real examples; it needs no model, and is run only when it is named.
"""

import argparse
import json
import re
import sys
import tarfile
import tempfile
import tomllib
from collections import Counter
from fnmatch import fnmatch
from functools import cached_property
from pathlib import Path

import numpy as np

import omnimotion
from omnimotion.generator import load_pipeline
from omnimotion_backend.stores.datasets import Dataset
from omnimotion_engine import planning
from omnimotion_engine.lengths import CLIP_FRAMES
from omnimotion_motion import feet, transforms
from omnimotion_motion.errors import OmniMotionError
from omnimotion_motion.timing import FPS
from omnimotion_proto.v1.request_pb2 import GenerateRequest
from omnimotion_training import scored
from omnimotion_training.actions import catalogue
from omnimotion_training.actions.library import Library
from omnimotion_training.actions.performer import Performer, layered
from omnimotion_training.evaluation import actions, control_task, flesh, physics, variety
from omnimotion_training.evaluation.checks import CHECKS
from omnimotion_training.evaluation.figure import Figure

KIN = tomllib.loads(Path(actions.__file__).with_name("kin.toml").read_text("utf-8"))
OWN_EXAMPLES = 20
LEAST_OWN_RATE = 0.9
MOST_OTHER_RATE = 0.05
GAITS = {
    "walks": (r"_B\d+_", ["walk", "walk backward", "walk and turn left", "walk and turn right", "sidestep left"]),
    "runs": (r"_C\d+_", ["run", "run backward", "run and turn left", "run and turn right", "jog"]),
}
"""ACCAD's series of takes, and prompts for the same mix."""
PLAIN_WALK = r"_B0?3_Walk"
TIMELINE = ["walk", "wave", "jog", "turn left", "jump", "crouch", "walk backward", "punch", "dance", "stand still"]
SEGMENT_SECONDS = 3
GENRES = {"ballet": "dance-ballet", "salsa": "dance-salsa", "breaking": "dance-breaking", "hip hop": "dance-hip-hop"}
GENRE_CLIPS = 40
REPEAT_METRES = 0.05
"""Two passages that are this near look like one."""
FRONT_DEGREES = 60
VARIED = ["idle", "walk", "jump", "wave", "punch", "slash with a sword", "salute", "dab", "sit down", "dance"]
SEEDS = 8


class Bench:
    def __init__(self, options):
        self.options = options
        self.samples = options.samples

    @cached_property
    def pipeline(self):
        return load_pipeline(self.options.model, None)

    @cached_property
    def generator(self):
        return omnimotion.Generator(self.options.model)

    @cached_property
    def catalogue(self):
        return catalogue.load()

    @cached_property
    def performer(self):
        return Performer(self.catalogue, Library(), np.random.default_rng(0))

    def example(self, name, number=None, over=None):
        """A real example, from where a prompt for it would be given."""
        made = self.performer.perform(name, CLIP_FRAMES + FPS, number)
        if over:
            made = layered(self.performer.perform(over, made.motion.frames), made, self.catalogue.actions[name].layer)
        return made.motion[made.cue : made.cue + CLIP_FRAMES]

    def takes(self, texts, **arguments):
        return [self.generator.generate(text, seed=seed, **arguments) for seed, text in enumerate(texts * self.samples)]

    def one_of_each_action(self, **arguments):
        texts = [texts[0] for texts in actions.wordings("train").values()]
        return {text: self.generator.generate(text, seed=seed, **arguments) for seed, text in enumerate(texts)}


def listed(rates):
    return ", ".join(f"{name} {rate:.0%}" for name, rate in rates.items()) or "none"


def checks(bench):
    """Each check on its own action's examples, and on one of every other action's."""
    passed_by = {name: set() for name in CHECKS}
    for other in bench.catalogue.actions:
        body = Figure(bench.example(other))
        for name in (name for name, check in CHECKS.items() if check(body)):
            passed_by[name].add(other)
    print("| Check | Own examples | Other actions | With near-synonyms |")
    unfit = []
    for name, check in CHECKS.items():
        kin = KIN.get(name, {})
        source = kin.get("mirror_of") or kin.get("shown_by") or name
        bodies = [Figure(bench.example(source)) for _ in range(OWN_EXAMPLES)]
        own = np.mean([check(body.mirrored if "mirror_of" in kin else body) for body in bodies])
        others = {*bench.catalogue.actions} - ({source} if "mirror_of" not in kin else set())
        unlike = {other for other in others if not any(fnmatch(other, alike) for alike in kin.get("alike", []))}
        rate, with_alike = (len(passed_by[name] & group) / len(group) for group in (unlike, others))
        print(f"| {name} | {own:.0%} | {rate:.1%} | {with_alike:.1%} |")
        if own < LEAST_OWN_RATE or rate >= MOST_OTHER_RATE:
            unfit.append(name)
    print(f"{len(CHECKS) - len(unfit)} of {len(CHECKS)} checks are fit, among {len(bench.catalogue.actions)} actions")
    print("unfit:", ", ".join(unfit) or "none")
    rates = {}
    for action, over in (prompt.actions for prompt in actions.combined_prompts("val")):
        bodies = [Figure(bench.example(action, over=over)) for _ in range(OWN_EXAMPLES // 2)]
        rates[f"{action} + {over}"] = np.mean([CHECKS[action](body) and CHECKS[over](body) for body in bodies])
    print(f"combinations, laid over one another from examples: {np.mean([*rates.values()]):.0%} pass")
    print("unfit:", listed({name: rate for name, rate in rates.items() if rate < LEAST_OWN_RATE}))


def single_actions(bench):
    split = bench.options.split
    trials = actions.try_prompts(bench.pipeline, actions.single_prompts(split), bench.samples)
    print(f"{len(CHECKS)} actions, {split} wordings: {actions.pass_rate(trials):.1%} of {len(trials)} samples pass")
    print(f"refused: {sum(trial.refused for trial in trials)}; by family:", listed(actions.by_family(trials)))
    print("under half:", listed({name: rate for name, rate in actions.by_action(trials).items() if rate < 0.5}))


def combinations(bench):
    trials = actions.try_prompts(bench.pipeline, actions.combined_prompts(bench.options.split), bench.samples)
    print(f"{actions.pass_rate(trials):.1%} of {len(trials)} samples do both things")
    print("under half:", listed({name: rate for name, rate in actions.by_action(trials).items() if rate < 0.5}))


def refusals(bench):
    for verdict, kinds in scored.table("refusals.toml")[bench.options.split].items():
        counts = (
            f"{sum(is_refused(bench, text) for text in texts)} of {len(texts)} {kind}" for kind, texts in kinds.items()
        )
        print(f"refused, of those to {verdict}:", ", ".join(counts))


def is_refused(bench, text):
    try:
        bench.pipeline.check(planning.plan(GenerateRequest(text=text, seed=0)))
    except OmniMotionError:
        return True
    return False


def captured(data):
    """ACCAD's takes by name, as their files have them, only moved up or down onto the floor."""
    takes = {}
    with tempfile.TemporaryDirectory() as scratch:
        for path in (data / "accad").glob("*.tar.xz"):
            with tarfile.open(path) as archive:
                archive.extractall(scratch, filter="data")
        for path in sorted(Path(scratch).rglob("*.bvh")):
            if any(re.search(series, path.name) for series, _ in GAITS.values()):
                takes[path.name] = feet.grounded(transforms.resample(omnimotion.load(path), FPS))
    return takes


def sliding(motions):
    slides = np.concatenate([flesh.foot_slides(motion) for motion in motions])
    # Feet that hover would never slide, so the time on the floor stands beside it.
    down = len(slides) / sum(2 * (motion.frames - 1) for motion in motions)
    if not down:
        return "never on the floor"
    return f"{100 * slides.mean():.1f} cm/s (median {100 * np.median(slides):.1f}; down {down:.0%} of the time)"


def straighter_knee(walks):
    bodies = map(Figure, walks)
    return np.median(np.concatenate([body.knee_bends[1:][body.speed > 0.5].min(1) for body in bodies]))


def raw_output(bench):
    accad = captured(bench.options.data)
    for gait, (series, texts) in GAITS.items():
        real = [motion for name, motion in accad.items() if re.search(series, name)]
        print(f"slide in {gait}: {sliding(bench.takes(texts, raw=True))}; ACCAD's {len(real)} takes {sliding(real)}")
    made = bench.one_of_each_action(raw=True)
    print(f"slide in one take of each of {len(made)} actions: {sliding(made.values())}")
    depths = {text: 100 * flesh.sinking(motion) for text, motion in made.items()}
    deepest = max(depths, key=depths.get)
    over = sum(depth > 3 for depth in depths.values())
    print(f'sinking: {over} of them go over 3 cm; the deepest, "{deepest}", {depths[deepest]:.1f} cm')
    walks = [motion for name, motion in accad.items() if re.search(PLAIN_WALK, name)]
    knee = straighter_knee(bench.takes(["walk", "a person walks"], raw=True))
    print(f"the straighter knee of a walk: {knee:.1f} degrees; ACCAD's {straighter_knee(walks):.1f}")
    idles = [Figure(bench.generator.generate("idle", seed=seed, raw=True)) for seed in range(SEEDS)]
    stance, knees, lean = np.mean([[body.stance.mean(), body.knee_bends.mean(), body.lean.mean()] for body in idles], 0)
    print(f"idle: at ease in {sum(map(CHECKS['idle'], idles))} of {SEEDS}; feet {100 * stance:.0f} cm apart", end="")
    print(f", knees bent {knees:.0f} degrees, trunk leaning {lean:.0f}")


def cleaned_output(bench):
    inside = {text: flesh.arm_inside(motion).mean() for text, motion in bench.one_of_each_action().items()}
    print(f"a hand or forearm is inside the trunk or head in {np.mean([*inside.values()]):.2%} of frames")
    print("most:", listed(dict(Counter(inside).most_common(5))))
    frames = SEGMENT_SECONDS * FPS
    around_seams = []
    for seed in range(2 * bench.samples):
        texts = np.random.default_rng(seed).permutation(TIMELINE).tolist()
        motion = bench.generator.generate(texts, seconds=SEGMENT_SECONDS * len(texts), seed=seed)
        around_seams.append(physics.jerks(motion)[frames // 2 :][: frames * (len(texts) - 1)].reshape(-1, frames))
    jerks = np.concatenate(around_seams).mean(0)
    # A jerk is listed at the first of its four frames, so these three span the last frame of a prompt and the next.
    seam = np.arange(frames // 2 - 3, frames // 2)
    elsewhere = np.delete(jerks, seam).mean()
    worst = np.convolve(jerks, np.ones(3) / 3, "valid").max()
    print(f"jerk at a seam: {jerks[seam].mean() / elsewhere:.2f} times that elsewhere", end="")
    print(f"; in the worst three frames before or after one, {worst / elsewhere:.2f}")


def goals(bench):
    datasets = [Dataset.existing(name) for name in ("cmu", "accad")]
    clips = control_task.usable_clips(datasets, bench.options.split, 16 * bench.samples)
    for pattern in ("path", "wrists"):
        errors = control_task.raw_errors(bench.pipeline, pattern, clips)
        print(f"{pattern}, uncorrected: {errors.mean():.1f} cm from {len(errors)} goals in {len(clips)} clips")


def real_dances(bench, half=None):
    """Clips of each genre, from all of its examples or from every other one."""
    clips = {}
    for genre, name in GENRES.items():
        numbers = range(len(bench.catalogue.actions[name].examples))[half or 0 :: 1 if half is None else 2]
        clips[genre] = [bench.example(name, numbers[count % len(numbers)]) for count in range(GENRE_CLIPS)]
    return clips


def told_apart(judge, clips):
    return listed({genre: np.mean([judge.of(clip) == genre for clip in made]) for genre, made in clips.items()})


def dance(bench):
    music = bench.options.data / "music"
    tracks = map(json.loads, (music / "tracks.jsonl").read_text().splitlines())
    files = [music / track["file"] for track in tracks if track["split"] == "test"]
    judge = variety.Genres(real_dances(bench, 0))
    print("real dances, of takes that the judge has not seen:", told_apart(judge, real_dances(bench, 1)))
    minutes = {}
    for number, genre in enumerate(GENRES):
        seeds = range(number * bench.samples, (number + 1) * bench.samples)
        requests = [{"timeline": [{"text": f"dances {genre}"}], "seconds": 60, "seed": seed} for seed in seeds]
        minutes[genre] = [a_minute_of(bench, request, files[request["seed"] % len(files)]) for request in requests]
    clips = {
        genre: [motion[first : first + CLIP_FRAMES] for motion in made for first in range(0, 60 * FPS, CLIP_FRAMES)]
        for genre, made in minutes.items()
    }
    print("generated under music:", told_apart(variety.Genres(real_dances(bench)), clips))
    for genre, made in minutes.items():
        nearest = np.concatenate([variety.between_passages(motion) for motion in made])
        headings = np.concatenate([transforms.headings(motion) for motion in made])
        facing = np.mean(np.cos(headings) > np.cos(np.radians(FRONT_DEGREES)))
        furthest = max(np.linalg.norm(Figure(motion).track, axis=1).max() for motion in made)
        print(f"{genre}, 60 s: {np.mean(nearest < REPEAT_METRES):.0%} of passages repeat", end="")
        print(f" (the nearest two {100 * nearest.min():.1f} cm), faces the front {facing:.0%}, strays {furthest:.1f} m")


def a_minute_of(bench, request, track):
    """The tracks last 40 seconds, so each is played twice."""
    return bench.generator.generate(request={**request, "music": [{"audio": str(track), "at": at} for at in (0, 40)]})


def seeds(bench):
    print("| Prompt | Between two of eight seeds, cm | The nearest two |")
    for text in VARIED:
        apart = 100 * variety.between_takes([bench.generator.generate(text, seed=seed) for seed in range(SEEDS)])
        print(f"| {text} | {apart.mean():.1f} | {apart.min():.1f} |")


OF_A_MODEL = {
    "actions": single_actions,
    "combinations": combinations,
    "refusals": refusals,
    "raw": raw_output,
    "cleaned": cleaned_output,
    "goals": goals,
    "dance": dance,
    "seeds": seeds,
}
SECTIONS = {"checks": checks, **OF_A_MODEL}

if __name__ == "__main__":
    sys.stdout.reconfigure(line_buffering=True)
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(SECTIONS))
    parser.add_argument("--model")
    parser.add_argument("--samples", type=int, default=2, help="of each prompt")
    parser.add_argument("--split", choices=("val", "test"), default="val", help="keep test for the model that ships")
    options = parser.parse_intermixed_args()
    if unknown := {*options.sections} - {*SECTIONS}:
        parser.error(f"no section {', '.join(unknown)}; there are {', '.join(SECTIONS)}")
    shared = Bench(options)
    for section in options.sections or OF_A_MODEL:
        print(f"\n## {section}")
        SECTIONS[section](shared)
