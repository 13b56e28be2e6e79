"""The default features: several dense views of a document, beside its terms. The learner weighs them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Self

import numpy as np
from numpy.random import Generator
from scipy.sparse import csr_array
from scipy.special import softmax

from querist.features.arrays import Arrays, Floats, nest, pack_names, unnest, unpack_names
from querist.features.encoder_choice import choose_encoders
from querist.features.encoder_spec import ENDING, MIDDLE, OPENING, POOLED, EncoderSpec
from querist.features.graph import Graph
from querist.features.matrix import Features, unit
from querist.features.ngrams import Vocabulary, strongest
from querist.features.projection import DenseProjection, latent_topics
from querist.features.transform import Featurizer, Inputs

# The constants were set by `benchmarks/saving.py`.
ANCHORS = 8192  # documents that the transform is fitted to: more follow the pool better, and slow each row
TOPIC_WIDTH = 192  # dimensions of the first view; each costs a byte a document, and time in every round
EMBEDDING_SHARE = 0.7  # of the first view, beside the latent topics
# For the encoders' other views: dimensions, and the weight before any label beside the first view's.
VIEWS = {POOLED: (128, 1.5), OPENING: (96, 0.4), MIDDLE: (48, 0.4), ENDING: (64, 0.4)}
TERM_SHARE = 0.25  # of a row's squared length
NEIGHBOUR_WEIGHT = 0.6  # beside the document's own vector: more spreads few labels further, and blurs
NAME_ROUNDS = 3  # of self-training: more drifts from the names
NAME_RIDGE = 0.0015  # for each document: less tells many close classes apart, and follows the names' errors
# The name's own weight beside what self-training made of it. Self-training takes the classes to be of
# one size, so less suits such pools, and loses a class that is rare.
NAME_KEPT = 0.5
NAME_TERMS = 0.15  # weight of a name's terms beside its embedding
TOPIC_VECTOR = 0  # the place of the latent topics among a document's vectors; the encoders' views follow


@dataclass(frozen=True)
class View:
    projection: DenseProjection
    share: float  # of the dense block's squared length
    graph: Graph | None  # for views of the whole text, which are mixed with their neighbours
    neighbour_weight: float

    @classmethod
    def load(cls, arrays: Arrays) -> Self:
        graph = Graph.load(arrays) if "anchors.codes" in arrays else None
        weight = float(arrays["neighbour_weight"])
        return cls(DenseProjection.load(arrays), float(arrays["share"]), graph, weight)

    @property
    def width(self) -> int:
        return int(self.projection.axes.shape[1])

    @property
    def length(self) -> float:
        return float((self.share * (1 - TERM_SHARE)) ** 0.5)

    def rows(self, vectors: Sequence[Floats]) -> Floats:
        points = self.projection.points(vectors)
        if self.graph:
            points = unit(points + self.neighbour_weight * self.graph.surroundings(points))
        return self.length * points

    def arrays(self) -> Arrays:
        graph = self.graph.arrays() if self.graph else {}
        numbers = {"share": np.array(self.share), "neighbour_weight": np.array(self.neighbour_weight)}
        return {**self.projection.arrays(), **graph, **numbers}


@dataclass(frozen=True)
class AutoTransform:
    encoders: tuple[str, ...]
    vocabulary: Vocabulary
    topics: Features  # (terms, latent topics)
    views: tuple[View, ...]

    @classmethod
    def fit(cls, inputs: Inputs, rng: Generator) -> Self:
        vocabulary = Vocabulary.fit(inputs.texts)
        terms = vocabulary.weigh(inputs.texts)
        bare = cls(tuple(inputs.embeddings), vocabulary, Features.of(latent_topics(terms, rng)), ())
        vectors = list(bare._vectors(inputs, terms))
        kinds = [kind for name in bare.encoders for kind in EncoderSpec.parse(name).views]
        first = {1: EMBEDDING_SHARE, TOPIC_VECTOR: 1 - EMBEDDING_SHARE} if kinds else {TOPIC_VECTOR: 1.0}
        plans = [(first, POOLED, TOPIC_WIDTH, 1.0)]
        plans += [({source: 1.0}, kind, *VIEWS[kind]) for source, kind in enumerate(kinds[1:], 2)]
        views = []
        for shares, kind, width, weight in plans:
            projection = DenseProjection.fit(vectors, shares, width)
            graph = Graph.fit(projection.points(vectors)) if kind == POOLED else None
            views.append(View(projection, weight / sum(plan[-1] for plan in plans), graph, NEIGHBOUR_WEIGHT))
        return cls(bare.encoders, vocabulary, bare.topics, tuple(views))

    @classmethod
    def load(cls, arrays: Arrays) -> Self:
        encoders = unpack_names(arrays["encoders"])
        views = (View.load(unnest(f"view{number}", arrays)) for number in range(int(arrays["views"])))
        return cls(encoders, Vocabulary.load(arrays), Features.load(unnest("topics", arrays)), tuple(views))

    def transform(self, inputs: Inputs) -> Features:
        terms = self.vocabulary.weigh(inputs.texts)
        sparse, coming = strongest(terms) * TERM_SHARE**0.5, self._vectors(inputs, terms)
        vectors: list[Floats] = []
        blocks = []
        for view in self.views:  # the first is made while a later encoder may still be running
            vectors += islice(coming, view.projection.sources.max() + 1 - len(vectors))
            blocks.append(view.rows(vectors))
        return Features.of(np.hstack(blocks), sparse, [view.width for view in self.views])

    def describe(self, classes: Inputs) -> Features:
        """Each name, moved towards the documents it fits. Its products have unit variance."""
        terms = self.vocabulary.weigh(classes.texts)
        vectors = list(self._vectors(classes, terms))
        parts, anchors = [], []
        names: Floats
        for view in self.views:
            if view.graph:
                names = view.projection.joined(vectors, {TOPIC_VECTOR: NAME_TERMS}) @ view.projection.axes
                anchors.append(view.length * view.graph.mixed_anchors(view.neighbour_weight))
                names = names - names.mean(axis=0) * (len(names) > 1)
                parts.append(view.share * _standardised(names, anchors[-1]))
        names, pool = np.hstack(parts), np.hstack(anchors)
        if len(names) > 1:
            names = _self_trained(names, pool)
        widths = [view.width for view in self.views]
        dense = np.zeros((len(names), sum(widths)), np.float32)
        dense[:, np.repeat([bool(view.graph) for view in self.views], widths)] = _standardised(names, pool)
        return Features.of(dense, csr_array(terms.shape), widths, exact=True)

    def terms(self, text: str) -> dict[str, int]:
        return self.vocabulary.terms(text)

    def arrays(self) -> Arrays:
        arrays = self.vocabulary.arrays() | nest("topics", self.topics.arrays())
        for number, view in enumerate(self.views):
            arrays |= nest(f"view{number}", view.arrays())
        return arrays | {"encoders": pack_names(self.encoders), "views": np.array(len(self.views))}

    def _vectors(self, inputs: Inputs, terms: csr_array) -> Iterator[Floats]:
        """The latent topics, then each view of each encoder, all of unit length."""
        yield unit((terms @ self.topics.dense).astype(np.float32))
        for name in self.encoders:
            for view in EncoderSpec.parse(name).split(inputs.embeddings[name]).values():
                yield unit(view.astype(np.float32))


def _standardised(names: Floats, pool: Floats) -> Floats:
    spread = np.sqrt(np.square(pool @ names.T).mean(axis=0))[:, None]
    scaled: Floats = names / np.where(spread > 1e-5, spread, np.inf)
    return scaled


def _self_trained(names: Floats, pool: Floats) -> Floats:
    """Ridge regression on the classes that the names themselves give the pool, a few times over."""
    start = names = _standardised(names, pool)
    inverse = np.linalg.inv(pool.T @ pool + NAME_RIDGE * len(pool) * np.eye(pool.shape[1], dtype=np.float32))
    for _ in range(NAME_ROUNDS):
        shares = softmax(3 * pool @ names.T, axis=1)
        learnt = (shares - shares.mean(axis=0)).T @ pool @ inverse
        names = (1 - NAME_KEPT) * _standardised(learnt, pool) + NAME_KEPT * start
    return names


def auto(
    encoder: str | list[str] | None = None, tokens: int | None = None, prefix: str | None = None
) -> Featurizer:
    named = (encoder,) if isinstance(encoder, str) else tuple(encoder or ())
    choose = partial(choose_encoders, named=named, tokens=tokens, prefix=prefix)
    return Featurizer(AutoTransform.fit, AutoTransform.load, ANCHORS, choose, named)
