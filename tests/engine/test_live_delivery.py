from dataclasses import replace

import built
import numpy as np
import pytest

from omnimotion_engine import faces
from omnimotion_engine.acting import Actor, Script
from omnimotion_engine.constraints import Constraints
from omnimotion_engine.finishing import Delivery
from omnimotion_engine.live_delivery import LiveDelivery
from omnimotion_engine.plan import Plan, Segment
from omnimotion_motion.face.moods import MoodSpan


@pytest.mark.parametrize("fps", [12, 30, 50])
def test_frames_finished_ahead_are_those_finished_when_due_whatever_changes(fps):
    walk = built.walk()
    other = replace(walk[::-1], root_position=walk.root_position + 1)
    calm = Script(3)
    happy = Script(3, moods=(MoodSpan("happy", 0.5, 9),))
    ahead = LiveDelivery(3, fps)
    delivery = Delivery(Plan((Segment("", 999),), 3, fps=fps))
    actor = Actor()
    first = 0
    for count in [1, 1, 3, 2, 1, 7, 1, 1, 30, 2, 1, 1, 5]:
        motion = other if 7 <= first < 16 else walk
        script = happy if first >= 17 else calm
        piece = motion[first : first + count]
        first += count
        made = ahead.add(piece, motion[first:], script)
        due = delivery.add(piece, Constraints())
        assert (made is None) == (due is None)
        if due:
            expected = faces.act(actor, due, script, Constraints())
            for name in ("local_rotations", "root_position", "face"):
                np.testing.assert_allclose(getattr(made, name), getattr(expected, name), atol=1e-5)
    assert ahead.delivered_frames > 50 * fps / 30
