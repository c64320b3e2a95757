"""Sample an FBX file with ufbx: the file on standard input, arrays on standard output.

It runs as a process of its own, so that a crash in the binding, which 0.0.5 has at exit, takes nothing else down.
"""

import io
import json
import os
import sys
from typing import Any

import numpy as np
import ufbx

_KEPT: list[object] = []


class _Held:
    """Keeps alive what the binding hands out. Asked twice for an object, it gives a reference it does not own."""

    def __init__(self, raw: Any) -> None:
        self.raw = raw

    @classmethod
    def of(cls, value: Any) -> Any:
        _KEPT.append(value)
        plain = value is None or isinstance(value, int | float | str) or hasattr(type(value), "_fields")
        return value if plain else cls(value)

    def __getattr__(self, name: str) -> Any:
        return self.of(getattr(self.raw, name))

    def __getitem__(self, index: int) -> Any:
        if index >= len(self.raw):
            raise IndexError
        return self.of(self.raw[index])


def _flat(transform: Any) -> tuple[float, ...]:
    return (*transform.translation, *transform.rotation, *transform.scale)


def sample(content: bytes, most_keys: int) -> dict[str, Any]:
    loaded = ufbx.load_memory(
        content,
        ignore_geometry=True,
        ignore_embedded=True,
        # Maya's joints do not inherit scale. This gives each a transform that composes as any other does.
        inherit_mode_handling=ufbx.InheritModeHandling.COMPENSATE,
    )
    scene = _Held.of(loaded)
    everything = list(scene.nodes)
    parents = [node.parent.typed_id if node.parent else -1 for node in everything]
    wanted = [
        bool(node.bone) or node.attrib_type in (ufbx.ElementType.EMPTY, ufbx.ElementType.UNKNOWN) for node in everything
    ]
    # Rigid characters are trees of meshes, with no bones at all.
    wanted = wanted if any(node.bone for node in everything) else [True] * len(everything)
    for index in reversed(range(1, len(everything))):
        wanted[parents[index]] |= wanted[index]
    kept = {index: place for place, index in enumerate(np.flatnonzero(wanted).tolist())}
    nodes = [everything[index] for index in kept]
    bound = {cluster.bone_node.typed_id: cluster.bind_to_world for cluster in scene.skin_clusters if cluster.bone_node}
    bound = {kept[index]: matrix for index, matrix in bound.items() if index in kept}
    fps = scene.settings.frames_per_second
    ids = {node.element_id: place for place, node in enumerate(nodes)}
    defaults = np.array([_flat(node.local_transform) for node in nodes])
    arrays = {"defaults": defaults}
    takes: list[str] = []
    for stack in scene.anim_stacks:
        spans = [
            (ids[prop.element.element_id], curve.min_time, curve.max_time)
            for layer in stack.layers
            for prop in layer.anim_props
            if prop.element.element_id in ids
            for curve in prop.anim_value.curves
            if curve and len(curve.keyframes.raw)
        ]
        if not spans:
            continue
        # A take's own range may be unset, or a whole timeline of which its keys fill only a little.
        first, last = min(span[1] for span in spans), max(span[2] for span in spans)
        start, end = stack.time_begin, stack.time_end
        start = first if first > start + 1 else start
        end = last if last < end - 1 else end
        start, end = (start, end) if end > start else (first, last)
        frames = round((end - start) * fps) + 1
        most_keys -= frames * len(nodes)
        if most_keys < 0 or frames < 1:
            raise ValueError("its takes are over the limit of size")
        transforms = np.tile(defaults, (frames, 1, 1))
        anim = stack.anim.raw
        for place in {span[0] for span in spans}:
            transforms[:, place] = [
                _flat(nodes[place].raw.evaluate_transform(anim, start + n / fps)) for n in range(frames)
            ]
        arrays[f"take{len(takes)}"] = transforms
        takes.append(stack.name)
    facts = {
        "names": [node.name for node in nodes],
        "parents": [kept.get(parents[index], -1) for index in kept],
        "groups": [place for place, node in enumerate(nodes) if not node.bone],
        "bound": list(bound.items()),
        "up": int(scene.settings.axes.up),
        "metres": scene.settings.unit_meters,
        "fps": fps,
        "takes": takes,
    }
    return arrays | {"facts": json.dumps(facts)}


if __name__ == "__main__":
    try:
        result = sample(sys.stdin.buffer.read(), int(sys.argv[1]))
    except Exception as error:
        print(error, file=sys.stderr, flush=True)
        os._exit(1)
    packed = io.BytesIO()
    np.savez(packed, allow_pickle=False, **result)
    sys.stdout.buffer.write(packed.getbuffer())
    sys.stdout.buffer.flush()
    os._exit(0)
