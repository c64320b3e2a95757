"""How long each prompt of a request lasts."""

from collections.abc import Sequence

import numpy as np

from omnimotion_motion.errors import OmniMotionError
from omnimotion_proto.v1.request_pb2 import GenerateRequest

DEFAULT_SECONDS = 5
MIN_SECONDS = 0.5
MAX_SECONDS = 3600


def checked_seconds(seconds: float, where: str) -> float:
    if not MIN_SECONDS <= seconds <= MAX_SECONDS:
        raise OmniMotionError(f"{where}: must be from {MIN_SECONDS} to {MAX_SECONDS:,}, not {seconds:g}")
    return seconds


def given_seconds(request: GenerateRequest) -> list[float | None]:
    return [
        checked_seconds(entry.seconds, f"timeline[{number}].seconds") if entry.HasField("seconds") else None
        for number, entry in enumerate(request.timeline)
    ] or [None]


def lengths_of(
    request: GenerateRequest, natural: float | None, needed: float, paced: Sequence[float | None] = ()
) -> list[float]:
    """Each prompt's seconds. If every one has its own and the request has a total too, they are scaled to it.

    Args:
        natural: How long its audio is, which is the default.
        needed: The time of its last goal, to which a default is stretched.
        paced: How long each takes to get where it goes, if it goes anywhere. That stands in for its own.
    """
    given = given_seconds(request)
    if any(paced):
        own = [seconds or pace for seconds, pace in zip(given, paced, strict=True)]
        if None in own:
            given = own
        elif None in given:
            return _stretched(request, given, [seconds or 0 for seconds in own], max(natural or 0, needed))
    fixed = sum(seconds or 0 for seconds in given)
    unset = given.count(None)
    default = fixed + unset * DEFAULT_SECONDS if natural is None else max(natural, fixed + unset * MIN_SECONDS)
    default = max(default, min(needed, MAX_SECONDS)) if unset else fixed
    total = checked_seconds(request.seconds if request.HasField("seconds") else default, "seconds")
    if unset:
        lengths = [(total - fixed) / unset if seconds is None else seconds for seconds in given]
    else:
        lengths = [(seconds or 0) * (total / fixed) for seconds in given]
    return _long_enough(lengths, total)


def _stretched(request: GenerateRequest, given: Sequence[float | None], own: list[float], least: float) -> list[float]:
    """Where only prompts with a pace have no seconds, the last of them takes what is over, or they all hurry."""
    default = max(sum(own), min(least, MAX_SECONDS))
    total = checked_seconds(request.seconds if request.HasField("seconds") else default, "seconds")
    is_open = np.array([seconds is None for seconds in given])
    lengths = np.array(own)
    if (over := total - lengths.sum()) >= 0:
        lengths[np.flatnonzero(is_open)[-1]] += over
    else:
        lengths[is_open] *= 1 + over / lengths[is_open].sum()
    return _long_enough(lengths.tolist(), total)


def _long_enough(lengths: list[float], total: float) -> list[float]:
    if min(lengths) < MIN_SECONDS - 1e-9:
        raise OmniMotionError(f"seconds: {total:g} leaves a prompt less than the {MIN_SECONDS} s that it needs")
    return lengths
