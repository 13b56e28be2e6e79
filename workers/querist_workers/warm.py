"""A session in a worker's memory. It is only a cache: all of it is rebuilt from Redis."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from querist.engine.definition import Definition
from querist.engine.pipeline import as_inputs, describe_classes
from querist.engine.state import RoundState
from querist.features.arrays import Floats, Ids
from querist.features.matrix import Features
from querist.features.table import FeatureTable
from querist.sessions.history import Fit
from querist.store.epochs import read_block, read_space
from querist.store.ownership import News, Ownership
from querist.store.records import Entry
from querist_workers.context import Context
from querist_workers.inputs import read_inputs

# Labelled rows that a round transforms itself, rather than wait for the bulk workers to reach them
OWN_ENCODED, OWN_PLAIN, OWN_NEWEST = 256, 10_000, 8


class WarmEpoch:
    def __init__(self, context: Context, session: str, definition: Definition, news: News) -> None:
        featurizer = definition.recipe.featurizer
        self.context, self.session, self.id = context, session, str(news.epoch)
        arrays = read_space(context.fleet, session, self.id)
        self._space_bytes = sum(array.nbytes for array in arrays.values())
        self.space = featurizer.load(arrays)
        self.provisional = news.provisional
        self.encoder = None if news.provisional else featurizer.encoder
        empty = self.space.transform(as_inputs([], [], self.encoder))
        self.table, self.tests = FeatureTable(empty), FeatureTable(empty)  # test row -1 is row 0 of `tests`
        self._blocks = 0

    @property
    def nbytes(self) -> int:
        return self._space_bytes + self.table.nbytes + self.tests.nbytes

    def load_blocks(self, count: int) -> None:
        for index in range(self._blocks, count):
            rows, features = read_block(self.context.fleet, self.session, self.id, index)
            if len(rows) and rows[0] < 0:
                self.tests.add(-1 - rows, features)
            else:
                self.table.add(rows, features)
            self._blocks = index + 1

    def transform(self, rows: Sequence[int]) -> tuple[Ids, Features]:
        """Of those rows that still exist."""
        found, inputs = read_inputs(self.context, self.session, rows, self.encoder)
        return found, self.space.transform(inputs)

    def proba(self, fit: Fit, rows: Ids) -> Floats:
        """For any rows, whether or not the bulk workers have reached them."""
        proba = np.zeros((len(rows), fit.training.targets.shape[1]))
        there = rows >= 0
        there[there] = self.table.has(rows[there])
        if there.any():
            proba[there] = fit.proba(self.table.take(rows[there]))
        if not there.all():
            found, features = self.transform(np.unique(rows[~there]).tolist())
            late = np.isin(rows, found)
            proba[late] = fit.proba(features)[np.searchsorted(found, rows[late])]
        return proba


@dataclass
class Warm:
    version: str
    definition: Definition
    epoch: WarmEpoch
    state: RoundState
    covered: int = 0  # log events whose labels the model has all learnt

    @classmethod
    def begin(cls, version: str, definition: Definition, epoch: WarmEpoch) -> "Warm":
        names = describe_classes(definition.settings, epoch.space, epoch.encoder)
        return cls(
            version,
            definition,
            epoch,
            RoundState.begin(definition.settings, definition.recipe, epoch.table, names, 0),
        )

    @property
    def basis(self) -> str:
        return f"{self.version}:{self.epoch.id}"

    def catch_up(self, ownership: Ownership, news: News, asked_from: int) -> list[Entry]:
        """Takes in new rows and events, and returns the events."""
        label_log, epoch = self.state.label_log, self.epoch
        epoch.load_blocks(news.blocks)
        entries = [Entry.parse(line) for line in news.entries] if asked_from == len(label_log) else []
        entries += ownership.log(len(label_log) + len(entries), news.seq)
        label_log.extend(entry.event(self.definition) for entry in entries)
        self.state.size = news.rows

        labelled, _ = label_log.at(len(label_log))
        missing = labelled[~epoch.table.has(labelled)]
        manageable = len(missing) <= (OWN_ENCODED if epoch.encoder else OWN_PLAIN)
        now = (
            missing if manageable else np.intersect1d(missing, [entry.row for entry in entries[-OWN_NEWEST:]])
        )
        if len(now):
            epoch.table.add(*epoch.transform(now.tolist()))
        if manageable:
            self.covered = len(label_log)
        return entries
