"""Frozen text encoders: a sentence encoder run by ONNX Runtime, or T5 run by transformers."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnxruntime
from huggingface_hub import constants
from numpy import ndarray
from tokenizers import Tokenizer

from omnimotion_backend.graphs import sessions
from omnimotion_engine.clips import TextEncoding
from omnimotion_motion import extras
from omnimotion_motion.errors import OmniMotionError
from omnimotion_motion.hardware import release_freed_memory
from omnimotion_motion.settings import Settings

TOKENIZER = "tokenizer.json"
MODEL = "onnx/model.onnx"
_MAX_TOKENS = 512
_BATCH_TOKENS = 2048
"""Attention takes memory by the square of a text's length, so long texts go in smaller batches."""
_T5 = "t5:"
_REVISIONS = {"Xenova/all-MiniLM-L6-v2": "751bff37182d3f1213fa05d7196b954e230abad9"}
"""A model trained on one revision's features must not be given another's."""


def open_text_encoder(name: str) -> TextEncoding:
    if name.startswith(_T5):
        extras.require(f"the text encoder {name}", "transformers", "torch")
        from omnimotion_encoders.t5 import T5Encoder

        return T5Encoder(name.removeprefix(_T5), _MAX_TOKENS)
    return TextEncoder(name)


class TextEncoder:
    """``name`` is a Hugging Face repository that holds ``tokenizer.json`` and ``onnx/model.onnx``."""

    def __init__(self, name: str) -> None:
        tokenizer = fetch(name, TOKENIZER)
        model = fetch(name, MODEL)
        options = sessions.options(sessions.thread_count())
        try:
            self._tokenizer = Tokenizer.from_file(str(tokenizer))
            self._session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
        except Exception as error:  # Neither library's errors share a narrower class.
            raise OmniMotionError(
                f"the text encoder in {tokenizer.parent} is damaged; delete it or replace it"
            ) from error
        release_freed_memory()
        self._tokenizer.encode_special_tokens = True
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self._inputs = [entry.name for entry in self._session.get_inputs()]

    def check(self, texts: Sequence[str]) -> None:
        self._tokenised(texts)

    def _tokenised(self, texts: Sequence[str]) -> list[list[int]]:
        ids = [self._tokenizer.encode(text).ids for text in texts]
        if (longest := max(map(len, ids), default=0)) > _MAX_TOKENS:
            raise OmniMotionError(f"text: {longest} word pieces is over the limit of {_MAX_TOKENS}")
        return ids

    def encode(self, texts: Sequence[str]) -> list[ndarray]:
        """Each text's (tokens, width) features. Nothing is padded, so a text's batch does not change them."""
        ids = self._tokenised(texts)
        by_length: dict[int, list[int]] = {}
        for index, tokens in enumerate(ids):
            by_length.setdefault(len(tokens), []).append(index)
        encoded: dict[int, ndarray] = {}
        for length, indices in by_length.items():
            size = _BATCH_TOKENS // length
            for first in range(0, len(indices), size):
                batch = indices[first : first + size]
                words = np.array([ids[index] for index in batch], np.int64)
                feed = {"input_ids": words, "attention_mask": np.ones_like(words), "token_type_ids": words * 0}
                hidden = self._session.run(None, {name: feed[name] for name in self._inputs})[0]
                encoded.update(zip(batch, hidden, strict=True))
        return [encoded[index] for index in range(len(texts))]


def fetch(name: str, file: str) -> Path:
    """A file of the encoder. The hub is asked only for one that is not on this machine."""
    if folder := Settings().text_encoder_folder:
        if not (folder / file).is_file():
            raise OmniMotionError(f"OMNIMOTION_TEXT_ENCODER_FOLDER: {folder} holds no {file}")
        return folder / file
    revision = _REVISIONS.get(name)
    # The cache's layout is documented. Importing the hub's client only to look there is a tenth of a short command.
    pinned = Path(constants.HF_HUB_CACHE, f"models--{name.replace('/', '--')}", "snapshots", revision or "", file)
    if revision and pinned.is_file():
        return pinned
    from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url, try_to_load_from_cache

    try:
        cached = try_to_load_from_cache(name, file, revision=revision)
        if isinstance(cached, str):
            return Path(cached)
        # With no network this fails at once, where the download would first retry aloud for half a minute.
        get_hf_file_metadata(hf_hub_url(name, file, revision=revision))
        return Path(hf_hub_download(name, file, revision=revision))
    except Exception as error:  # The hub's client passes on whatever its HTTP library raises.
        raise OmniMotionError(
            f"cannot download the text encoder {name} from Hugging Face ({type(error).__name__}); "
            "the first run needs a network, or a copy in OMNIMOTION_TEXT_ENCODER_FOLDER"
        ) from error
