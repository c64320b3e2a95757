"""The network as the five functions that a sampler calls. Torch runs them, and graphs are traced from them."""

from functools import partial

import torch
from torch import Tensor

from omnimotion_backend.graphs.archive import Graph
from omnimotion_denoiser.conditions import Condition
from omnimotion_denoiser.network import Network
from omnimotion_engine.conditions import CONDITIONS

_INT8_LAYERS = ("blocks.", "modulation.", "prefix_key_value.")
"""Nearly all the weights. The parts' bases and outputs stay float32, since rounding there would show as trembling."""


def prepare(network: Network, noise: Tensor, levels: Tensor, *conditions: Tensor) -> tuple[Tensor, ...]:
    """The fields of ``Prepared``.

    Args:
        noise: It only tells the number of tokens.
        levels: (steps,).
        conditions: The features, and then which rows are given, of every condition in the order of the config.
    """
    given = dict(zip(network.config.conditions, map(Condition, conditions[::2], conditions[1::2]), strict=True))
    context = network.context(given, noise.shape[1] * network.config.frames_per_token)
    steps = levels.shape[0]
    passes = context.summary.shape[0]
    each_level = levels[:, None].expand(steps, passes).flatten()
    conditioning = network.conditioning(each_level, context.summary.repeat(steps, 1))
    conditioning = conditioning.reshape(steps, passes, -1, network.config.width)
    return conditioning, context.prefix, context.token_bias, context.mask, context.rotations, context.jaw_offset


def graphs_of(network: Network, int8: bool) -> dict[str, Graph]:
    from omnimotion_backend.graphs.tracing import traced

    config = network.config
    # No two of these sizes are the same, and none is 1, so the trace cannot take one for another.
    passes, steps, untimed_rows = 3, 2, 7
    frames = config.longest_frames
    noise = torch.zeros(passes, frames // config.frames_per_token, sum(config.parts.values()))
    conditions = []
    for name, condition in config.conditions.items():
        rows = config.history_frames if name == "history" else frames if CONDITIONS[name].per_frame else untimed_rows
        conditions += [torch.zeros(passes, rows, condition.width), torch.ones(passes, rows, dtype=torch.bool)]
    conditioning, prefix, token_bias, mask, rotations, jaw_offset = prepare(
        network, noise, torch.zeros(steps), *conditions
    )
    quantised = _INT8_LAYERS if int8 else ()
    by_pass_and_row = (0, 1)
    return {
        "prepare": traced(
            network,
            partial(prepare, network),
            [(noise, by_pass_and_row), (torch.zeros(steps), [0]), *((rows, by_pass_and_row) for rows in conditions)],
            quantised,
        ),
        "transform": traced(
            network,
            lambda *inputs: [network.transform(*inputs)],
            [
                (noise, by_pass_and_row),
                (torch.zeros(passes), [0]),
                (conditioning[0], [0]),
                (prefix, by_pass_and_row),
                (token_bias, by_pass_and_row),
                (mask, [0, 3]),
                (rotations, [1]),
            ],
            quantised,
        ),
        "decode": traced(
            network,
            lambda *inputs: [network.decode(*inputs)],
            [(token_bias, by_pass_and_row), (jaw_offset, by_pass_and_row)],
        ),
        "components": traced(
            network,
            lambda *inputs: [network.components(*inputs)],
            [(token_bias, by_pass_and_row), (jaw_offset, by_pass_and_row)],
        ),
        "encode": traced(
            network,
            lambda clips: [network.encode(clips)],
            [(torch.zeros(passes, frames, config.columns), by_pass_and_row)],
        ),
    }
