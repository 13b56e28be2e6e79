"""Error-reduction sampling (Roy and McCallum 2001; Davy 2009, 7.3), without refitting."""

from typing import Annotated, Literal

from numpy.random import Generator
from pydantic import Field

from querist.features.arrays import Ids
from querist.strategies.ers_bayes import expected_errors
from querist.strategies.ers_gaussian import GaussianUpdate
from querist.strategies.pool import Pool, Strategy, lowest

MOST_CANDIDATES = 5_000
# Documents that the error is measured on, by learner. More are steadier, at a cost in proportion.
BAYES_SAMPLE, GAUSSIAN_SAMPLE = 2_000, 256
PICKS = 20  # the first so many queries each take account of those before them, so that a batch is varied
SPREAD_UP_TO = 500  # candidates up to which that is done; each pick costs the square of their number


def ers(
    loss: Annotated[Literal["log", "zero-one"], Field(description="Entropy, or the chance of error")] = "log",
    sample: Annotated[
        int | None,
        Field(
            ge=10,
            le=20_000,
            description="Documents that the error is measured on; by default, by learner",
        ),
    ] = None,
    classes: Annotated[
        int, Field(ge=2, le=20, description="A candidate's likeliest classes that are tried as its label")
    ] = 4,
) -> Strategy:
    def select(pool: Pool, k: int, rng: Generator) -> Ids:
        model, rows = pool.fit.model.posterior(), pool.unlabelled
        size = sample or (GAUSSIAN_SAMPLE if model else BAYES_SAMPLE)
        measured_on = rows if len(rows) <= size else rng.choice(rows, size, replace=False)
        if not model:
            return lowest(pool.ids, expected_errors(pool, measured_on, loss, classes), k)
        if not len(pool.ids):
            return pool.ids
        update = GaussianUpdate(model, pool.fit.training, pool.ids, measured_on)
        if len(pool.ids) > SPREAD_UP_TO:
            return lowest(pool.ids, update.errors(loss, classes), k)
        return pool.ids[update.ranked(loss, classes, min(k, PICKS))[:k]]

    return select
