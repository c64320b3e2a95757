"""What a data set holds, in figures and in a picture."""

import re
from collections import Counter, defaultdict
from functools import cache
from pathlib import Path

from PIL import Image, ImageDraw
from pydantic import BaseModel

from omnimotion_backend.stores.datasets import Dataset
from omnimotion_backend.stores.takes import Origin
from omnimotion_characters.rendering import strip
from omnimotion_motion import files
from omnimotion_motion.captions.wording import gerund, third_person
from omnimotion_motion.timing import FPS

_TOP_VERBS = 10
_SHEET_TAKES = 24
_SHEET_COLUMNS = 3
_SHEET_HEIGHT = 150


class SourceFigures(Origin):
    takes: int = 0
    clips: int = 0
    frames: int = 0
    hours: float = 0
    splits: Counter[str] = Counter()
    flagged: Counter[str] = Counter()
    """Takes with each fault, and duplicates."""
    linked: Counter[str] = Counter()


class CaptionFigures(BaseModel):
    count: int
    mean_words: float
    type_token_ratio: float
    top_verbs: dict[str, int]


class Statistics(BaseModel):
    sources: dict[str, SourceFigures]
    captions: dict[str, CaptionFigures]
    """By who or what wrote them."""
    problems: dict[str, list[str]]
    """Each flagged or duplicate take's faults."""


@cache
def _verbs() -> dict[str, str]:
    """Each form of the verbs of movement that we know, with its base."""
    forms: dict[str, str] = {}
    for base, *irregular in (
        entry.split("/") for entry in Path(__file__).with_name("verbs.txt").read_text("utf-8").split()
    ):
        past = irregular or [gerund(base).removesuffix("ing") + "ed"]
        forms |= dict.fromkeys([base, third_person(base), gerund(base), *past], base)
    return forms


def measure(dataset: Dataset) -> Statistics:
    sources = {name: SourceFigures(**origin.model_dump()) for name, origin in dataset.origins().items()}
    counts: Counter[str] = Counter()
    words: dict[str, Counter[str]] = defaultdict(Counter)
    problems = {}
    for take in dataset:
        figures = sources.setdefault(take.origin, SourceFigures(path=""))
        figures.takes += 1
        figures.clips += len(take.clips())
        figures.frames += take.frames
        figures.hours = round(figures.frames / FPS / 3600, 3)
        figures.splits[take.split] += 1
        figures.flagged.update({flag.kind for flag in take.flags} | ({"duplicate"} if take.duplicate_of else set()))
        figures.linked.update({link.kind for link in take.links})
        faults = [f"{flag.kind} at {flag.start:.1f} s" for flag in take.flags]
        if original := take.duplicate_of and dataset.take(take.duplicate_of):
            faults.append(f"duplicate of {original.name}")
        if faults:
            problems[take.name] = faults
        texts = [(caption.source, caption.text) for caption in take.captions]
        texts += [
            (f"{description.source}, structured", " ".join(level.text for level in description.captions()))
            for description in take.descriptions
        ]
        for writer, text in texts:
            counts[writer] += 1
            words[writer].update(re.findall(r"[^\W\d_]+(?:'\w+)?", text.lower()))
    captions = {writer: _caption_figures(counts[writer], words[writer]) for writer in sorted(counts)}
    return Statistics(
        sources={name: figures for name, figures in sources.items() if figures.takes},
        captions=captions,
        problems=dict(sorted(problems.items())),
    )


def _caption_figures(count: int, words: Counter[str]) -> CaptionFigures:
    verbs: Counter[str] = Counter()
    for word in sorted(words.keys() & _verbs().keys()):
        verbs[_verbs()[word]] += words[word]
    return CaptionFigures(
        count=count,
        mean_words=round(words.total() / count, 1),
        type_token_ratio=round(len(words) / max(words.total(), 1), 3),
        top_verbs=dict(verbs.most_common(_TOP_VERBS)),
    )


def write_contact_sheet(dataset: Dataset, path: Path) -> None:
    """A strip of poses from each of up to 24 takes. Keys are hashes, so the first are a fair sample."""
    takes = [take for take, _ in zip(dataset, range(_SHEET_TAKES), strict=False)]
    width, height = 6 * (_SHEET_HEIGHT * 2 // 3) + 8, _SHEET_HEIGHT + 20
    sheet = Image.new("RGB", (width * _SHEET_COLUMNS, height * max(-(-len(takes) // _SHEET_COLUMNS), 1)), "white")
    for place, take in enumerate(takes):
        cell = Image.new("RGB", (width, height), "white")
        cell.paste(strip.draw(dataset.motion(take), 6, _SHEET_HEIGHT))
        label = " ".join(": ".join([take.name, *(caption.text for caption in take.captions[:1])]).split())
        ImageDraw.Draw(cell).text((2, _SHEET_HEIGHT + 2), label[:105], "black", font_size=12)
        sheet.paste(cell, (place % _SHEET_COLUMNS * width, place // _SHEET_COLUMNS * height))
    with files.replacing(path) as scratch:
        sheet.save(scratch, "PNG")
