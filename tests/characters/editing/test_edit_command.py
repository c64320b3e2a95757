"""``--edit`` and ``pack``, from the command to the file."""

import built
import foreign
import numpy as np
import pytest

import omnimotion
from omnimotion_characters import formats


def test_the_command_and_python_both_give_a_bvh_back_on_its_own_skeleton(folder, command, generator):
    (folder / "take.bvh").write_text(foreign.rig(built.walk(), "xsens", "a").with_twist_bones().bvh())
    command("generate", "--edit", "take.bvh", "--between", "1.5:2.5", "--seed", 1, "-o", "new.bvh")
    old, new = ((folder / name).read_text().splitlines() for name in ("take.bvh", "new.bvh"))
    differing = [number for number, (first, second) in enumerate(zip(old, new, strict=True)) if first != second]
    assert differing == list(range(len(old) - 120 + 45, len(old) - 120 + 75))
    generator.generate(edit="take.bvh", between=(1.5, 2.5), seed=1).save("python.bvh")
    assert np.abs(np.loadtxt("python.bvh", skiprows=len(old) - 120) - np.loadtxt(new[-120:])).max() < 0.5


def test_take_chooses_which_clip_of_a_pack_is_edited(folder, command, refusal):
    omnimotion.save_clips({"stroll": built.walk(), "idle": built.stand()}, "pack.glb")
    command(
        "generate", "jump", "--edit", "pack.glb", "--take", "idle", "--between", "0.5:2.5", "--seed", 1, "-o", "new.glb"
    )
    stroll, idle = formats.read("new.glb")
    assert (stroll.take, idle.take) == ("stroll", "idle")
    assert built.apart(stroll.motion, built.walk()) < 1e-4
    assert built.apart(idle.motion, built.stand()) > 0.1
    assert "that --edit names" in refusal("generate", "walk", "--take", "idle", "-o", "other.glb")


@pytest.mark.parametrize("ending", ["glb", "fbx"])
def test_pack_takes_our_clip_and_not_the_characters_longer_one(folder, command, ending):
    built.walk(frames=150).save(f"hero.{ending}")
    built.kick().save(f"kick.{ending}", rig=f"hero.{ending}")
    printed = command("pack", f"kick.{ending}", "-o", "moves.glb")
    assert 'packed "kick", and left out hero' in printed
    assert built.apart(omnimotion.load("moves.glb"), built.kick()) < 0.05


def test_pack_takes_the_longest_of_other_clips_and_names_the_rest(folder, command):
    rig = foreign.rig(built.walk(frames=20))
    (folder / "pack.fbx").write_text(foreign.fbx(rig, ["first", "second"]))
    assert 'packed "first", and left out second' in command("pack", "pack.fbx", "-o", "moves.glb")
