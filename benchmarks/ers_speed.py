"""Times a round of error-reduction sampling: against refitting with scikit-learn, and on a large pool.

python benchmarks/ers_speed.py DATA
"""

import argparse
from pathlib import Path
from time import process_time

import numpy as np
from scipy.sparse import vstack
from scipy.special import entr
from sklearn.naive_bayes import MultinomialNB
from threadpoolctl import threadpool_limits

from querist.engine.methods import resolve
from querist.engine.round import run_round
from querist.engine.state import RoundState
from querist.features.arrays import Floats, Ids, Mask, generator
from querist.features.transform import Inputs
from querist.lab.prepare import prepare
from querist.lab.session import answer, rounds
from querist.learners.bayes import bootstrap
from querist.sessions.settings import SessionSettings
from querist.strategies.classic import uncertainty
from querist.strategies.pool import Pool
from replication.corpora import newsgroups, records

LABELS, ROUNDS, CANDIDATES, MEMBERS = 50, 20, 100, 10


def begin(inputs: Inputs, targets: Mask, strategy: str) -> RoundState:
    settings = SessionSettings(classes=["first", "second"], strategy=strategy)
    recipe = resolve(settings)
    state = RoundState.begin(
        settings, recipe, prepare(settings, recipe.featurizer, inputs).table, None, len(targets)
    )
    answer(state, targets, np.arange(LABELS))
    return state


def timed_rounds(state: RoundState, targets: Mask) -> Floats:
    """Seconds of each whole round: learning the last label, pre-filtering, ranking and suggesting."""
    ends = [process_time(), *(process_time() for _ in rounds(state, targets, LABELS + ROUNDS, 1))]
    return np.diff(ends)


def refitted_ranking(state: RoundState) -> Ids:
    """The same round's ranking, with a new scikit-learn model for each candidate, label and member."""
    training = state.fit.training
    unlabelled = np.setdiff1d(state.table.rows, training.rows)
    rng = generator(state.settings.seed, "learn", len(training.rows))
    draws = bootstrap(len(training.rows), MEMBERS, rng)
    pool = Pool(unlabelled, unlabelled, unlabelled[:0], state.fit, state.history)
    pool = pool.only(uncertainty(pool, CANDIDATES, rng))
    documents, known = state.table.take(unlabelled).sparse, training.targets.argmax(axis=1)
    expected = np.zeros(CANDIDATES)
    for place, label in np.ndindex(CANDIDATES, 2):
        rows, labels = (
            vstack([training.features.sparse, pool.features.sparse[[place]]]),
            np.append(known, label),
        )
        proba = np.zeros((len(unlabelled), 2))
        for weights in np.column_stack([draws, np.ones(MEMBERS)]):
            prior = np.bincount(labels, weights) + 1
            model = MultinomialNB(class_prior=prior / prior.sum()).fit(rows, labels, weights)
            proba += model.predict_proba(documents) / MEMBERS
        expected[place] += pool.proba[place, label] * entr(proba).sum(axis=1).mean()
    return pool.ids[np.argsort(expected)]


def against_refitting(data: Path) -> None:
    corpus = newsgroups(data, "GX")
    size = round(0.9 * len(corpus.targets))
    state = begin(Inputs(corpus.inputs.texts[:size]), corpus.targets[:size], "ers-us")
    ours = np.median(timed_rounds(state, corpus.targets))
    started = process_time()
    expected = refitted_ranking(state)
    theirs = process_time() - started
    same = (run_round(state, CANDIDATES).rows == expected).sum()
    print(f"GX, pool of {size:,}: {ours * 1000:.1f} ms a round; refitting takes {theirs:.2f} s")
    print(f"  {theirs / ours:.0f} times faster; {same} of {CANDIDATES} candidates have the same rank")


def large_pool(data: Path) -> None:
    reviews = records(data, "imdb_100k")
    positive = np.array([review["label"] == "positive" for review in reviews])  # no label counts as negative
    targets = np.column_stack([~positive, positive])
    table = begin(Inputs([review["text"] for review in reviews]), targets, "ers-us").table
    for strategy in ("ers-us", "ers-rs", "ers-ff", "ers-fpl"):
        settings = SessionSettings(classes=["first", "second"], strategy=strategy)
        state = RoundState.begin(settings, resolve(settings), table, None, len(targets))
        answer(state, targets, np.arange(LABELS))
        first, *later = timed_rounds(state, targets) * 1000
        print(
            f"IMDb, pool of {len(targets):,}, {strategy}: median {np.median(later):.0f} ms a round, "
            f"slowest {max(later):.0f} ms; the first {first:.0f} ms"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    with threadpool_limits(1):
        against_refitting(parser.parse_args().data)
        large_pool(parser.parse_args().data)
