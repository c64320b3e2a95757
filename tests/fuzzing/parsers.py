"""The parsers of users' files, each as a function of bytes, with sound inputs to start from.

A parser passes if it returns, or raises ``OmniMotionError``. Where it takes several kinds of file, an input's first
byte chooses among them.
"""

import base64
import contextlib
import io
import json
import pickle
import tarfile
import tempfile
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import built
import foreign
import numpy as np
from google.protobuf.message import DecodeError

from omnimotion import OmniMotionError
from omnimotion_backend.rpc import tensors
from omnimotion_characters import formats
from omnimotion_characters.formats.inputs import Input
from omnimotion_characters.retargeting.hints import Hints
from omnimotion_dataset import archives, sources
from omnimotion_dataset.labels import read_captions, read_splits
from omnimotion_dataset.source_labels import SourceLabels
from omnimotion_dataset.tree import Entry, Tree
from omnimotion_engine import planning, requests
from omnimotion_engine.assets import Assets
from omnimotion_motion.goals import Goals
from omnimotion_proto.v1.inference_pb2 import ClipGoals
from omnimotion_proto.v1.request_pb2 import GenerateRequest

WALK = built.lively()
BRIEF = WALK[:4]


@dataclass
class Parser:
    kinds: dict[str, Callable[[bytes], object]]
    samples: Callable[[], list[tuple[str, bytes]]]

    def parse(self, content):
        list(self.kinds.values())[content[0] % len(self.kinds) if content else 0](content[1:])

    def seeds(self):
        return [bytes([list(self.kinds).index(kind)]) + content for kind, content in self.samples()]


@cache
def _scratch():
    return tempfile.TemporaryDirectory()


def _file(content, name="file"):
    (path := Path(_scratch().name, name)).write_bytes(content)
    return path


def _motion(ending):
    return lambda content: formats.parse(Input(f"left{ending}", content))


def _rig(ending):
    return lambda content: formats.parse_rig(Input(f"rig{ending}", content)).tracks(BRIEF, "clip")


def _saved(save, content):
    save(stream := io.BytesIO(), content)
    return stream.getvalue()


def _text(tree):
    return json.dumps(tree, default=lambda array: array.astype(float).round(2).tolist()).encode()


def _bvh_samples():
    rigs = [foreign.rig(BRIEF, naming, rest) for naming in foreign.NAMINGS for rest in ("t", "collapsed")]
    return [(kind, rig.bvh().encode()) for rig in rigs for kind in ("motion", "rig")]


def _gltf_samples():
    character = formats.parse_rig(Input("rig.bvh", foreign.rig(BRIEF).bvh().encode()))
    BRIEF.save(path := Path(_scratch().name, "a.glb"), rig=character)
    document, binary = foreign.split_glb(path.read_bytes())
    document["buffers"][0]["uri"] = "data:;base64," + base64.b64encode(binary).decode()
    plain = _text(document)
    document["extensions"] = {"VRMC_vrm": {"humanoid": {"humanBones": {"hips": {"node": 0}, "head": {"node": 5}}}}}
    document["nodes"][3] |= {"matrix": [*np.eye(4).ravel()[:12], *document["nodes"][3]["translation"], 1]}
    document["animations"][0]["samplers"][1]["interpolation"] = "STEP"
    return [(kind, content) for content in (path.read_bytes(), plain, _text(document)) for kind in ("motion", "rig")]


def _trees():
    fields = foreign.smplx(BRIEF)
    poses = np.concatenate([fields["global_orient"], fields["body_pose"]], 1)
    frames = {str(frame): [{"id": 0, "poses": poses[[frame]], "Th": fields["transl"][[frame]]}] for frame in range(3)}
    return [
        fields | {"betas": np.zeros(10), "gender": "male", "fps": 30, "expression": np.zeros((4, 10))},
        {"poses": poses, "trans": fields["transl"], "mocap_framerate": 60},
        {"smpl_poses": poses, "smpl_trans": fields["transl"], "smpl_scaling": np.ones(1), "seq_name": "a"},
        {"hand": {"pose": np.zeros((4, 48))}},
        {"joints": BRIEF.joint_positions()[:, :22]},
        {"rotations": BRIEF.world_pose(24)[0], "root_positions": BRIEF.root_position},
        frames,
    ]


def _array_samples():
    positions = BRIEF.joint_positions()[:, :22]
    arrays = [positions, foreign.humanml3d(positions), np.array(_trees()[2], object)]
    return [
        *((".json", _text(tree)) for tree in _trees()),
        *((".npy", _saved(np.save, array)) for array in arrays),
        *((".npz", _saved(lambda stream, tree: np.savez(stream, **tree), saved)) for saved in _trees()[:3]),
    ]


def _pickle_samples():
    import joblib
    import torch

    trees = [*_trees(), {"poses": torch.zeros(4, 66)}]
    plain = [json.loads(_text(tree)) for tree in _trees()]
    made = [pickle.dumps(tree, protocol) for tree in trees + plain for protocol in (2, 5)]
    return [(".pkl", content) for content in (*made, _saved(lambda stream, tree: joblib.dump(tree, stream), trees[0]))]


def _mmm_samples():
    import downloads

    start, *frames, end = downloads.mmm().split("<MotionFrame>")
    return [(".xml", "<MotionFrame>".join([start, *frames[:3], end]).encode())]


@cache
def _walk_file():
    WALK.save(path := Path(_scratch().name, "walk.npz"))
    return path.read_bytes()


class _Assets(Assets):
    """Whatever a request names is the same walk."""

    def _open_motion(self, name, where):
        return WALK

    def _input(self, name, where):
        return Input("walk.npz", _walk_file())

    def _open_sound(self, name, where):
        raise OmniMotionError("there is no such sound")

    def _open_rig(self, name):
        raise OmniMotionError("there is no such rig")


def _planned(request):
    plan = planning.plan(request, _Assets())
    return plan.constraints.goals(0, min(plan.frames, 150)), requests.file_name(request)


def _from_wire(kind, use):
    def parse(content):
        with contextlib.suppress(DecodeError):
            use(kind.FromString(content))

    return parse


def _request_samples():
    asked = [
        {"name": "a", "seed": 7, "timeline": [{"text": "walk", "seconds": 4}, {"text": "sit"}], "reference": "a"},
        {"start": {"position": [0, 0, 0], "heading": 9}, "path": [{"time": 2, "x": 0, "z": 2, "heading": 45}]},
        {"targets": [{"time": 1, "joint": "RightWrist", "position": [1.6, 1.7, 3.4], "rotation": [0, 0, 0, 1]}]},
        {"keep": [{"motion": "a", "start": 0, "end": 1, "at": 0, "parts": ["legs"]}, {"motion": "a", "at": 2}]},
        {"edit": {"motion": "a", "start": 0.5, "end": 1}, "text": "jump", "output": {"fps": 60, "format": "fbx"}},
        {"start": {"motion": "a"}, "text": "run", "seconds": 3, "loop": False, "music": []},
    ]
    goals = Goals.free(1)
    goals.headings[:], goals.positions[0, 0] = 1, 0
    return [
        *(("file", _text(request)) for request in asked),
        ("batch", b"\n".join(map(_text, asked[:3]))),
        *(("message", requests.parse(request).SerializeToString()) for request in asked),
        ("goals", tensors.packed_goals(goals).SerializeToString()),
    ]


class _Everywhere(Tree):
    """Has one file, under every name."""

    def __init__(self, content):
        self._entry = Entry("labels", str(_file(content)))

    def topmost(self, pattern):
        return self._entry


def _own_labels(read):
    return lambda content: list(read(Entry("labels", str(_file(content)))))


def _source_labels(content):
    tree, groups = _Everywhere(content), dict.fromkeys(("id", "stem", "file", "style", "gait"), "a")
    for source in sources.table().values():
        labels = SourceLabels(source, tree)
        for ask in (
            labels.cut,
            lambda name, of=labels: of.placing("a", name),
            lambda name, of=labels: of.hints(name, Hints()),
        ):
            with contextlib.suppress(OmniMotionError):
                ask(groups)
        with contextlib.suppress(OmniMotionError):
            source.texts and not source.name_caption and labels.captions(groups)


def _archive(name):
    def unpack(content):
        with tempfile.TemporaryDirectory() as folder:
            archives.unpack(_file(content, name), name, Path(folder, "unpacked"))

    return unpack


def _label_samples():
    with zipfile.ZipFile(zipped := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("takes/a.bvh", "HIERARCHY " * 9)
    with tarfile.open(fileobj=(tar := io.BytesIO()), mode="w") as archive:
        archive.add(_file(b"HIERARCHY"), "takes/a.bvh")
    theirs = [b"a walk#a/DET#0.0#2.5\n", b"0 30 sit down", b"a,train\n", b"STYLE_NAME,a_START,a_STOP\na,1,9\n"]
    theirs += map(_text, ({"((1, 9), None)": {"seg_desc": "stir"}}, {"train": ["a"]}, {"R": np.eye(3)}, ["walk"]))
    return [
        ("captions", _text({"file": "a.bvh", "text": "walk", "start": 1, "end": 2.5})),
        ("split", _text({"train": ["a.bvh"], "val": ["b"], "test": []})),
        ("mapping", _text({"joints": {"pelvis": "Hips", "jaw": None}, "up": [0, 1, 0], "fps": 30, "hands": "mean"})),
        *(("source", source_file) for source_file in theirs),
        ("zip", zipped.getvalue()),
        ("tar", tar.getvalue()[:3072]),
    ]


PARSERS = {
    "bvh": Parser({"motion": _motion(".bvh"), "rig": _rig(".bvh")}, _bvh_samples),
    "gltf": Parser({"motion": _motion(".glb"), "rig": _rig(".glb")}, _gltf_samples),
    "arrays": Parser({ending: _motion(ending) for ending in (".json", ".npy", ".npz")}, _array_samples),
    "pickle": Parser({".pkl": _motion(".pkl")}, _pickle_samples),
    "mmm": Parser({".xml": _motion(".xml")}, _mmm_samples),
    "requests": Parser(
        {
            "file": lambda content: _planned(requests.read(_file(content))),
            "batch": lambda content: [_planned(request) for request in requests.read_batch(_file(content)).values()],
            "message": _from_wire(GenerateRequest, _planned),
            "goals": _from_wire(ClipGoals, lambda goals: tensors.unpacked_goals(goals, 160)),
        },
        _request_samples,
    ),
    "labels": Parser(
        {
            "captions": _own_labels(read_captions),
            "split": _own_labels(read_splits),
            "mapping": lambda content: Hints.read(_file(content)).up_axis,
            "source": _source_labels,
            "zip": _archive("a.zip"),
            "tar": _archive("a.tar"),
        },
        _label_samples,
    ),
}
