from types import SimpleNamespace

import built

from omnimotion.generator import load_pipeline
from omnimotion_engine.pipeline import Pipeline
from omnimotion_training.evaluation import control_task


def test_the_raw_error_is_that_of_the_condition_alone():
    starter = load_pipeline("starter", "cpu")
    asked = []

    def sample(requests):
        asked.extend(requests)
        return starter.denoiser.sample(requests)

    watched = SimpleNamespace(checkpoint=starter.checkpoint, sample=sample)
    clip = SimpleNamespace(motion=lambda: built.walk(frames=60), texts=["a person walks"])
    errors = control_task.raw_errors(Pipeline(starter.text_encoder, starter.encoders, watched), "wrists", [clip])
    assert "control" in asked[-1].conditions
    assert all(request.goals is None for request in asked)
    assert len(errors) == 2 and errors.min() > 0
