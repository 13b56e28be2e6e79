"""A whole model, as the service answers with it and as a file holds it: arrays in the safetensors format.

The file holds no code and no text of a document.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import orjson
from safetensors import SafetensorError

from querist.engine import migrations
from querist.engine.fast.term_copy import Reading, TermCopy
from querist.engine.methods import resolve
from querist.engine.migrations import FORMAT_VERSION
from querist.engine.pipeline import as_inputs
from querist.engine.predictions import as_predictions
from querist.errors import Invalid, needs
from querist.features.arrays import Arrays, Floats, Ids, Mask, nest, pack, unnest, unpack
from querist.features.encoder_choice import relocate
from querist.features.matrix import Features
from querist.features.transform import FeatureTransform, Inputs
from querist.learners.model import Model
from querist.quality.predictions.acceptance import Acceptance, log_odds
from querist.quality.predictions.novelty import Novelty
from querist.sessions.documents import Vector
from querist.sessions.settings import SessionSettings

if TYPE_CHECKING:
    from querist.engine.sklearn_classifier import SklearnClassifier

PART = 4_096  # texts that are read at a time, so that memory does not grow with their number


@dataclass(frozen=True)
class Classifier:
    settings: SessionSettings
    transform: FeatureTransform
    model: Model
    encoders: tuple[str, ...]
    novelty: Novelty | None  # a file of format 1 has none, and no thresholds
    acceptance: Callable[[], Acceptance]  # called only for a target precision, as it may take time
    term_copy: Callable[[], TermCopy | None] = lambda: None  # likewise, for `fast`
    places: tuple[str, ...] = ()  # where the user says that the encoders are
    relocated: tuple[str, ...] = ()  # the encoders' names at those places

    @property
    def classes(self) -> list[str]:
        return self.settings.class_names

    @property
    def encoded_share(self) -> float:
        """Of texts like the pool's, the share that `fast` passes on to the full model."""
        return copy.share if (copy := self.term_copy()) else 1.0

    def predict(
        self,
        texts: Sequence[str] = (),
        *,
        vectors: Sequence[Vector] | None = None,
        precision: float | None = None,
        fast: bool = False,
    ) -> list[dict[str, Any]]:
        """`{label, probabilities, novel}` for each text or vector, and with a `precision`, `accepted`.

        With `fast`, only doubtful texts go on to the full model, and `encoded` says which did.
        """
        if fast and precision is not None:
            raise Invalid("`precision` needs the encoders to read every text. Leave it or `fast` out.")
        if precision is not None and not 0 < precision < 1:
            raise Invalid(f"`precision` is {precision}, but must lie between 0 and 1, such as 0.95.")
        predictions = []
        for some, their_vectors in self._parts(texts, vectors):
            if fast and vectors is None:
                proba, flags = self.classify_fast(some)
            else:
                inputs = self._inputs(some, their_vectors, self.encoders)
                proba, flags = self.classify(inputs, self.transform.transform(inputs), precision)
            predictions += as_predictions(self.settings, proba, **flags)
        return predictions

    def probabilities(self, texts: Sequence[str] = (), *, vectors: Sequence[Vector] | None = None) -> Floats:
        """(texts or vectors, classes), in the order of `classes`."""
        parts = (self._inputs(*part, self.encoders) for part in self._parts(texts, vectors))
        scores = [self.model.scores(self.transform.transform(inputs)) for inputs in parts]
        return self.model.probabilities(np.vstack(scores))

    @needs("`pip install scikit-learn`")
    def as_sklearn(self) -> "SklearnClassifier":
        """The model as a fitted scikit-learn classifier."""
        from querist.engine.sklearn_classifier import SklearnClassifier

        return SklearnClassifier(self)

    def with_encoders_at(self, places: Sequence[str]) -> Self:
        if not places or not self.encoders:
            return self
        return replace(self, places=tuple(places), relocated=relocate(self.encoders, places))

    def __reduce__(self) -> tuple[Any, ...]:
        """It is pickled as its file, so that a later release can read the pickle too."""
        return _unpickle, (self.to_bytes(), self.places)

    def _parts(
        self, texts: Sequence[str], vectors: Sequence[Vector] | None
    ) -> Iterator[tuple[Sequence[str], Sequence[Vector] | None]]:
        if isinstance(texts, str):
            raise Invalid("`predict` takes a list of texts, not one text.")
        if resolve(self.settings).featurizer.vectors != (vectors is not None):
            raise Invalid(f"This model takes {'`vectors`' if vectors is None else 'texts'}.")
        texts = list(texts) if vectors is None else [""] * len(vectors)
        for start in range(0, max(len(texts), 1), PART):
            yield texts[start : start + PART], None if vectors is None else vectors[start : start + PART]

    def _inputs(
        self, texts: Sequence[str], vectors: Sequence[Vector] | None, encoders: Sequence[str]
    ) -> Inputs:
        places = dict(zip(self.encoders, self.relocated or self.encoders, strict=True))
        inputs = as_inputs(texts, vectors, [places[name] for name in encoders])
        return replace(inputs, embeddings=dict(zip(encoders, inputs.embeddings.values(), strict=True)))

    def classify(
        self, inputs: Inputs, features: Features, precision: float | None
    ) -> tuple[Floats, dict[str, Mask]]:
        """Probabilities, and the flags `novel` and `accepted`, of documents that are transformed already."""
        proba = self.model.probabilities(self.model.scores(features))
        if not self.novelty:
            if precision is not None:
                raise Invalid(
                    "This model file is too old to hold thresholds for `precision`. Export it again."
                )
            return proba, {}
        flags = {"novel": self.novelty.is_novel(inputs, features)}
        if precision is not None:
            sure = self.acceptance().accepts(log_odds(proba, self.settings.multi_label), precision)
            flags["accepted"] = sure & ~flags["novel"]  # the thresholds say nothing about a new kind of text
        return proba, flags

    def classify_fast(self, texts: Sequence[str]) -> tuple[Floats, dict[str, Mask]]:
        """Probabilities, and the flags `encoded` and `novel`. Only an encoded text can be found novel."""

        def embed(places: Ids, encoders: Sequence[str]) -> Inputs:
            return self._inputs([texts[place] for place in places], None, encoders)

        copy, novel = self.term_copy(), np.zeros(len(texts), np.bool_)
        unread = Reading(np.zeros((len(texts), len(self.classes))), ~novel, {})
        proba, encoded, known = copy.read(texts, embed) if copy else unread
        if encoded.any():
            inputs = embed(np.flatnonzero(encoded), self.encoders[len(known) :])
            inputs = replace(inputs, embeddings={**known, **inputs.embeddings})
            proba[encoded], flags = self.classify(inputs, self.transform.transform(inputs), None)
            novel[encoded] = flags.get("novel", False)
        return proba, {"encoded": encoded} | ({"novel": novel} if self.novelty else {})

    def to_bytes(self) -> bytes:
        choices = resolve(self.settings).choices  # spelt out, so that a later default cannot change the model
        settings = SessionSettings(
            classes=self.settings.classes, multi_label=self.settings.multi_label
        ).model_copy(update=choices)
        header = {"format": FORMAT_VERSION, "spec": settings.model_dump(), "encoders": self.encoders}
        arrays: Arrays = {"querist": np.frombuffer(orjson.dumps(header), np.uint8)}
        arrays |= nest("space", self.transform.arrays()) | nest("model", self.model.arrays())
        if self.novelty:
            arrays |= nest("novelty", self.novelty.arrays()) | nest("acceptance", self.acceptance().arrays())
        if copy := self.term_copy():
            arrays |= nest("copy", copy.arrays())
        return pack(arrays)

    @classmethod
    def from_bytes(cls, content: bytes, name: str = "This") -> Self:
        """Read a model file. Errors call it `name`."""
        try:
            arrays = unpack(content)
            header = orjson.loads(arrays["querist"].tobytes())
        except (SafetensorError, KeyError):
            raise Invalid(f"{name} is not a Querist model file. `querist export` writes one.") from None
        if header["format"] not in range(1, FORMAT_VERSION + 1):
            raise Invalid(
                f"{name} has format {header['format']}, and this Querist reads up to {FORMAT_VERSION}. "
                "Upgrade it."
            )
        if header["format"] < FORMAT_VERSION:
            header, arrays = migrations.model_file(header, arrays)
        settings = SessionSettings.model_validate(header["spec"])
        recipe, novelty = resolve(settings), unnest("novelty", arrays)
        acceptance = Acceptance.load(unnest("acceptance", arrays))
        transform, copied = recipe.featurizer.load(unnest("space", arrays)), unnest("copy", arrays)
        copy = TermCopy.load(copied, transform) if copied else None
        return cls(
            settings,
            transform,
            recipe.learner.load(unnest("model", arrays)),
            tuple(header["encoders"]),
            Novelty.load(novelty) if novelty else None,
            lambda: acceptance,
            lambda: copy,
        )


def _unpickle(file: bytes, places: Sequence[str]) -> Classifier:
    return Classifier.from_bytes(file).with_encoders_at(places)


def load_model(path: str | os.PathLike[str], *, encoder: str | Sequence[str] | None = None) -> Classifier:
    """Load a model file. `encoder` names other places for the same encoders, such as local folders."""
    classifier = Classifier.from_bytes(Path(path).read_bytes(), str(path))
    places = [encoder] if isinstance(encoder, str | os.PathLike) else encoder or ()
    return classifier.with_encoders_at([os.fspath(place) for place in places if place])
