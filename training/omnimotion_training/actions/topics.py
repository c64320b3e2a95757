"""Learn to tell a request for motion from English about something else."""

import tomllib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy import ndarray
from scipy import optimize, special

from omnimotion_engine.clips import TextEncoding
from omnimotion_engine.vocabulary import Topic, meaning_of

_WEIGHT_DECAY = 1e-3
_DECIMALS = 3


def fit(wordings: Sequence[str], encoder: TextEncoding) -> Topic:
    """Half of the weight is on texts about other things. The wordings share the rest with vague and wordy requests."""
    table = tomllib.loads(Path(__file__).with_name("topics.toml").read_text("utf-8"))
    requests, others = ([text for kind in table[name].values() for text in kind] for name in ("motion", "other"))
    counts = [len(wordings), len(requests), len(others)]
    is_motion = np.repeat([1, 1, 0], counts)
    shares = np.repeat(np.divide([0.5, 0.5, 1], counts), counts)
    meanings = np.stack([meaning_of(features) for features in encoder.encode([*wordings, *requests, *others])])
    *weights, bias = _regression(meanings, is_motion, shares).round(_DECIMALS)
    return Topic(weights=weights, bias=bias)


def _regression(inputs: ndarray, answers: ndarray, shares: ndarray) -> ndarray:
    """The weights of a logistic regression, and then its bias."""
    inputs = np.column_stack([inputs, np.ones(len(inputs))])

    def loss_and_gradient(weights: ndarray) -> tuple[float, ndarray]:
        logits = inputs @ weights
        loss = shares @ (np.logaddexp(0, logits) - answers * logits)
        gradient = (shares * (special.expit(logits) - answers)) @ inputs
        return loss + _WEIGHT_DECAY * (weights @ weights) / 2, gradient + _WEIGHT_DECAY * weights

    return optimize.minimize(loss_and_gradient, np.zeros(inputs.shape[1]), jac=True, method="L-BFGS-B").x
