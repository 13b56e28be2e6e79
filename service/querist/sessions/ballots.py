"""People's votes as arrays, with the labels that each document may truly have."""

from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from querist.features.arrays import Floats, Ids, Mask

OTHER = -1  # the code that stands for every label that is not listed for a document
MOST_PEOPLE = 500  # who are told apart; those with the fewest votes beyond them count as one


def codes_of(labels: Mask) -> Ids:
    """A number for each of these (rows, classes) labels, equal only for equal labels."""
    return np.asarray(labels @ _class_codes(labels.shape[1]))


@cache
def _class_codes(classes: int) -> Ids:
    return np.random.default_rng(0).integers(2**50, size=classes)


def choices_among(classes: int, multi_label: bool) -> int:
    """The labels that a person chooses from. A wrong set of classes is taken to be off by one class."""
    return max(classes + multi_label, 2)


@dataclass(frozen=True)
class Ballots:
    """A document's candidates are the labels that it was given, and OTHER. They lie side by side."""

    rows: Ids  # (documents,), ascending
    document: Ids  # (candidates,): places in `rows`
    codes: Ids  # (candidates,)
    votes: csr_array  # (candidates, people): who voted for each
    cast: Ids  # (votes,): the candidate of each
    columns: Ids  # by a person's number, their column in `votes`
    choices: int

    @classmethod
    def of(cls, rows: Ids, people: Ids, codes: Ids, choices: int, *further: tuple[Ids, Ids]) -> Self:
        """One entry for each vote. `further` are rows and codes of candidates that may have no vote."""
        voted = np.unique(rows)
        parts = [(rows, codes), (voted, np.full(len(voted), OTHER))]
        parts += [(each[kept], their[kept]) for each, their in further for kept in [np.isin(each, voted)]]
        all_rows, all_codes = map(np.concatenate, zip(*parts, strict=True))
        known, numbers = np.unique(all_codes, return_inverse=True)
        keys, candidate = np.unique(all_rows * len(known) + numbers, return_inverse=True)
        ranks = np.argsort(np.argsort(-np.bincount(people), kind="stable"))
        columns = np.minimum(ranks, MOST_PEOPLE)
        entries = np.ones(len(rows)), (candidate[: len(rows)], columns[people])
        votes = csr_array(entries, shape=(len(keys), columns.max() + 1))
        document = np.searchsorted(voted, keys // len(known))
        return cls(voted, document, known[keys % len(known)], votes, candidate[: len(rows)], columns, choices)

    def total(self, values: Floats | Mask) -> Floats:
        """By document, the sum of its candidates' values."""
        return np.asarray(np.bincount(self.document, values, len(self.rows)))

    def matching(self, codes: Ids) -> Mask:
        """The candidates that are their document's label among these, one for each document."""
        return np.asarray(self.codes == codes[self.document])

    def contradicted(self, rows: Ids, codes: Ids) -> Mask:
        """The candidates that cannot be true, given the true labels of these rows."""
        _, here, there = np.intersect1d(self.rows, rows, assume_unique=True, return_indices=True)
        truth = np.full(len(self.rows), OTHER)
        truth[here] = codes[there]
        return np.asarray((truth != OTHER)[self.document] & ~self.matching(truth))

    @property
    def breadth(self) -> Floats:
        """How many labels each candidate stands for."""
        other = self.codes == OTHER
        return np.where(other, np.maximum(self.choices - self.total(~other), 1e-9)[self.document], 1.0)
