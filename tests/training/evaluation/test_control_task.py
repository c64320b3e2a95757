from types import SimpleNamespace

import built
import pytest

from omnimotion.generator import load_pipeline
from omnimotion_engine.pipeline import Pipeline
from omnimotion_engine.plan import Plan, Segment
from omnimotion_engine.vocabulary import KnownAction, Vocabulary, meaning_of
from omnimotion_motion.errors import OmniMotionError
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


def test_a_caption_that_the_model_would_refuse_is_scored_all_the_same():
    starter = load_pipeline("starter", "cpu")
    meaning = KnownAction.packed(meaning_of(starter.text_encoder.encode(["walk"])[0]))
    walk = KnownAction(name="walk", family="gaits", origins=["captured"], prompts=["walk"], meaning=meaning)
    checkpoint = starter.checkpoint.model_copy(update={"vocabulary": Vocabulary(actions=[walk], words="walk")})
    denoiser = SimpleNamespace(checkpoint=checkpoint, sample=starter.denoiser.sample)
    choosy = Pipeline(starter.text_encoder, starter.encoders, denoiser)
    clip = SimpleNamespace(motion=lambda: built.walk(frames=60), texts=["quarterly tax returns"])
    assert len(control_task.raw_errors(choosy, "path", [clip])) == 2
    with pytest.raises(OmniMotionError, match="cannot make"):
        Pipeline(starter.text_encoder, starter.encoders, denoiser).check(Plan((Segment(clip.texts[0], 60),), 0))
