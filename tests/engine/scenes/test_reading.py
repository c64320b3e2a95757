from dataclasses import replace

import built
import foreign
import furnished
import numpy as np
import pytest
import trimesh
from PIL import Image

from omnimotion_engine import planning, requests
from omnimotion_motion.errors import OmniMotionError


@pytest.fixture(scope="module")
def room(tmp_path_factory):
    return furnished.save_room(tmp_path_factory.mktemp("room") / "room.glb")


def plan(file, *timeline, **scene):
    timeline = timeline or [{"text": "waves"}]
    return planning.plan(requests.parse({"scene": {"file": file, **scene}, "timeline": timeline}))


def test_a_chair_of_many_parts_is_one_seat_that_faces_away_from_its_back(room):
    scene = plan(room).scene
    assert {thing.name: thing.kind for thing in scene} == {
        "Room": "obstacle",
        "Chair.001": "seat",
        "Cube.007": "obstacle",
    }
    chair = scene.named("Chair.001", "")
    assert np.degrees(chair.heading) == pytest.approx(-60, abs=0.1)
    assert chair.position == pytest.approx([-1, 0, 5], abs=1e-3)
    assert (chair.tops[0].height, *chair.tops[0].z) == pytest.approx((0.47, -0.18, 0.22), abs=1e-3)


def test_a_flight_is_known_by_its_shape_whichever_way_its_vertices_are_turned(room):
    steps = plan(room, {"text": "climbs", "on": "Cube.007"}).scene.named("Cube.007", "")
    assert np.degrees(steps.heading) == pytest.approx(20, abs=0.1)
    assert [top.height for top in steps.tops] == pytest.approx([0.18, 0.36, 0.54, 0.72], abs=1e-3)
    assert [np.diff(top.z)[0] for top in steps.tops] == pytest.approx([0.3] * 4, abs=1e-3)


def test_a_route_takes_the_door_of_a_room_that_is_one_mesh(room):
    places = plan(room, {"text": "walks", "to": "Chair.001"}).blocking.aims["position"]
    assert places[np.abs(places[:, 2] - 2.05).argmin(), 0] == pytest.approx(1.95, abs=0.15)


def test_the_request_can_say_what_a_node_is_or_put_a_box_in_its_place(room):
    things = [{"name": "Cube.007", "kind": "seat", "heading": 90}, furnished.thing("Room", [9, 0, 9], [1, 1, 1])]
    scene = plan(room, things=things).scene
    assert (scene.named("Cube.007", "").kind, scene.named("Cube.007", "").heading) == ("seat", np.pi / 2)
    assert [thing.size.tolist() for thing in scene if thing.name == "Room"] == [[1, 1, 1]]
    with pytest.raises(OmniMotionError, match=r'things\[0\].name: .* did you mean "Cube.007"'):
        plan(room, things=[{"name": "Cube.07", "kind": "seat"}])


def test_a_files_lengths_are_scaled_and_a_boxs_are_not(room):
    scene = plan(room, file_scale=1.5, things=[furnished.thing("crate", [9, 0, 9], [1, 1, 1])]).scene
    chair = scene.named("Chair.001", "")
    assert (*chair.position, chair.tops[0].height) == pytest.approx((-1.5, 0, 7.5, 0.705), abs=1e-3)
    assert scene.named("crate", "").position.tolist() == [9, 0, 9]
    for scale in (0, -1, 1e9):
        with pytest.raises(OmniMotionError, match=r"scene\.file_scale: must be from 0\.0001 to 10,000"):
            plan(room, file_scale=scale)


@pytest.mark.parametrize(
    ("name", "spoil", "message"),
    [
        ("cut.glb", lambda content: content[:2000], "cut off"),
        ("empty.glb", lambda _: b"", "is empty"),
        ("room.fbx", lambda content: content, "must be a .glb or a .gltf"),
        ("bare.gltf", lambda _: b'{"nodes": [{"name": "a"}]}', "has no meshes"),
        ("odd.gltf", lambda _: b'{"nodes": [{"mesh": 3, "children": [7]}]}', "not a readable glTF"),
        ("twins.glb", lambda content: content.replace(b'"Cube.007"', b'    "Room"'), "2 nodes are called 'Room'"),
    ],
)
def test_a_bad_file_is_refused_by_name(room, tmp_path, name, spoil, message):
    (tmp_path / name).write_bytes(spoil(room.read_bytes()))
    with pytest.raises(OmniMotionError, match=f"{name}: .*{message}"):
        plan(tmp_path / name, {"text": "walks", "to": "Room"})


def test_things_keep_their_materials_in_files_and_pictures(folder, gltf_problems):
    stripes = Image.fromarray(np.array([[[0, 0, 255], [0, 255, 0]]], np.uint8))
    material = trimesh.visual.material.PBRMaterial("striped", baseColorTexture=stripes, roughnessFactor=0.25)
    room = trimesh.Scene()
    for name, x in (("left", 0.8), ("right", -0.8)):
        crate = trimesh.creation.box(bounds=[[-0.3, 0, -0.3], [0.3, 0.6, 0.3]])
        crate.visual = trimesh.visual.TextureVisuals(crate.vertices[:, :2] * 1.6 + [0.5, 0], material)
        room.add_geometry(crate, node_name=name)
        room.graph.update(name, matrix=trimesh.transformations.compose_matrix(angles=[0, 0.4, 0], translate=[x, 0, 0]))
    room.export("room.glb")
    motion = replace(built.stand(3), scene=plan(folder / "room.glb").scene)
    for name in ("out.glb", "out.fbx", "out.png"):
        motion.save(name)

    assert gltf_problems("out.glb") == []
    assert len(foreign.split_glb((folder / "out.glb").read_bytes())[0]["images"]) == 1
    written = trimesh.load("out.glb", process=False)
    matrix, mesh = written.graph["left"]
    crate = written.geometry[mesh]
    assert (crate.visual.material.name, crate.visual.material.roughnessFactor) == ("striped", 0.25)
    as_modelled = trimesh.transform_points(crate.vertices, np.linalg.inv(room.graph["left"][0]) @ matrix)
    assert crate.visual.uv == pytest.approx(as_modelled[:, :2] * 1.6 + [0.5, 0], abs=1e-4)
    assert (crate.vertex_normals[crate.faces] * crate.face_normals[:, None]).sum(-1).min() > 0.999
    in_fbx = (folder / "out.fbx").read_bytes()
    assert (in_fbx.count(b"striped"), in_fbx.count(b"\x89PNG")) == (1, 1)
    (red, green, blue) = np.asarray(Image.open("out.png").convert("RGB")).T
    assert ((blue > 100) & (green < 40)).any()
    assert ((green > 100) & (red < 40)).any()
