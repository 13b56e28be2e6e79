"""Encoders built from a tiny model's files, and the choice among the real ones."""

import json
from dataclasses import replace
from pathlib import Path

import huggingface_hub
import numpy as np
import onnx
import pytest
from safetensors.numpy import load_file, save_file
from scipy.special import erf, softmax

from querist.engine.pipeline import as_inputs
from querist.errors import Invalid, Unavailable
from querist.features import encoder_choice, encoder_files
from querist.features.encoder import DEFAULT_ENCODER, FORMAT_1_REVISION, TOGETHER, load_encoder
from querist.features.encoder_choice import ENGLISH, MULTILINGUAL, QUICK, REVISIONS, choose_encoders, relocate
from querist.features.encoder_files import EncoderFiles
from querist.features.encoder_spec import EncoderSpec
from querist.features.matrix import unit
from synthetic import study_of

WORDS = ["[UNK]", "[CLS]", "[SEP]", "query", ":", *(f"w{number}" for number in range(20))]
WIDTH, HEADS, LAYERS = 32, 2, 2
TEXT = "w3 w1 w4 w1 w5 w9"


def write_tokenizer(folder):
    tokenizer = {
        "version": "1.0",
        "added_tokens": [],
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 1], "sep": ["[SEP]", 2]},
        "model": {
            "type": "WordPiece",
            "unk_token": "[UNK]",
            "continuing_subword_prefix": "##",
            "max_input_chars_per_word": 100,
            "vocab": {word: number for number, word in enumerate(WORDS)},
        },
    }
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))


def write_model(folder, pooling="mean_tokens", seed=0):
    """A sentence-transformers folder with a random BERT."""
    rng = np.random.default_rng(seed)
    shapes = {"embeddings.word_embeddings": len(WORDS), "embeddings.position_embeddings": 200}
    shapes |= {"embeddings.token_type_embeddings": 2}
    weights = {f"{name}.weight": rng.normal(size=(rows, WIDTH)) for name, rows in shapes.items()}
    linear = [*(f"attention.self.{each}" for each in ("query", "key", "value")), "attention.output.dense"]
    norms = ["embeddings.LayerNorm"]
    for layer in (f"encoder.layer.{number}." for number in range(LAYERS)):
        norms += [layer + "attention.output.LayerNorm", layer + "output.LayerNorm"]
        for name in [*linear, "intermediate.dense", "output.dense"]:
            weights[f"{layer}{name}.weight"] = rng.normal(size=(WIDTH, WIDTH)) / WIDTH**0.5
            weights[f"{layer}{name}.bias"] = rng.normal(size=WIDTH) / 10
    for name in norms:
        weights[f"{name}.weight"], weights[f"{name}.bias"] = rng.normal([[1], [0]], 0.2, (2, WIDTH))
    (folder / "1_Pooling").mkdir(parents=True, exist_ok=True)
    save_file({name: each.astype(np.float32) for name, each in weights.items()}, folder / "model.safetensors")
    files = {
        "config.json": {"model_type": "bert", "hidden_act": "gelu"}
        | {"num_hidden_layers": LAYERS, "num_attention_heads": HEADS},
        "modules.json": [{"path": "1_Pooling", "type": "sentence_transformers.models.Pooling"}],
        "1_Pooling/config.json": {f"pooling_mode_{pooling}": True},
    }
    for name, content in files.items():
        (folder / name).write_text(json.dumps(content))
    write_tokenizer(folder)
    return str(folder)


def plain_bert(folder, words):
    weights, ids = load_file(folder / "model.safetensors"), [WORDS.index(word) for word in words]

    def linear(name, states):
        return states @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]

    def norm(name, states):
        standard = (states - states.mean(axis=1, keepdims=True)) / states.std(axis=1, keepdims=True)
        return standard * weights[f"{name}.weight"] + weights[f"{name}.bias"]

    word, place, kind = (
        weights[f"embeddings.{k}_embeddings.weight"] for k in ("word", "position", "token_type")
    )
    states = norm("embeddings.LayerNorm", word[ids] + place[: len(ids)] + kind[0])
    for layer in (f"encoder.layer.{number}." for number in range(LAYERS)):
        parts = (
            np.hsplit(linear(f"{layer}attention.self.{k}", states), HEADS) for k in ("query", "key", "value")
        )
        heads = [
            softmax(q @ k.T / (WIDTH / HEADS) ** 0.5, axis=1) @ v for q, k, v in zip(*parts, strict=True)
        ]
        mixed = linear(layer + "attention.output.dense", np.hstack(heads))
        states = norm(layer + "attention.output.LayerNorm", states + mixed)
        wide = linear(layer + "intermediate.dense", states)
        narrow = linear(layer + "output.dense", wide * (1 + erf(wide / 2**0.5)) / 2)
        states = norm(layer + "output.LayerNorm", states + narrow)
    return states


def pinned(folder, **options):
    return choose_encoders([TEXT], 1, named=[str(folder)], **options)[0]


def pooled(name):
    return unit(load_encoder(name).encode([TEXT])[0, :WIDTH].astype(np.float32))


@pytest.mark.parametrize(
    ("folder", "pooling", "prefix", "pool"),
    [
        ("plain", "mean_tokens", [], lambda states: states.mean(axis=0)),
        ("plain", "cls_token", [], lambda states: states[0]),
        ("plain", "max_tokens", [], lambda states: states.max(axis=0)),
        ("e5-small-v2", "mean_tokens", [], lambda states: states.mean(axis=0)),
        ("described", "mean_tokens", ["query", ":"], lambda states: states.mean(axis=0)),
    ],
)
def test_the_graph_equals_a_plain_bert_with_its_pooling_and_prefix(tmp_path, folder, pooling, prefix, pool):
    write_model(tmp_path / folder, pooling)
    if folder == "described":
        (tmp_path / folder / "README.md").write_text('# e5-base-v2\nEach text should start with "query: ".')
    name = pinned(tmp_path / folder)
    states = plain_bert(tmp_path / folder, ["[CLS]", *prefix, *TEXT.split(), "[SEP]"])
    assert pooled(name) @ unit(pool(states)) > 0.998


def test_a_text_is_encoded_alike_alone_and_among_others(tmp_path):
    write_model(tmp_path)
    rng = np.random.default_rng(0)
    texts = [" ".join(rng.choice(WORDS[5:], size)) for size in rng.integers(0, 400, 2 * TOGETHER + 3)]
    (name,) = choose_encoders(texts, len(texts), named=[str(tmp_path)])
    alone = np.vstack([load_encoder(name).encode([text]) for text in texts])
    assert np.array_equal(load_encoder(name).encode(texts), alone)
    assert np.array_equal(as_inputs(texts, None, [name]).embeddings[name], alone)


def test_a_copy_of_a_default_encoder_is_run_alike_under_any_name(tmp_path):
    for source, name in ((ENGLISH, "encoder"), (QUICK, "e5-small")):
        (tmp_path / name).symlink_to(EncoderFiles.find(source, REVISIONS[source]).folder)
        original, copy = (EncoderSpec.parse(pinned(each)) for each in (source, tmp_path / name))
        assert replace(copy, source=source, revision=original.revision) == original
        assert (copy.prefix, copy.floats) == ("query: " * (source == ENGLISH), "")


@pytest.mark.parametrize(("outlier", "floats"), [(None, ""), ("intermediate", "down"), ("attention", "all")])
def test_parts_that_8_bits_would_spoil_stay_in_floats(tmp_path, outlier, floats):
    weights = load_file(Path(write_model(tmp_path), "model.safetensors"))
    pairs = {
        "intermediate": ("intermediate.dense", "output.dense"),
        "attention": ("attention.self.value", "attention.output.dense"),
    }
    if outlier:  # one huge activation, which the next part ignores
        first, second = (f"encoder.layer.0.{name}" for name in pairs[outlier])
        weights[f"{first}.bias"][0], weights[f"{second}.weight"][:, 0] = 3_000, 0
        save_file(weights, tmp_path / "model.safetensors")
    name, exact = pinned(tmp_path), unit(plain_bert(tmp_path, ["[CLS]", *TEXT.split(), "[SEP]"]).mean(axis=0))
    spec = EncoderSpec.parse(name)
    assert spec.floats == floats and pooled(name) @ exact > 0.998
    assert (pooled(str(replace(spec, floats=""))) @ exact < 0.99) == bool(outlier)  # as it was pinned before


def test_an_onnx_models_own_sentence_embedding_is_used(tmp_path):
    table = np.random.default_rng(0).normal(size=(len(WORDS), WIDTH)).astype(np.float32)
    model = onnx.parser.parse_model(
        '<ir_version: 8, opset_import: ["": 17]> g (int64[1, n] input_ids) '
        "=> (float[1, n, d] states, float[1, d] sentence_embedding) { states = Gather(table, input_ids) "
        "sentence_embedding = ReduceMin <axes = [1], keepdims = 0> (states) }"
    )
    model.graph.initializer.append(onnx.numpy_helper.from_array(table, "table"))
    onnx.save(model, tmp_path / "model.onnx")
    write_tokenizer(tmp_path)
    name, states = pinned(tmp_path, tokens=256), table[[1, *map(WORDS.index, TEXT.split()), 2]]
    assert pooled(name) @ unit(states.min(axis=0)) > 0.999
    earlier = str(replace(EncoderSpec.parse(name), output=""))  # which must keep its vectors
    assert pooled(earlier) @ unit(states.mean(axis=0)) > 0.999


def test_the_images_encoders_are_found_in_its_read_only_cache(tmp_path, monkeypatch):
    fetched = []
    monkeypatch.setattr(encoder_choice, "_files_at", lambda *wanted: fetched.append(wanted))
    encoder_choice.download_defaults()
    assert (DEFAULT_ENCODER, FORMAT_1_REVISION) in fetched and len(fetched) == 4

    folder = Path(write_model(tmp_path / "models--bundled--model" / "snapshots" / ("a" * 40)))
    monkeypatch.setattr(encoder_files, "BUNDLED", tmp_path)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    assert EncoderFiles.find("bundled/model", folder.name).folder == folder


def test_the_publishers_default_prompt_is_the_prefix(tmp_path):
    write_model(tmp_path)
    prompts = {"prompts": {"a": "w1 ", "b": "w2 "}, "default_prompt_name": "b"}
    (tmp_path / "config_sentence_transformers.json").write_text(json.dumps(prompts))
    assert [EncoderSpec.parse(pinned(tmp_path, prefix=each)).prefix for each in (None, "")] == ["w2 ", ""]


def test_an_onnx_model_may_keep_its_weights_in_another_file(tmp_path):
    table = np.random.default_rng(0).normal(size=(len(WORDS), WIDTH)).astype(np.float32)
    model = onnx.parser.parse_model(
        '<ir_version: 8, opset_import: ["": 17]> g (int64[1, n] input_ids) => (float[1, n, d] states) '
        "{ states = Gather(table, input_ids) }"
    )
    model.graph.initializer.append(onnx.numpy_helper.from_array(table, "table"))
    onnx.save(model, tmp_path / "model.onnx", save_as_external_data=True, location="model.onnx_data")
    write_tokenizer(tmp_path)
    name, ids = pinned(tmp_path), [1, *map(WORDS.index, TEXT.split()), 2]
    assert pooled(name) @ unit(table[ids].mean(axis=0)) > 0.999
    (tmp_path / "model.onnx_data").write_bytes((-table).tobytes())
    assert pinned(tmp_path) != name


def test_changed_files_are_refused_and_a_copy_is_accepted(tmp_path):
    name = pinned(write_model(tmp_path / "first"))
    write_model(tmp_path / "first", seed=1)
    assert choose_encoders([TEXT], 2, [name], [str(tmp_path / "first")]) == (name,)
    with pytest.raises(Unavailable, match="not those that the features were made with"):
        load_encoder(name)
    with pytest.raises(Invalid, match="not those of the model's encoders"):
        relocate([name], [str(tmp_path / "first")])
    assert pooled(*relocate([name], [write_model(tmp_path / "a?digest=b@c")])).any()


def test_an_unsupported_model_is_refused_with_the_cause(tmp_path):
    write_model(tmp_path)
    (tmp_path / "config.json").write_text('{"model_type": "t5"}')
    with pytest.raises(Unavailable, match=r"neither model\.onnx nor"):
        pinned(tmp_path)


@pytest.mark.parametrize(
    ("length", "tokens", "sizes"), [(128, 128, [128]), (900, 128, [64] * 2), (300, 512, [100] * 3)]
)
def test_passages_hold_the_start_and_the_end(tmp_path, length, tokens, sizes):
    encoder = load_encoder(pinned(write_model(tmp_path), tokens=tokens))
    passages = encoder.passages(" ".join(["w0", *["w1"] * (length - 2), "w2"]))
    assert [len(passage) for passage in passages] == sizes
    assert [WORDS[passages[0][0]], WORDS[passages[-1][-1]]] == ["w0", "w2"]


ENGLISH_TEXTS = [
    "Where is my new card?",
    "ok lol c u 2moro",
    "Q3 net 1,204 vs 977",
    "",
    "Oil prices rose again.",
]


@pytest.mark.parametrize(
    "other",
    [
        "Kadonnut korttini ei ole vielä saapunut postissa.",
        "新しいカードはいつ届きますか",
        "¿Dónde está mi tarjeta nueva?",
    ],
)
def test_encoders_follow_the_languages_of_the_pool(other, monkeypatch):
    fetched = []
    monkeypatch.setattr(
        encoder_choice, "_pin", lambda name: fetched.append(name) or EncoderSpec(name, "r", "d")
    )

    def sources(texts, recorded=()):
        return [EncoderSpec.parse(name).source for name in choose_encoders(texts, len(texts), recorded)]

    assert sources(ENGLISH_TEXTS * 20 + [other]) == fetched == [QUICK, ENGLISH]
    assert sources([other] * 9 + ENGLISH_TEXTS[:1]) == [MULTILINGUAL]
    assert sources([*ENGLISH_TEXTS, other]) == [MULTILINGUAL, ENGLISH]
    assert MULTILINGUAL in sources(ENGLISH_TEXTS, choose_encoders([other], 1))


def test_the_deciding_passage_may_come_last():
    rng = np.random.default_rng(0)
    things = ["parcel", "invoice", "meeting", "kitchen", "garden", "printer", "holiday", "contract", "window"]
    verdicts = [  # no word but "I" occurs twice, so terms cannot tell
        "Wonderful|Superb|I adore it|Delightful|Excellent|Fantastic|Brilliant|Outstanding|Perfect|Great",
        "Dreadful|Simply awful|I hate this|Horrible|Terrible|Appalling|Useless|Disgusting|Abysmal|Atrocious",
    ]
    texts = [
        " ".join(f"The {rng.choice(things)} was listed." for _ in range(32)) + f" {verdict}!"
        for pair in zip(*(each.split("|") for each in verdicts), strict=True)
        for verdict in pair
    ]
    targets = np.arange(20)[:, None] % 2 == np.arange(2)
    state = study_of(as_inputs(texts, None, choose_encoders(texts, 10**5)), targets, 10, features="auto")
    assert ((state.fit.proba(state.table.whole) > 0.5) == targets)[10:].mean() >= 0.9
