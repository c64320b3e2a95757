import numpy as np
import pytest

from omnimotion_characters.formats import face_shapes
from omnimotion_motion.face.moods import MOODS
from omnimotion_motion.face.shapes import FACE_SHAPES, pose
from omnimotion_motion.face.visemes import VISEMES

OCULUS = [f"viseme_{name}" for name in ("sil", *VISEMES)]
VRM = ["aa", "ih", "ou", "ee", "oh", "blink", "blinkLeft", "blinkRight", "happy", "angry", "sad", "surprised"]


def driven(face, names):
    weights = {names[place]: float(curve[0]) for place, curve in face_shapes.curves(face[None], names).items()}
    return {name: weight for name, weight in weights.items() if weight > 0.01}


@pytest.mark.parametrize(
    "spell",
    [
        str,
        lambda name: name[0].upper() + name[1:],
        lambda name: f"blendShape1.{name}",
        lambda name: name.replace("Left", "_L").replace("Right", "_R"),
        lambda name: name.replace("Left", ".L").replace("Right", ".R"),
        lambda name: "A01_" + "".join(f"_{letter}" if letter.isupper() else letter for letter in name).title(),
        lambda name: f"Head_Mesh__{name}",
    ],
)
def test_arkits_shapes_are_known_under_their_usual_spellings(spell):
    assert [face_shapes.meaning(spell(name)) for name in FACE_SHAPES] == list(FACE_SHAPES)


@pytest.mark.parametrize(
    ("name", "meaning"),
    [
        ("viseme_PP", "PP"),
        ("vrc.v_ou", "U"),
        ("Fcl_MTH_A", "aa"),
        ("あ", "aa"),
        ("Blink_L", "blinkLeft"),
        ("Belly", None),
    ],
)
def test_visemes_and_expressions_are_known(name, meaning):
    assert face_shapes.meaning(name) == meaning


def test_a_rig_with_several_sets_of_shapes_is_moved_by_only_the_finest():
    face = VISEMES["O"] + pose(eyeBlink=1) + MOODS["angry"]
    moved = driven(face, [*FACE_SHAPES, *OCULUS, *VRM, "mouthOpen", "eyesClosed"])
    assert moved == {name: weight for name, weight in zip(FACE_SHAPES, face, strict=True) if weight}


@pytest.mark.parametrize("viseme", ["PP", "FF", "TH", "CH", "SS", "aa", "E", "I", "O", "U"])
def test_a_visemes_own_pose_gives_that_viseme(viseme):
    moved = driven(VISEMES[viseme], [*OCULUS, "jawOpen"])
    assert max(moved, key=moved.get) == f"viseme_{viseme}"
    assert 0.7 < sum(moved.values()) <= 1.0001
    assert "jawOpen" not in moved


def test_five_vowels_shut_for_a_p_and_round_for_an_oo():
    assert driven(VISEMES["PP"], VRM) == {}
    assert driven(VISEMES["U"], VRM)["ou"] > 0.9
    assert driven(VISEMES["aa"] / 2, VRM)["aa"] == pytest.approx(0.5, abs=0.05)


def test_a_lone_jaw_shuts_with_the_lips():
    assert driven(pose(jawOpen=0.5, mouthClose=0.3), ["jawOpen"]) == {"jawOpen": pytest.approx(0.2)}


def test_a_blink_and_a_wink_shut_each_eye_once():
    assert driven(pose(eyeBlink=1), VRM) == {"blink": 1}
    assert driven(pose(eyeBlinkLeft=1), VRM) == {"blinkLeft": 1}
    assert driven(pose(eyeBlink=1), ["blink_l", "blink_r"]) == {"blink_l": 1, "blink_r": 1}


@pytest.mark.parametrize("mood", ["happy", "angry", "sad", "surprised"])
def test_a_mood_gives_its_own_expression(mood):
    assert set(driven(MOODS[mood], VRM)) - {"blink"} == {mood}


def test_the_brows_of_a_stress_are_no_mood():
    assert driven(pose(browInnerUp=0.35, browOuterUp=0.45, eyeWide=0.12), VRM) == {}
    assert driven(np.zeros(52), OCULUS + VRM) == {}
