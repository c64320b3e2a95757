"""T5's encoder, frozen."""

from collections.abc import Sequence

import torch
from numpy import ndarray
from transformers import AutoTokenizer, T5EncoderModel

from omnimotion_motion.errors import OmniMotionError

_BATCH = 32


class T5Encoder:
    """``name`` is a Hugging Face repository or a folder, with safetensors weights."""

    def __init__(self, name: str, most_tokens: int) -> None:
        self._device = "cuda" if torch.cuda.is_available() else "cpu"
        self._most_tokens = most_tokens
        try:
            self._tokenizer = AutoTokenizer.from_pretrained(name)
            self._model = T5EncoderModel.from_pretrained(name, use_safetensors=True)
        except (OSError, ValueError) as error:
            raise OmniMotionError(f"cannot load the text encoder {name}: {str(error).splitlines()[0]}") from error
        torch.nn.Module.to(self._model, self._device).eval()

    def check(self, texts: Sequence[str]) -> None:
        longest = max((len(self._tokenizer(text)["input_ids"]) for text in texts), default=0)
        if longest > self._most_tokens:
            raise OmniMotionError(f"text: {longest} word pieces is over the limit of {self._most_tokens}")

    @torch.inference_mode()
    def encode(self, texts: Sequence[str]) -> list[ndarray]:
        """Each text's (tokens, width) features."""
        self.check(texts)
        encoded = []
        for first in range(0, len(texts), _BATCH):
            words = self._tokenizer(list(texts[first : first + _BATCH]), padding=True, return_tensors="pt")
            hidden = self._model(**words.to(self._device)).last_hidden_state.float().cpu().numpy()
            encoded += [
                features[:count]
                for features, count in zip(hidden, words["attention_mask"].sum(1).tolist(), strict=True)
            ]
        return encoded
