"""The field's usual figures, on the extractors' embeddings."""

from collections.abc import Sequence

import numpy as np
from numpy import ndarray
from pydantic import BaseModel
from scipy.spatial.distance import cdist, pdist
from scipy.stats import t as student

CANDIDATES = 32
Scores = dict[str, dict[str, list[float]]]
"""By figure and by kind of motion, each repeat's value."""


class Estimate(BaseModel):
    mean: float
    interval: float | None
    """Half the width of the mean's 95% interval."""

    @classmethod
    def of(cls, values: Sequence[float]) -> "Estimate":
        count = len(values)
        interval = student.ppf(0.975, count - 1) * np.std(values, ddof=1) / count**0.5 if count > 1 else None
        return cls(mean=float(np.mean(values)), interval=interval)

    def __str__(self) -> str:
        return f"{self.mean:.3f}" + ("" if self.interval is None else f" +/- {self.interval:.3f}")


def estimates(scores: Scores) -> dict[str, dict[str, Estimate]]:
    return {name: {kind: Estimate.of(values) for kind, values in kinds.items()} for name, kinds in scores.items()}


class TaskReport(BaseModel):
    split: str
    clips: int
    repeats: int
    figures: dict[str, dict[str, Estimate]]
    """Each for "real", "generated" and "with_reference", where it applies."""

    @classmethod
    def of(cls, split: str, clips: int, repeats: int, scores: Scores) -> "TaskReport":
        return cls(split=split, clips=clips, repeats=repeats, figures=estimates(scores))


def r_precision(texts: ndarray, motions: ndarray, order: ndarray) -> list[float]:
    """How often a motion's own text is among the nearest 1, 2 and 3 of 32. A copy of that text is no rival."""
    ranks = []
    for first in range(0, len(order) - CANDIDATES + 1, CANDIDATES):
        group = order[first : first + CANDIDATES]
        distances = cdist(motions[group], texts[group])
        ranks.append((distances < distances.diagonal()[:, None] - 1e-4).sum(1))
    return [float((np.concatenate(ranks) < top).mean()) for top in (1, 2, 3)]


def frechet_distance(first: ndarray, second: ndarray) -> float:
    """Between Gaussians fitted to two sets of embeddings."""
    centred = [(values - values.mean(0, dtype=float)) / (len(values) - 1) ** 0.5 for values in (first, second)]
    factors = [np.linalg.qr(values).R for values in centred]
    # With covariances A'A and B'B, the trace of the root of their product is the sum of the singular values of AB'.
    shared = np.linalg.svdvals(factors[0] @ factors[1].T).sum()
    shift = first.mean(0) - second.mean(0)
    return float(shift @ shift + sum(np.square(factor).sum() for factor in factors) - 2 * shared)


def multimodal_distance(texts: ndarray, motions: ndarray) -> float:
    return float(np.linalg.norm(texts - motions, axis=1).mean())


def diversity(motions: ndarray) -> float:
    return float(pdist(motions[:: -(-len(motions) // 2000)]).mean())


def multimodality(texts: Sequence[str], motions: ndarray) -> float | None:
    """The mean distance between motions with one text, or nothing if no text has two."""
    groups: dict[str, list[int]] = {}
    for index, text in enumerate(texts):
        groups.setdefault(text, []).append(index)
    distances = [pdist(motions[group]).mean() for group in groups.values() if len(group) > 1]
    return float(np.mean(distances)) if distances else None
