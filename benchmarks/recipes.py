"""One model, sampled plainly or with shortcuts."""

import torch

from omnimotion import models
from omnimotion_denoiser.denoiser import Denoiser, load_network, read_checkpoint
from omnimotion_encoders.learned import Encoders
from omnimotion_encoders.text import TextEncoder
from omnimotion_engine.pipeline import Pipeline

CPU = torch.device("cpu")
PLAIN = {"steps": 50, "guided_until": 100}


def starter(dtype=None, device=CPU, packed=True, **sampling):
    checkpoint, config, stored = read_checkpoint(folder := models.find("starter"))
    network = load_network(folder, config.network, stored)
    made = denoiser(checkpoint, network, config.sampling.model_copy(update=sampling), dtype, device, packed)
    return Pipeline(TextEncoder(checkpoint.text_encoder), Encoders.load(folder, checkpoint, stored), made)


def denoiser(checkpoint, network, sampling, dtype=None, device=CPU, packed=True):
    """If it is not ``packed``, its layers are torch's own."""
    return Denoiser(checkpoint, network, sampling, device, dtype, packed)
