"""The default strategy: cover the pool first, then ask what would settle most doubt.

It ranks one random window of the pool after another, so its cost does not depend on the pool's size.
"""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, islice

import numpy as np
from numpy.random import Generator

from querist.arrays import NO_IDS, Floats, Ids
from querist.strategies.greedy import covering, informing
from querist.strategies.measures import gaps
from querist.strategies.pool import Memory, Plan, Policy, Pool
from querist.strategies.repeats import Repeats
from querist.strategies.sketch import Sketch

WINDOW = 2048  # candidates that are scored at a time
WINDOWS = 8  # the most that are ranked, in search of documents that repeat no other
SHORTLIST = 384  # the head of the first window, from which the greedy picks come
PICKS = 20  # greedy ones; the rest follow by margin
FIRST_STEP, STEP = 80, 256  # documents that are checked for repeats at a time
GAM = 1.0
DIMS = 64
SEEK = 0

Ranker = Callable[[Pool, Ids, Sketch, Floats], Ids]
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
    skipped = np.array(sorted(pool.history.ledger.skipped), np.int64)
    served = np.concatenate([labelled, pool.pending, skipped[table.has(skipped)]])
    sketch = Sketch.fit(table, np.append(shuffled(0, 128), served[:32]))
    points = sketch.points(served)
    repeats = Repeats(sketch, served, points)

    first = rank(pool, shuffled(0, WINDOW), sketch, points[: len(labelled) + len(pool.pending)])
    starts = range(WINDOW, min(len(pool.ids), WINDOWS * WINDOW), WINDOW)
    later = (_by_margin(pool, shuffled(start, WINDOW))[0] for start in starts)
    fresh, repeated, missing = [], [], k
    for rows in chain.from_iterable(map(_steps, chain([first], later))):
        again = repeats.among(rows)
        fresh.append(rows[~again])
        repeated.append(rows[again])
        if (missing := missing - len(fresh[-1])) <= 0:
            return np.concatenate(fresh)[:k]
    return np.concatenate([*fresh, *repeated, shuffled(WINDOWS * WINDOW, missing)])[:k]


def _stretch(ids: Ids, offset: int, start: int, count: int) -> Ids:
    """A stretch of the ids in golden-ratio order, which spreads evenly however they are sorted."""
    step = int(len(ids) * 0.6180339887)
    while np.gcd(step, len(ids)) != 1:
        step += 1
    return ids[(offset + step * np.arange(start, min(start + count, len(ids)))) % len(ids)]


def _steps(rows: Ids) -> list[Ids]:
    return np.split(rows, range(FIRST_STEP, len(rows), STEP))


def _by_margin(pool: Pool, rows: Ids) -> tuple[Ids, Floats]:
    """The rows, closest race first, and their margins."""
    margins = gaps(pool.fit.model.scores(pool.history.table.take(rows)), pool.fit.training.multi_label, 0)
    order = np.argsort(margins, kind="stable")
    return rows[order], margins[order]


def _by_coverage(pool: Pool, rows: Ids, sketch: Sketch, known: Floats) -> Ids:
    sample = sketch.points(rows[:1024])
    return _promoted(rows, covering(sample[:SHORTLIST], sample, known))


def _by_information(pool: Pool, rows: Ids, sketch: Sketch, known: Floats) -> Ids:
    rows, margins = _by_margin(pool, rows)
    excess = margins - margins[0]
    doubts = np.exp(-GAM * excess[:SHORTLIST] / (excess[len(rows) // 2] + 1e-9)).astype(np.float32)
    points = sketch.points(rows[:SHORTLIST])
    width = DIMS + pool.fit.training.targets.shape[1]
    widest = np.argsort(-np.einsum("nd,nd->d", points, points))[:width]
    return _promoted(rows, informing(points[:, widest], doubts, known[:, widest]))


def _promoted(rows: Ids, picks: Iterator[int]) -> Ids:
    first = list(islice(picks, PICKS))
    return np.append(rows[first], np.delete(rows, first))
