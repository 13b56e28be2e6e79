"""The steps from documents to features that the workers, the lab and a model file all take."""

from collections.abc import Sequence

from querist.arrays import generator
from querist.documents import Vector
from querist.features.encoder import load_encoder
from querist.features.matrix import Features
from querist.features.space import Featurizer, Inputs, Space
from querist.spec import Spec


def as_inputs(texts: Sequence[str], vectors: Sequence[Vector] | None, encoder: str | None) -> Inputs:
    return Inputs(texts, load_encoder(encoder).encode(texts) if encoder else None, vectors)


def fit_space(featurizer: Featurizer, sample: Inputs, seed: int) -> Space:
    return featurizer.fit(sample, generator(seed, "features"))


def describe_classes(spec: Spec, space: Space, encoder: str | None) -> Features | None:
    texts = [f"{each.name}: {each.description}" if each.description else each.name for each in spec.classes]
    return space.describe(as_inputs([text.replace("_", " ") for text in texts], None, encoder))
