"""A condition is one row of the table and one encoder, and a clip's length is a setting."""

import built
import numpy as np
import pytest
from torch import nn

from omnimotion import Generator, OmniMotionError, assembly
from omnimotion_encoders.conditions import ENCODERS, ConditionEncoder
from omnimotion_engine.conditions import CONDITIONS, ConditionKind
from omnimotion_engine.plan import Plan, Segment
from omnimotion_gateway.remote import SERVICES, Backend
from omnimotion_motion.features import COLUMNS

RECIPE = """
[data]
frames_per_batch = 480
lengths = { 60 = 1 }
wordings_per_example = 1
[schedule]
warm_up_steps = 1
[run]
preview_texts = []
[network]
layers = 1
width = 32
heads = 2
feed_forward = 32
parts = { body = 24, hands = 4, jaw = 1 }
"""
WITH_HEIGHT = """
[network.conditions]
text = { width = 384 }
history = { width = 8, aligned = true }
height = { width = 4, aligned = true }
"""


class HeightEncoder(ConditionEncoder):
    def layers(self):
        return nn.Linear(1, self.config.width)


@pytest.fixture
def train(command, folder):
    def trained(settings):
        (folder / "takes").mkdir()
        built.walk().save("takes/walk.npz")
        built.jump().save("takes/jump.npz")
        (folder / "recipe.toml").write_text(RECIPE + settings)
        command("dataset", "add", "mine", "takes")
        command("train", "--dataset", "mine", "--config", "recipe.toml", "--device", "cpu", "--steps", 9, "-o", "model")
        return folder / "model"

    return trained


def test_a_toy_condition_trains_and_is_used_over_grpc(train, monkeypatch):
    row = ConditionKind(
        "motion-encoder", per_frame=True, input_columns=1, from_clip=lambda clip: clip[:, COLUMNS["height"]]
    )
    monkeypatch.setitem(CONDITIONS, "height", row)
    monkeypatch.setitem(ENCODERS, "height", HeightEncoder)
    model = train(WITH_HEIGHT)
    servers = {part: assembly.inner_server(part, "127.0.0.1:0", str(model), "cpu") for part in SERVICES}
    for part, server in servers.items():
        server.start()
        monkeypatch.setenv(f"OMNIMOTION_{part.upper().replace('-', '_')}_ADDRESS", server.address)
    plans = [
        Plan((Segment("walk", 200),), 0, raw=True, frame_inputs={"height": np.full((200, 1), metres, np.float32)})
        for metres in (0.3, 1.5)
    ]
    try:
        low, high = Backend()().run(plans)
    finally:
        for server in servers.values():
            server.stop()
    assert built.apart(low, high) > 0.005
    assert built.apart(low, Generator(model, "cpu")._pipeline.run(plans)[0]) < 0.001
    with pytest.raises(OmniMotionError, match="not trained for height"):
        Generator()._pipeline.run(plans)


def test_clips_and_histories_have_the_lengths_that_the_checkpoint_gives(train, monkeypatch):
    generator = Generator(train("clip_frames = 60\nhistory_frames = 20\n"), "cpu")
    denoiser = generator._pipeline.denoiser
    sample = denoiser.sample
    asked = []
    monkeypatch.setattr(denoiser, "sample", lambda requests: asked.extend(requests) or sample(requests))
    motion = generator.generate("walk", seconds=6, request={"start": {"motion": built.walk()}})
    assert motion.frames == 180
    assert [(request.frames, len(request.history)) for request in asked] == [(80, 20)] * 3
    assert generator.generate("walk", seconds=3, loop=True).frames == 90
