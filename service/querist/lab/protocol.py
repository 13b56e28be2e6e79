"""The rules of an experiment, and the pools, test sets and first labels that follow from them."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
from pydantic import Field, ValidationError

from querist.errors import Invalid
from querist.faults import describe
from querist.features.arrays import Ids, Mask, generator
from querist.lab.corpus import Corpus
from querist.sessions.settings import Stop, Strict


class Protocol(Strict):
    budget: int = Field(200, ge=1, description="Labels a trial, the starting ones included")
    batch: int = Field(5, ge=1, description="Labels a round")
    trials: int = Field(5, ge=1, le=1_000, description="Trials; with folds, times that every fold is run")
    seed: int = Field(0, ge=0, lt=2**62, description="The first trial's seed; later ones count up")
    folds: int | None = Field(None, ge=2, le=100, description="Cross-validate instead of holding out")
    test_share: float = Field(0.25, gt=0, lt=1, description="Share held out if the file has no test split")
    pool: int | None = Field(None, ge=1, description="Draw a pool of at most so many documents a trial")
    start: int = Field(0, ge=0, description="Labels of each class that a trial starts with")
    every: int = Field(1, ge=1, description="Rounds between measurements")
    one_against_rest: bool = Field(False, description="One two-class session for each class")
    stop: Stop | None = Field(Stop(), description="The stopping rule whose advice is recorded")


@contextmanager
def refusing_bad_options() -> Iterator[None]:
    """Turns a failed validation into an `Invalid` that names the option."""
    try:
        yield
    except ValidationError as error:
        raise Invalid(f"Cannot simulate. {describe(error.errors())}") from None


@dataclass(frozen=True)
class Trial:
    seed: int
    pool: Ids  # of the corpus, in file order
    test: Ids


def plan_trials(corpus: Corpus, protocol: Protocol) -> list[Trial]:
    """The pool and test set of each trial, stratified by class. Folds ignore the file's own split."""
    if protocol.folds:
        places = [_places(corpus, protocol.seed + turn) for turn in range(protocol.trials)]
        tests = [each % protocol.folds == fold for each in places for fold in range(protocol.folds)]
    elif corpus.test.any():
        tests = [corpus.test] * protocol.trials
    else:
        marks = np.diff(np.floor(np.arange(len(corpus.test) + 1) * protocol.test_share)) > 0
        tests = [marks[_places(corpus, protocol.seed + turn)] for turn in range(protocol.trials)]
    trials = []
    for seed, test in enumerate(tests, protocol.seed):
        if test.all() or not test.any():
            raise Invalid(
                f"The {len(test):,} labelled documents leave no {'pool' if test.all() else 'test set'}. "
                "Add documents, or change the split, the test share or the folds."
            )
        trials.append(draw_trial(seed, test, protocol.pool))
    return trials


def draw_trial(seed: int, test: Mask, most: int | None) -> Trial:
    """A trial whose pool is at `most` so many of the documents outside `test`."""
    pool = generator(seed, "pool").permutation(np.flatnonzero(~test))[:most]
    return Trial(seed, np.sort(pool), np.flatnonzero(test))


def _places(corpus: Corpus, seed: int) -> Ids:
    """Each document's place when they are shuffled, then grouped by class."""
    shuffle = generator(seed, "split").random(len(corpus.targets))
    return np.argsort(np.lexsort((shuffle, corpus.targets.argmax(axis=1))))


def starting_rows(targets: Mask, each: int, seed: int) -> Ids:
    """`each` rows of every class; other rows make up for a class that has too few."""
    order = generator(seed, "start").permutation(len(targets))
    wanted = (targets[order] & (targets[order].cumsum(axis=0) <= each)).any(axis=1)
    return order[np.argsort(~wanted, kind="stable")[: each * targets.shape[1]]]
