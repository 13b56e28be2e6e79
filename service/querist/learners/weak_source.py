"""A model of what a rule or another model would say, so that its weak labels carry over to unseen text.

It is a ridge regression on the source's own labels. Each of several folds is left out of one fit, so a
document that a person labels later has a prediction that never saw its weak label.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.random import Generator
from scipy.sparse import csr_array
from scipy.sparse.linalg import LinearOperator, cg

from querist.features.arrays import Floats, Ids, Mask
from querist.features.matrix import Features, narrowed
from querist.features.table import FeatureTable
from querist.learners.linear_function import Linear
from querist.learners.newton import fit_logistic
from querist.learners.scores import decide, probabilities

FOLDS = 4  # more make held-out predictions less pessimistic, and the fit slower in proportion
# A fit reads a random sample of the labels, and keeps the commonest terms. Larger limits take longer.
MOST_ROWS, MOST_TARGETS, MOST_DENSE_VALUES, MOST_WEIGHTS = 2**15, 2**19, 2**25, 2**19
PENALTIES = 27, 9, 3, 1, 0.3  # tried in turn until the held-out error rises; for rows of unit length
ITERATIONS = 10  # of conjugate gradients for each penalty, which starts from the solution before it
FACTOR_SPREAD = 20.0  # of the vague prior on the factor from regression outputs to log-odds
FACTOR_ROWS = 2048  # that the factor is fitted to
MOST_BACKGROUND = 4  # documents that a rule passed over, for each that it labelled


@dataclass(frozen=True, eq=False)
class Source:
    """One source's labels, and the model of them.

    Its outcomes are the classes that it gives. A rule that gives only some has one more: passing a document
    over, which stands for any other class. In a multi-label session each class is an outcome.
    """

    rows: Ids  # that it labelled, ascending
    targets: Mask  # (rows, outcomes)
    meaning: Floats  # (outcomes, classes): what each outcome claims; rows sum to one
    shares: Floats  # (outcomes,): how often each occurs
    predictability: float  # the model's held-out agreement with the source beyond chance, as Cohen's kappa
    model: Linear  # gives the log-odds of the outcomes
    fitted: Ids  # the rows that the model learnt from, ascending
    left_out: Floats  # their scores, each from the fit without its fold

    @classmethod
    def fit(cls, rows: Ids, targets: Mask, multi_label: bool, table: FeatureTable, rng: Generator) -> Self:
        """Fit a model to a source's labels. There must be at least one, and `rows` must have features."""
        order = np.argsort(rows)
        rows, targets = rows[order], targets[order]
        given = np.asarray(targets.any(axis=0) | multi_label)
        meaning, targets = np.eye(len(given), dtype=np.float32)[given], targets[:, given]
        background = _background(rows, targets, given, multi_label, table, rng)
        passed = np.zeros((len(background), len(meaning)), np.bool_)
        if len(background) and not multi_label:
            meaning = np.vstack([meaning, ~given / (~given).sum()], dtype=np.float32)
            targets, passed = (
                np.pad(targets, ((0, 0), (0, 1))),
                np.pad(passed, ((0, 0), (0, 1)), constant_values=1),
            )

        examples, outcomes = np.append(rows, background), np.vstack([targets, passed])
        room = MOST_TARGETS // len(meaning), MOST_DENSE_VALUES // max(table.whole.codes.shape[1], 1)
        sample = rng.permutation(len(examples))[: min(MOST_ROWS, *room)]
        model, left_out = _regress(table.take(examples[sample]), outcomes[sample], multi_label)
        order = np.argsort(examples[sample])
        proba = probabilities(left_out, multi_label)
        shares, kappa = proba.mean(axis=0), _kappa(decide(proba, multi_label), outcomes[sample])
        return cls(rows, targets, meaning, shares, kappa, model, examples[sample][order], left_out[order])

    def held_out(self, rows: Ids, table: FeatureTable) -> Floats:
        """The model's scores of these rows, without what it learnt from their own weak labels."""
        places, fitted = _find(self.fitted, rows)
        scores = self.left_out[places]
        if not fitted.all():
            scores[~fitted] = self.model.scores(table.take(rows[~fitted]))
        return scores

    def said(self, rows: Ids) -> tuple[Mask, Mask]:
        """Which of these rows the source labelled, and its outcomes for those."""
        places, labelled = _find(self.rows, rows)
        return labelled, self.targets[places[labelled]]


def _kappa(one: Mask, other: Mask) -> float:
    """Cohen's kappa, at least 0."""
    first, second = one.mean(axis=0), other.mean(axis=0)
    by_chance = float(np.sum(first + second - 2 * first * second))  # disagreements a row
    return max(0.0, 1 - float((one != other).sum()) / len(one) / by_chance) if by_chance else 0.0


def _find(ascending: Ids, rows: Ids) -> tuple[Ids, Mask]:
    """The place of each row in `ascending`, and whether it is there."""
    places = np.minimum(np.searchsorted(ascending, rows), len(ascending) - 1)
    return places, ascending[places] == rows


def _background(
    rows: Ids, targets: Mask, given: Mask, multi_label: bool, table: FeatureTable, rng: Generator
) -> Ids:
    """Documents that the source passed over, as examples of the classes that it never gives."""
    each = float(targets.all(axis=0).any()) if multi_label else (~given).sum() / given.sum()
    count = int(len(rows) * min(each, MOST_BACKGROUND))
    return rng.permutation(np.setdiff1d(table.rows, rows, assume_unique=True))[:count]


def _regress(features: Features, outcomes: Mask, multi_label: bool) -> tuple[Linear, Floats]:
    """The mean of the folds' fits, and each row's held-out scores. The rows come in random order."""
    count, width = outcomes.shape
    uses = np.bincount(features.sparse.indices)
    columns = np.sort(np.argsort(-uses, kind="stable")[: min((uses > 1).sum(), MOST_WEIGHTS // width)])
    sparse = narrowed(features.sparse, columns)[:, 1:]
    mean = outcomes.mean(axis=0, dtype=np.float32)
    squared_length = float(np.mean(features.lengths**2)) or 1.0
    weights, left_out = _ridge(features.dense, sparse, outcomes - mean, squared_length)

    # Regression outputs become log-odds by the factor that fits best: near 0 if the labels are noise.
    usual = np.clip(mean, 1 / (count + 2), 1 - 1 / (count + 2))
    bias = np.log(usual / (1 - usual) if multi_label else usual)
    design, zero, spread = left_out[None, :FACTOR_ROWS], np.zeros(1), np.array([FACTOR_SPREAD])
    fitted = fit_logistic(
        design, outcomes[:FACTOR_ROWS], zero, spread, multi_label=multi_label, offset=bias, lowest=zero
    )
    factor = np.float32(fitted.mean[0])
    dense, terms = np.split(factor * weights, [features.codes.shape[1]])
    model = Linear.of(dense, columns, terms, bias.astype(np.float32))
    return model, factor * left_out + model.bias


def _ridge(dense: Floats, sparse: csr_array, targets: Floats, unit: float) -> tuple[Floats, Floats]:
    """Cross-validated ridge regression, with all folds solved as one system.

    Returns the weights of the dense and then the sparse columns, and each row's held-out outputs.
    """
    (count, width), split = targets.shape, dense.shape[1]
    fold = np.arange(count) % FOLDS
    learnt = np.repeat(fold[:, None] != np.arange(FOLDS), width, axis=1)
    shape = split + sparse.shape[1], FOLDS * width

    def outputs(flat: Floats) -> Floats:
        weights = flat.reshape(shape)
        return np.asarray(dense @ weights[:split] + sparse @ weights[split:])

    def correlations(errors: Floats) -> Floats:
        errors = errors * learnt
        return np.vstack([dense.T @ errors, sparse.T @ errors]).ravel()

    goal = correlations(np.tile(targets, FOLDS))
    squares = np.append(np.einsum("nd,nd->d", dense, dense), sparse.power(2).sum(axis=0))
    diagonal = np.repeat(squares * (1 - 1 / FOLDS), shape[1]).astype(np.float32)

    def solve(penalty: float, start: Floats) -> Floats:
        size = len(goal), len(goal)
        system = LinearOperator(size, lambda w: correlations(outputs(w)) + penalty * w, dtype=np.float32)
        jacobi = LinearOperator(size, lambda w: w / (diagonal + penalty), dtype=np.float32)
        return np.asarray(cg(system, goal, start, rtol=1e-3, maxiter=ITERATIONS, M=jacobi)[0])

    best, left_out = np.zeros_like(goal), np.zeros_like(targets)
    for penalty in PENALTIES if goal.any() else ():
        weights = solve(penalty * unit, best)
        predicted = outputs(weights).reshape(count, FOLDS, width)[np.arange(count), fold]
        if np.square(predicted - targets).sum() >= np.square(left_out - targets).sum():
            break
        best, left_out = weights, predicted
    return best.reshape(-1, FOLDS, width).mean(axis=1), left_out
