"""The user's own embeddings or numeric features, dense or sparse."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from numpy.random import Generator
from pydantic import Field
from scipy.sparse import csr_array, hstack

from querist import limits
from querist.features.arrays import Arrays, Floats, Ids
from querist.features.columns import keep_columns, unit_rows, weigh_columns
from querist.features.matrix import Features
from querist.features.transform import Featurizer, Inputs, Vector

QUANTISED_FROM = 64  # dimensions; fewer are cheap to keep exact
LEAST_LENGTH = 10  # counts with a smaller mean sum are scaled up to it, or smoothing would drown them


def _stack(inputs: Inputs, split_signs: bool) -> csr_array:
    """The vectors as sparse rows. With `split_signs`, negative values go, negated, to further columns."""
    vectors: Sequence[Vector] = inputs.vectors or ()
    values = [each if isinstance(each, list) else each.values for each in vectors]
    indices = [np.arange(len(each)) if isinstance(each, list) else each.indices for each in vectors]
    ends = np.cumsum([0, *map(len, values)])
    rows = csr_array(
        (np.concatenate([[], *values]), np.concatenate([[], *indices]).astype(np.int32), ends),
        shape=(len(vectors), limits.SPARSE_DIMENSIONS),
    )
    rows.sort_indices()
    if split_signs:
        rows = hstack([rows.maximum(0), (-rows).maximum(0)], format="csr")
    rows.eliminate_zeros()
    return rows


@dataclass(frozen=True)
class VectorTransform:
    columns: Ids  # the indices that are kept, ascending
    centre: Floats
    weights: Floats
    weighting: str
    dense: bool
    encoders = ()

    def transform(self, inputs: Inputs) -> Features:
        rows = keep_columns(_stack(inputs, self.weighting == "counts"), self.columns)
        standard = self.weighting == "standard"
        if not self.dense:
            rows = weigh_columns(rows, self.weights)
            return Features.of(sparse=unit_rows(rows) if standard else rows)
        values = rows.toarray()
        if standard:  # arcsinh tames outliers; rows come out at a length of about one
            values = np.arcsinh((values - self.centre) * self.weights) / np.sqrt(0.6 * len(self.columns))
        return Features.of(values, exact=not standard or len(self.columns) < QUANTISED_FROM)

    def describe(self, classes: Inputs) -> None:
        return None

    def terms(self, text: str) -> dict[str, int]:
        return {}

    def arrays(self) -> Arrays:
        dense = np.array([self.dense])
        return {"columns": self.columns, "centre": self.centre, "weights": self.weights, "dense": dense}


def vectors(
    weighting: Annotated[
        Literal["standard", "raw", "counts"],
        Field(description="Columns brought to one scale, values as given, or as given without negatives"),
    ] = "standard",
) -> Featurizer:
    def fit(sample: Inputs, rng: Generator) -> VectorTransform:
        given = sample.vectors or ()
        lengths = [len(each) for each in given if isinstance(each, list)]
        dense = weighting != "counts" and 0 < len(lengths) == len(given)
        rows = _stack(sample, weighting == "counts")
        columns = np.arange(max(lengths)) if dense else np.unique(rows.indices).astype(np.int64)
        rows = keep_columns(rows, columns)
        centre, spread = np.zeros((2, len(columns)))
        if weighting == "counts":
            spread += min(1, rows.sum() / (LEAST_LENGTH * max(len(given), 1)))
        elif weighting == "standard" and dense:
            values = rows.toarray()
            centre, spread = values.mean(axis=0), values.std(axis=0)
        elif weighting == "standard":
            np.maximum.at(spread, rows.indices, np.abs(rows.data))
        varies = spread > 1e-12 * np.abs(centre) + 1e-100
        return VectorTransform(columns, centre, 1 / np.where(varies, spread, 1), weighting, dense)

    def load(arrays: Arrays) -> VectorTransform:
        dense = bool(arrays["dense"][0])
        return VectorTransform(arrays["columns"], arrays["centre"], arrays["weights"], weighting, dense)

    return Featurizer(fit, load, sample=5_000, vectors=True)
