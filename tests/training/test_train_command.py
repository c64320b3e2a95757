import json
import subprocess
import sys
import time

import built
import numpy as np
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from omnimotion import Generator, models
from omnimotion_engine import checkpoints
from omnimotion_training import objective
from omnimotion_training.evaluation.checks import CHECKS
from omnimotion_training.evaluation.figure import Figure

STARTER = checkpoints.load_record(models.find("starter"), "denoiser")
NETWORK = STARTER.config["network"]
SMALL_BATCHES = """
[data]
frames_per_batch = 480
lengths = { 60 = 1, 30 = 1 }
wordings_per_example = 1
[run]
save_every = 5
validate_every = 20
validation_batches = 2
preview_texts = ["walk"]
"""
TINY = f"""{SMALL_BATCHES}
[network]
layers = 1
width = 32
heads = 2
feed_forward = 64
parts = {{ body = 24, hands = 4, jaw = 1 }}
[schedule]
steps = 80
warm_up_steps = 5
"""
TRAIN = ("train", "--dataset", "mine", "--config", "tiny.toml", "--device", "cpu")


@pytest.fixture
def prepared(command, folder, capture_folder):
    command("dataset", "add", "mine", capture_folder)
    (folder / "tiny.toml").write_text(TINY)


def test_a_killed_run_resumes_to_the_same_weights(prepared, command, refusal, folder):
    command(*TRAIN, "-o", "whole")
    whole = checkpoints.load_record(folder / "whole", "denoiser")
    # The last is of other clips, with more conditions, and does not compare.
    first, second, third, _ = whole.training["validation_losses"].values()
    assert third < second < first
    assert third < 0.95 * first
    board = EventAccumulator(str(folder / "whole" / "tensorboard")).Reload()
    assert (len(board.Scalars("loss/training")), board.Tags()["images"]) == (80, ["samples/walk"])

    with subprocess.Popen([sys.executable, "-m", "omnimotion", *TRAIN, "-o", "killed"], stderr=subprocess.PIPE) as run:
        while not (folder / "killed" / "model.json").exists() and run.poll() is None:
            time.sleep(0.005)
        run.kill()
        assert b"left" in run.stderr.read()
    assert checkpoints.load(folder / "killed", "denoiser")[0].training["steps"] < 80
    assert "pass --resume" in refusal(*TRAIN, "-o", "killed")
    assert "was started with --dataset mine:1" in refusal(
        "train", "--dataset", "mine:2", *TRAIN[3:], "-o", "killed", "--resume"
    )
    assert "the run has network.layers = 1, not 6" in refusal(*TRAIN[:3], "-o", "killed", "--resume")
    (folder / "tiny.toml").write_text(TINY.replace("[run]", "[run]\nworkers = 2"))
    command(*TRAIN, "-o", "killed", "--resume")
    assert checkpoints.load_record(folder / "killed", "denoiser") == whole
    assert Generator("killed").generate("walk", seconds=2).frames == 60


def test_runs_that_go_on_from_each_other_draw_the_batches_of_one_long_run(prepared, command, folder, monkeypatch):
    drawn = []
    draw = objective.draw_problem

    def watched(*arguments):
        problem = draw(*arguments)
        drawn.append(problem.levels.tolist())
        return problem

    monkeypatch.setattr(objective, "draw_problem", watched)
    (folder / "tiny.toml").write_text(f'base = "starter"\n{TINY}[[curriculum]]\nadds = ["text", "history"]\nsteps = 1')

    def batches(name, steps, *flags):
        drawn.clear()
        command(*TRAIN, "--steps", steps, "-o", name, *flags)
        return drawn[:steps]

    legs = batches("first", 2) + batches("second", 2, "--from", "first") + batches("third", 2, "--from", "second")
    assert legs == batches("whole", 6)
    assert legs[0] != legs[2]


def test_a_trained_model_gains_a_part_and_keeps_what_it_knew(prepared, command, folder, generator):
    parts = "".join(f"{part} = {components}\n" for part, components in NETWORK["parts"].items())
    grown = """
    face = 8
    [network.conditions]
    text = { width = 384 }
    history = { width = 300, aligned = true }
    [rehearsal]
    clips = 4
    [schedule]
    matrix_rate = 1e-9
    other_rate = 1e-9
    """
    (folder / "grown.toml").write_text(f"{SMALL_BATCHES}[network.parts]\n{parts}{grown}")
    command("train", "--dataset", "mine", "--config", "grown.toml", "--from", "starter", "--steps", 1, "-o", "grown")
    assert checkpoints.load_record(folder / "grown", "denoiser").feature_layout["expressions"] == 100
    before, after = (maker.generate("sit down", seed=1, raw=True) for maker in (generator, Generator("grown", "cpu")))
    assert built.apart(before, after) < 0.03


def test_fine_tuning_teaches_a_new_caption_and_keeps_the_old_ones(command, refusal, folder):
    (folder / "takes").mkdir()
    for number in range(3):
        built.wave("left", hertz=1.5 + number / 4).save(f"takes/flimber_{number}.npz")
    command("dataset", "add", "mine", "takes")
    quick = (
        SMALL_BATCHES.replace("480", "1200")
        .replace("60 = 1, 30 = 1", "120 = 1")
        .replace("save_every = 5", "save_every = 500")
    )
    (folder / "quick.toml").write_text(quick + "[rehearsal]\nclips = 64")
    command("train", "--from", "starter", "--dataset", "mine", "--config", "quick.toml", "--steps", 160, "-o", "tuned")

    def passes(model, text, action):
        generator = Generator(model)
        return sum(CHECKS[action](Figure(generator.generate(text, seconds=4, seed=seed))) for seed in range(5))

    assert "does not know 'flimber'" in refusal("generate", "flimber", "-o", "a.glb")
    assert passes("tuned", "flimber", "wave-left") >= 4
    assert passes("tuned", "a person walks forward", "walk") >= 4


@pytest.mark.parametrize(
    ("config", "arguments", "message"),
    [
        ("", ["--dataset", "other"], 'no data set "other"; there are: mine'),
        ("", ["--dataset", "mine"], "is given twice"),
        ("[schedule]\nstep = 3", [], "schedule.step: Extra inputs are not permitted"),
        ("[rehearsal]\nshare = 0.5", [], "so it needs --from"),
        ("[schedule\n", [], "(at line 1"),
        (TINY, ["--from", "starter"], f"has network.layers = {NETWORK['layers']}, but the config has 1"),
    ],
)
def test_bad_settings_are_refused_before_anything_is_written(prepared, refusal, folder, config, arguments, message):
    (folder / "tiny.toml").write_text(config)
    assert message in refusal(*TRAIN, *arguments, "-o", "model")


def test_evaluate_scores_beside_real_motion_with_shipped_or_own_extractors(prepared, command, refusal):
    report = json.loads(command("evaluate", "--dataset", "mine", "--repeats", 2, "--json"))
    assert report["clips"] == 32
    for figure in ("r_precision_top1", "r_precision_top3", "fid", "multimodal_distance", "diversity", "multimodality"):
        assert all(np.isfinite(list(report["text"][figure][kind].values())).all() for kind in ("real", "generated"))
    assert report["text"]["r_precision_top1"]["generated"]["mean"] > 0.7
    assert report["physics"]["skate_cm_per_s"]["cleaned"] < min(2, report["physics"]["skate_cm_per_s"]["raw"])
    assert report["text"]["fid"]["with_reference"]["mean"] > 0
    control = json.loads(command("evaluate", "--dataset", "mine", "--task", "control", "--split", "val", "--json"))
    for pattern in ("path", "targets", "keyframes"):
        assert control["figures"][f"{pattern}_cleaned_error_cm"]["generated"]["mean"] < 1
    assert "needs 10 seconds of takes with music" in refusal("evaluate", "--dataset", "mine", "--task", "music")
    assert "R-precision needs 32" in refusal("evaluate", "--dataset", "mine", "--split", "val")

    command("train-extractors", "--dataset", "mine", "--steps", 25, "-o", "towers")
    table = command("evaluate", "--dataset", "mine", "--repeats", 1, "--extractors", "towers")
    assert float(next(line for line in table.splitlines() if "top1" in line).split()[1]) > 0.7
    assert "holds evaluation extractors" in refusal("generate", "walk", "-o", "a.glb", "--model", "towers")
