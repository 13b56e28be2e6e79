"""The features of a session's documents, as far as they have been computed."""

from collections.abc import Callable

import numpy as np

from querist.features.arrays import NO_IDS, Floats, Ids, Mask, grown
from querist.features.matrix import Features


class FeatureTable:
    """Rows arrive in any order, at a cost in proportion to them. One thread adds; any may read."""

    def __init__(self, empty: Features) -> None:
        """`empty` has no rows, and the columns and types of those to come."""
        self.whole = empty  # every row, in order of adding
        self._count, self._rows = 0, NO_IDS
        self._position: Ids = NO_IDS  # row -> place in `whole`, or -1
        self._buffers = empty.arrays()

    @property
    def nbytes(self) -> int:
        return sum(buffer.nbytes for buffer in self._buffers.values())

    @property
    def rows(self) -> Ids:
        """Those that have features, ascending."""
        if len(rows := self._rows) != self._count:
            rows = self._rows = np.flatnonzero(self._position >= 0)
        return rows

    def has(self, rows: Ids) -> Mask:
        position = self._position
        found: Mask = rows < len(position)
        found[found] = position[rows[found]] >= 0
        return found

    def add(self, rows: Ids, features: Features) -> None:
        """Rows that are there already stay as they are."""
        new = np.flatnonzero(~self.has(rows))
        if not len(new):
            return
        if len(new) < len(rows):
            rows, features = rows[new], features[new]
        count, filled = len(self.whole), self.whole.sparse.nnz
        added = features.arrays()
        added["indptr"] = added["indptr"][1:] + filled
        view = {"shape": np.array([count + len(rows), features.sparse.shape[1]]), "views": added["views"]}
        starts = {"codes": count, "scale": count, "data": filled, "indices": filled, "indptr": count + 1}
        for name, start in starts.items():
            end = start + len(added[name])
            self._buffers[name] = grown(self._buffers[name], end)
            self._buffers[name][start:end] = added[name]
            view[name] = self._buffers[name][:end]
        self.whole = Features.load(view)
        position = grown(self._position, int(rows.max()) + 1, fill=-1)
        position[rows] = np.arange(count, count + len(rows))
        self._position, self._count = position, count + len(rows)

    def take(self, rows: Ids) -> Features:
        positions = self._position[rows]
        return self.whole[positions]

    def dense(self, rows: Ids, columns: Ids | slice = slice(None)) -> Floats:
        """`self.take(rows).dense[:, columns]`, at no cost for the sparse block."""
        positions = self._position[rows]
        whole = self.whole
        dense = whole.codes.take(positions, axis=0)[:, columns].astype(np.float32)
        dense *= whole.scale[positions, None]
        return dense

    def apply(self, function: Callable[[Features], Floats], rows: Ids) -> Floats:
        """`function(self.take(rows))` for a row-wise function, without copying most of the table."""
        positions = self._position[rows]
        whole = self.whole
        return function(whole)[positions] if 2 * len(rows) > len(whole) else function(whole[positions])
