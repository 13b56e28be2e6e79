"""A loaded model as a scikit-learn classifier."""

from collections.abc import Sequence
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, issparse
from sklearn.base import BaseEstimator, ClassifierMixin

from querist.engine.methods import resolve
from querist.errors import Invalid
from querist.features.arrays import Floats
from querist.learners.model import decide
from querist.sessions.documents import SparseVector, Vector
from querist.sessions.settings import SessionSettings

CHUNK = 4_096  # documents that are transformed at a time, which bounds the memory


class LoadedModel(Protocol):
    @property
    def settings(self) -> SessionSettings: ...

    def probabilities(
        self, texts: Sequence[str] = (), *, vectors: Sequence[Vector] | None = None
    ) -> Floats: ...


class SklearnClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """It is fitted already, and `fit` changes nothing, as with scikit-learn's `FrozenEstimator`.

    `X` is a list or one column of texts; for a session of vectors, a dense or sparse matrix. The classes are
    sorted, as scikit-learn's metrics expect. A multi-label model predicts an indicator matrix.
    """

    def __init__(self, model: LoadedModel) -> None:
        self.model = model

    @property
    def classes_(self) -> NDArray[np.object_]:
        return np.array(sorted(self.model.settings.class_names), object)

    def fit(self, X: Any, y: Any = None, **_: Any) -> Self:
        return self

    def predict_proba(self, X: Any) -> Floats:
        names = self.model.settings.class_names
        return self._proba(X)[:, [names.index(name) for name in self.classes_]]

    def predict(self, X: Any) -> NDArray[Any]:
        settings = self.model.settings  # whose order of classes breaks ties, as in the service
        names, chosen = np.array(settings.class_names, object), decide(self._proba(X), settings.multi_label)
        return (
            chosen[:, names.argsort()].astype(int) if settings.multi_label else names[chosen.argmax(axis=1)]
        )

    def _proba(self, X: Any) -> Floats:
        vectors = resolve(self.model.settings).featurizer.vectors
        items: list[Any] = _vectors(X) if vectors else _texts(X)
        chunks = (items[start : start + CHUNK] for start in range(0, len(items), CHUNK))
        parts = [
            self.model.probabilities(vectors=c) if vectors else self.model.probabilities(c) for c in chunks
        ]
        return np.vstack([np.empty((0, len(self.classes_))), *parts])

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def __sklearn_clone__(self) -> Self:
        return type(self)(self.model)

    def __repr__(self, N_CHAR_MAX: int = 0) -> str:
        return f"{type(self).__name__}({len(self.classes_)} classes)"


def _texts(X: Any) -> list[str]:
    column = np.asarray(X, object)
    if column.ndim not in (1, 2) or column.shape[1:] not in ((), (1,)):
        raise Invalid(f"This model takes a list or one column of texts, not the shape {column.shape}.")
    texts: list[str] = column.ravel().tolist()
    for row, text in enumerate(texts):
        if not isinstance(text, str):
            raise Invalid(f"Row {row} is {text!r:.40}, not a text. Fill missing ones with an empty text.")
    return texts


def _vectors(X: Any) -> list[Vector]:
    if not issparse(X):
        return list(np.asarray(X, np.float64).tolist())
    rows = csr_array(X)
    return [
        SparseVector(indices=rows.indices[start:end].tolist(), values=rows.data[start:end].tolist())
        for start, end in zip(rows.indptr[:-1], rows.indptr[1:], strict=True)
    ]
