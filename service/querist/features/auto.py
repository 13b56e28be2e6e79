"""The default features: a document's meaning, mixed with that of its neighbours, beside its terms."""

from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
from numpy.random import Generator
from scipy.sparse import csr_array
from scipy.special import softmax

from querist.features.arrays import Arrays, Floats, nest, unnest
from querist.features.encoder import DEFAULT_ENCODER
from querist.features.encoder_choice import choose_encoders
from querist.features.graph import Graph
from querist.features.matrix import Features, unit
from querist.features.meaning import Meaning
from querist.features.ngrams import Vocabulary, strongest
from querist.features.transform import Featurizer, Inputs

ANCHORS = 8192
EMBEDDING_SHARE = 0.7
TERM_SHARE = 0.25  # of a row's squared length
NEIGHBOUR_WEIGHT = 1.0  # beside the document's own meaning
FEW_CLASSES = 8  # these may cut across the pool's clusters, towards which self-training pulls a name
NAME_ROUNDS = 2  # of self-training
NAME_KEPT = 0.35  # the name's own weight beside what self-training made of it
NAME_TERMS = 0.15  # weight of a name's terms beside its embedding


@dataclass(frozen=True)
class AutoSpace:
    vocabulary: Vocabulary
    meaning: Meaning
    graph: Graph
    encoders: tuple[str, ...]

    @classmethod
    def load(cls, arrays: Arrays) -> Self:
        graph = Graph(Features.load(unnest("anchors", arrays)), Features.load(unnest("smoothed", arrays)))
        names = bytes(arrays.get("encoders", b"")).decode().split("\0")
        vocabulary = Vocabulary(arrays["hashes"], arrays["weights"])
        return cls(vocabulary, Meaning.load(unnest("meaning", arrays)), graph, tuple(filter(None, names)))

    def transform(self, inputs: Inputs) -> Features:
        terms = self.vocabulary.weigh(inputs.texts)
        points = self.meaning.points(_joined(inputs), terms)
        dense = unit(points + NEIGHBOUR_WEIGHT * self.graph.surroundings(points))
        return Features.of(dense * (1 - TERM_SHARE) ** 0.5, strongest(terms) * TERM_SHARE**0.5)

    def describe(self, classes: Inputs) -> Features:
        """Each name; among many, moved towards the documents it fits. Its products have unit variance."""
        terms = self.vocabulary.weigh(classes.texts)
        sides = self.meaning.sides(_joined(classes), terms)
        sides[:, len(self.meaning.embedding_centre) :] *= NAME_TERMS
        names: Floats = sides @ self.meaning.axes
        pool = unit(self.graph.anchors.dense + unit(self.graph.smoothed.dense)) * (1 - TERM_SHARE) ** 0.5
        if len(names) > 1:
            names = names - names.mean(axis=0)
        if len(names) > FEW_CLASSES:
            names = _self_trained(names, pool)
        return Features.of(_standardised(names, pool), csr_array(terms.shape), exact=True)

    def terms(self, text: str) -> dict[str, int]:
        return self.vocabulary.terms(text)

    def arrays(self) -> Arrays:
        return {
            "encoders": np.frombuffer("\0".join(self.encoders).encode(), np.uint8),
            "hashes": self.vocabulary.hashes,
            "weights": self.vocabulary.weights,
            **nest("meaning", self.meaning.arrays()),
            **nest("anchors", self.graph.anchors.arrays()),
            **nest("smoothed", self.graph.smoothed.arrays()),
        }


def _joined(inputs: Inputs) -> Inputs:
    if not isinstance(inputs.embeddings, dict):
        return inputs
    return Inputs(inputs.texts, np.hstack(list(inputs.embeddings.values())) if inputs.embeddings else None)


def _standardised(names: Floats, pool: Floats) -> Floats:
    spread = np.sqrt(np.square(pool @ names.T).mean(axis=0))[:, None]
    scaled: Floats = names / np.where(spread > 1e-5, spread, np.inf)
    return scaled


def _self_trained(names: Floats, pool: Floats) -> Floats:
    """Ridge regression on the classes that the names themselves give the pool, a few times over."""
    start = names = _standardised(names, pool)
    inverse = np.linalg.inv(pool.T @ pool + 0.01 * len(pool) * np.eye(pool.shape[1], dtype=np.float32))
    for _ in range(NAME_ROUNDS):
        shares = softmax(3 * pool @ names.T, axis=1)
        learnt = (shares - shares.mean(axis=0)).T @ pool @ inverse
        names = (1 - NAME_KEPT) * _standardised(learnt, pool) + NAME_KEPT * start
    return names


def auto(
    encoder: str | list[str] | None = None, tokens: int | None = None, prefix: str | None = None
) -> Featurizer:
    named = (encoder,) if isinstance(encoder, str) else tuple(encoder or ())

    def fit(inputs: Inputs, rng: Generator) -> AutoSpace:
        encoders = tuple(inputs.embeddings) if isinstance(inputs.embeddings, dict) else ()
        inputs = _joined(inputs)
        share = 0 if inputs.embeddings is None else EMBEDDING_SHARE
        vocabulary = Vocabulary.fit(inputs.texts)
        terms = vocabulary.weigh(inputs.texts)
        meaning = Meaning.fit(inputs, terms, share, rng)
        return AutoSpace(vocabulary, meaning, Graph.fit(meaning.points(inputs, terms)), encoders)

    return Featurizer(
        fit,
        AutoSpace.load,
        sample=ANCHORS,
        encoder=named[0] if named else DEFAULT_ENCODER,
        choose_encoders=partial(choose_encoders, named=named, tokens=tokens, prefix=prefix),
        named_encoders=named,
    )
