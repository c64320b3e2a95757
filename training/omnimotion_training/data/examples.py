"""Pair captions with the spans that they describe."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from omnimotion_backend.stores.takes import MEASURED, Caption
from omnimotion_motion.captions.measure import THEN
from omnimotion_motion.captions.wording import gist, mirror_words
from omnimotion_motion.timing import FPS
from omnimotion_training.actions.labels import CATALOGUE, Label
from omnimotion_training.data.feature_cache import TakeFeatures
from omnimotion_training.data.spans import Span, Timeline, analyse

_SHORTEST_FRAMES = 15
_CYCLIC = re.compile(r"(walk|run|crawl|tread|jumping-jacks|push-up)\b|.* times=many")
_REPEATABLE = re.compile(r"(wave|clap|arm-circles|stand|stay)\b|punch side=both")
_LIMB_FACT = re.compile(r"(kick|wave|punch|throw|raise-arm|reach|touch-head|hop|lift-knee) side=(left|right)")
_LIMB_WORDS = re.compile(r"\b(left|right) (hand|arm|fist|leg|foot|knee)\b", re.IGNORECASE)
_UNHURRIED = re.compile(r"(get-up|lie-down|sit-on-floor|sit-down|kneel|spin|turn|bow|pick-up)\b[^>]*$")
_CURVING = re.compile(r"curve=(left|right|back|circle)")
_STRAIGHT_DEGREES_A_SECOND = 12


@dataclass(frozen=True)
class Example:
    span: Span
    text: str
    """The source's words, or for a measured caption, its fact."""
    measured: bool
    weight: float
    """Its data set's."""
    claim: str = ""
    witnesses: tuple[str, ...] = ()
    """What was measured, in brief, and what the source says of the same frames."""
    label: Label | None = None
    """What it shows, if the catalogue built it."""

    @property
    def sustained(self) -> bool:
        """Any part of it shows the whole action."""
        return (
            self.measured and THEN not in self.text and bool(_CYCLIC.match(self.text) or _REPEATABLE.match(self.text))
        )


def _overlap(first: Caption, second: Caption) -> bool:
    return min(first.end, second.end) - max(first.start, second.start) > (first.end - first.start) / 2


def examples_of(source: TakeFeatures, weight: float) -> Iterator[Example]:
    timeline = Timeline(source)
    # A measured outline only says again what the measured captions do.
    outlines = [
        outline for outline in source.take.descriptions if outline.source != MEASURED or not source.take.captions
    ]
    captions = source.take.captions + [caption for outline in outlines for caption in outline.captions()]
    spans: dict[tuple[int, int], Span] = {}
    for caption in captions:
        start = round(caption.start * FPS)
        end = min(round(caption.end * FPS), timeline.frames)
        if caption.source == CATALOGUE and caption.fact:
            label = Label.model_validate_json(caption.fact)
            yield Example(Span(timeline, start, end, start, end), caption.text, False, weight, label=label)
            continue
        if end - start < _SHORTEST_FRAMES:
            continue
        if not caption.fact:
            if (start, end) not in spans:
                spans[start, end] = _straight(analyse(timeline, start, end, None))
            yield Example(spans[start, end], _sided(caption, captions), False, weight)
            continue
        witnesses = tuple(other.text for other in captions if not other.fact and _overlap(caption, other))
        span = _measured(timeline, start, end, caption.fact)
        yield Example(span, caption.fact, True, weight, gist(caption.fact), witnesses)


def _straight(span: Span) -> Span:
    """Repeating a cycle that turns would make a circle of it."""
    return replace(span, cycle=None) if span.cycle and abs(span.cycle_turn) > _STRAIGHT_DEGREES_A_SECOND else span


def _measured(timeline: Timeline, start: int, end: int, fact: str) -> Span:
    single = THEN not in fact
    repeats = True if single and _CYCLIC.match(fact) else None if single and _REPEATABLE.match(fact) else False
    span = analyse(timeline, start, end, repeats)
    span = replace(span, hurries=bool(_UNHURRIED.match(fact)))
    return replace(span, cycle=None) if _CURVING.search(fact) else _straight(span)


def _sided(caption: Caption, captions: list[Caption]) -> str:
    """A caption with its sides swapped if it names one limb and measurement finds only the other at work."""
    said = {match[1].lower() for match in _LIMB_WORDS.finditer(caption.text)}
    facts = (_LIMB_FACT.match(other.fact) for other in captions if other.fact and _overlap(other, caption))
    seen = {match[2] for match in facts if match}
    return mirror_words(caption.text) if len(said) == len(seen) == 1 and said != seen else caption.text
