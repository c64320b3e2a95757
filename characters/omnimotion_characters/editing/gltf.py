"""Change some keys of one animation in a glTF file, and leave all else as it is."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy import ndarray

from omnimotion_characters.editing.respliced import Take, changed
from omnimotion_characters.formats import glb, gltf_reader
from omnimotion_characters.formats.gltf_document import PATHS, Document, refusing_damage, sampled
from omnimotion_characters.formats.inputs import Input
from omnimotion_characters.formats.scene_graph import Graph
from omnimotion_characters.formats.tracks import CONTACTS
from omnimotion_motion import quaternions as quat
from omnimotion_motion import signals

_SAME_FRAME = 0.02
"""In frames. Times are single precision, and exporters round them."""


def takes(file: Input) -> list[tuple[str, Take]]:
    with refusing_damage():
        document = Document(file)
        order = document.skeleton_nodes()
        graph = document.graph(order)
        return [(name, Take(graph, transforms, fps)) for name, fps, transforms in document.takes(order, graph.defaults)]


def character(file: Input) -> Graph:
    return gltf_reader.read_rig(file)[0]


def write(file: Input, number: int, take: Take, transforms: ndarray, span: slice, path: Path) -> bool:
    with refusing_damage():
        source = Document(file)
        order = source.skeleton_nodes()
        index, tracks = [(index, tracks) for index, tracks in enumerate(source.tracks(order)) if tracks][number]
        start = min(source.accessor(sampler["input"])[0, 0] for _, _, sampler in tracks)
        samplers = {(node, kind): sampler for node, kind, sampler in tracks}
        times = start + np.arange(len(transforms)) / take.fps
        result, nodes = glb.whole_file(file, list(order.values()))
        animation = result.document["animations"][index]
        clocks: dict[bytes, int] = {}
        for kind in ("translation", "rotation"):
            for node in changed(take.transforms[span], transforms[span], PATHS[kind]):
                curve = _Curve(source, samplers.get((node, kind)), times, take.transforms[:, node, PATHS[kind]])
                clock, values, interpolation = curve.with_span(transforms[:, node, PATHS[kind]], span, take.fps)
                if clock.tobytes() not in clocks:
                    clocks[clock.tobytes()] = result.accessor(clock, bounded=True)
                sampler = {
                    "input": clocks[clock.tobytes()],
                    "output": result.accessor(values),
                    "interpolation": interpolation,
                }
                _connect(animation, {"node": nodes[node], "path": kind}, sampler)
                # An animated node may not have a matrix.
                if result.document["nodes"][nodes[node]].pop("matrix", None):
                    default = take.graph.defaults[node]
                    result.document["nodes"][nodes[node]] |= {
                        name: default[part].tolist() for name, part in PATHS.items()
                    }
        if isinstance(animation.get("extras"), dict) and "footContacts" in animation["extras"]:
            _mark_contacts(animation["extras"]["footContacts"], take, span)
    result.write(path)
    return True


def _mark_contacts(marks: dict[str, list[list[float]]], take: Take, span: slice) -> None:
    """Replace, in place, what a file of ours says of the span."""
    assert take.contacts is not None
    for name, new in zip(CONTACTS, take.contacts.T, strict=True):
        touching = np.zeros(len(new), bool)
        for start, end in marks[name]:
            touching[round(start * take.fps) : round(end * take.fps)] = True
        touching[span] = new[span]
        marks[name] = (np.array(signals.runs(touching)) / take.fps).round(4).tolist()


def _connect(animation: dict[str, Any], target: dict[str, Any], sampler: dict[str, Any]) -> None:
    """Give a channel a sampler, in place of its own unless another channel shares that."""
    channels = animation["channels"]
    channel = next((each for each in channels if target.items() <= each["target"].items()), None)
    if channel is None:
        channels.append(channel := {"target": target})
    if "sampler" in channel and sum(each["sampler"] == channel["sampler"] for each in channels) == 1:
        animation["samplers"][channel["sampler"]] |= sampler
    else:
        channel["sampler"] = len(animation["samplers"])
        animation["samplers"].append(sampler)


class _Curve:
    """One channel's keys. ``times`` and ``old`` are its take's frames, and its values in them."""

    def __init__(self, source: Document, sampler: dict[str, Any] | None, times: ndarray, old: ndarray) -> None:
        self._times = times
        self._clock = source.accessor(sampler["input"])[:, 0] if sampler else times[:1]
        self._values = source.accessor(sampler["output"]) if sampler else old[:1]
        self._interpolation = sampler.get("interpolation", "LINEAR") if sampler else "LINEAR"
        # Blender writes a channel that never changes as steps.
        if self._interpolation == "STEP" and not np.ptp(self._values, axis=0).any():
            self._interpolation = "LINEAR"

    def with_span(self, new: ndarray, span: slice, fps: float) -> tuple[ndarray, ndarray, str]:
        """Its times, values and interpolation with a key for each frame of the span, and for the frame on each side."""
        frames = np.arange(max(span.start - 1, 0), min(span.stop + 1, len(new)))
        times = self._times[frames]
        values = new[frames]
        # A key that is already on a frame keeps its own time.
        nearest = np.searchsorted(self._clock, times - _SAME_FRAME / fps).clip(max=len(self._clock) - 1)
        on_frame = np.abs(self._clock[nearest] - times) < _SAME_FRAME / fps
        times = np.where(on_frame, self._clock[nearest], times)
        is_cubic = self._interpolation == "CUBICSPLINE"
        keys = self._values.reshape(len(self._clock), 3 if is_cubic else 1, -1)
        outside = (frames < span.start) | (frames >= span.stop)
        values[outside] = np.where(on_frame[:, None], keys[nearest, is_cubic * 1], self._at(times))[outside]
        if values.shape[1] == 4:
            values = self._signed_as_before(values, outside)
        middle = values[:, None]
        if is_cubic:
            slopes = np.gradient(values, times, axis=0) if len(times) > 1 else 0 * values
            middle = np.stack([slopes, values, slopes], 1)
            # The curve outside is cut where it is, and keeps its shape.
            step = 1e-4 / fps
            middle[0, 0] = (self._at(times[:1]) - self._at(times[:1] - step))[0] / step
            middle[-1, 2] = (self._at(times[-1:] + step) - self._at(times[-1:]))[0] / step
        # Keys between the span and the frames beside it stay, but on a spline, whose tangents are cut at those frames.
        first, last = times[[0, -1]] if is_cubic else times[~outside][[0, -1]]
        kept = ((self._clock < first) | (self._clock > last)) & ~np.isin(self._clock, times)
        clock = np.concatenate([self._clock[kept], times]).astype(np.float32)
        order = np.argsort(clock)
        return clock[order], np.concatenate([keys[kept], middle])[order].reshape(-1, new.shape[1]), self._interpolation

    def _at(self, times: ndarray) -> ndarray:
        return sampled(self._clock, self._values, self._interpolation, times)

    @staticmethod
    def _signed_as_before(rotations: ndarray, outside: ndarray) -> ndarray:
        """Each new quaternion is in the hemisphere of its neighbour, working inwards from a key that stays."""
        way = slice(None) if outside[0] else slice(None, None, -1)
        signed = quat.continuous(rotations[way])[way]
        return np.where(outside[:, None], rotations, quat.unit(signed))
