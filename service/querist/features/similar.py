"""The documents that are most like an example."""

import numpy as np

from querist.features.arrays import Ids
from querist.features.matrix import Features
from querist.features.table import FeatureTable

CHUNK = 8_192  # rows that are compared at a time


def nearest(table: FeatureTable, rows: Ids, example: Features, count: int) -> Ids:
    """At most `count` of the rows, by falling cosine to the example's one row."""
    cosines = np.zeros(len(rows))
    for start in range(0, len(rows) if len(example) else 0, CHUNK):
        part = table.take(rows[start : start + CHUNK])
        cosines[start : start + CHUNK] = part.dot(example)[:, 0] / np.where(part.lengths > 0, part.lengths, 1)
    return rows[np.argsort(-cosines, kind="stable")[:count]]
