"""Finds out how a named encoder must be run, so that its vectors are the publisher's."""

import re
from dataclasses import replace

import numpy as np

from querist.features.arrays import Floats
from querist.features.encoder import Encoder
from querist.features.encoder_files import EncoderFiles
from querist.features.encoder_spec import POOLED, EncoderSpec
from querist.features.matrix import unit

AGREEMENT = 0.97  # the least mean cosine with the graph in floats: a higher one picks slower graphs
PROBES = (
    "Where is my parcel?",
    "I was charged twice for the same order, and nobody answers my e-mails.",
    "Shares fell 4.2% on Tuesday after the central bank raised its rates.",
    "The striker scored twice, but the match ended in a draw.",
    "A slow, tender film that never quite earns its ending.",
    "In a double-blind trial of 412 patients, the drug lowered blood pressure but not mortality.",
    "app crashes when i upload a photo lol",
    "The tenant shall give thirty days' written notice before leaving the premises.",
    "Fry the onions until golden, then add the rice, the stock and a pinch of saffron.",
    "Thanks!",
    "Die Lieferung kam zu spät, und die Verpackung war beschädigt.",
    "¿Cómo puedo cambiar mi contraseña?",
)
POOLED_OUTPUT = "sentence_embedding"  # as sentence-transformers and Optimum name it in an ONNX file
E5_NAME = re.compile(r"\be5-(small|base|large)")
E5_PREFIX = "query: "


def floats_needed(spec: EncoderSpec, files: EncoderFiles) -> str:
    """The fastest way to build the graph whose vectors agree with those of the graph in floats."""
    from querist.features.bert import FLOAT_PARTS

    def vectors(floats: str) -> Floats:
        encoder = Encoder(replace(spec, views=(POOLED,), floats=floats), files)
        return unit(encoder.encode(PROBES).astype(np.float32))

    *faster, whole = FLOAT_PARTS
    exact = vectors(whole)
    centre = exact.mean(axis=0)  # some models' vectors all point much the same way, which would hide errors

    def agreement(floats: str) -> float:
        return float((unit(vectors(floats) - centre) * unit(exact - centre)).sum(axis=1).mean())

    return next((floats for floats in faster if agreement(floats) >= AGREEMENT), whole)


def pooled_output(files: EncoderFiles) -> str:
    """The output in which an ONNX file gives the text's vector, if it has one."""
    import onnx

    graph = onnx.load(files.folder / files.weights, load_external_data=False).graph
    return POOLED_OUTPUT if POOLED_OUTPUT in (output.name for output in graph.output) else ""


def publishers_prefix(repository: str, files: EncoderFiles) -> str:
    """What the model expects before each text. `repository` is empty for a folder: its name is no guide."""
    settings = files.settings("config_sentence_transformers.json")
    prompts = {name.lower(): prompt for name, prompt in settings.get("prompts", {}).items()}
    if prompt := prompts.get("classification") or prompts.get(
        str(settings.get("default_prompt_name")).lower()
    ):
        return str(prompt)
    # The E5 models ask for their prefix only in their README.
    readme = files.folder / "README.md"
    card = readme.read_text("utf-8", "replace") if readme.is_file() else ""
    names = repository, str(files.settings("config.json").get("_name_or_path")), card * (E5_PREFIX in card)
    return E5_PREFIX if any(map(E5_NAME.search, names)) else ""
