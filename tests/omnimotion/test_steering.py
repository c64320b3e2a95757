import numpy as np
import pytest
import sounds

from omnimotion import OmniMotionError
from omnimotion_motion import quaternions as quat
from omnimotion_motion.audio import Sound, loudness
from omnimotion_motion.motion import joined
from omnimotion_training.evaluation import rhythm
from omnimotion_training.evaluation.checks import CHECKS
from omnimotion_training.evaluation.figure import Figure


def played(generator, text, seconds, changes, **arguments):
    """A motion played ten times a second, with changes at some of those tenths."""
    with generator.steer(text, seed=1, **arguments) as live:
        pieces = []
        for tenth in range(10 * seconds):
            if tenth in changes:
                assert live.change(**changes[tenth]) == pytest.approx(tenth / 10 + 0.1, abs=0.05)
            pieces.append(live.advance(tenth / 10))
            assert sum(piece.seconds for piece in pieces) <= tenth / 10 + 0.2 + 1.01 / pieces[0].fps
    return joined(pieces)


def test_a_new_prompt_shows_within_half_a_second_with_no_jump(generator):
    steady, steered = (played(generator, "a person walks", 5, changes) for changes in ({}, {20: {"text": "jump"}}))
    apart = quat.length(steered.joint_positions() - steady.joint_positions()).max(1)
    assert apart[:64].max() == 0
    assert apart[72] > 0.03
    assert np.abs(np.diff(steered[57:69].world_pose(22)[1], 2, axis=0)).max() < 0.06


def test_a_new_prompt_takes_over_from_a_jog(generator):
    def follows(action, text, seed):
        with generator.steer("a person jogs", seed=seed) as live:
            live.advance(2)
            live.change(text)
            return CHECKS[action](Figure(live.advance(6.5)))

    asked = {"walk-left": "a person sidesteps to the left", "squats": "a person does a squat"}
    assert sum(follows(*case, seed) for case in asked.items() for seed in range(6)) >= 8


def test_a_path_stays_in_force_through_a_new_prompt_until_it_is_cleared(generator):
    path = {"request": {"path": [{"time": 8, "x": 4, "z": 3}]}}
    kept = played(generator, "a person walks", 9, {10: path, 30: {"text": "a person marches"}}, fps=60)
    assert np.allclose(kept.root_position[480, ::2], [4, 3], atol=0.01)
    cleared = played(generator, "a person walks", 9, {10: path, 30: {"clear": ["path"]}})
    assert quat.length(cleared.root_position[240, ::2] - [4, 3]) > 0.3


def test_a_line_begins_at_once_and_goes_on_through_a_change(generator, folder):
    line = sounds.write(folder / "line.wav", sounds.voice(4))
    motion = played(generator, "a person stands", 6, {10: {"speech": line}, 30: {"text": "a person walks"}})
    assert rhythm.correlation(rhythm.jaw_opening(motion)[34:], loudness(Sound.read(line).speech)) > 0.5


def test_what_cannot_be_steered_is_refused(generator):
    with generator.steer("walk") as live:
        for change, message in (({"seed": 3}, "'seed' cannot change"), ({"clear": ["hat"]}, "'hat' cannot change")):
            with pytest.raises(OmniMotionError, match=message):
                live.change(**change)
        with pytest.raises(OmniMotionError, match="playhead"):
            live.advance(float("nan"))
        assert live.advance(0).frames == 7
