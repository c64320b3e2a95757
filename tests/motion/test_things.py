import numpy as np
import pytest

from omnimotion_motion.errors import OmniMotionError
from omnimotion_motion.things import Scene, Thing


def volume(triangles):
    return np.linalg.det(triangles.astype(float)).sum() / 6


def test_a_box_stands_on_its_position_and_faces_outwards():
    crate = Thing("crate", "obstacle", [1, 0.5, 2], [1, 2, 3], np.pi / 2)
    assert np.allclose(crate.triangles.min((0, 1)), [-0.5, 0.5, 1.5], atol=1e-6)
    assert np.allclose(crate.triangles.max((0, 1)), [2.5, 2.5, 2.5], atol=1e-6)
    assert volume(crate.triangles) == pytest.approx(6, abs=1e-4)
    assert volume(crate.scaled(2).triangles) == pytest.approx(48, abs=1e-3)


def test_steps_rise_along_their_heading_in_usual_rises():
    steps = Thing("stairs", "steps", [0, 0, 0], [1, 0.68, 1.2])
    assert [top.height for top in steps.tops] == pytest.approx([0.17, 0.34, 0.51, 0.68])
    assert steps.tops[0].z == pytest.approx((-0.6, -0.3))


def test_a_misspelt_name_gets_the_nearest():
    scene = Scene((Thing("chair", "seat", [0, 0, 0], [1, 1, 1]),))
    assert scene.named("chair", "to").kind == "seat"
    with pytest.raises(OmniMotionError, match="to: the scene has no thing 'chiar'; did you mean \"chair\""):
        scene.named("chiar", "to")
