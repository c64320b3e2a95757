import numpy as np
import pytest
import torch

from omnimotion import models
from omnimotion_denoiser.conditions import Condition
from omnimotion_denoiser.config import NetworkConfig
from omnimotion_denoiser.denoiser import read_checkpoint
from omnimotion_denoiser.devices import choose_device
from omnimotion_denoiser.network import Network
from omnimotion_denoiser.torch_runtime import load_network, torch_denoiser
from omnimotion_encoders.text import TextEncoder
from omnimotion_engine.clips import ClipRequest


def network(cached):
    torch.manual_seed(0)
    conditions = {
        "text": {"width": 8},
        "history": {"width": 300, "aligned": True},
        "reference": {"width": 12},
        "music": {"width": 35, "aligned": True},
    }
    parts = {"body": 16, "hands": 8, "jaw": 2, "face": 4}
    sizes = {"layers": 2, "width": 32, "heads": 2, "feed_forward": 64, "frames_per_token": 5}
    made = Network(NetworkConfig(**sizes, cached_prefix=cached, parts=parts, conditions=conditions))
    for weight in made.parameters():
        torch.nn.init.normal_(weight, std=0.2)
    return made.requires_grad_(False)


@pytest.mark.parametrize("cached", [True, False])
@pytest.mark.parametrize(("name", "shape"), [("reference", (1, 7, 12)), ("music", (1, 30, 35))])
def test_a_condition_counts_only_when_it_is_given(cached, name, shape):
    model, noisy = network(cached), torch.randn(1, 6, 30)
    text = {"text": Condition(torch.randn(1, 4, 8), torch.ones(1, 4, dtype=torch.bool))}

    def predict(given):
        extra = {} if given is None else {name: Condition(torch.randn(shape), torch.full(shape[:2], given))}
        return model(noisy, torch.zeros(1), model.context(text | extra, 30))

    assert predict(None).shape == (1, 30, 400)
    assert torch.allclose(predict(False), predict(None), atol=1e-3)
    assert not torch.allclose(predict(True), predict(None), atol=1e-2)


def test_a_packed_prefix_gives_the_same_clips_as_a_padded_one():
    model, noisy = network(True), torch.randn(2, 6, 30)
    conditions = {
        "text": Condition(torch.randn(2, 6, 8), torch.arange(6) < torch.tensor([[2], [5]])),
        "reference": Condition(torch.randn(2, 7, 12), torch.arange(7) < torch.tensor([[3], [0]])),
    }
    padded, packed, cut = (model(noisy, torch.zeros(2), model.context(conditions, 30, rows)) for rows in (None, 5, 4))
    assert torch.allclose(packed, padded, atol=1e-3)
    assert not torch.allclose(cut, padded, atol=1e-2)


def in_torch(device):
    checkpoint, config, stored = read_checkpoint(models.find("starter"))
    loaded = load_network(models.find("starter"), config.network, stored)
    return torch_denoiser(checkpoint, loaded, config.sampling, torch.device(device))


def test_in_torch_a_clip_does_not_depend_on_its_batch():
    denoiser = in_torch("cpu")
    checkpoint = denoiser.checkpoint
    short, long = TextEncoder(checkpoint.text_encoder).encode(["jump", "a person walks forward and then turns left"])
    (alone,) = denoiser.sample([ClipRequest(60, (1,), short)])
    together = denoiser.sample([ClipRequest(60, (2,), long, alone[-10:]), ClipRequest(60, (1,), short)])
    assert np.abs(together[1] - alone).max() < 2e-3
    turning = [ClipRequest(60, (seed,), long, alone[-10:], new_prompt=True) for seed in (2, 3)]
    mixed = denoiser.sample([turning[0], ClipRequest(60, (2,), long, alone[-10:]), turning[1]])
    apart = [*denoiser.sample(turning[:1]), together[0], *denoiser.sample(turning[1:])]
    assert np.abs(np.subtract(mixed, apart)).max() < 2e-3
    assert np.abs(mixed[0] - mixed[1]).max() > 0.1


def clips(device="cpu"):
    denoiser = in_torch(device)
    texts = TextEncoder(denoiser.checkpoint.text_encoder).encode(["jump", "kick", "a person walks forward"])
    return np.concatenate([denoiser.sample([ClipRequest(60, (1,), text)]) for text in texts])


@pytest.mark.skipif(torch.cuda.is_available(), reason="the GPU works")
def test_a_gpu_that_torch_reports_but_cannot_use_gives_way_to_the_cpu(monkeypatch, capsys):
    def unusable(*arguments, **options):
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", unusable)
    assert choose_device().type == "cpu"
    assert "no kernel image" in capsys.readouterr().err


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
def test_cuda_graphs_give_the_clips_that_the_cpu_does():
    assert np.abs(clips("cuda") - clips()).max() < 2e-2
