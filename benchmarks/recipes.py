"""One model, sampled plainly or with shortcuts."""

import torch

from omnimotion import models
from omnimotion.loading import OpenedModel
from omnimotion_denoiser import stages
from omnimotion_denoiser.config import DenoiserConfig
from omnimotion_denoiser.denoiser import Denoiser, read_checkpoint, read_fastest
from omnimotion_denoiser.runtime import GraphRuntime
from omnimotion_denoiser.torch_runtime import load_network, torch_denoiser
from omnimotion_encoders.text import TextEncoder
from omnimotion_engine.pipeline import Pipeline

PLAIN = {"steps": 50, "guided_until": 100}


def starter(runtime="int8", full=False, **sampling):
    """The model that OMNIMOTION_MODEL names. With ``full``, it runs without any fast form that it has."""
    folder = models.find(None)
    checkpoint, config, stored = (read_checkpoint if full else read_fastest)(folder)
    network = load_network(folder, config.network, stored)
    made = denoiser(checkpoint, network, config.sampling.model_copy(update=sampling), runtime)
    return Pipeline(TextEncoder(checkpoint.text_encoder), OpenedModel(folder).encoders(), made)


def denoiser(checkpoint, network, sampling, runtime="int8"):
    """``runtime`` is "int8" or "float32" for graphs, or else the device on which torch runs it."""
    if runtime not in ("int8", "float32"):
        return torch_denoiser(checkpoint, network, sampling, torch.device(runtime))
    stored = {name: weight.numpy() for name, weight in network.state_dict().items()}
    graphs = GraphRuntime(stages.graphs_of(network, runtime == "int8"), stored, models.find("starter"))
    return Denoiser(checkpoint, DenoiserConfig(network=network.config, sampling=sampling), graphs)
