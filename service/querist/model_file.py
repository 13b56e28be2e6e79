"""A model to take away: arrays in the safetensors format. It holds no code and no text of a document."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import orjson
from safetensors import SafetensorError

from querist.arrays import Arrays, pack, unpack
from querist.documents import Vector
from querist.errors import Invalid
from querist.features.pipeline import as_inputs
from querist.features.space import Space
from querist.learners.model import Model
from querist.methods import resolve
from querist.nesting import nest, unnest
from querist.predictions import as_predictions
from querist.spec import Spec

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Classifier:
    spec: Spec
    space: Space
    model: Model
    encoder: str | None

    @property
    def classes(self) -> list[str]:
        return self.spec.class_names

    def predict(
        self, texts: Sequence[str] = (), *, vectors: Sequence[Vector] | None = None
    ) -> list[dict[str, Any]]:
        """`{label, probabilities}` for each text or vector, as the service gives them."""
        if isinstance(texts, str):
            raise Invalid("`predict` takes a list of texts, not one text.")
        if resolve(self.spec).featurizer.vectors != (vectors is not None):
            raise Invalid(f"This model takes {'`vectors`' if vectors is None else 'texts'}.")
        inputs = as_inputs(texts if vectors is None else [""] * len(vectors), vectors, self.encoder)
        scores = self.model.scores(self.space.transform(inputs))
        return as_predictions(self.spec, self.model.probabilities(scores))

    def to_bytes(self) -> bytes:
        choices = resolve(self.spec).choices  # spelt out, so that a later default cannot change the model
        spec = Spec(classes=self.spec.classes, multi_label=self.spec.multi_label).model_copy(update=choices)
        header = orjson.dumps({"format": FORMAT_VERSION, "spec": spec.model_dump(), "encoder": self.encoder})
        arrays: Arrays = {"querist": np.frombuffer(header, np.uint8)}
        return pack(arrays | nest("space", self.space.arrays()) | nest("model", self.model.arrays()))


def load_model(path: str | os.PathLike[str], *, encoder: str | None = None) -> Classifier:
    """Needs no service. `encoder` names another place for the same encoder, such as a local folder."""
    try:
        arrays = unpack(Path(path).read_bytes())
        header = orjson.loads(arrays["querist"].tobytes())
    except (SafetensorError, KeyError):
        raise Invalid(f"{path} is not a Querist model file. `querist export` writes one.") from None
    if header["format"] != FORMAT_VERSION:
        raise Invalid(
            f"{path} has format {header['format']}, and this Querist reads {FORMAT_VERSION}. Upgrade it."
        )

    spec = Spec.model_validate(header["spec"])
    recipe = resolve(spec)
    space = recipe.featurizer.load(unnest("space", arrays))
    model = recipe.learner.load(unnest("model", arrays))
    return Classifier(spec, space, model, header["encoder"] and (encoder or header["encoder"]))
