import pytest
import torch

from omnimotion_training.muon import Muon


def moved(optimiser_for, shape):
    torch.manual_seed(0)
    weight = torch.full(shape, 0.1, requires_grad=True)
    optimiser = optimiser_for([weight])
    optimiser.param_groups[0]["lr"] = 0.01
    for _ in range(5):
        weight.grad = torch.randn(shape)
        optimiser.step()
    return weight.detach() - 0.1


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("shape", [(16, 48), (48, 16), (32, 32), (1, 8)])
def test_it_steps_as_torchs_muon_does(shape, dtype, monkeypatch):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": dtype == torch.bfloat16})
    ours = moved(lambda weights: Muon(weights, weight_decay=1), shape)
    theirs = moved(lambda weights: torch.optim.Muon(weights, weight_decay=1, adjust_lr_fn="match_rms_adamw"), shape)
    assert (ours - theirs).norm() < 0.05 * theirs.norm()


def test_matrices_of_one_shape_step_as_each_would_alone():
    torch.manual_seed(0)
    gradients = [torch.randn(8, 24) * size for size in (1e-3, 1, 1e3)]

    def stepped(gradients):
        weights = [torch.ones(8, 24, requires_grad=True) for _ in gradients]
        for weight, gradient in zip(weights, gradients, strict=True):
            weight.grad = gradient.clone()
        muon = Muon(weights, weight_decay=0)
        muon.param_groups[0]["lr"] = 0.01
        muon.step()
        return torch.stack(weights).detach() - 1

    alone = torch.cat([stepped([gradient]) for gradient in gradients])
    assert (stepped(gradients) - alone).norm() < 0.05 * alone.norm()


def test_a_matrix_with_no_gradient_or_one_of_zero_stays_where_it_is():
    weights = [torch.ones(4, 4, requires_grad=True) for _ in range(2)]
    weights[1].grad = torch.zeros(4, 4)
    muon = Muon(weights, weight_decay=0)
    muon.param_groups[0]["lr"] = 0.01
    muon.step()
    assert all((weight == 1).all() for weight in weights)
