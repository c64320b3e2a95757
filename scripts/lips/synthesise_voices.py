"""Have eSpeak NG speak other languages, and note its own times for the phones.

    apt-get install espeak-ng
    python scripts/lips/synthesise_voices.py OUT

Made-up words in many languages go to ``OUT/train``. German and Mandarin sentences go to ``OUT/german`` and
``OUT/mandarin``, in voices that are not among those.
"""

# ruff: noqa: RUF001
import ctypes
import ctypes.util
import sys
import wave
from pathlib import Path
from random import Random

from omnimotion_training.lips import phones

LANGUAGES = ("fr", "es", "it", "sv", "tr", "nl", "fi", "hu", "pl", "pt", "id", "cs")
TRAINING_VOICES = ("m1", "m2", "m4", "m6", "m7", "f1", "f2", "f4", "klatt", "klatt3", "Annie", "david", "linda", "max")
TEST_VOICES = ("m3", "f3", "m5", "f5")
TRAINING_LINES = 72
CONSONANTS = [*"ppbbmmtdnkgfvszlrjh", "ch"]
SENTENCES = {
    ("german", "de"): (
        "Am Morgen bringt mein Bruder Peter frische Blumen und ein großes Brot mit. Wir haben lieber Kuchen.",
        "Die Oma packt bunte Äpfel in den Korb, aber der Hund schläft ruhig oben auf dem Sofa.",
        "Im Sommer fahren viele Familien mit dem Boot über den See. Sie suchen immer einen guten Platz.",
        "Bitte mach die Tür zu, Papa! Das Baby hat müde Augen, und der Mond ist schon lange da.",
    ),
    ("mandarin", "cmn-latn-pinyin"): (
        "wo3 ba4 ba5 he2 ma1 ma5 mei3 tian1 dou1 qu4 pao3 bu4. ta1 men5 bu4 pa4 xia4 yu3.",
        "di4 di5 mai3 le5 ba1 ge5 ping2 guo3, mei4 mei5 xi3 huan1 pu2 tao5 he2 mian4 bao1.",
        "wo3 de5 peng2 you5 zhu4 zai4 bei3 jing1. ta1 ming2 tian1 yao4 qu4 tu2 shu1 guan3 du2 shu1.",
        "qing3 ni3 ba3 na4 bu4 pi2 bao1 na2 gei3 wo3, li3 mian4 you3 hen3 duo1 mi4 mi4.",
    ),
}
ARPABET = {
    **dict.fromkeys("aɑɐ", "AA"),
    **dict.fromkeys("eɛæ", "EH"),
    **dict.fromkeys("əɜʌɤɨɯɘ", "AH"),
    **dict.fromkeys("oɔɒøœɵ", "AO"),
    **dict.fromkeys("uyʉ", "UW"),
    **dict.fromkeys("ʊʏ", "UH"),
    **dict.fromkeys("wɥ", "W"),
    **dict.fromkeys("ʃʂɕ", "SH"),
    **dict.fromkeys("ʒʐʑ", "ZH"),
    **dict.fromkeys("hxçχɦʁʀɣʔ", "HH"),
    **dict.fromkeys("lrɾɫʎɹ", "L"),
    **dict.fromkeys("nɲ", "N"),
    **dict.fromkeys("vʋ", "V"),
    **dict.fromkeys("jʝ", "Y"),
    **{letter: letter.upper() for letter in "pbmtdkgfsz"},
    **{"i": "IY", "ɪ": "IH", "ŋ": "NG", "ɡ": "G", "θ": "TH", "ð": "DH", "β": "B", "c": "K", "ɟ": "G"},
}
"""The English phone that looks most like each IPA letter."""
CLOSURE_SECONDS = 0.045
"""eSpeak times a stop from its burst, and a phonetician from the silence before that."""
PHONEME_EVENT, SYNCHRONOUS, IPA_EVENTS, UTF8, RATE_SETTING, PITCH_SETTING = 7, 2, 3, 1, 1, 3


class Event(ctypes.Structure):
    _fields_ = [
        *((name, ctypes.c_int) for name in ("type", "message", "text_position", "length", "milliseconds", "sample")),
        ("user_data", ctypes.c_void_p),
        ("phoneme", ctypes.c_char * 8),
    ]


class Synthesiser:
    def __init__(self) -> None:
        self._library = ctypes.CDLL(ctypes.util.find_library("espeak-ng"))
        self._rate = self._library.espeak_Initialize(SYNCHRONOUS, 0, None, IPA_EVENTS)
        signature = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_int, ctypes.POINTER(Event))
        self._callback = signature(self._receive)
        self._library.espeak_SetSynthCallback(self._callback)
        self._pcm = bytearray()
        self._starts: list[tuple[float, str]] = []

    def _receive(self, samples: int, count: int, events: "ctypes._Pointer[Event]") -> int:
        self._pcm += ctypes.string_at(samples, 2 * count) if samples else b""
        for event in events:
            if not event.type:
                break
            if event.type == PHONEME_EVENT:
                self._starts.append((event.milliseconds / 1000, event.phoneme.decode(errors="ignore")))
        return 0

    def say(self, text: str, voice: str, words_a_minute: int, pitch: int, path: Path) -> None:
        self._pcm.clear()
        self._starts.clear()
        if self._library.espeak_SetVoiceByName(voice.encode()):
            sys.exit(f"eSpeak NG has no voice {voice}")
        self._library.espeak_SetParameter(RATE_SETTING, words_a_minute, 0)
        self._library.espeak_SetParameter(PITCH_SETTING, pitch, 0)
        content = text.encode()
        self._library.espeak_Synth(content, len(content) + 1, 0, 1, 0, UTF8, None, None)
        path.parent.mkdir(parents=True, exist_ok=True)
        with wave.open(str(path), "wb") as file:
            file.setparams((1, 2, self._rate, 0, "NONE", ""))
            file.writeframes(self._pcm)
        phones.write(path.with_suffix(".phones"), self._timed(len(self._pcm) / 2 / self._rate))

    def _timed(self, seconds: float) -> list[phones.Timing]:
        starts = [0.0]
        labels = [phones.SILENCE]
        ends = [start for start, _ in self._starts[1:]] + [seconds]
        for (start, ipa), end in zip(self._starts, ends, strict=True):
            parts = [ARPABET[letter] for letter in ipa if letter in ARPABET]
            if ipa and not parts:
                continue
            parts = parts[:1] if parts[1:] == ["HH"] else parts or [phones.SILENCE]
            if parts[0] in ("P", "T", "K", "B", "D", "G"):
                start = max(start - CLOSURE_SECONDS, (starts[-1] + start) / 2)
            starts += [start + (end - start) * number / len(parts) for number in range(len(parts))]
            labels += parts
        return [timing for timing in zip(starts, [*starts[1:], seconds], labels, strict=True) if timing[1] > timing[0]]


def made_up_line(language: str, random: Random) -> str:
    vowels = "aaeiiouu" + ("öü" if language in ("tr", "hu") else "öy" if language in ("sv", "fi") else "")
    words = [
        "".join(random.choice(CONSONANTS) + random.choice(vowels) for _ in range(random.randint(2, 3)))
        + random.choice(["", "", "n", "m", "s"])
        + random.choice(["", "", "", "", "", ",", "."])
        for _ in range(14)
    ]
    return " ".join(words)


def main(out: Path) -> None:
    synthesiser = Synthesiser()
    random = Random(0)
    for number in range(TRAINING_LINES):
        language = LANGUAGES[number % len(LANGUAGES)]
        voice = f"{language}+{random.choice(TRAINING_VOICES)}"
        path = out / "train" / f"synthetic-{number}.wav"
        synthesiser.say(made_up_line(language, random), voice, random.randint(130, 190), random.randint(30, 70), path)
    for (folder, language), sentences in SENTENCES.items():
        for number, sentence in enumerate(sentences):
            for voice in TEST_VOICES:
                synthesiser.say(sentence, f"{language}+{voice}", 160, 50, out / folder / f"{voice}-{number}.wav")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
