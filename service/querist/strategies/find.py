"""The strategy of `find`: the likeliest documents of the whole pool, and some that are unlike any read."""

from functools import partial, reduce
from itertools import chain, islice

import numpy as np
from numpy.random import Generator

from querist.features.arrays import NO_IDS, Floats, Ids, Mask
from querist.learners.scores import as_scores
from querist.strategies.compose import always
from querist.strategies.greedy import covering
from querist.strategies.points import RandomProjection
from querist.strategies.pool import Policy, Pool, lowest
from querist.strategies.window import GOLDEN

FIND = "find"  # the reason of its queries

# A pool with more terms than this is not scored in full. Lower is quicker; higher finds a document that
# only its terms give away a few rounds sooner.
EXACT_TERMS = 5_000_000
SHORTLIST = 2048  # of such a pool: the best by their embeddings, and as many others in turn

MOST_EXPLORING = 0.5  # of the queries. More reaches a new subtopic sooner, and the known ones later
EXPLORING_PICKS = 12  # in one ranking; each costs a pass over the sample
SAMPLE, CANDIDATES, REMEMBERED = 1024, 256, 2048  # unread documents, those that may be picked, read ones
NEWEST_EVERY = 10  # queries, at most, until the newest document is asked for


def find() -> Policy:
    return always(_select, FIND)


def _select(pool: Pool, k: int, rng: Generator) -> Ids:
    if not len(pool.ids):
        return NO_IDS
    sought, (read, targets) = pool.fit.training.sought, pool.history.label_log.human.at(pool.fit.seq)
    served = np.append(read[pool.history.table.has(read)], pool.pending)
    turns = len(served) + np.arange(min(k, len(pool.ids)))
    share = exploring_share(targets[:, sought], len(pool.unlabelled))
    exploring = np.flatnonzero(turns * GOLDEN % 1 > 1 - share)[:EXPLORING_PICKS]
    wanted = dict(zip(exploring.tolist(), _unlike(pool, served, len(exploring), rng), strict=False))
    # The stopping rule counts only the queries since this one: its label shows that the pool was complete.
    if (newest := int(pool.ids.max())) > served.max(initial=-1):
        wanted[(-1 - len(served)) % NEWEST_EVERY] = newest

    ranked, queries = iter(_ranked(pool, sought, k).tolist()), dict[int, None]()
    for place in range(len(turns)):
        rows = chain([wanted[place]], ranked) if place in wanted else ranked
        queries[next(row for row in rows if row not in queries)] = None
    return np.array(list(queries), np.int64)


def exploring_share(finds: Mask, unread: int) -> float:
    """Next to none while finds keep coming. It grows with the run of misses, and with the share read."""
    misses, read = int(finds[::-1].argmax()) if finds.any() else len(finds), len(finds)
    return min(MOST_EXPLORING, max((misses / (read + 10)) ** 2, (read / (read + unread)) ** 8))


def _costs(scores: Floats, sought: int, multi_label: bool) -> Floats:
    """Minus the log-odds of that class."""
    if multi_label:
        return -scores[:, sought]
    others = [column for position, column in enumerate(scores.T) if position != sought]
    return np.asarray(reduce(np.logaddexp, others) - scores[:, sought])


def _ranked(pool: Pool, sought: int, k: int) -> Ids:
    """A weak source may see what the model cannot, so the documents that it names join the model's best."""
    if not pool.with_answers:
        return likeliest(pool, sought, k)
    answers = (timeline.at(pool.fit.seq) for timeline in pool.history.label_log.weak.values())
    named = np.concatenate([rows[labels[:, sought]] for rows, labels in answers])
    groups = pool.ids, pool.ids[np.isin(pool.ids, named, kind="table")]
    best = [likeliest(pool.only(ids), sought, max(k, SHORTLIST)) for ids in groups if len(ids)]
    rows = np.append(best[0], np.setdiff1d(best[-1], best[0]))
    multi_label = pool.fit.training.multi_label
    return lowest(rows, _costs(as_scores(pool.with_answers(rows), multi_label), sought, multi_label), k)


def likeliest(pool: Pool, sought: int, k: int) -> Ids:
    """The `k` candidates with the highest odds of that class."""
    table, ids, model = pool.history.table, pool.ids, pool.fit.model
    costs = partial(_costs, sought=sought, multi_label=pool.fit.training.multi_label)
    large = table.whole.sparse.nnz > EXACT_TERMS and len(ids) > 2 * SHORTLIST
    if not (large and (quick := model.quick())):
        return lowest(ids, costs(table.apply(model.scores, ids)), k)
    best = lowest(ids, costs(table.apply(quick.scores, ids)), max(k, SHORTLIST))
    stride = len(ids) // SHORTLIST
    turn = int(len(pool.fit.training.rows) * GOLDEN % 1 * stride)
    rows = np.union1d(best[:SHORTLIST], ids[turn::stride])
    front = lowest(rows, costs(model.scores(table.take(rows))), k)
    return np.append(front, best[~np.isin(best, front)])[:k]


def _unlike(pool: Pool, served: Ids, count: int, rng: Generator) -> list[int]:
    """Typical documents of the groups that are furthest from all that have been read."""
    if not count:
        return []
    sample = rng.choice(pool.ids, min(SAMPLE, len(pool.ids)), replace=False)
    projection = RandomProjection.fit(pool.history.table, sample)
    points, known = projection.points(sample), projection.points(served[:: len(served) // REMEMBERED + 1])
    return [int(sample[pick]) for pick in islice(covering(points[:CANDIDATES], points, known), count)]
