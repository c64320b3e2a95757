import json
import shutil
import subprocess
import sys
from pathlib import Path

import built
import numpy as np
import pytest
import torch

import omnimotion
from omnimotion import Generator
from omnimotion_denoiser.network import build_network
from omnimotion_engine import checkpoints
from omnimotion_engine.planning import AUDIO_PROMPTS
from omnimotion_training import config, curriculum, run_state
from omnimotion_training.evaluation import rhythm
from omnimotion_training.optimisation import Learner

ALL = ["text", "history", "reference", "control", "music", "speech"]
VERSION_1 = Path(__file__).parents[1] / "stored" / "checkpoint-1"
QUICK = """
[data]
frames_per_batch = 480
lengths = { 60 = 1 }
wordings_per_example = 1
music_share = 0.25
speech_share = 0.25
[run]
validation_batches = 1
preview_texts = ["walk"]
"""
TINY = "[network]\nlayers = 2\nwidth = 32\nheads = 2\nfeed_forward = 64\nparts = { body = 24, hands = 4, jaw = 1 }\n"


def test_the_papers_size_and_schedule():
    paper = config.load("paper")
    with torch.device("meta"):
        layers = build_network(paper.network).blocks
    assert round(sum(weight.numel() for weight in layers.parameters()) / 1e6) == 151
    periods = curriculum.lay_out(paper, [], ALL)
    assert [(period.start, period.conditions[-1]) for period in periods] == [
        (0, "history"),
        (460_000, "reference"),
        (920_000, "control"),
        (1_150_000, "speech"),
    ]
    assert [(period.frames_per_batch or paper.data.frames_per_batch) // 160 for period in periods] == [48, 48, 48, 16]
    learner = Learner(
        torch.nn.ModuleDict({"blocks": torch.nn.Linear(1, 1)}), paper.schedule, [period.start for period in periods]
    )
    for learner.step, rate in ((0, 1e-4), (230_000, 5.5e-5), (459_999, 1e-5), (460_000, 1e-4), (2_000_000, 1e-5)):
        assert paper.schedule.matrix_rate * learner.rate_factor == pytest.approx(rate, rel=1e-3)


def test_stages_that_add_nothing_give_their_steps_to_the_others():
    periods = curriculum.lay_out(config.load("paper", 690), ["text", "history"], ALL[:4])
    assert [(period.start, period.conditions) for period in periods] == [(0, ALL[:3]), (460, ALL[:4])]


def test_a_narrow_paper_model_trains_with_t5_and_samples_every_condition(paired, command, folder):
    narrow = """
    base = "paper"
    text_encoder = "t5:google-t5/t5-small"
    [network]
    layers = 1
    width = 48
    heads = 2
    feed_forward = 64
    [sampling]
    steps = 3
    """
    (folder / "it.toml").write_text(narrow + QUICK)
    command(*paired, "--steps", 9, "-o", "model")
    record = checkpoints.load_record(folder / "model", "denoiser")
    assert (record.features, record.conditions, record.parts[-1]) == ("published-55", ALL, "face")
    everything = {"music": "takes/dance0.wav", "speech": "takes/talk0.wav", "reference": "takes/talk1.npz"}
    path = {"path": [{"time": 1, "x": 0, "z": 1}]}
    motion = Generator("model").generate("walk", seconds=6, request=path, **everything)
    assert motion.frames == 180
    assert np.isfinite(motion.joint_positions()).all()


def test_two_processes_train_as_one_does(paired, folder):
    (folder / "it.toml").write_text(
        TINY + QUICK + "[schedule]\nwarm_up_steps = 1\n[[curriculum]]\nadds = ['text']\nsteps = 1"
    )
    # In float32, since bfloat16 rounds each process's sums differently.
    (folder / "exact.py").write_text(
        "import torch, omnimotion.cli\ntorch.cpu.get_capabilities = dict\nomnimotion.cli.main()"
    )
    launch = ["-m", "torch.distributed.run", "--nproc-per-node", "2", "--standalone", "--local-addr", "127.0.0.1"]
    for name, launcher in (("one", []), ("two", launch)):
        subprocess.run([sys.executable, *launcher, "exact.py", *paired, "--steps", "6", "-o", name], check=True)
    (_, one), (record, two) = (run_state.load(folder / name) for name in ("one", "two"))
    assert record.periods[0].conditions == ALL
    assert one.keys() == two.keys()
    apart = {name: float((one[name] - two[name]).abs().max()) for name in one}
    print(max(apart.values()), max(apart, key=apart.get))
    assert max(apart.values()) < 1e-3
    assert one["module/blocks.1.attention_output.weight"].abs().max() > 5e-3


def test_a_first_release_model_opens_refuses_by_name_and_can_gain_conditions(paired, command, refusal, folder):
    old = Generator(VERSION_1).generate("walk", seconds=1, seed=0, raw=True)
    assert built.apart(old, omnimotion.load(VERSION_1 / "walk.npz")) < 0.02
    asking = ("generate", "walk", "-o", "a.glb", "--model")
    assert "not trained for music" in refusal(*asking, VERSION_1, "--music", "takes/dance0.wav")
    assert "not trained for reference" in refusal(*asking, VERSION_1, "--reference", "takes/dance0.npz")
    (folder / "it.toml").write_text('base = "starter"\n' + QUICK)
    command(*paired, "--from", VERSION_1, "--steps", 20, "-o", "grown")
    assert checkpoints.load_record(folder / "grown", "denoiser").conditions == ALL
    command(*asking, "grown", "--music", "takes/dance0.wav")
    finger = {"targets": [{"time": 1, "joint": "left_index3", "position": [0.3, 1, 0.3]}]}
    (folder / "finger.json").write_text(json.dumps(finger))
    assert "not trained for hands" in refusal(*asking, "grown", "--request", "finger.json")


def test_a_small_model_with_a_face_learns_a_real_take(shared, command, folder):
    (folder / "take").mkdir()
    for kind in ("motion", "audio"):
        shutil.copytree(shared / "restricted/beat2" / kind, folder / "take" / kind)
    (take,) = (folder / "take/motion").iterdir()
    (folder / "take/motion").chmod(0o755)
    (folder / "take/motion/captions.jsonl").write_text(json.dumps({"file": take.name, "text": AUDIO_PROMPTS["speech"]}))
    command("dataset", "add", "mine", "take/motion", "--audio", "take/audio")
    (folder / "it.toml").write_text(Path(__file__).with_name("face.toml").read_text())
    command("train", "--dataset", "mine", "--config", "it.toml", "-o", "face")
    report = json.loads(
        command("evaluate", "--dataset", "mine", "--model", "face", "--task", "speech", "--split", "train", "--json")
    )
    real = omnimotion.load(take)
    made = Generator("face").generate(speech=next((folder / "take/audio").iterdir()), seconds=real.seconds, seed=0)
    error, spread = np.square(made.expressions - real.expressions).mean(), real.expressions.var(0).mean()
    print(error, spread, rhythm.correlation(rhythm.jaw_opening(made), rhythm.jaw_opening(real)), report)
    assert error < 0.6 * spread
    assert report["figures"]["face_error"]["generated"]["mean"] < 0.6 * spread
    assert report["figures"]["jaw_correlation"]["generated"]["mean"] > 0.7


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_leaving_the_other_processes_ends_their_groups_threads(folder):
    (folder / "leave.py").write_text("""
import pathlib, torch
from omnimotion_training.processes import joined

def threads():
    return [it for it in pathlib.Path("/proc/self/task").glob("*/comm") if "gloo" in it.read_text()]

with joined(torch.device("cpu")):
    torch.optim.AdamW([torch.nn.Parameter(torch.ones(3))])
    assert threads()
assert not threads()
""")
    launch = ["-m", "torch.distributed.run", "--standalone", "--local-addr", "127.0.0.1"]
    subprocess.run([sys.executable, *launch, "leave.py"], check=True)
