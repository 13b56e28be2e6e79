"""The default strategy: cover the pool first, then ask what would remove most expected error.

It ranks one window of the pool after another, so its cost does not depend on the pool's size.
"""

from collections.abc import Callable
from functools import partial
from itertools import chain, islice

import numpy as np
from numpy.random import Generator

from querist.features.arrays import NO_IDS, Floats, Ids
from querist.strategies.greedy import covering, informing
from querist.strategies.measures import gaps
from querist.strategies.points import RandomProjection
from querist.strategies.pool import Memory, Plan, Policy, Pool
from querist.strategies.rare import sought
from querist.strategies.repeats import Repeats
from querist.strategies.window import WINDOW, affordable, shuffled

WINDOWS = 8  # the most that are ranked, in search of documents that repeat no other
SHORTLIST = 384  # candidates for the greedy picks: more vary a batch, and are less uncertain
PICKS = 20  # queries that are picked greedily, each by a pass over the shortlist; the rest follow by margin
FIRST_STEP, STEP = 40, 256  # documents that are checked for repeats at a time
AXES = 64  # dimensions in which variance is measured, plus one for each class; the cost is their square
REMEMBERED = 4096  # the latest labels that new picks keep away from; each adds to every round
COVERED_UP_TO = 40  # the first queries cover the pool: twice as many as there are classes, up to this many
COVERED_WITH_NAMES = 5  # class names give the model doubts from the start

Ranker = Callable[[Pool, Ids, RandomProjection, Floats], Ids]
"""Orders the first window, given the points that are labelled or being labelled."""


def auto() -> Policy:
    return Policy(_plan)


def coverage(pool: Pool, k: int, rng: Generator) -> Ids:
    return _select(_by_coverage, pool, k, rng)


def _plan(pool: Pool, memory: Memory, rng: Generator) -> Plan:
    training = pool.fit.training
    labels, classes = training.targets.shape
    if labels < min(2 * max(classes, 2), COVERED_UP_TO if training.names is None else COVERED_WITH_NAMES):
        return Plan(coverage, "coverage")
    return Plan(partial(_select, _by_information), "informative")


def _select(rank: Ranker, pool: Pool, k: int, rng: Generator) -> Ids:
    """`rank` orders the first window, and margins order any later ones. Near-duplicates go last."""
    if not len(pool.ids):
        return NO_IDS
    table, labelled = pool.history.table, pool.fit.training.rows[-REMEMBERED:]
    run = partial(shuffled, pool.ids, int(rng.integers(len(pool.ids))))
    skipped = np.array(pool.history.label_log.latest_skipped(), np.int64)
    served = np.concatenate([labelled, pool.pending, skipped[table.has(skipped)]])
    projection = RandomProjection.fit(table, np.append(run(0, 128), served[:32]))
    points = projection.points(served)
    repeats = Repeats(projection, served, points)

    window = affordable(WINDOW, pool)
    first = rank(pool, run(0, window), projection, points[: len(labelled) + len(pool.pending)])
    starts = range(window, min(len(pool.ids), WINDOWS * window), window)
    later = (_by_margin(pool, run(start, window)) for start in starts)
    fresh, repeated, missing = [], [], k
    for rows in chain.from_iterable(map(_steps, chain([first], later))):
        again = repeats.among(rows)
        fresh.append(rows[~again])
        repeated.append(rows[again])
        if (missing := missing - len(fresh[-1])) <= 0:
            return np.concatenate(fresh)[:k]
    return np.concatenate([*fresh, *repeated, run(WINDOWS * window, missing)])[:k]


def _steps(rows: Ids) -> list[Ids]:
    return np.split(rows, range(FIRST_STEP, len(rows), STEP))


def _by_margin(pool: Pool, rows: Ids) -> Ids:
    scores = pool.fit.model.scores(pool.history.table.take(rows))
    return rows[np.argsort(gaps(scores, pool.fit.training.multi_label, 0), kind="stable")]


def _by_coverage(pool: Pool, rows: Ids, projection: RandomProjection, known: Floats) -> Ids:
    sample = projection.points(rows[: WINDOW // 2])
    return _promoted(rows, rows[list(islice(covering(sample[:SHORTLIST], sample, known), PICKS))])


def _by_information(pool: Pool, rows: Ids, projection: RandomProjection, known: Floats) -> Ids:
    training, window = pool.fit.training, pool.only(rows)
    scores = pool.fit.model.scores(window.features)
    margins = gaps(scores, training.multi_label, 0)
    order = np.argsort(margins, kind="stable")
    excess = margins[order] - margins[order[0]]
    doubts = np.exp(-excess[:SHORTLIST] / (excess[len(rows) // 2] + 1e-9)).astype(np.float32)
    points = projection.points(rows[order[:SHORTLIST]])
    widest = np.argsort(-np.einsum("nd,nd->d", points, points))[: AXES + scores.shape[1]]
    greedy = informing(points[:, widest], doubts, known[:, widest])
    picks = order[list(islice(greedy, PICKS))].tolist()
    for place, pick in sought(window, scores, projection, PICKS).items():
        picks.insert(place, pick)
    return _promoted(rows[order], rows[list(dict.fromkeys(picks))])


def _promoted(rows: Ids, first: Ids) -> Ids:
    """`rows`, with those in `first` moved to the front."""
    return np.append(first, rows[(rows != first[:, None]).all(axis=0)])
