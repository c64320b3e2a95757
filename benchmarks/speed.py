"""Print the tables of speed: python benchmarks/speed.py [SECTION]...

The sections are rivals, conditions, lengths, paper, cold, interfaces and cuda. The times in a table take turns in one
run. It needs 8 GB of memory, and for interfaces, what `omnimotion up` does.
"""

import sys
import tempfile
from functools import partial
from pathlib import Path

import inputs
import interfaces
import numpy as np
import recipes
import torch
from rivals import RIVALS
from timing import COMMAND, PROMPTS, hardware, milliseconds, output, shown, table, with_peak

import omnimotion
from omnimotion_denoiser.network import build_network
from omnimotion_engine.checkpoints import Checkpoint, Statistics
from omnimotion_engine.clips import ClipRequest
from omnimotion_engine.plan import Plan, Segment
from omnimotion_motion.feature_sets import LAYOUTS
from omnimotion_training import config


def clips(pipeline, seconds, count=1):
    return lambda turn: pipeline.run([Plan((Segment(PROMPTS[turn % 3], 30 * seconds),), turn)] * count)


def rivals(folder):
    """A stand-in's network is timed for one call at a time, and multiplied by its calls."""
    generator = omnimotion.Generator("starter", "cpu")
    works = {
        "ours": lambda turn: generator.generate(PROMPTS[turn % 3], seed=turn),
        "float32": clips(recipes.starter("float32"), 5),
        "plain": clips(recipes.starter("cpu", full=True, **recipes.PLAIN), 5),
    }
    kinds = (torch.float32, torch.bfloat16)
    for stack in (stack for text, networks in RIVALS.values() for stack in filter(None, [text, *networks])):
        works |= {(stack, kind): stack.work(kind) for kind in kinds}
    # Each runs twice, so that the one that counts finds the caches as a loaded model would.
    taken = milliseconds({key: work for name, work in works.items() for key in ((name, "first"), name)}, 5)

    def against(time):
        return [shown(time), f"{time / taken['ours']:,.1f}"]

    def stand_in(name, text, networks):
        whole = [sum(taken[stack, kind] * stack.calls for stack in filter(None, [text, *networks])) for kind in kinds]
        bare = sum(taken[stack, kinds[0]] * stack.calls for stack in networks)
        return [f"{name}'s stand-in", *against(whole[0]), *against(whole[1]), shown(bare)]

    rows = [["The starter", *against(taken["float32"]), *against(taken["ours"]), ""]]
    rows += [["The starter, by the plain recipe", *against(taken["plain"]), "", "", ""]]
    rows += [stand_in(name, *stacks) for name, stacks in RIVALS.items()]
    table(
        [
            "A 5-second clip",
            "float32",
            "Times ours",
            "int8, or a stand-in's bfloat16",
            "Times ours",
            "float32, with no text encoder",
        ],
        rows,
    )


def conditions(folder):
    generator = omnimotion.Generator("starter", "cpu")

    def work(request, turn):
        generator.generate(PROMPTS[turn % 3], seed=turn, request=request)

    taken = milliseconds(
        {name: partial(work, request) for name, request in inputs.conditions(generator, folder, 5).items()}, 30
    )
    rows = ([name, shown(time), f"{5000 / time:.0f}", f"{time / taken['Text']:.2f}"] for name, time in taken.items())
    table(["A 5-second clip", "Time", "Times real time", "Times text"], rows)


def lengths(folder):
    pipeline = recipes.starter()
    taken = milliseconds({seconds: clips(pipeline, seconds) for seconds in (1, 60, 600)}, 3)
    rows = (
        [f"{length} s", shown(time), f"{1000 * length / time:.0f}", f"{time / taken[60]:.2f}"]
        for length, time in taken.items()
    )
    table(["Motion", "Time", "Times real time", "Times 60 s"], rows)


def paper(folder):
    """With random weights, and from the encoders' rows on: 20 of text, and 150 of a reference."""
    recipe = config.load("paper")
    random = np.random.default_rng(0)
    columns = recipe.network.columns
    features = recipe.network.features
    record = {"kind": "denoiser", "text_encoder": "", "config": {}, "training": {}, "features": features}
    statistics = Statistics(mean=[0] * columns, scale=[1] * columns)
    checkpoint = Checkpoint(**record, feature_layout=LAYOUTS[features].widths(columns), statistics=statistics)
    text, reference = (random.standard_normal(shape, np.float32) for shape in ((20, 4096), (150, 1536)))
    request = ClipRequest(150, (0,), text, None, {"reference": reference}, ("text", "reference"))
    rows = {
        "The plain recipe": (recipes.PLAIN, "cpu", False),
        "8 steps, of which 6 are guided": ({}, "cpu", False),
        "And graphs": ({}, "float32", False),
        "And int8: the default": ({}, "int8", False),
        "And a cached prefix": ({}, "int8", True),
    }
    taken = {}
    for name, (sampling, runtime, cached) in rows.items():
        network = build_network(recipe.network.model_copy(update={"cached_prefix": cached}))
        for weight in network.parameters():
            torch.nn.init.normal_(weight, std=0.02)
        made = recipes.denoiser(checkpoint, network, recipe.sampling.model_copy(update=sampling), runtime)
        quick = runtime == "int8"
        taken |= milliseconds({name: lambda turn, denoiser=made: denoiser.sample([request])}, 3 if quick else 1, quick)
    rows = ([name, shown(time), f"{taken['The plain recipe'] / time:.1f}"] for name, time in taken.items())
    table(["At the `paper` size, with a reference", "Time", "Times faster"], rows)


def cold(folder):
    music = inputs.conditions(omnimotion.Generator("starter", "cpu"), folder, 5)["Music"]["music"][0]["audio"]
    commands = {
        'python -c "import torch"': [sys.executable, "-c", "import torch"],
        "generate TEXT -o a.glb": [*COMMAND, "generate", PROMPTS[0], "-o", folder / "a.glb"],
        "generate --music F -o a.glb": [*COMMAND, "generate", "--music", music, "-o", folder / "a.glb"],
        "convert a.glb -o a.fbx": [*COMMAND, "convert", folder / "a.glb", "-o", folder / "a.fbx"],
        "--help": [*COMMAND, "--help"],
    }
    taken = milliseconds({name: lambda _, command=command: output(*command) for name, command in commands.items()}, 5)
    first = next(iter(taken.values()))
    peaks = {name: with_peak(*command)[1] for name, command in commands.items()}
    rows = ([f"`{name}`", shown(time), f"{time / first:.2f}", f"{peaks[name]:.0f} MiB"] for name, time in taken.items())
    table(["A cold command", "Time", "Times the first", "Peak memory"], rows)


def cuda(folder):
    if not torch.cuda.is_available():
        print("\nThere is no GPU.")
        return
    pipeline = recipes.starter("cuda")
    taken = milliseconds({count: clips(pipeline, 5, count) for count in (1, 32)}, 12, 3)
    table(
        [f"5-second clips on {torch.cuda.get_device_name()}", "Time"], ([n, shown(time)] for n, time in taken.items())
    )


if __name__ == "__main__":
    sections = {section.__name__: section for section in (cold, rivals, conditions, lengths, paper, cuda)}
    sections["interfaces"] = interfaces.main
    print(hardware())
    for section in sys.argv[1:] or sections:
        with tempfile.TemporaryDirectory() as scratch:
            sections[section](Path(scratch))
