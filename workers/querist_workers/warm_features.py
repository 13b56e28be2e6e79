"""A feature epoch in a worker's memory: its transform, and the rows that have been loaded."""

from collections.abc import Sequence
from functools import cached_property, partial

import numpy as np

from querist.engine.definition import Definition
from querist.engine.fast.sample import TermSample
from querist.engine.pipeline import as_inputs
from querist.engine.serving import KnownDocuments, reference_rows
from querist.features.arrays import Floats, Ids
from querist.features.matrix import Features
from querist.features.table import FeatureTable
from querist.features.transform import fit_sample
from querist.sessions.history import Fit
from querist.store import epochs
from querist_workers.context import Context
from querist_workers.inputs import read_inputs


class WarmFeatures:
    def __init__(self, context: Context, session: str, definition: Definition, epoch: str) -> None:
        featurizer = definition.recipe.featurizer
        self.context, self.session, self.epoch = context, session, epoch
        arrays, self.provisional, self._fitted = epochs.read_transform(context.store, session, epoch)
        self._transform_bytes = sum(array.nbytes for array in arrays.values())
        self.space = featurizer.load(arrays)
        self.encoders = self.space.encoders
        empty = self.space.transform(as_inputs([], [], self.encoders))
        self.table, self.tests = FeatureTable(empty), FeatureTable(empty)  # test row -1 is row 0 of `tests`
        self.blocks = 0
        self._seed, self._sample_size = definition.settings.seed, featurizer.sample
        self._known: KnownDocuments | None = None

    @property
    def nbytes(self) -> int:
        return (
            self._transform_bytes
            + self.table.nbytes
            + self.tests.nbytes
            + (self._known.nbytes if self._known else 0)
            + (self.term_sample.nbytes if "term_sample" in vars(self) else 0)
        )

    @cached_property
    def term_sample(self) -> TermSample:
        """What the copies for `fast` learn from."""
        rows = fit_sample(self._seed, self._fitted, self._sample_size)
        read = partial(read_inputs, self.context, self.session)
        return TermSample(self.space, lambda rows, encoders: read(rows.tolist(), encoders), rows)

    def known_documents(self, kept: Ids) -> KnownDocuments:
        """What new texts are compared with to tell whether they are novel; made at the first prediction."""
        if not self._known:
            context, session, encoders = self.context, self.session, self.encoders
            self._known = KnownDocuments(
                self.space,
                lambda rows: read_inputs(context, session, rows.tolist(), encoders),
                reference_rows(self._seed, self._fitted, kept),
            )
        return self._known

    def holds_any(self, rows: Ids) -> bool:
        """Whether the transform was fitted to any of these rows, or novelty is measured against one."""
        if not len(rows):
            return False
        sampled = np.intersect1d(rows, fit_sample(self._seed, self._fitted, self._sample_size))
        fitted = self.table.has(sampled).any()  # a row that was deleted before the fit has no features
        return bool(fitted or (self._known and np.isin(rows, self._known.sampled).any()))

    def load_blocks(self, count: int) -> None:
        for rows, features in epochs.read_blocks(
            self.context.store, self.session, self.epoch, self.blocks, count
        ):
            if len(rows) and rows[0] < 0:
                self.tests.add(-1 - rows, features)
            else:
                self.table.add(rows, features)
            self.blocks += 1

    def compute(self, rows: Sequence[int]) -> tuple[Ids, Features]:
        """Transform these rows now. Returns those that still exist, and their features."""
        found, inputs = read_inputs(self.context, self.session, rows, self.encoders)
        return found, self.space.transform(inputs)

    def proba(self, fit: Fit, rows: Ids) -> Floats:
        """The probabilities of any rows, also of those that the bulk workers have not transformed yet."""
        proba = np.zeros((len(rows), fit.training.targets.shape[1]))
        there = rows >= 0
        there[there] = self.table.has(rows[there])
        if there.any():
            proba[there] = fit.proba(self.table.take(rows[there]))
        if not there.all():
            found, features = self.compute(np.unique(rows[~there]).tolist())
            late = np.isin(rows, found)
            proba[late] = fit.proba(features)[np.searchsorted(found, rows[late])]
        return proba
