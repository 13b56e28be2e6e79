"""Steps on sparse rows that several kinds of features share."""

import numpy as np
from scipy.sparse import csr_array

from querist.features.arrays import Floats, Ids


def keep_columns(rows: csr_array, kept: Ids) -> csr_array:
    """`rows[:, kept]` for ascending `kept`, at no cost for the columns that hold nothing."""
    columns = np.searchsorted(kept, rows.indices)
    found = np.append(kept, -1)[columns] == rows.indices
    ends = np.append(0, np.cumsum(found))[rows.indptr]
    narrow = csr_array(
        (rows.data[found], columns[found].astype(np.int32), ends.astype(np.int32)),
        shape=(rows.shape[0], len(kept)),
    )
    narrow.sort_indices()
    return narrow


def weigh_columns(rows: csr_array, weights: Floats) -> csr_array:
    return csr_array((rows.data * weights[rows.indices], rows.indices, rows.indptr), shape=rows.shape)


def divide_rows(rows: csr_array, sizes: Floats) -> csr_array:
    """Rows of size zero stay as they are."""
    divisors = np.repeat(np.where(sizes > 0, sizes, 1), np.diff(rows.indptr))
    return csr_array((rows.data / divisors, rows.indices, rows.indptr), shape=rows.shape)


def unit_rows(rows: csr_array) -> csr_array:
    return divide_rows(rows, np.sqrt(rows.power(2).sum(axis=1)))
