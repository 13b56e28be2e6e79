import numpy as np
import pytest
from scipy.sparse import random_array

from querist.features.matrix import Features, unit
from synthetic import table_of


@pytest.fixture
def clusters():
    """Makes a table of noisy clusters that take turns, their targets, and their centres as names."""

    def make(size=400, classes=3, noise=1.5, *, terms=50, scale=1.0, labels=None):
        rng = np.random.default_rng(0)
        labels = np.arange(size) % classes if labels is None else labels
        centres = rng.standard_normal((classes, 48))
        dense = unit(centres[labels] + noise * rng.standard_normal((len(labels), 48)))
        sparse = 0.3 * random_array((len(labels), terms), density=0.1, rng=rng, format="csr")
        table = table_of(Features.of(scale * dense, scale * sparse))
        names = Features.of(centres / (dense @ centres.T).std(axis=0)[:, None], (classes, terms), exact=True)
        return table, labels[:, None] == np.arange(classes), names

    return make
