import built
import foreign
import numpy as np
import pytest

from omnimotion import Puppet, load_rig
from omnimotion_characters.body import mesh
from omnimotion_motion import quaternions as quat

KICK = built.kick()


def posed(puppet, motion, frame):
    turns, shifts = (track[frame] for track in puppet.moves(motion))
    return np.einsum("vj,vji->vi", puppet.weights, quat.rotate(turns, puppet.vertices[:, None]) + shifts)


def test_the_built_in_body_moves_as_it_is_rendered():
    rotations, positions = (track[40] for track in KICK.world_pose())
    assert np.abs(posed(Puppet(), KICK, 40) - mesh.load("full").posed(rotations, positions)).max() < 1e-4


def test_our_own_glb_as_a_rig_has_the_same_skin(folder):
    KICK.save("own.glb")
    ours, rigged = (posed(puppet, KICK, 40) for puppet in (Puppet(), Puppet(load_rig("own.glb"))))
    assert quat.length(ours - rigged[: len(ours)]).mean() < 0.02


def test_a_rig_with_no_skin_shows_its_bones_at_our_size_and_in_our_axes(folder):
    (folder / "rig.bvh").write_text(
        foreign.rig(built.lively(), rest="a").turned(quat.between(quat.Y, quat.Z), 100).bvh()
    )
    vertices = posed(Puppet(load_rig("rig.bvh")), KICK, 40)
    assert quat.length(KICK.joint_positions()[40, :22, None] - vertices).min(1).max() < 0.05


@pytest.mark.parametrize(
    "name", ["cesium_man.gltf", "cryptovoxels.vrm", "mannequiny.glb", "unreal_named_mannequin.glb"]
)
def test_other_peoples_characters_stand_on_the_floor(shared, name):
    vertices = posed(Puppet(load_rig(shared / "samples/rigs" / name)), KICK, 0)
    assert len(vertices) > 500
    assert abs(vertices[:, 1].min()) < 0.08
    assert 1.5 < vertices[:, 1].max() < 2.6
