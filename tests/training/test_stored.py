"""Files that earlier releases wrote, whose layers had other names."""

from pathlib import Path

import pytest
import torch

from omnimotion import Generator
from omnimotion_denoiser.conditions import Condition
from omnimotion_engine import checkpoints
from omnimotion_training import run_state
from omnimotion_training.model import build_model
from omnimotion_training.optimisation import Learner

STORED = Path(__file__).parents[1] / "stored"


def test_a_training_state_of_format_2_predicts_as_it_did_and_goes_on(tmp_path):
    record, tensors = run_state.load(STORED / "training-state-2")
    assert record.fingerprint is None, "it would refuse the data that it was started with"
    model = build_model(record.config.network, record.statistics.space("compact"))
    learner = Learner(model, record.config.schedule)
    learner.restore(tensors)
    text = Condition(torch.ones(1, 2, 4), torch.ones(1, 2, dtype=torch.bool))
    loss = model(torch.ones(1, 3, 4), torch.zeros(1), model.context({"text": text}, 6)).square().mean()
    assert loss.item() == pytest.approx(1.637605, rel=1e-4)
    learner.learn(loss)
    run_state.save(tmp_path, record, learner.state())
    again, saved = run_state.load(tmp_path)
    assert (again.format_version, saved.keys(), int(saved["step"])) == (run_state.FORMAT_VERSION, tensors.keys(), 2)


def test_a_checkpoint_of_format_2_opens_under_the_id_that_it_was_published_with():
    (folder,) = (STORED / "backup-1/store/models").iterdir()
    record = checkpoints.load_record(folder, "denoiser")
    assert (record.format_version, record.id) == (2, folder.name)
    assert Generator(folder).generate("walk", seconds=1).frames == 30
