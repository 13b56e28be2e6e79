"""The default strategy: cover the pool first, then ask what would settle most doubt.

It ranks one random window of the pool after another, so its cost does not depend on the pool's size.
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
from querist.strategies.rare import GOLDEN, sought
from querist.strategies.repeats import Repeats

WINDOW = 2048  # candidates that are scored at a time
WINDOWS = 8  # the most that are ranked, in search of documents that repeat no other
SHORTLIST = 384  # the head of the first window, from which the greedy picks come
PICKS = 20  # greedy ones; the rest follow by margin
FIRST_STEP, STEP = 40, 256  # documents that are checked for repeats at a time
AXES = 64  # along which variance is measured, and one more for each class

Ranker = Callable[[Pool, Ids, RandomProjection, Floats], Ids]
"""Orders the first window, given the points that are labelled or being labelled."""


def auto() -> Policy:
    return Policy(_plan)


def _plan(pool: Pool, memory: Memory, rng: Generator) -> Plan:
    labels, classes = pool.fit.training.targets.shape
    if labels < min(2 * max(classes, 2), 40):
        return Plan(partial(_select, _by_coverage), "coverage")
    return Plan(partial(_select, _by_information), "informative")


def _select(rank: Ranker, pool: Pool, k: int, rng: Generator) -> Ids:
    if not len(pool.ids):
        return NO_IDS
    table, labelled = pool.history.table, pool.fit.training.rows
    shuffled = partial(_stretch, pool.ids, int(rng.integers(len(pool.ids))))
    skipped = np.array(sorted(pool.history.label_log.skipped), np.int64)
    served = np.concatenate([labelled, pool.pending, skipped[table.has(skipped)]])
    projection = RandomProjection.fit(table, np.append(shuffled(0, 128), served[:32]))
    points = projection.points(served)
    repeats = Repeats(projection, served, points)

    window = _window(*pool.fit.training.targets.shape)
    first = rank(pool, shuffled(0, window), projection, points[: len(labelled) + len(pool.pending)])
    starts = range(window, min(len(pool.ids), WINDOWS * window), window)
    later = (_by_margin(pool, shuffled(start, window)) for start in starts)
    fresh, repeated, missing = [], [], k
    for rows in chain.from_iterable(map(_steps, chain([first], later))):
        again = repeats.among(rows)
        fresh.append(rows[~again])
        repeated.append(rows[again])
        if (missing := missing - len(fresh[-1])) <= 0:
            return np.concatenate(fresh)[:k]
    return np.concatenate([*fresh, *repeated, shuffled(WINDOWS * window, missing)])[:k]


def _window(labels: int, classes: int) -> int:
    """Smaller where scoring is dear: with many classes, a document is compared with every labelled one."""
    return WINDOW if classes <= 8 else max(WINDOW // 3, WINDOW * 1000 // max(labels, 1000))


def _stretch(ids: Ids, offset: int, start: int, count: int) -> Ids:
    """A stretch of the ids in golden-ratio order, which spreads evenly however they are sorted."""
    step = int(len(ids) * GOLDEN)
    while np.gcd(step, len(ids)) != 1:
        step += 1
    return ids[(offset + step * np.arange(start, min(start + count, len(ids)))) % len(ids)]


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
    picks = order[list(islice(informing(points[:, widest], doubts, known[:, widest]), PICKS))].tolist()
    for place, pick in sought(window, scores, projection, known, PICKS).items():
        picks.insert(place, pick)
    return _promoted(rows[order], rows[list(dict.fromkeys(picks))])


def _promoted(rows: Ids, first: Ids) -> Ids:
    return np.append(first, rows[(rows != first[:, None]).all(axis=0)])
