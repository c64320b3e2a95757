"""Moods as poses of the face, the words that call for them, and how they come and go. The poses are model-keyed."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy import ndarray

from omnimotion_motion.face.shapes import SHAPE_COUNT, pose
from omnimotion_motion.signals import smoothstep

MOODS = {
    "neutral": pose(),
    "happy": pose(mouthSmile=0.7, mouthDimple=0.15, cheekSquint=0.5, eyeSquint=0.3, browOuterUp=0.15),
    "sad": pose(browInnerUp=0.9, browDown=0.2, mouthFrown=0.65, eyeSquint=0.15, eyeBlink=0.12),
    "angry": pose(browDown=1, eyeSquint=0.45, noseSneer=0.35, mouthFrown=0.35),
    "afraid": pose(browInnerUp=1, browOuterUp=0.3, browDown=0.15, eyeWide=0.8, mouthFrown=0.4),
    "surprised": pose(browInnerUp=0.7, browOuterUp=0.9, eyeWide=0.8),
    "disgusted": pose(noseSneer=0.9, browDown=0.55, cheekSquint=0.45, eyeSquint=0.5, mouthFrown=0.5),
}
"""None opens, shuts or rounds the mouth, which is left to speech."""
_WORDS = {
    "neutral": r"neutral|calm(ly)?|deadpan|expressionless",
    "happy": r"happ(y|ily|iness)|joy(ful|fully|ous)?|cheer(s|ing|ful|fully)?|smil(e|es|ing)|grin(s|ning)?|glad(ly)?"
    r"|laugh(s|ing|ter)?|giggl(es|ing)|delight(ed)?|excited(ly)?|celebrat(e|es|ing)|merr(y|ily)|friendly|glee(fully)?",
    "sad": r"sad(ly|ness)?|unhapp(y|ily)|cr(y|ies|ying)(?! out)|sob(s|bing)?|weep(s|ing)?|depressed|sorrow(ful|fully)?"
    r"|miserabl[ey]|grief|griev(es|ing)|mourn(s|ing|fully)|dejected(ly)?|disappointed|gloom(y|ily)|upset|tearful(ly)?",
    "angry": r"angr(y|ily)|anger|furious(ly)?|fury|(en)?raged?|mad|annoyed|irritated|frustrated|scold(s|ing)?"
    r"|scowl(s|ing)?|glar(es|ing)|argu(es|ing)",
    "afraid": r"afraid|scared|fear(ful|fully)?|frightened|terrified|terror|nervous(ly)?|anxious(ly)?|worried"
    r"|panic(s|ked|king)?|cower(s|ing)?",
    "surprised": r"surprised?|astonished|amazed|shock(ed)?|startled|gasp(s|ing)?",
    "disgusted": r"disgust(ed|edly)?|revolted|sneer(s|ing)?",
}
_MENTION = re.compile(
    r"\b(?P<denied>(not|never|without|no|stops|\w+n['\u2019]t)\s+(\w+\s+)??)?"
    r"(?P<slightly>(slightly|a little|a bit|mildly|somewhat)\s+)?(?P<very>(very|extremely|really)\s+)?"
    rf"({'|'.join(f'(?P<{mood}>{words})' for mood, words in _WORDS.items())})\b",
    re.IGNORECASE,
)
USUAL_STRENGTH = 0.8
_SLIGHT_STRENGTH = 0.4
_FADE_SECONDS = 0.35


@dataclass(frozen=True)
class MoodSpan:
    mood: str
    time: float
    until: float
    strength: float = USUAL_STRENGTH

    def presence(self, seconds: ndarray) -> ndarray:
        """From 0 to 1. It fades in from its time and out from its end, so it never changes what was already played."""
        risen = smoothstep(seconds - self.time, 0, _FADE_SECONDS) if self.time > 0 else 1
        return risen - smoothstep(seconds - self.until, 0, _FADE_SECONDS)


def named_in(text: str) -> tuple[str, float] | None:
    """The first mood that some words speak of, and its strength."""
    for mention in _MENTION.finditer(text):
        if not mention["denied"]:
            strength = _SLIGHT_STRENGTH if mention["slightly"] else 1.0 if mention["very"] else USUAL_STRENGTH
            return next(mood for mood in MOODS if mention[mood]), strength
    return None


def called(word: str) -> str | None:
    """The mood that one word stands for."""
    return next((mood for mood, words in _WORDS.items() if re.fullmatch(words, word.strip(), re.IGNORECASE)), None)


def succeeded(old: Sequence[MoodSpan], new: Sequence[MoodSpan], now: float) -> tuple[MoodSpan, ...]:
    """The new moods from ``now`` on, while those of the old that are showing fade out."""
    fading = [
        replace(span, until=min(span.until, now)) for span in old if span.time < now < span.until + 2 * _FADE_SECONDS
    ]
    coming = [replace(span, time=max(span.time, now)) for span in new if span.until > now]
    return (*fading, *coming)


def _blended(spans: Sequence[MoodSpan], seconds: ndarray) -> tuple[ndarray, ndarray]:
    """The mean pose of the moods at each time, and how fully they are present."""
    face = np.zeros((len(seconds), SHAPE_COUNT))
    total = np.zeros((len(seconds), 1))
    for span in spans:
        if span.time <= seconds[-1] and span.until + _FADE_SECONDS >= seconds[0]:
            presence = span.presence(seconds)[:, None]
            face += presence * span.strength * MOODS[span.mood]
            total += presence
    return face / np.maximum(total, 1), np.minimum(total, 1)


def expression(asked: Sequence[MoodSpan], prompted: Sequence[MoodSpan], seconds: ndarray) -> ndarray:
    """(times, 52). The moods that a request asks for take the place of those that its prompts mention."""
    face, presence = _blended(asked, seconds)
    return face + (1 - presence) * _blended(prompted, seconds)[0]
