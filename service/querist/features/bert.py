"""Builds an 8-bit ONNX graph from the safetensors of a BERT, RoBERTa, DistilBERT or MPNet model.

It takes a list of passages, and returns their token states after each layer that is asked for. The passages
are not batched, since in a quantised model they would change each other's result. But all go through one
layer before any goes through the next, so that its weights stay in the processor's cache.
"""

import re
from collections.abc import Mapping, Sequence
from functools import cache, partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import GraphProto, TensorProto, helper, numpy_helper
from safetensors import safe_open

# The number of the first token's position, by model type.
FIRST_POSITION = {"bert": 0, "distilbert": 0, "roberta": 2, "xlm-roberta": 2, "camembert": 2, "mpnet": 2}
# Seven bits, because AVX2 without VNNI sums two products in 16 bits, which eight would overflow.
WEIGHT_RANGE = 63
# The names that these models give the same weights, as patterns, each with the name used here.
ALIASES = {
    r"^(bert|distilbert|roberta|mpnet)\.": "",
    r"^(encoder|transformer)\.(layer\.)?": "",
    r"attention\.(self\.query|attn\.q|q_lin)": "query",
    r"attention\.(self\.key|attn\.k|k_lin)": "key",
    r"attention\.(self\.value|attn\.v|v_lin)": "value",
    r"attention\.(output\.dense|attn\.o|out_lin)": "mix",
    r"attention\.(output\.)?LayerNorm|sa_layer_norm": "mix_norm",
    r"intermediate\.dense|ffn\.lin1": "up",
    r"output\.dense|ffn\.lin2": "down",
    r"output\.LayerNorm|output_layer_norm": "down_norm",
    r"gamma$": "weight",
    r"beta$": "bias",
}
# The parts of a layer that may stay in floats, from the fastest choice to the exact one. `down` comes first
# because its inputs have outliers, which leave the other values few of the 8 bits.
FLOAT_PARTS = {"": (), "down": ("down",), "all": ("query", "key", "value", "mix", "up", "down")}
WORDS = "word_vectors"  # the graph's input: (1, tokens, width) for each passage
PASSAGE = "passage"  # the input of one step of it
FUSED = "com.microsoft"  # the domain of ONNX Runtime's fused operators


def can_build(config: Mapping[str, Any]) -> bool:
    return (
        config.get("model_type") in FIRST_POSITION
        and config.get("hidden_act", config.get("activation")) == "gelu"
        and config.get("position_embedding_type", "absolute") == "absolute"
    )


def depth(config: Mapping[str, Any]) -> int:
    return int(config.get("num_hidden_layers") or config["n_layers"])


def build(
    config: Mapping[str, Any], weights: Path, layers: Sequence[int], tokens: int, floats: str = ""
) -> tuple[bytes, NDArray[np.float16]]:
    """The serialised model for up to `tokens`, and the word vectors that are its input. Layers count from 1.

    The word vectors stay outside the graph: a multilingual model's 384 MB would be copied several times as it
    loads. `floats` is a key of FLOAT_PARTS.
    """
    with safe_open(weights, "numpy") as file:
        step = partial(_Step, file, config, FLOAT_PARTS[floats], tokens)
        steps = [step().embedding(), *(step().layer(number) for number in range(max(layers)))]
        table = step().weight("embeddings.word_embeddings.weight")
    states = [WORDS, *(f"states{number}" for number in range(len(steps)))]
    nodes = [
        helper.make_node("SequenceMap", [before], [after], body=each)
        for each, (before, after) in zip(steps, pairwise(states), strict=True)
    ]
    # Each output has a name of its own, since a shallow model may give one layer twice.
    outputs = {f"output{number}": states[1 + layer] for number, layer in enumerate(layers)}
    nodes += [helper.make_node("Identity", [source], [name]) for name, source in outputs.items()]
    first, *last = (
        helper.make_tensor_sequence_value_info(name, TensorProto.FLOAT, None) for name in (WORDS, *outputs)
    )
    body = helper.make_graph(nodes, "encoder", [first], last)
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid(FUSED, 1)]
    model = helper.make_model(body, opset_imports=opsets, ir_version=8)
    return model.SerializeToString(), table.astype(np.float16)


@cache
def _own_name(stored: str) -> str:
    for pattern, alias in ALIASES.items():
        stored = re.sub(pattern, alias, stored)
    return stored


class _Step:
    """Makes the graph of one step, for one passage. Private methods take and return the names of tensors."""

    def __init__(self, file: Any, config: Mapping[str, Any], floats: Sequence[str], tokens: int) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self._file, self._config, self._floats, self._tokens = file, config, floats, tokens
        self._epsilon = float(config.get("layer_norm_eps", 1e-12))
        self._names = {_own_name(stored): stored for stored in file.keys()}  # noqa: SIM118 (not a mapping)

    def embedding(self) -> GraphProto:
        first = FIRST_POSITION[self._config["model_type"]]
        positions = self.weight("embeddings.position_embeddings.weight")[None, first : first + self._tokens]
        if "embeddings.token_type_embeddings.weight" in self._names:
            positions = positions + self.weight("embeddings.token_type_embeddings.weight")[0]
        return self._graph(self._normalise("embeddings.LayerNorm", PASSAGE, self._cut(positions, [1])))

    def layer(self, number: int) -> GraphProto:
        heads = self._config.get("num_attention_heads") or self._config["n_heads"]
        bias = self._position_bias() if self._config["model_type"] == "mpnet" else ""
        parts = [self._linear(f"{number}.{part}", PASSAGE) for part in ("query", "key", "value")]
        attended = self._node("MultiHeadAttention", *parts, "", "", bias, domain=FUSED, num_heads=heads)
        states = self._normalise(f"{number}.mix_norm", self._linear(f"{number}.mix", attended), PASSAGE)
        wide = self._node("Gelu", self._linear(f"{number}.up", states), domain=FUSED)
        return self._graph(
            self._normalise(f"{number}.down_norm", self._linear(f"{number}.down", wide), states)
        )

    def _graph(self, output: str) -> GraphProto:
        first, last = (
            helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in (PASSAGE, output)
        )
        return helper.make_graph(self.nodes, "step", [first], [last], self.constants)

    def _position_bias(self) -> str:
        """MPNet's attention bias by distance: exact below 8 tokens, then in logarithmic buckets."""
        offsets = np.arange(self._tokens)[:, None] - np.arange(self._tokens)
        apart = np.abs(offsets)
        far = np.minimum(8 + 2 * np.log2(np.maximum(apart, 8) / 8), 15).astype(np.int64)
        buckets = np.where(apart < 8, apart, far) + 16 * (offsets < 0)
        bias = self.weight("relative_attention_bias.weight")[buckets].transpose(2, 0, 1)
        return self._cut(bias[None], [2, 3])

    def _linear(self, name: str, states: str) -> str:
        weights, bias = self.weight(f"{name}.weight").T, self.weight(f"{name}.bias")
        if name.rpartition(".")[2] in self._floats:
            return self._node("Add", self._node("MatMul", states, weights), bias)
        scale = np.abs(weights).max(axis=0).clip(1e-12) / np.float32(WEIGHT_RANGE)
        codes = np.rint(weights / scale).astype(np.int8)
        return self._node("DynamicQuantizeMatMul", states, codes, scale, "", bias, domain=FUSED)

    def _normalise(self, name: str, states: str, skipped: str) -> str:
        weights = self.weight(f"{name}.weight"), self.weight(f"{name}.bias")
        summed = self._node("Add", states, skipped)
        return self._node("LayerNormalization", summed, *weights, epsilon=self._epsilon)

    def _cut(self, array: NDArray[Any], axes: list[int]) -> str:
        """`array` with these axes cut to the sequence's length."""
        ends = self._node("Concat", *[self._node("Shape", PASSAGE, start=1, end=2)] * len(axes), axis=0)
        return self._node("Slice", array, np.zeros(len(axes), np.int64), ends, np.array(axes, np.int64))

    def weight(self, name: str) -> NDArray[np.float32]:
        return np.asarray(self._file.get_tensor(self._names[name]), np.float32)

    def _node(self, operator: str, *inputs: str | NDArray[Any], **attributes: Any) -> str:
        names = []
        for each in inputs:
            if not isinstance(each, str):
                self.constants.append(numpy_helper.from_array(each, f"constant{len(self.constants)}"))
            names.append(each if isinstance(each, str) else self.constants[-1].name)
        output = f"node{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output
