"""Time the phones of LibriSpeech's readings, for training and testing the lips.

    pip install pocketsphinx transformers
    python scripts/lips/align_readings.py DATA/speech OUT [--more LIBRISPEECH]

wav2vec 2.0 transcribes each reading, and PocketSphinx aligns the transcript. Each reading is copied to ``OUT/train``,
``OUT/validation`` or ``OUT/test`` beside a ``.phones`` file, whose lines hold a start, an end and an ARPAbet phone. The
``.letters`` file has wav2vec 2.0's own times, which nothing is trained on. No speaker is in two folders.
"""

import argparse
import json
import shutil
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

import numpy as np
import torch
from numpy import ndarray
from pocketsphinx import Decoder
from transformers import Wav2Vec2ForCTC, Wav2Vec2Processor

from omnimotion_motion.audio import Sound
from omnimotion_training.lips.phones import UNKNOWN, Timing, write

RECOGNISER = "facebook/wav2vec2-base-960h"
RATE = 16000
LETTER_SECONDS = 0.02
PHONE_SECONDS = 0.01
VALIDATION_EVERY = 7
"""One in this many of the training speakers is kept for tuning."""


class Aligner:
    def __init__(self) -> None:
        self._processor = Wav2Vec2Processor.from_pretrained(RECOGNISER)
        self._recogniser = Wav2Vec2ForCTC.from_pretrained(RECOGNISER, dtype=torch.bfloat16).eval()
        self._decoder = Decoder(samprate=RATE, lm=None, bestpath=False, loglevel="FATAL")
        self._guessed: set[str] = set()

    @torch.inference_mode()
    def letters(self, samples: ndarray) -> list[Timing]:
        """``|`` ends a word."""
        inputs = self._processor(samples, sampling_rate=RATE, return_tensors="pt").input_values
        tokens = self._recogniser(inputs.bfloat16()).logits[0].argmax(1).tolist()
        timings = []
        for token, group in groupby(enumerate(tokens), lambda entry: entry[1]):
            steps = [step for step, _ in group]
            letter = self._processor.tokenizer.convert_ids_to_tokens(token)
            if len(letter) == 1:
                timings.append((steps[0] * LETTER_SECONDS, (steps[-1] + 1) * LETTER_SECONDS, letter))
        return timings

    def phones(self, samples: ndarray, words: list[str]) -> list[Timing]:
        for word in words:
            if self._decoder.lookup_word(word) is None:
                self._decoder.add_word(word, self._sounded_out(word))
                self._guessed.add(word)
        pcm = (samples / np.abs(samples).max() * 20000).astype(np.int16).tobytes()
        self._decoder.set_align_text(" ".join(words))
        self._decode(pcm)
        self._decoder.set_alignment()
        self._decode(pcm)
        return [
            (
                phone.start * PHONE_SECONDS,
                (phone.start + phone.duration) * PHONE_SECONDS,
                UNKNOWN if word.name in self._guessed else phone.name,
            )
            for word in self._decoder.get_alignment()
            for phone in word
        ]

    def _decode(self, pcm: bytes) -> None:
        self._decoder.start_utt()
        self._decoder.process_raw(pcm, full_utt=True)
        self._decoder.end_utt()

    def _sounded_out(self, word: str) -> str:
        """A rough pronunciation, from the longest known words in it. It only holds the word's place."""
        for end in range(len(word), 2, -1):
            if known := self._decoder.lookup_word(word[:end]):
                return f"{known} {self._sounded_out(word[end:])}".strip()
        if not word:
            return ""
        letter = word[0].upper()
        spelled = {"C": "K", "H": "HH", "J": "JH", "Q": "K", "X": "S"}.get(letter, letter)
        phone = "AH" if letter in "AEIOU'" else spelled
        return f"{phone} {self._sounded_out(word[1:])}".strip()


def readings(speech: Path, more: Path | None) -> Iterator[tuple[Path, str]]:
    """Each reading and its folder. Further readings are all for training, unless their speaker is already placed."""
    clips = [json.loads(line) for line in (speech / "clips.jsonl").read_text().splitlines()]
    training = [clip["file"] for clip in clips if clip["split"] == "train"]
    for clip in clips:
        yield speech / clip["file"], "validation" if clip["file"] in training[::VALIDATION_EVERY] else clip["split"]
    speakers = {clip["file"].split("-")[0] for clip in clips}
    for path in sorted(more.rglob("*.flac")) if more else ():
        if path.name.split("-")[0] not in speakers:
            yield path, "train"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--more", type=Path)
    arguments = parser.parse_args()
    aligner = Aligner()
    for source, split in readings(arguments.speech, arguments.more):
        target = arguments.out / split / source.name
        if target.exists():
            continue
        samples = Sound.read(source).stereo(RATE).mean(0)
        letters = aligner.letters(samples)
        words = "".join(letter for _, _, letter in letters).lower().replace("|", " ").split()
        try:
            phones = aligner.phones(samples, words)
        except RuntimeError as error:
            print(f"{source.name} is left out: {error}")
            continue
        target.parent.mkdir(parents=True, exist_ok=True)
        write(target.with_suffix(".phones"), phones)
        write(target.with_suffix(".letters"), letters)
        shutil.copyfile(source, target)


if __name__ == "__main__":
    main()
