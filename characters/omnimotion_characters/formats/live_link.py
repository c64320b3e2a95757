"""Read and write the CSV files of Epic's Live Link Face: a timecode and ARKit's weights on each line."""

import csv
import io
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy import ndarray

from omnimotion_characters.formats.inputs import Input
from omnimotion_characters.formats.limits import check_timing
from omnimotion_characters.retargeting.animation import Recording
from omnimotion_motion.errors import OmniMotionError
from omnimotion_motion.face.shapes import FACE_SHAPES, SHAPE, SHAPE_COUNT
from omnimotion_motion.motion import Motion

_SWAPPED = {"jawLeft": "jawRight", "jawRight": "jawLeft", "mouthLeft": "mouthRight", "mouthRight": "mouthLeft"}
_SHAPES = [_SWAPPED.get(name, name) for name in FACE_SHAPES]
"""In the app's order, for readers that go by position."""
_ANGLES = [part + angle for part in ("Head", "LeftEye", "RightEye") for angle in ("Yaw", "Pitch", "Roll")]
"""Written as zeros and not read: the head turns with the body, and the eyes with their shapes."""
_COLUMN = {name.lower(): column for name, column in SHAPE.items()}
_TIMECODE = re.compile(r"(\d\d?):(\d\d):(\d\d)[:;](\d{1,3}(?:[.,]\d+)?)")
_RATES = (24, 25, 30, 48, 50, 60, 120)
_APP_RATE = 60
_DAY_SECONDS = 24 * 3600
_LEEWAY = 0.5
"""A calibrated take strays a little outside 0 to 1. One that strays further is on another scale."""


@dataclass(frozen=True)
class Capture:
    seconds: ndarray
    """(lines,) from the first line. A phone drops frames, so the steps need not be even."""
    face: ndarray
    """(lines, 52)."""
    recorded: ndarray
    """(52,) bool: the shapes that it has a column for."""

    def at(self, seconds: ndarray) -> ndarray:
        return np.stack([np.interp(seconds, self.seconds, weights) for weights in self.face.T], 1).astype(np.float32)

    def motion(self) -> Motion:
        """The face, on a body that stands still."""
        fps = round(1 / np.median(np.diff(self.seconds))) if len(self.seconds) > 1 else _APP_RATE
        frames = round(self.seconds[-1] * fps) + 1
        check_timing(frames, fps)
        still = Motion.at_rest()[np.zeros(frames, int)]
        return Motion.of(still.local_rotations, still.root_position, fps).with_face(self.at(np.arange(frames) / fps))


def parse(text: str) -> Capture:
    # A spreadsheet in a land of decimal commas saves with semicolons.
    delimiter = re.match(r'\s*"?timecode"?\s*([,;\t])', text, re.IGNORECASE)
    if not delimiter:
        raise OmniMotionError("not a take from Live Link Face, whose first column is Timecode")
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter[1])
    try:
        (_, header), *lines = [(reader.line_num, cells) for cells in reader if any(cell.strip() for cell in cells)]
    except csv.Error as error:
        raise OmniMotionError(f"line {reader.line_num}: {error}") from error
    names = [name.strip().lower() for name in header]
    columns = {place: _COLUMN[name] for place, name in enumerate(names) if name in _COLUMN}
    if not columns:
        raise OmniMotionError("none of its columns is a shape of ARKit's, such as JawOpen")
    # While it sees no face, the app writes a timecode and a count of 0.
    lines = [(number, cells) for number, cells in lines if [cell.strip() for cell in cells[1:] if cell] != ["0"]]
    if not lines:
        raise OmniMotionError("it has no frames")
    face = np.zeros((len(lines), SHAPE_COUNT), np.float32)
    for row, (number, cells) in enumerate(lines):
        if len(cells) <= max(columns):
            raise OmniMotionError(f"line {number}: {len(cells)} values, but the header names {len(header)}")
        face[row, list(columns.values())] = [_weight(cells[place], number) for place in columns]
    seconds = _seconds([(number, cells[0].strip()) for number, cells in lines])
    seconds, distinct = np.unique(seconds, return_index=True)
    return Capture(seconds, face[distinct].clip(0, 1), np.isin(np.arange(SHAPE_COUNT), list(columns.values())))


def _weight(cell: str, line: int) -> float:
    try:
        weight = float(cell.replace(",", "."))
    except ValueError:
        weight = np.nan
    if not -_LEEWAY <= weight <= 1 + _LEEWAY:
        raise OmniMotionError(f'line {line}: "{cell[:20]}" is not a weight from 0 to 1')
    return weight


def _seconds(timecodes: list[tuple[int, str]]) -> ndarray:
    """The file does not give its rate, which shows in how far the frames count before the second turns."""
    fields = []
    for line, timecode in timecodes:
        if not (match := _TIMECODE.fullmatch(timecode)):
            raise OmniMotionError(f'line {line}: "{timecode[:20]}" is not a timecode, such as 00:00:01:29.000')
        fields.append([float(field.replace(",", ".")) for field in match.groups()])
    hours, minutes, whole_seconds, frames = np.transpose(fields)
    seconds = np.unwrap(hours * 3600 + minutes * 60 + whole_seconds, period=_DAY_SECONDS)
    lowest_rate = 0 if np.ptp(seconds) else 30
    rate = next((rate for rate in _RATES if rate > frames.max() and rate >= lowest_rate), None)
    if rate is None:
        raise OmniMotionError(
            f"its timecodes count to frame {frames.max():.0f}, and the limit is {_RATES[-1]} a second"
        )
    seconds = seconds + frames / rate
    if len(backward := np.flatnonzero(np.diff(seconds) < -1 / rate)):
        raise OmniMotionError(f"line {timecodes[backward[0] + 1][0]}: its timecode is earlier than the one before")
    return seconds - seconds.min()


def as_text(face: ndarray, fps: float, shapes: list[str] = _SHAPES) -> str:
    """Frames at a rate that timecodes do not have fall between those of the app's own rate."""
    rate = int(fps) if fps in _RATES else _APP_RATE
    names = [name[0].upper() + name[1:] for name in shapes] + _ANGLES
    lines = [",".join(["Timecode", "BlendShapeCount", *names])]
    for frame, weights in enumerate(face[:, [SHAPE[name] for name in shapes]].tolist()):
        seconds, thousandths = divmod(round(frame / fps * rate * 1000), rate * 1000)
        timecode = f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}:{thousandths / 1000:06.3f}"
        cells = [f"{weight:.4f}" for weight in (*weights, *[0] * len(_ANGLES))]
        lines.append(",".join([timecode, str(len(names)), *cells]))
    return "\n".join(lines) + "\n"


def read(file: Input) -> list[Recording]:
    return [Recording(parse(file.content.decode("utf-8-sig", "replace")).motion())]


def write(motion: Motion, path: Path) -> None:
    path.write_text(as_text(motion.shown_face(), motion.fps), encoding="utf-8", newline="\n")
