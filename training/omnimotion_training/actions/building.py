"""Perform the whole catalogue, many times over, into a data set."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy import ndarray

from omnimotion_backend.stores.datasets import Dataset
from omnimotion_backend.stores.takes import Caption, Origin, Split, Take
from omnimotion_motion import features, transforms
from omnimotion_motion import quaternions as quat
from omnimotion_motion.cleanup import plant_feet
from omnimotion_motion.features import COLUMNS
from omnimotion_motion.motion import Motion
from omnimotion_motion.skeleton import JOINT
from omnimotion_motion.timing import FPS
from omnimotion_training.actions import editing, inspection, performer, warping
from omnimotion_training.actions.catalogue import Catalogue
from omnimotion_training.actions.labels import CATALOGUE, Label, Subject, is_held_out
from omnimotion_training.actions.library import Library
from omnimotion_training.actions.performer import LEAD_FRAMES, Performance, Performer

_ORIGIN = "catalogue"
_TAKE_FRAMES = 200
"""From an action's start on: a clip at its fastest, with room to crop."""
_FOLLOWING_SHARE = 0.35
_BRIDGED_SHARE = 0.4
"""Of the takes, those that follow another action, and of these, those that get there by a bridge."""
_JOIN_FRAMES = (9, 20)
"""For poses that are alike, and for the least alike."""
_JOIN_GAP_METRES = (0.1, 0.9)
"""How far the furthest joint must go, in poses that are alike and in the least alike."""
_LONGEST_BRIDGE_FRAMES = 50
_STATE_TOLERANCES = np.array([0.18, 0.55, 0.55, 0.35, 0.5])
"""How far two actions may differ and still be joined: in the pelvis's height, its velocity to the left and forward,
and the upward parts of the chest's up and forward axes."""
_COMBINATION_SHARE = 0.35
"""Takes of a layer over other actions, for each of its own."""
_USUAL_SEATS, _ALL_SEATS = (0.42, 0.52), (0.3, 0.8)
_ANY_SEAT_SHARE = 0.5
"""Of the seated takes with no layer, those whose seat is drawn from all the heights."""
_LOW_SEAT, _HIGH_SEAT = 0.38, 0.6
_WEIGHT_EXPONENT = 0.7
"""An action that is drawn more often gets more takes too, though not in full proportion."""
_STATE_FRAMES = 4
"""A passing state is averaged over so many frames."""
_ATTEMPTS = 4
"""A take whose arm goes through its body is made again up to so often, and the best is kept."""


@dataclass(frozen=True)
class BuiltTake:
    name: str
    motion: Motion
    label: Label
    start: int
    end: int


def _state(motion: Motion) -> ndarray:
    """What an action needs of the body before it, or leaves to the next."""
    values = features.encode(motion, body_only=True).mean(0)
    chest = values[COLUMNS["rotations"]].reshape(-1, 2, 3)[JOINT["spine3"]]
    return np.hstack([values[COLUMNS["height"]], values[COLUMNS["velocity"]], chest[1, 1], quat.cross(*chest)[1]])


def _opening(made: Performance) -> ndarray:
    steady = made.end is None and made.entry is None
    return _state(made.motion[made.cue : made.cue + (FPS if steady else _STATE_FRAMES)])


def _ending(made: Performance) -> ndarray:
    return _state(
        made.motion[made.start : made.start + FPS] if made.end is None else made.motion[made.end - 3 : made.end + 1]
    )


def _alike(first: ndarray, second: ndarray) -> bool:
    return bool((np.abs(first - second) < _STATE_TOLERANCES).all())


class Builder:
    """Each take depends on the seed, its action's name and its number, and on what the other actions are."""

    def __init__(self, catalogue: Catalogue, takes_per_action: int, seed: int = 0) -> None:
        self._catalogue = catalogue
        self._takes_per_action = takes_per_action
        self._seed = seed
        self._library = Library()

    def _performer(self, name: str) -> tuple[Performer, np.random.Generator]:
        random = np.random.default_rng([self._seed, *hashlib.sha256(name.encode()).digest()[:8]])
        return Performer(self._catalogue, self._library, random), random

    @cached_property
    def _endings(self) -> dict[str, ndarray]:
        return {name: _ending(self._performer(name)[0].perform(name, FPS + 2)) for name in self._catalogue.actions}

    def takes(self, name: str) -> Iterator[BuiltTake]:
        action = self._catalogue.actions[name]
        count = max(round(self._takes_per_action * action.weight**_WEIGHT_EXPONENT), 2 * len(action.examples))
        for number in range(count):
            yield self._best(f"{name}/{number:03}", Subject(action=name), first=number == 0)
        hosts = [
            host for host, other in self._catalogue.actions.items() if other.carries and not is_held_out(name, host)
        ]
        if action.layer and not action.carries and hosts:
            order = self._performer(name)[1].permutation(hosts)
            for number in range(round(count * _COMBINATION_SHARE)):
                host = str(order[number % len(order)])
                yield self._best(f"{name}/{host}-{number:03}", Subject(action=name, over=host), first=False)

    def _best(self, name: str, subject: Subject, first: bool) -> BuiltTake:
        actor, random = self._performer(name)
        may_follow = not first and random.random() < _FOLLOWING_SHARE
        attempts = []
        for _ in range(_ATTEMPTS):
            take = self._take(name, subject, may_follow, actor, random)
            attempts.append((int((inspection.depths(take.motion[::2]) > 0).sum()), take))
            if attempts[-1][0] <= 1:
                break
        return min(attempts, key=lambda attempt: attempt[0])[1]

    def _take(
        self, name: str, subject: Subject, may_follow: bool, actor: Performer, random: np.random.Generator
    ) -> BuiltTake:
        action = self._catalogue.actions[subject.action]
        made = actor.perform(subject.action, _TAKE_FRAMES + FPS)
        if subject.over:
            assert action.layer
            made = performer.layered(actor.perform(subject.over, made.motion.frames), made, action.layer)
        subject = subject.model_copy(update={"times": made.times})
        if self._catalogue.actions[subject.over or subject.action].seat:
            any_seat = random.random() < _ANY_SEAT_SHARE and not subject.over
            seat = random.uniform(*(_ALL_SEATS if any_seat else _USUAL_SEATS))
            made = replace(made, motion=warping.on_seat(made.motion, seat))
            kind = "low" if seat < _LOW_SEAT else "high" if seat > _HIGH_SEAT else None
            subject = subject.model_copy(update={"seat": kind})
        stays = made.end is not None and not _alike(_opening(made), _ending(made))
        before = self._predecessor(made, subject, actor, random) if may_follow else None
        if before:
            made = _after(*before, made)
        last = min(max(made.start + _TAKE_FRAMES, (made.end or 0) + FPS), made.motion.frames)
        motion = plant_feet(transforms.to_origin(made.motion[:last])[0])
        label = Label(subject=subject, cue=made.cue, sustained=made.end is None, follows=bool(before), stays=stays)
        return BuiltTake(name, motion, label, made.start, last if made.end is None else made.end)

    def _predecessor(
        self, made: Performance, subject: Subject, actor: Performer, random: np.random.Generator
    ) -> tuple[Motion, int] | None:
        """Motion that leads up to an action, and how many of its last frames are a bridge that the action needs."""
        opening = _opening(made)
        actions = self._catalogue.actions
        fitting = [name for name, ending in self._endings.items() if _alike(ending, opening) and name != subject.action]
        bridges = [name for name in fitting if actions[name].bridge]
        if not fitting:
            return None
        if bridges and random.random() < _BRIDGED_SHARE:
            bridge = actor.perform(str(random.choice(bridges)), FPS)
            assert bridge.end is not None
            way = bridge.motion[bridge.start : bridge.end + 1]
            way = editing.at_speed(way, max(way.frames / _LONGEST_BRIDGE_FRAMES, 1))
            return way, way.frames
        weights = np.array([actions[name].weight for name in fitting]) ** 2
        other = actor.perform(str(random.choice(fitting, p=weights / weights.sum())), 3 * FPS)
        last = other.start + int(random.integers(FPS, 2 * FPS)) if other.end is None else other.end
        interrupted = other.motion[: last - int(random.integers(max(last - other.start, 1)) * random.integers(2))]
        ending = interrupted if _alike(_state(interrupted[-_STATE_FRAMES:]), opening) else other.motion[:last]
        return ending[-LEAD_FRAMES:], 0

    def store(self, dataset: Dataset, name: str) -> int:
        """Put an action's takes in a data set, the first of them for validation. Returns their frames."""
        frames = 0
        for number, built in enumerate(self.takes(name)):
            key = hashlib.sha256(built.name.encode() + built.motion.local_rotations.tobytes()).hexdigest()[:20]
            caption = Caption(
                text=self._catalogue.actions[name].commands[0],
                start=built.start / FPS,
                end=built.end / FPS,
                source=CATALOGUE,
                fact=built.label.model_dump_json(exclude_defaults=True),
            )
            dataset.put_motion(key, built.motion)
            split: Split = "train" if number else "val"
            dataset.put(
                Take(
                    key=key,
                    file=built.name,
                    origin=_ORIGIN,
                    frames=built.motion.frames,
                    split=split,
                    captions=[caption],
                )
            )
            frames += built.motion.frames
        return frames

    def store_origin(self, dataset: Dataset) -> None:
        """Built takes are under the terms of all the data sets that they are made from. Only dances get audio."""
        examples = (
            inner
            for action in self._catalogue.actions.values()
            for outer in action.examples
            for inner in outer.within()
        )
        sources = sorted({example.take.partition("/")[0] for example in examples if example.take})
        terms = "; ".join(f"{source}: {Dataset.existing(source).terms()}" for source in sources)
        dataset.put_origin(_ORIGIN, Origin(path=_ORIGIN, task="dance", terms=terms))


def _after(before: Motion, bridge_frames: int, made: Performance) -> Performance:
    first = made.cue
    if made.end is None and made.entry is None:
        first += editing.nearest_frame(before, made.motion[first:], FPS)
    after = made.motion[first:]
    poses = [features.encode(motion, body_only=True)[0, COLUMNS["positions"]] for motion in (before[-1:], after[:1])]
    blend = round(np.interp(np.abs(poses[0] - poses[1]).max(), _JOIN_GAP_METRES, _JOIN_FRAMES))
    shift = before.frames - 1 - first
    # A bridge has no frames before it, so its own first ones are the history of a clip that starts with it.
    cue = LEAD_FRAMES // 2 if bridge_frames else before.frames - 1
    start = max(made.start, first + blend) + shift if made.end is None else made.start + shift
    end = None if made.end is None else made.end + shift
    return Performance(editing.followed(before, after, blend), start, end, made.times, cue)
