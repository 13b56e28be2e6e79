"""The sentence encoder, on ONNX Runtime."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from querist.errors import Unavailable
from querist.features.matrix import quantise
from querist.features.ngrams import split_words

DEFAULT_ENCODER = "Xenova/all-MiniLM-L6-v2"
MODEL_FILES = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")
TOKENS = 128
CHARACTERS = 16 * TOKENS  # more than enough to fill them, so that a long text is not tokenised whole


class Encoder:
    def __init__(self, model: Path, tokenizer: Path) -> None:
        import onnxruntime
        from tokenizers import Tokenizer

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # workers divide the texts instead
        self._session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
        self._inputs = [each.name for each in self._session.get_inputs()]
        settings = Tokenizer.from_file(str(tokenizer))
        settings.padding = settings.truncation = None
        self._tokenizer = settings.compile()
        self.dimensions = len(self._embed(""))

    def encode(self, texts: Sequence[str]) -> NDArray[np.int8]:
        """(n, d) mean-pooled embeddings, each scaled to fill 8 bits: only their direction counts."""
        pooled = np.array([self._embed(text) for text in texts], np.float32)
        return quantise(pooled.reshape(len(texts), self.dimensions))[0]

    def fluency(self, texts: Sequence[str]) -> float:
        """Words per token, unknown tokens not counting as words: near 1 in a language that it reads."""
        texts = [text[:300] for text in texts]
        tokens = [token for text in texts for token in list(self._tokenizer.encode(text).ids)[1:-1]]
        unknown = {self._tokenizer.token_to_id(name) for name in ("[UNK]", "<unk>")}
        words = sum(len(split_words(text)) for text in texts) - sum(token in unknown for token in tokens)
        return words / len(tokens) if tokens else 1

    def _embed(self, text: str) -> NDArray[np.float32]:
        # One text at a time: in a quantised model, the texts of a batch change each other's result.
        tokens = list(self._tokenizer.encode(text[:CHARACTERS]).ids)
        ids = np.array([tokens[:-1][: TOKENS - 1] + tokens[-1:]], np.int64)
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        states = self._session.run(None, {name: feed[name] for name in self._inputs})[0]
        pooled: NDArray[np.float32] = states[0].mean(axis=0)
        return pooled


@cache
def load_encoder(name: str) -> Encoder:
    """`name` is a folder or a Hugging Face repository with `tokenizer.json` and an ONNX model."""
    try:
        return Encoder(_find(name, MODEL_FILES), _find(name, ("tokenizer.json",)))
    except Exception as error:
        raise Unavailable(
            f"The encoder {name!r} could not be loaded ({error}). Let the workers reach huggingface.co, name "
            'a folder with tokenizer.json and model.onnx in features {"name": "auto", "encoder": FOLDER}, '
            'or use features "terms".'
        ) from error


def _find(name: str, files: Sequence[str]) -> Path:
    if Path(name).is_dir():
        places = [Path(name, file) for file in files]
    else:
        from huggingface_hub import hf_hub_download, try_to_load_from_cache

        places = [Path(path) for file in files if isinstance(path := try_to_load_from_cache(name, file), str)]
        for file in () if places else files:
            try:
                return Path(hf_hub_download(name, file))
            except OSError:
                continue
    for place in places:
        if place.is_file():
            return place
    raise FileNotFoundError(f"none of {', '.join(files)} could be had")
