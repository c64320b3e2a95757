"""Check a request's values, open what it names, and settle what it leaves open."""

import math
import re
import secrets
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise

import numpy as np
from numpy import ndarray

from omnimotion_characters import formats
from omnimotion_characters.formats.limits import check_fps, check_timing
from omnimotion_engine import attention, faces, playback, spatial
from omnimotion_engine.assets import Assets
from omnimotion_engine.durations import (
    DEFAULT_SECONDS,
    MAX_SECONDS,
    MIN_SECONDS,
    checked_seconds,
    given_seconds,
    lengths_of,
)
from omnimotion_engine.editing import EditedSpan
from omnimotion_engine.lengths import CLIP_FRAMES
from omnimotion_engine.plan import WAITING, Plan, Segment
from omnimotion_engine.requests import shown
from omnimotion_engine.scenes.setting import Setting
from omnimotion_motion import features, feet, signals, transforms
from omnimotion_motion.audio import Cue, Sound
from omnimotion_motion.cleanup import plant_feet
from omnimotion_motion.errors import OmniMotionError
from omnimotion_motion.motion import Motion
from omnimotion_motion.timing import FPS
from omnimotion_proto.v1.request_pb2 import GenerateRequest, StageRequest

MAX_TEXT_CHARACTERS = 1000
MAX_ENTRIES = {
    "timeline": 1000,
    "music": 1000,
    "speech": 1000,
    "keep": 1000,
    "moods": 1000,
    "path": 200_000,
    "targets": 200_000,
}
MAX_AUDIO_SECONDS = 7500
"""Of all a request's files: enough for an hour each of music and of speech, which take 500 MB."""
_AUDIO_MARGIN = 60
"""So many seconds past a motion's end are decoded too, for the sound's level and its beat."""
AUDIO_PROMPTS = {"speech": "a person stands and talks", "music": "a person dances"}
_DANCING = re.compile(r"\b\w*danc(e|es|er|ing)\b", re.IGNORECASE)
_SHORTEST_WAIT_FRAMES = 45
"""In a shorter gap between sounds, the body goes on as it was."""
_LIVELY_METRES = 0.02
"""Joints that move more than this in a frame count as no livelier, so that a glitch does not choose the clip."""


def plan(request: GenerateRequest, assets: Assets | None = None) -> Plan:
    assets = assets or Assets()
    output = request.output
    check_form(request)
    texts = prompts(request)
    edit = assets.edit(request)
    edited = assets.motion(request.edit.motion, "edit.motion") if request.HasField("edit") else None
    fps = output.fps if output.HasField("fps") else edited.fps if edited else FPS
    check_fps(fps)
    music, speech = cues(request, assets, _stated_seconds(request, edited))

    if edited:
        natural_seconds: float | None = math.ceil(edited.seconds * FPS - 1e-6) / FPS
    else:
        natural_seconds = max((end / FPS for _, end in audio_spans(music, speech)), default=None)
    setting = Setting(request, assets)
    paced = setting.natural_seconds(texts, given_seconds(request), DEFAULT_SECONDS, MAX_SECONDS)
    lengths = lengths_of(request, natural_seconds, spatial.last_second(request), paced)
    # Ends are rounded rather than lengths, so that rounding does not add up along a timeline.
    ends = [0, *(round(end * FPS) for end in accumulate(lengths))]
    frames = ends[-1]
    check_timing(frames * max(fps / FPS, 1), fps)
    for kind, sounds in (("music", music), ("speech", speech)):
        for number, cue in enumerate(sounds):
            spatial.frame_at(cue.at, frames - 1, f"{kind}[{number}].at")

    constraints, start = spatial.constraints(request, assets, frames, setting.rig)
    constraints = replace(constraints, overlay=attention.overlay(request, frames, setting.scene, setting.size))
    timeline = [Segment(text, end - first) for text, (first, end) in zip(texts or [""], pairwise(ends), strict=True)]
    timeline, blocking, constraints, start = setting.blocked(timeline, constraints, start)
    span = None
    if edited:
        has_aims = len(constraints.aims) > 0
        span = EditedSpan.of(
            edited, request.edit.start, (edit or request.edit).end, timeline[0].text, has_aims=has_aims
        )
        constraints = replace(constraints, kept=tuple(replace(kept, source=span.moving) for kept in constraints.kept))
        timeline = spatial.around_edit(constraints, timeline[0])
    elif not (texts or shows_the_action(request)):
        timeline = following(music, speech, frames)
    else:
        timeline = waiting_for_music(timeline, music)
    return Plan(
        timeline=tuple(timeline),
        seed=seed_of(request),
        raw=output.raw,
        in_place=output.in_place,
        fps=fps,
        loop=request.loop,
        gait=None if setting.has_moves else playback.gait_of(request, assets),
        rest=playback.rest_of(request, assets),
        reference=style_of(assets.motion(request.reference, "reference")) if request.HasField("reference") else None,
        music=music,
        speech=speech,
        moods=faces.asked_moods(request.moods, frames / FPS),
        constraints=constraints,
        start=start,
        scene=setting.scene,
        blocking=blocking,
        entry_ends=tuple(ends[1:]),
        edited=edited,
        edited_span=span,
        surrounding_style=style_of(beside) if span and (beside := span.beside()) else None,
    )


def seed_of(request: GenerateRequest | StageRequest) -> int:
    """Its own, or a new one that is short enough to type."""
    return request.seed if request.HasField("seed") else secrets.randbelow(10**9)


def check_form(request: GenerateRequest) -> None:
    """Refuse what is wrong whatever the request's files hold."""
    if request.HasField("text") and request.timeline:
        raise OmniMotionError("give either text or a timeline, not both")
    for name, most in MAX_ENTRIES.items():
        if (count := len(getattr(request, name))) > most:
            raise OmniMotionError(f"{name}: {count:,} entries is over the limit of {most:,}")
    output = request.output
    if output.HasField("format") and f".{output.format.lower().lstrip('.')}" not in formats.WRITERS:
        known = ", ".join(ending[1:] for ending in formats.WRITERS)
        raise OmniMotionError(f"output.format: unknown file type {shown(output.format)}; use {known}")
    if request.loop and (request.keep or request.HasField("edit") or request.start.HasField("motion")):
        raise OmniMotionError("loop: it makes its own first and last frames, so give no keep, edit or start.motion")
    timed = request.HasField("seconds") or any(entry.seconds for entry in request.timeline)
    if request.HasField("edit") and (timed or len(request.timeline) > 1):
        raise OmniMotionError("edit: the result is as long as the motion, so give one prompt and no seconds")


def shows_the_action(request: GenerateRequest) -> bool:
    """Its goals or its reference say what the body does, so it needs no words."""
    telling = ("edit", "reference", "speed", "turn")
    return bool(request.path or request.targets or request.keep) or any(map(request.HasField, telling))


def prompts(request: GenerateRequest) -> list[str]:
    if request.timeline:
        return [_prompt(entry.text, f"timeline[{number}].text") for number, entry in enumerate(request.timeline)]
    if request.HasField("text") or not (shows_the_action(request) or request.music or request.speech):
        return [_prompt(request.text, "text")]
    return []


def style_of(motion: Motion) -> ndarray:
    """The features of a motion's liveliest clip, prepared as a data set's are. Takes often begin with a wait."""
    motion = transforms.resample(motion, FPS)
    values = features.encode(motion)
    activity = np.abs(signals.steps(values[:, features.COLUMNS["positions"]])).mean(1)
    first = int(
        np.convolve(np.minimum(activity, _LIVELY_METRES), np.ones(min(CLIP_FRAMES, len(values))), "valid").argmax()
    )
    return features.encode(plant_feet(feet.grounded(motion)[first : first + CLIP_FRAMES]))


def cues(request: GenerateRequest, assets: Assets, seconds: float | None) -> tuple[tuple[Cue, ...], tuple[Cue, ...]]:
    """Its music and its speech, of which no more is decoded than a motion of so many ``seconds`` needs."""
    heard_seconds = None if seconds is None else seconds + _AUDIO_MARGIN
    sounds: dict[tuple[str, str], Sound] = {}
    found: dict[str, list[Cue]] = {"music": [], "speech": []}
    for kind, kind_cues in found.items():
        for number, entry in enumerate(getattr(request, kind)):
            if (kind, entry.audio) not in sounds:
                sounds[kind, entry.audio] = assets.sound(entry.audio, f"{kind}[{number}].audio", heard_seconds)
            at = spatial.frame_at(entry.at, None, f"{kind}[{number}].at") / FPS
            kind_cues.append(Cue(sounds[kind, entry.audio], at))
    # The headers give a refusal at once. They may be wrong or missing, so what is decoded is counted too.
    if len(sounds) > 1:
        _check_audio_seconds(sound.declared_seconds() for sound in sounds.values())
    _check_audio_seconds(len(getattr(sound, kind)) / FPS for (kind, _), sound in sounds.items())
    return tuple(found["music"]), tuple(found["speech"])


def _check_audio_seconds(lengths: Iterable[float]) -> None:
    if any(total > MAX_AUDIO_SECONDS for total in accumulate(lengths)):
        raise OmniMotionError(
            f"music and speech: together the files are over the limit of {MAX_AUDIO_SECONDS:,} s; "
            "cut them to the parts that are heard"
        )


def _stated_seconds(request: GenerateRequest, edited: Motion | None) -> float | None:
    """The motion's length, if it does not follow from its audio."""
    if edited:
        return edited.seconds
    if request.HasField("seconds"):
        return checked_seconds(request.seconds, "seconds")
    if request.timeline and all(entry.HasField("seconds") for entry in request.timeline):
        return sum(lengths_of(request, None, 0))
    return None


def audio_spans(music: Sequence[Cue], speech: Sequence[Cue]) -> list[tuple[int, int]]:
    lengths = [(cue, len(cue.sound.music)) for cue in music] + [(cue, len(cue.sound.speech)) for cue in speech]
    return [(max(round(cue.at * FPS), 0), max(round(cue.at * FPS) + frames, 0)) for cue, frames in lengths]


def _music_playing(music: Sequence[Cue], frames: int) -> ndarray:
    playing = np.zeros(frames, bool)
    for cue in music:
        for span in cue.sound.playing:
            playing[slice(*(max(round(cue.at * FPS) + frame, 0) for frame in span))] = True
    return playing


def waiting_for_music(timeline: list[Segment], music: Sequence[Cue]) -> list[Segment]:
    """A prompt to dance gives way to waiting wherever its music is silent. Other prompts go on."""
    if not music:
        return timeline
    silent = np.zeros(sum(segment.frames for segment in timeline), bool)
    for first, end in audio_spans(music, ()):
        silent[first:end] = True
    silent &= ~_music_playing(music, len(silent))
    segments = []
    shortest = MIN_SECONDS * FPS
    for segment, end in zip(timeline, accumulate(segment.frames for segment in timeline), strict=True):
        own = silent[end - segment.frames : end] & bool(_DANCING.search(segment.text))
        cuts = [0]
        for cut in np.ravel(signals.runs(own, _SHORTEST_WAIT_FRAMES)).tolist():
            if min(cut - cuts[-1], segment.frames - cut) >= shortest:
                cuts.append(cut)
        for first, last in pairwise([*cuts, segment.frames]):
            segments.append(Segment(WAITING if own[first:last].mean() > 0.5 else segment.text, last - first))
    return segments


def following(music: Sequence[Cue], speech: Sequence[Cue], frames: int) -> list[Segment]:
    """With audio and no words, the body dances while there is music, talks while there is speech, and else waits."""
    doing = np.zeros(frames, int)
    for first, end in audio_spans((), speech):
        doing[first:end] = 1
    doing[_music_playing(music, frames)] = 2
    for first, end in signals.runs(doing == 0):
        if end - first < min(_SHORTEST_WAIT_FRAMES, frames):
            doing[first:end] = doing[first - 1] if first else doing[end]
    changes = [0]
    for change in np.flatnonzero(np.diff(doing)) + 1:
        if min(change - changes[-1], frames - change) >= MIN_SECONDS * FPS:
            changes.append(int(change))
    texts = (WAITING, *AUDIO_PROMPTS.values())
    return [Segment(texts[doing[first:end].max()], end - first) for first, end in pairwise([*changes, frames])]


def _prompt(text: str, where: str) -> str:
    if len(text) > MAX_TEXT_CHARACTERS:
        raise OmniMotionError(f"{where}: {len(text):,} characters is over the limit of {MAX_TEXT_CHARACTERS:,}")
    # Clips are often named as in walk_forward or WalkForward.
    words = re.sub(r"(?<=[A-Za-z][a-z])(?=[A-Z][a-z])|_", " ", unicodedata.normalize("NFKC", text))
    if not any(character.isalpha() for character in words):
        cause = "has no words" if words.strip() else "is empty"
        raise OmniMotionError(f'{where}: the prompt {cause}; describe a movement, such as "a person waves"')
    return " ".join(words.split())
