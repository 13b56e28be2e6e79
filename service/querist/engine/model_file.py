"""A model to take away: arrays in the safetensors format. It holds no code and no text of a document."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import orjson
from safetensors import SafetensorError

from querist.engine.methods import resolve
from querist.engine.pipeline import as_inputs
from querist.engine.predictions import as_predictions
from querist.errors import Invalid
from querist.features.arrays import Arrays, nest, pack, unnest, unpack
from querist.features.transform import FeatureTransform
from querist.learners.model import Model
from querist.sessions.documents import Vector
from querist.sessions.settings import SessionSettings

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Classifier:
    settings: SessionSettings
    space: FeatureTransform
    model: Model
    encoder: str | None

    @property
    def classes(self) -> list[str]:
        return self.settings.class_names

    def predict(
        self, texts: Sequence[str] = (), *, vectors: Sequence[Vector] | None = None
    ) -> list[dict[str, Any]]:
        """`{label, probabilities}` for each text or vector, as the service gives them."""
        if isinstance(texts, str):
            raise Invalid("`predict` takes a list of texts, not one text.")
        if resolve(self.settings).featurizer.vectors != (vectors is not None):
            raise Invalid(f"This model takes {'`vectors`' if vectors is None else 'texts'}.")
        inputs = as_inputs(
            texts if vectors is None else [""] * len(vectors),
            vectors,
            self.space.encoders or [*filter(None, [self.encoder])],
        )
        scores = self.model.scores(self.space.transform(inputs))
        return as_predictions(self.settings, self.model.probabilities(scores))

    def to_bytes(self) -> bytes:
        choices = resolve(self.settings).choices  # spelt out, so that a later default cannot change the model
        settings = SessionSettings(
            classes=self.settings.classes, multi_label=self.settings.multi_label
        ).model_copy(update=choices)
        header = orjson.dumps(
            {"format": FORMAT_VERSION, "spec": settings.model_dump(), "encoder": self.encoder}
        )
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

    settings = SessionSettings.model_validate(header["spec"])
    recipe = resolve(settings)
    space = recipe.featurizer.load(unnest("space", arrays))
    model = recipe.learner.load(unnest("model", arrays))
    return Classifier(settings, space, model, header["encoder"] and (encoder or header["encoder"]))
