"""Each public source, on files built to its makers' layout."""

import numpy as np
import pytest
from downloads import CASES, write

from omnimotion_backend.stores.datasets import Dataset
from omnimotion_dataset import importer, sources
from omnimotion_motion import quaternions as quat
from omnimotion_motion.skeleton import JOINT, PARTS, RELAXED


def test_every_source_has_a_case():
    assert set(CASES) == set(sources.table())
    assert len(CASES) == 30


@pytest.mark.parametrize("kind", list(CASES))
def test_a_source_comes_in_upright_with_its_labels_split_and_links(folder, kind):
    case = CASES[kind]
    for name, content in case.files.items():
        write(folder / name, content)
    report = importer.add("set", folder, kind)
    assert (report.added, report.refused, report.notes) == (case.takes, [], [])
    dataset = Dataset("set")
    assert dataset.origins()[sources.named(kind).title].terms
    for take in dataset:
        kinds = [link.kind for link in take.links]
        assert (take.frames, take.split) == (case.frames, case.split)
        assert [caption.text for caption in take.captions if not caption.fact] == [case.caption] * bool(case.caption)
        assert {name: kinds.count(name) for name in kinds} == case.links
        assert all(dataset.take(link.name) for link in take.links if link.kind == "partner")
        motion = dataset.motion(take)
        if kind == "taco":
            assert np.flatnonzero(motion.captured).tolist() == PARTS["left_hand"] + PARTS["right_hand"]
            assert np.allclose(quat.to_axis_angle(motion.local_rotations[30, 25:]), 0.25, atol=0.01)
            continue
        heights = motion.joint_positions()[..., 1].mean(0)
        assert heights[JOINT["head"]] > 1.4
        assert heights[JOINT["left_wrist"]] > heights[JOINT["right_wrist"]] + 0.2
        assert motion.root_position[-1, 2] > 1
        assert np.abs(quat.dot(motion.local_rotations[:, 25:], RELAXED[25:])).min() > 0.99


@pytest.mark.parametrize("inside", ["motion_data/smplx_322/idea400", "idea400"])
def test_idea400_keeps_the_split_of_motion_x(folder, inside):
    (motion, *_) = CASES["idea400"].files.values()
    for split in ("train", "val", "test"):
        write(folder / inside / f"subset_0000/{split}_take.npy", motion)
        write(folder / f"{split}.txt", f"humanml/M012640\nidea400/subset_0000/{split}_take\n")
    importer.add("set", folder, "idea400")
    assert sorted(take.split for take in Dataset("set") if f"/{take.split}_take" in take.file) == [
        "test",
        "train",
        "val",
    ]


def test_partners_can_be_put_back_beside_each_other(folder):
    for name, content in CASES["aioz"].files.items():
        write(folder / name, content)
    importer.add("set", folder, "aioz")
    first, _, third = sorted(Dataset("set"), key=lambda take: take.part)
    into_first = np.array(first.from_source) @ np.linalg.inv(third.from_source)
    assert np.allclose(into_first[:3, 3], [2, 0, 0], atol=0.01)
