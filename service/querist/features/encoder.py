"""Sentence encoders, on ONNX Runtime. Each gives several views of a text."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from more_itertools import chunked, flatten, split_into
from numpy.typing import NDArray
from safetensors.numpy import load_file

from querist.errors import Unavailable
from querist.features.arrays import Arrays, Floats
from querist.features.encoder_files import SAFETENSORS, EncoderFiles, loading
from querist.features.encoder_spec import ENDING, MIDDLE, OPENING, PASSAGE, POOLED, EncoderSpec
from querist.features.matrix import quantise
from querist.features.remote_encoder import RemoteEncoder

DEFAULT_ENCODER = "Xenova/all-MiniLM-L6-v2"  # of format 1, whose files name it without a revision
FORMAT_1_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
CHARACTERS_PER_TOKEN = 16  # more than any text has, so that a huge text need not be tokenised whole
OPENING_DECAY = 0.6  # a token's weight beside the one before it: lower reads fewer opening words
OPENING_DEPTH = 0.75  # of the layers: earlier ones know less of the context, the last ones less of the words
ENDING_TOKENS = PASSAGE // 2
TOGETHER = 48  # texts of one run: more read each weight from memory less often, and hold more states
POOLINGS = {
    "pooling_mode_cls_token": "cls",
    "pooling_mode_max_tokens": "max",
    "pooling_mode_mean_tokens": "mean",
    "pooling_mode_mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "pooling_mode_weightedmean_tokens": "weightedmean",
    "pooling_mode_lasttoken": "lasttoken",
}


class Encoder:
    def __init__(self, spec: EncoderSpec, files: EncoderFiles) -> None:
        import onnxruntime
        from tokenizers import Tokenizer

        from querist.features import bert

        self.spec = spec
        settings = Tokenizer.from_file(str(files.folder / "tokenizer.json"))
        settings.padding = settings.truncation = None
        self._tokenizer = settings.compile()
        self._lower_case = bool(files.settings("sentence_bert_config.json").get("do_lower_case"))
        self._pooling = _Pooling(files if spec.digest and not spec.output else None)
        framed, word = list(self._tokenizer.encode("a").ids), self._tokens("a")
        start = framed.index(word[0])
        self._before = framed[:start] + self._tokens(spec.prefix.strip())
        self._after = framed[start + len(word) :]

        self._words: NDArray[np.float16] | None = None
        model: str | bytes = str(files.folder / files.weights)
        if files.weights == SAFETENSORS:
            config, longest = files.settings("config.json"), len(self._before + self._after) + PASSAGE
            layers = [max(1, round(share * bert.depth(config))) for share in (1, OPENING_DEPTH, 0.5)]
            model, self._words = bert.build(config, files.folder / SAFETENSORS, layers, longest, spec.floats)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # workers divide the texts instead
        slow = ["SkipLayerNormFusion"]  # this operator takes 3 times as long as those that it replaces
        self._session = onnxruntime.InferenceSession(
            model,
            options,
            providers=["CPUExecutionProvider"],
            disabled_optimizers=slow if files.weights == SAFETENSORS else [],
        )
        self._inputs = [each.name for each in self._session.get_inputs()]
        self.dimensions = len(self._encode([""])[0])

    def encode(self, texts: Sequence[str]) -> NDArray[np.int8]:
        """(n, dimensions): the views side by side, each scaled to fill 8 bits, as only directions count."""
        rows = [row for some in chunked(texts, TOGETHER) for row in self._encode(some)]
        return np.array(rows, np.int8).reshape(len(texts), self.dimensions)

    def passages(self, text: str) -> list[list[int]]:
        """A text that fits is one passage. Of a longer one: its start, its end, and evenly between."""
        reach = CHARACTERS_PER_TOKEN * self.spec.tokens
        if self.spec.views == (POOLED,) and self.spec.tokens <= PASSAGE:  # another encoder reads the end
            room = PASSAGE if self.spec.digest else PASSAGE - len(self._before + self._after)
            return [self._tokens(text[:reach])[:room]]
        if len(text) > 3 * reach:
            middle = (len(text) - reach) // 2
            text = " ".join([text[:reach], text[middle : middle + reach], text[-reach:]])
        tokens = self._tokens(text)
        if len(tokens) <= PASSAGE:
            return [tokens]
        read = min(len(tokens), self.spec.tokens)
        count = max(2, -(-read // PASSAGE))
        length = -(-read // count)
        return [tokens[at : at + length] for at in np.linspace(0, len(tokens) - length, count, dtype=int)]

    def _tokens(self, text: str) -> list[int]:
        text = text.lower() if self._lower_case else text
        return list(self._tokenizer.encode(text, add_special_tokens=False).ids)

    def _states(self, passages: Sequence[list[int]]) -> list[Sequence[Floats]]:
        """For each, (tokens, width) states of the last layer, and of two earlier ones if bert.py built it."""
        ids = [np.array([self._before + passage + self._after], np.int64) for passage in passages]
        if self._words is None:
            return [self._exported_states(each) for each in ids]
        layers = self._session.run(
            None, {self._inputs[0]: [self._words[each].astype(np.float32) for each in ids]}
        )
        return [[states[0] for states in passage] for passage in zip(*layers, strict=True)]

    def _exported_states(self, ids: NDArray[np.int64]) -> list[Floats]:
        """One passage at a time: in a quantised model, the texts of a batch change each other's result."""
        feed: Arrays = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}
        feed = {name: feed[name] for name in self._inputs}
        if self.spec.output:  # (1, width), which passes for the state of a single token
            return list(self._session.run([self.spec.output], feed))
        return [each[0] for each in self._session.run(None, feed)]

    def _encode(self, texts: Sequence[str]) -> list[NDArray[np.int8]]:
        passages = [self.passages(text) for text in texts]
        states = self._states(list(flatten(passages)))
        return [self._views(each) for each in split_into(states, map(len, passages))]

    def _views(self, passages: Sequence[Sequence[Floats]]) -> NDArray[np.int8]:
        views = {POOLED: np.mean([self._pooling(states[0]) for states in passages], axis=0)}
        if OPENING in self.spec.views:
            states = passages[0][1][len(self._before) :]
            views[OPENING] = OPENING_DECAY ** np.arange(len(states), dtype=np.float32) @ states
        if MIDDLE in self.spec.views:
            middle = np.mean([states[2].mean(axis=0) for states in passages], axis=0)
            views[MIDDLE] = middle[: len(middle) // 2]
        if ENDING in self.spec.views:
            views[ENDING] = self._pooling(passages[-1][0], ENDING_TOKENS)
        return np.concatenate([quantise(views[name][None])[0][0] for name in self.spec.views])


class _Pooling:
    """From token states to one vector, as the sentence-transformers modules say; without any, the mean."""

    def __init__(self, files: EncoderFiles | None) -> None:
        self._modes, self._layers = ["mean"], []
        for module in files.settings("modules.json") if files else ():
            assert files
            kind, settings = module["type"].rsplit(".")[-1], files.settings(f"{module['path']}/config.json")
            if kind == "Pooling" and settings:
                modes = settings.get("pooling_mode") or [
                    POOLINGS[key] for key in POOLINGS if settings.get(key)
                ]
                self._modes = [modes] if isinstance(modes, str) else modes
            elif kind == "Dense":
                activation = settings["activation_function"].rsplit(".")[-1]
                function = {"Tanh": np.tanh, "Identity": np.positive}[activation]
                self._layers.append((load_file(files.folder / module["path"] / SAFETENSORS), function))
            elif kind not in ("Transformer", "Pooling", "Normalize"):
                raise ValueError(f"its module {kind} is not supported")

    def __call__(self, states: Floats, last: int = 0) -> Floats:
        """Pool the states. With `last`, means and maxima cover only so many tokens at the end."""
        pooled = np.concatenate([_pool(states[0], states[-last:], mode) for mode in self._modes])
        for weights, activation in self._layers:
            pooled = activation(weights["linear.weight"] @ pooled + weights.get("linear.bias", 0))
        return pooled


def _pool(first: Floats, states: Floats, mode: str) -> Floats:
    match mode:
        case "cls":
            return first
        case "max":
            return np.asarray(states.max(axis=0))
        case "mean":
            return np.asarray(states.mean(axis=0))
        case "mean_sqrt_len_tokens":
            return np.asarray(states.sum(axis=0) / len(states) ** 0.5)
        case "weightedmean":
            return np.asarray(np.average(states, axis=0, weights=np.arange(1, len(states) + 1)))
        case "lasttoken":
            return np.asarray(states[-1])
    raise ValueError(f"its pooling {mode!r} is not supported")


@cache
def load_encoder(name: str) -> Encoder | RemoteEncoder:
    """`name` is from `choose_encoders`. A bare repository or folder is read as format 1 read it."""
    spec = EncoderSpec.parse(name)
    if spec.remote:
        return RemoteEncoder(spec)
    with loading(spec.source):
        revision = FORMAT_1_REVISION if name == DEFAULT_ENCODER else spec.revision
        files = EncoderFiles.find(spec.source, revision, onnx_only=not spec.digest)
        if spec.digest and files.digest != spec.digest:
            raise Unavailable(
                f"The files of the encoder {spec.source!r} are not those that the features were made with. "
                "Put those back, or name another folder in the session's features."
            )
        return Encoder(spec, files)
