"""What a file holds and how it is understood, for a user who wants to check or correct that."""

from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from omnimotion_characters import formats
from omnimotion_characters.formats.inputs import Input
from omnimotion_characters.formats.portraits import figure_of
from omnimotion_characters.formats.rigs import Rig
from omnimotion_characters.rendering import strip
from omnimotion_characters.rendering.scene import Scene
from omnimotion_characters.retargeting import skin_check
from omnimotion_characters.retargeting.animation import Recording
from omnimotion_characters.retargeting.followers import NONE
from omnimotion_motion import quaternions as quat
from omnimotion_motion.errors import OmniMotionError
from omnimotion_motion.motion import Motion
from omnimotion_motion.skeleton import BODY_JOINT_COUNT, NAMES

_LANDMARKS = ("head", "left_wrist", "right_wrist", "left_ankle", "right_ankle")
_HEIGHT, _LABELLED_WIDTH, _POSES = 600, 800, 4
_LEFT_COLOUR, _RIGHT_COLOUR, _MIDDLE_COLOUR = (20, 90, 220), (210, 40, 40), (20, 120, 60)
_LABEL_SIZE, _MARGIN, _DOT = 15, 8, 4
_TRIAL_STEP_METRES = 0.5
"""Far enough to show skin that stays behind, and near enough to keep it in the picture."""


@dataclass
class Inspection:
    """A file may be of use as a motion, as a rig, as both or as neither."""

    file: Input
    recordings: list[Recording] = field(default_factory=list)
    motion_problem: str = ""
    rig: Rig | None = None
    """Whenever its joints were found, even if it is then refused."""
    rig_problem: str = ""
    bones: list[str] = field(default_factory=list)

    @property
    def joints(self) -> dict[str, str]:
        """Our joints, each with the file's name for it."""
        found = self.rig.humanoid.found if self.rig else {}
        return {NAMES[joint]: self.bones[found[joint]] for joint in sorted(found)}

    @property
    def followers(self) -> dict[str, str]:
        """The other bones that have skin or are Unreal's, and that do not simply go with their parents."""
        if self.rig is None:
            return {}
        following = self.rig.following
        skinned = self.rig.skin.skinned if self.rig.skin else np.zeros(len(self.bones), bool)
        others = set(self.rig.keyed_nodes) - {*self.rig.humanoid.found.values()}
        listed = [node for node in sorted(others) if skinned[node] or node in following.snapped]
        return {self.bones[node]: NAMES[following.drivers[node]] for node in listed if following.drivers[node] != NONE}

    @property
    def twists(self) -> dict[str, float]:
        return {self.bones[node]: share for node, share in self.rig.following.twists.items()} if self.rig else {}

    def mapping(self) -> dict[str, Any] | None:
        """A mapping file that says what was chosen; nothing for a kind of file that names no joints."""
        if not self.bones:
            return None
        given = self.file.hints.model_dump(exclude_defaults=True)
        joints = self.joints or dict.fromkeys(_LANDMARKS, "?")
        chosen = {"joints": joints | self.file.hints.joints, "follow": self.followers | self.file.hints.follow}
        return given | chosen

    def picture(self, recording: Recording | None) -> Image.Image | None:
        """The character with its joints named, beside a take or else a trial pose."""
        if self.rig is None:
            return strip.draw(recording.motion, 2 * _POSES, _HEIGHT // 2) if recording else None
        motion = recording.motion if recording else skin_check.trial_motion(_TRIAL_STEP_METRES)
        shown = motion[np.unique(np.linspace(0, motion.frames - 1, _POSES).round().astype(int))]
        poses = strip.draw(shown, _POSES, _HEIGHT, figure_of(self.rig, shown, "none"), times=False)
        picture = Image.new("RGB", (_LABELLED_WIDTH + poses.width, _HEIGHT))
        picture.paste(_labelled(self.rig), (0, 0))
        picture.paste(poses, (_LABELLED_WIDTH, 0))
        return picture


def inspect(file: Input) -> Inspection:
    found = Inspection(file)
    try:
        found.recordings = formats.parse(file)
    except OmniMotionError as error:
        found.motion_problem = _cause(error, file)
    if PurePath(file.name).suffix.lower() not in formats.RIGS:
        return found
    try:
        graph, example = formats.parse_character(file)
        found.bones = list(graph.names)
        with formats.blaming(file.name):
            found.rig = Rig(file, graph, example)
            found.rig.check_skin()
    except OmniMotionError as error:
        found.rig_problem = _cause(error, file)
    return found


def _cause(error: OmniMotionError, file: Input) -> str:
    return str(error).removeprefix(file.name).lstrip(":, ")


def _labelled(rig: Rig) -> Image.Image:
    """In a T-pose, with a line from each of the body's joints to our name for it."""
    standing = Motion.at_rest()
    scene = Scene(standing, 0, figure_of(rig, standing, "none"))
    picture = scene.draw(0, _LABELLED_WIDTH, _HEIGHT)
    humanoid = rig.humanoid
    places = quat.rotate(quat.inverse(humanoid.to_scene), humanoid.pose(standing, "none").positions[0]) / humanoid.scale
    marks = scene.marks(0, places, _LABELLED_WIDTH, _HEIGHT).tolist()
    body = sorted((joint for joint in humanoid.found if joint < BODY_JOINT_COUNT), key=lambda joint: marks[joint][1])
    pen = ImageDraw.Draw(picture)
    on_left = [joint for joint in body if NAMES[joint].startswith("left")]
    # The character faces us, so its left is the picture's right.
    columns = ((on_left, _LABELLED_WIDTH - _MARGIN, "rm"), ([j for j in body if j not in on_left], _MARGIN, "lm"))
    for joints, edge, anchor in columns:
        for joint, row in zip(joints, np.linspace(0.1, 0.9, len(joints)) * _HEIGHT, strict=True):
            name = NAMES[joint]
            colour = _LEFT_COLOUR if joint in on_left else _RIGHT_COLOUR if "right" in name else _MIDDLE_COLOUR
            reach = (pen.textlength(name, font_size=_LABEL_SIZE) + _MARGIN) * (-1 if joint in on_left else 1)
            pen.text((edge, row), name, colour, anchor=anchor, font_size=_LABEL_SIZE)
            pen.line([(edge + reach, row), tuple(marks[joint])], colour)
            pen.circle(marks[joint], _DOT, colour)
    return picture
