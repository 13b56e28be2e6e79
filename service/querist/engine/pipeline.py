"""The steps from documents to features that the workers, the lab and a model file all take."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numpy.typing import NDArray

from querist.features.arrays import generator
from querist.features.encoder import TOGETHER, load_encoder
from querist.features.matrix import Features, quantise, unit
from querist.features.transform import FeatureTransform, Featurizer, Inputs, Vector
from querist.sessions.settings import SessionSettings

PHRASES = "{}", "This is {}.", "This text is about {}.", "Category: {}"  # a name is embedded in each
THREADS = min(os.cpu_count() or 1, 8)  # that encode one call's texts; more would wait for the interpreter


class _Embeddings(Mapping[str, NDArray[np.int8]]):
    """The encoders share the cores, and each is waited for only when its embeddings are read."""

    def __init__(self, texts: Sequence[str], encoders: Sequence[str]) -> None:
        threads, self._parts = ThreadPoolExecutor(max(THREADS, len(encoders))), {}
        for name in encoders:
            encoder, total = load_encoder(name), max(len(texts), 1)
            size = total if encoder.spec.remote else min(-(-total // THREADS), TOGETHER)
            self._parts[name] = [
                threads.submit(encoder.encode, texts[start : start + size]) for start in range(0, total, size)
            ]
        threads.shutdown(wait=False)

    def __getitem__(self, name: str) -> NDArray[np.int8]:
        return np.vstack([part.result() for part in self._parts[name]])

    def __iter__(self) -> Iterator[str]:
        return iter(self._parts)

    def __len__(self) -> int:
        return len(self._parts)


def as_inputs(texts: Sequence[str], vectors: Sequence[Vector] | None, encoders: Sequence[str]) -> Inputs:
    return Inputs(texts, _Embeddings(texts, encoders), vectors)


def fit_space(featurizer: Featurizer, sample: Inputs, seed: int) -> FeatureTransform:
    return featurizer.fit(sample, generator(seed, "features"))


def describe_classes(settings: SessionSettings, space: FeatureTransform) -> Features | None:
    """The class names as features. None if the features cannot, or the names differ only by a number."""
    if not settings.has_choice:
        return None
    texts = [
        f"{each.name}: {each.description}" if each.description else each.name for each in settings.classes
    ]
    texts = [text.replace("_", " ") for text in texts]
    if len(texts) > 1 and len({re.sub(r"\d+", "", text) for text in texts}) == 1:
        return None
    embeddings = {}
    for name in space.encoders:
        phrased = [load_encoder(name).encode([phrase.format(text) for text in texts]) for phrase in PHRASES]
        embeddings[name] = quantise(unit(np.array(phrased, np.float32)).mean(axis=0))[0]
    return space.describe(Inputs(texts, embeddings))
