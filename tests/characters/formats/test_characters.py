"""A character comes back whole, or as a clip alone, or as a picture."""

import tracemalloc
from pathlib import Path

import av
import built
import foreign
import glb_player
import numpy as np
import pytest
import rigged
from PIL import Image

import omnimotion
from omnimotion_characters.formats import fbx_binary, fbx_surfaces
from omnimotion_characters.formats.inputs import Input
from omnimotion_motion import quaternions as quat
from omnimotion_motion.skeleton import JOINT

WALK = built.lively(30)


def objects(path, *kinds):
    sections = {record.name: record for record in fbx_binary.decode(Path(path).read_bytes()).records}
    return [record for record in sections["Objects"].children if record.name in kinds]


def model_properties(path, name):
    """For each model by its name and kind, the values of one property if it has it."""
    return {
        model.scalars()[1]: [row.scalars() for row in model.child("Properties70").children if row.scalars()[0] == name]
        for model in objects(path, "Model")
    }


@pytest.mark.parametrize(
    "name", ["rigs/arnaud_maya.fbx", "fbx/maya_kenney_character.fbx", "fbx/motionbuilder_skinned_walk.fbx"]
)
def test_an_fbx_character_keeps_its_records_and_its_takes(shared, folder, command, name):
    source = shared / "samples" / name
    WALK.save("walk.npz")
    command("convert", "walk.npz", "--rig", source, "-o", "stroll.fbx")
    kinds = ("Geometry", "Material", "Deformer", "Pose", "NodeAttribute")
    assert objects("stroll.fbx", *kinds) == objects(source, *kinds)
    assert objects("stroll.fbx", "AnimationStack")[1:] == objects(source, "AnimationStack")
    assert omnimotion.load("stroll.fbx").frames == WALK.frames  # Though a take of its own is longer.

    command("convert", "walk.npz", "--rig", source, "--no-mesh", "-o", "clip.fbx")
    assert objects("clip.fbx", "Geometry", "Material", "Deformer") == []
    assert len(objects("clip.fbx", "AnimationStack")) == 1
    assert foreign.turn_error(omnimotion.load("clip.fbx"), omnimotion.load("stroll.fbx")) < 1
    for written in ("stroll.fbx", "clip.fbx"):
        assert model_properties(written, b"PreRotation") == model_properties(source, b"PreRotation")


def test_a_text_fbx_keeps_its_pre_rotations(shared, folder):
    text = (shared / "samples/fbx/ascii_maya_humanik_no_keys.fbx").read_text()
    row = 'P: "Lcl Translation", "Lcl Translation", "", "A",0,20,0'
    Path("hero.fbx").write_text(text.replace(row, f'P: "PreRotation", "Vector3D", "Vector", "",0,20,5\n{row}', 1))
    rig = omnimotion.load_rig("hero.fbx")
    WALK.save("out.fbx", rig=rig)
    before, after = (
        {name: node.pre_rotation for name, node in zip(graph.names, graph.fbx_nodes, strict=True)}
        for graph in (rig.graph, omnimotion.load_rig("out.fbx").graph)
    )
    assert any(abs(rotation[3]) < 0.99 for rotation in before.values())
    assert all(abs(quat.dot(before[name], rotation)) > 1 - 1e-6 for name, rotation in after.items())


def test_meshes_materials_and_shapes_survive_glb_to_fbx_to_glb(folder, gltf_problems):
    talking = built.stand(5)
    talking.local_rotations[:, JOINT["jaw"]] = quat.about(quat.X, 0.4)
    talking.save("hero.fbx", rig=rigged.save_dressed("hero.glb"))
    talking.save("back.glb", rig="hero.fbx")
    (before,), (after,) = (omnimotion.load_rig(name).surfaces for name in ("hero.glb", "back.glb"))
    for values in ("positions", "uvs"):
        assert np.allclose(
            getattr(after, values)[after.triangles], getattr(before, values)[before.triangles], atol=1e-5
        )
    assert after.materials[0].textures == before.materials[0].textures
    assert after.shapes["jawOpen"][1].sum(0) == pytest.approx(before.shapes["jawOpen"][1].sum(0))
    assert (
        quat.length(
            glb_player.Played("back.glb").skin()[:, after.triangles] - played_skin(talking)[:, before.triangles]
        ).max()
        < 1e-3
    )
    assert gltf_problems("back.glb") == []
    talking.save("again.fbx", rig="hero.fbx")
    shape_curves = [
        node for node in objects("again.fbx", "AnimationCurveNode") if b"DeformPercent" in node.scalars()[1]
    ]
    assert len(shape_curves) == 2


def played_skin(motion):
    motion.save("direct.glb", rig="hero.glb")
    return glb_player.Played("direct.glb").skin()


def test_a_texture_beside_an_fbx_goes_into_the_result(folder):
    WALK.save("embedded.fbx", rig=rigged.save_dressed("hero.glb"))
    file = fbx_binary.decode(Path("embedded.fbx").read_bytes())
    section = next(record for record in file.records if record.name == "Objects")
    video = section.child("Video")
    (folder / "art" / "textures").mkdir(parents=True)
    (folder / "art/textures/texture0.png").write_bytes(image := video.child("Content").scalars()[0])
    video.children.remove(video.child("Content"))
    (folder / "art/hero.fbx").write_bytes(fbx_binary.encode(file))
    for name in ("out.fbx", "out.glb"):
        WALK.save(name, rig="art/hero.fbx")
        assert image in Path(name).read_bytes()


def test_only_pictures_are_taken_from_beside_an_fbx(folder):
    for name in ("notes.txt", "skin.png"):
        Path(name).write_text(name)
    rig = Input("hero.fbx", b"", folder=folder)
    assert fbx_surfaces.image_beside(rig, ["notes.txt"]) == b""
    assert fbx_surfaces.image_beside(rig, ["", "C:\\art\\skin.png"]) == b"skin.png"


def test_a_mesh_packed_with_draco_comes_back_only_in_its_own_format(folder, refusal, command):
    document, binary = foreign.split_glb(Path(rigged.tubes().save("hero.glb")).read_bytes())
    document["meshes"][0]["primitives"][0]["extensions"] = {"KHR_draco_mesh_compression": {"bufferView": 0}}
    rigged.write_glb("hero.glb", document, binary)
    WALK.save("walk.npz")
    assert "packed with Draco; --no-mesh" in refusal("convert", "walk.npz", "--rig", "hero.glb", "-o", "out.fbx")
    command("convert", "walk.npz", "--rig", "hero.glb", "-o", "out.glb")
    assert glb_player.Played("out.glb").document["meshes"] == document["meshes"]


def test_a_concave_face_is_cut_into_triangles_that_cover_it():
    outline = np.array([[0, 0], [4, 0], [4, 3], [3, 3], [3, 1], [1, 1], [1, 3], [0, 3]], float)
    corners = np.pad(outline, ((0, 0), (0, 1)))
    triangles, _ = fbx_surfaces._triangulated(np.array([[0, 8]]), corners)
    first, second, third = corners[triangles.T]
    assert np.abs(np.cross(second - first, third - first)[:, 2]).sum() / 2 == pytest.approx(8)


@pytest.mark.parametrize("rig", [["--rig", "hero.glb"], []])
def test_no_mesh_gives_the_skeleton_and_the_clip_alone(folder, command, gltf_problems, rig):
    rigged.save_dressed("hero.glb")
    WALK.save("walk.npz")
    command("convert", "walk.npz", *rig, "-o", "whole.glb")
    command("pack", "walk.npz", *rig, "--no-mesh", "-o", "clip.glb")
    clip, whole = glb_player.Played("clip.glb"), glb_player.Played("whole.glb")
    assert not {"meshes", "materials", "images"} & clip.document.keys()
    assert np.allclose(clip.bones["left_wrist"], whole.bones["left_wrist"], atol=1e-5)
    assert gltf_problems("clip.glb") == []


def test_a_vrma_reads_back_as_the_motion(folder):
    WALK.save("walk.vrma")
    assert foreign.limb_error(WALK, omnimotion.load("walk.vrma").joint_positions()) < 2


def red_and_blue_rows(pixels):
    pixels = pixels.astype(int)
    return [np.flatnonzero((pixels[..., own] > pixels[..., other] + 80).any(1)) for own, other in ((0, 2), (2, 0))]


def test_pictures_and_videos_show_the_character_in_its_colours_at_a_chosen_size(folder, command):
    rigged.save_dressed("hero.glb")
    WALK[:4].save("walk.npz")
    command("convert", "walk.npz", "--rig", "hero.glb", "-o", "hero.fbx")
    command("convert", "walk.npz", "--rig", "hero.fbx", "--size", "301x400", "-o", "walk.png")
    command("generate", "walk", "--seconds", "0.5", "--rig", "hero.glb", "--size", "320x180", "-o", "walk.mp4")
    with av.open("walk.mp4") as video:
        frame = next(video.decode(video=0)).to_ndarray(format="rgb24")
    for pixels, size in ((np.asarray(Image.open("walk.png")), (400, 301)), (frame, (180, 320))):
        red, blue = red_and_blue_rows(pixels)
        assert pixels.shape[:2] == size
        assert min(len(red), len(blue)) > 0.25 * size[0]
        assert red.mean() < blue.mean()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--size", "big", "-o", "a.png"], "as in 1280x720"),
        (["--size", "9000x100", "-o", "a.png"], "from 32 to 4,096"),
        (["--size", "301x400", "-o", "a.mp4"], "must be even"),
        (["--size", "300x400", "-o", "a.glb"], "is for .mp4 and .png"),
        (["--no-mesh", "-o", "a.mp4"], "with no mesh"),
    ],
)
def test_a_size_or_no_mesh_that_makes_no_sense_is_refused(refusal, flags, message):
    assert message in refusal("generate", "walk", *flags)


@pytest.mark.parametrize("ending", ["glb", "fbx", "bvh"])
def test_bones_that_only_ride_along_take_no_memory_for_each_frame(folder, ending):
    character = rigged.tubes()
    for number in range(500):
        character.add_bone(
            f"strand{number}", "head" if number % 10 == 0 else f"strand{number - 1}", (0, 1.7, -0.1 - number % 10 / 50)
        )
    rig = omnimotion.load_rig(character.save("hairy.glb"))
    peaks = []
    for frames in (800, 1400):
        motion = built.stand(frames)
        tracemalloc.start()
        motion.save(f"out.{ending}", rig=rig)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert (peaks[1] - peaks[0]) / 600 / 500 < 30  # One key for one bone is 40 bytes.
