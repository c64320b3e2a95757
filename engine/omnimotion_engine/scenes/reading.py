"""Check a request's ``scene``, and open its file."""

import math
import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace

from omnimotion_characters.formats import gltf_things
from omnimotion_engine.assets import Assets
from omnimotion_engine.requests import shown
from omnimotion_engine.scenes import surveying
from omnimotion_engine.spatial import named, numbers
from omnimotion_motion import quaternions as quat
from omnimotion_motion.errors import OmniMotionError
from omnimotion_motion.things import KINDS, Scene, Thing, even_treads
from omnimotion_proto.v1 import request_pb2 as wire

MOST_THINGS = 5000
_MOST_STEPS = 200
_LONGEST_NAME = 200
_MOST_SCALE = 10_000
_KIND_WORDS = {
    "seat": {"seat", "chair", "armchair", "stool", "barstool", "bench", "sofa", "couch", "throne"},
    "steps": {"steps", "stairs", "staircase", "stairway"},
    "prop": {"prop"},
}
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")


def scene_of(scene: wire.Scene, assets: Assets, users: Sequence[wire.GenerateRequest] = ()) -> Scene:
    """At the size that it is given in. What the ``users`` do with a file's nodes says what kind of thing each is."""
    if len(scene.things) > MOST_THINGS:
        raise OmniMotionError(f"scene.things: {len(scene.things):,} entries is over the limit of {MOST_THINGS:,}")
    entries = {}
    for number, entry in enumerate(scene.things):
        where = f"scene.things[{number}]"
        if not 0 < len(entry.name.strip()) <= _LONGEST_NAME:
            raise OmniMotionError(f"{where}.name: must be from 1 to {_LONGEST_NAME} characters")
        if entry.name in entries:
            raise OmniMotionError(f"{where}.name: another thing is already called {shown(entry.name)}")
        entries[entry.name] = entry, where
    if not scene.HasField("file"):
        return Scene(tuple(_box(*entry) for entry in entries.values()))
    boxes = {name: _box(entry, where) for name, (entry, where) in entries.items() if entry.size or entry.position}
    notes = {name: entry for name, entry in entries.items() if name not in boxes}
    from_file = Scene(tuple(_from_file(scene, assets, notes, boxes.keys(), users)))
    for name, (_, where) in notes.items():
        from_file.named(name, f"{where}.name")
    return Scene((*boxes.values(), *from_file))


def _kind(entry: wire.Thing, where: str) -> str | None:
    return named(entry.kind, KINDS, "kind", f"{where}.kind") if entry.HasField("kind") else None


def _heading(entry: wire.Thing, where: str) -> float | None:
    return math.radians(numbers([entry.heading], 1, f"{where}.heading")[0]) if entry.HasField("heading") else None


def _box(entry: wire.Thing, where: str) -> Thing:
    position = numbers(entry.position, 3, f"{where}.position")
    size = numbers(entry.size, 3, f"{where}.size")
    if min(size) <= 0:
        raise OmniMotionError(f"{where}.size: must be over 0 each way, not {shown(list(size))}")
    thing = Thing(entry.name, _kind(entry, where) or "obstacle", position, size, _heading(entry, where) or 0.0)  # type: ignore[arg-type]
    if entry.HasField("steps") and thing.kind != "steps":
        raise OmniMotionError(f'{where}.steps: only a thing of the kind "steps" has them')
    count = entry.steps if entry.HasField("steps") else len(thing.tops)
    if not 1 <= count <= _MOST_STEPS:
        raise OmniMotionError(f"{where}: a flight has from 1 to {_MOST_STEPS} steps, not {count:,}")
    return replace(thing, tops=even_treads(thing.size, count))


def _kind_by_name(name: str) -> str | None:
    words = {word.lower() for word in _WORD.findall(name)}
    return next((kind for kind, own in _KIND_WORDS.items() if words & own), None)


def _from_file(
    scene: wire.Scene,
    assets: Assets,
    notes: dict[str, tuple[wire.Thing, str]],
    replaced: Collection[str],
    users: Sequence[wire.GenerateRequest],
) -> list[Thing]:
    """``notes`` give some nodes a kind or a heading, and boxes stand in for those that are ``replaced``."""
    timeline = [entry for user in users for entry in user.timeline]
    held = {getattr(entry, "with") for entry in timeline}
    mounted = {entry.on for entry in timeline}
    used = {*notes, *replaced, *held, *mounted, *(name for entry in timeline for name in (entry.to, entry.onto))}
    used = (used | {look.at for user in users for look in user.look}) - {""}
    scale = scene.file_scale if scene.HasField("file_scale") else 1
    if not 1 / _MOST_SCALE <= scale <= _MOST_SCALE:
        raise OmniMotionError(f"scene.file_scale: must be from {1 / _MOST_SCALE:g} to {_MOST_SCALE:,}, not {scale:g}")
    file = assets.scene_file(scene.file)
    nodes = gltf_things.read(file, lambda name, inside: name in used or (not inside and bool(_kind_by_name(name))))
    if len(nodes) > MOST_THINGS:
        raise OmniMotionError(f"{file.name}: {len(nodes):,} things is over the limit of {MOST_THINGS:,}")
    for node_name, count in Counter(node.name for node in nodes).items():
        if count > 1 and node_name in used and node_name not in replaced:
            raise OmniMotionError(f"{file.name}: {count} nodes are called {shown(node_name)}; give each its own name")

    things = []
    for node in (node for node in nodes if node.name not in replaced):
        note, where = notes.get(node.name, (wire.Thing(), ""))
        triangles = node.triangles * scale
        kind = _kind(note, where)
        if kind is None and node.kind in KINDS:
            kind = node.kind
        kind = kind or ("prop" if node.name in held else _kind_by_name(node.name))
        if kind is None and node.name in mounted:
            kind = "steps" if surveying.has_treads(triangles, node.forward) else "seat"
        heading = _heading(note, where)
        thing = surveying.thing_of(node.name, kind or "obstacle", triangles, node.forward, heading)
        things.append(replace(thing, finish=node.finish and node.finish.turned(quat.about(quat.Y, -thing.heading))))
    return things
