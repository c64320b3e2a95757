"""The built-in move set, measured in the files that it writes: python benchmarks/moveset.py RIG..."""

import json
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import played
from scipy.spatial.transform import Rotation

import omnimotion
from omnimotion.cli import run
from omnimotion_characters.formats import gltf_reader
from omnimotion_characters.formats.inputs import Input
from omnimotion_characters.formats.scene_graph import ROTATION, TRANSLATION
from omnimotion_characters.retargeting.hints import Hints
from omnimotion_engine.movesets import definition

BLEND_FRAMES = 26


def cycle_figures(clip, move):
    travel = (clip.positions[-1, 0] - clip.positions[0, 0])[::2]
    frames = len(clip.positions) - 1
    laps = played.repeated(clip)
    steps = played.step_frames(laps)
    jerks = played.jerks(laps)
    return {
        "speed, % off": 100 * abs(np.linalg.norm(travel) * played.FPS / frames / move.speed - 1),
        "direction, degrees off": abs((np.degrees(np.arctan2(*travel)) - move.direction + 180) % 360 - 180),
        "steps, % apart": 100 * np.ptp(steps) / steps.mean(),
        "slide, cm/s": 100 * played.slide(laps),
        "seam, times the jerk": jerks[frames - 3 : frames].mean() / jerks[:frames].mean(),
    }


def blended(path, rig, first, second):
    """Half of each cycle, at one phase, mixed in the nodes' own keys as an engine does."""
    document = gltf_reader.Document(Input.read(path, Hints()))
    graph = document.graph(order := document.skeleton_nodes())
    takes = {name: keys for name, _, keys in document.takes(order, graph.defaults)}
    halves = []
    for keys in (np.array(takes[first]), np.array(takes[second])):
        times = np.linspace(0, len(keys) - 1, BLEND_FRAMES + 1)
        halves.append(
            np.apply_along_axis(lambda curve, times=times: np.interp(times, range(len(curve)), curve), 0, keys)
        )
    signs = np.sign((halves[0][..., ROTATION] * halves[1][..., ROTATION]).sum(-1, keepdims=True))
    mixed = halves[0].copy()
    mixed[..., TRANSLATION] = (halves[0][..., TRANSLATION] + halves[1][..., TRANSLATION]) / 2
    summed = halves[0][..., ROTATION] + signs * halves[1][..., ROTATION]
    mixed[..., ROTATION] = Rotation.from_quat(summed.reshape(-1, 4)).as_quat().reshape(summed.shape)
    seconds = (len(takes[first]) + len(takes[second]) - 2) / 2 / played.FPS
    return played.slide(played.repeated(played.posed(graph, mixed, rig))) * BLEND_FRAMES / played.FPS / seconds


def summary(name, values, most):
    print(f"  {name}: {np.sum(np.array(values) <= most)} of {len(values)} within {most}", end="")
    print(f"; median {np.median(values):.2f}, worst {max(values):.2f}")


def report(rig_path, folder):
    path = folder / "moves.glb"
    began = time.process_time(), time.perf_counter()
    assert run(["moveset", "--rig", rig_path, "--seed", "0", "-o", str(path)]) == 0
    print(f"  {time.process_time() - began[0]:.1f} s of CPU, {time.perf_counter() - began[1]:.1f} s in all")
    rig = omnimotion.load_rig(rig_path)
    clips = played.clips_in(path, rig)
    facts = json.loads(path.with_suffix(".json").read_text())["clips"]
    moves = definition.moves_in(definition.read(definition.DEFAULT_SET), None)
    cycles = [cycle_figures(clips[name], move) for name, move in moves.items() if move.kind == "cycle"]
    for name, most in zip(cycles[0], (3, 2, 10, 2, 1.2), strict=True):
        summary(name, [figures[name] for figures in cycles], most)
    actions = [name for name, clip in facts.items() if clip["kind"] == "action" or name.endswith("_land")]
    metres, degrees = np.array([played.pose_gap(clips[name], -1, clips[facts[name]["rest"]], 0) for name in actions]).T
    summary("from the rest pose, cm", 100 * metres, 1)
    summary("from the rest pose, degrees", degrees, 2)
    print(
        f"  half walk and half run slides {100 * blended(path, rig, 'walk_forward_loop', 'run_forward_loop'):.1f} cm/s"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for argument in sys.argv[1:]:
            print(Path(argument).name)
            report(argument, Path(scratch))
