"""Small synthetic sessions whose true labels are known."""

from dataclasses import replace

import numpy as np

from querist.features.matrix import Features
from querist.features.table import Table
from querist.learners import gaussian
from querist.learners.model import decide
from querist.ledger import Event
from querist.methods import resolve
from querist.round import run_round
from querist.spec import Spec
from querist.strategies.pool import Plan, Policy, lowest
from querist.study import Study


def _closest_race(pool, k, rng):
    second, first = np.sort(pool.scores)[:, -2:].T
    return lowest(pool.ids, first - second, k)


class Overconfident:
    """A model that is sure of everything, and has no leave-one-out predictions."""

    def __init__(self, model):
        self.probabilities = model.probabilities
        self.scores = lambda features: 100 * model.scores(features)


def overconfident():
    learner = gaussian.auto()
    return replace(learner, fit=lambda training, rng, _: Overconfident(learner.fit(training, rng, None)))


class World:
    """Three overlapping classes, in shares of 5:3:2."""

    def __init__(self, size=600, noise=0.6, dimensions=12, learner=None, **settings):
        self.spec = Spec(classes=["a", "b", "c"], **settings)
        self.rng, self.noise, self.dimensions = np.random.default_rng(self.spec.seed), noise, dimensions
        self.test = self.draw(2000)
        self.truth = self.test[1][:0]
        policy = Policy(lambda pool, memory, rng: Plan(_closest_race, "uncertain"))
        recipe = replace(resolve(Spec(classes=["a", "b"])), learner=learner or gaussian.auto(), policy=policy)
        self.study = Study.begin(self.spec, recipe, Table(self.test[0][:0]), None, 0)
        self.add(*self.draw(size))

    def draw(self, size):
        shares = [0.5, 0.3, 0.2]
        if self.spec.multi_label:
            truth = self.rng.random((size, 3)) < shares
        else:
            truth = np.eye(3, dtype=bool)[self.rng.choice(3, size, p=shares)]
        points = self.rng.normal(0, self.noise, (size, self.dimensions))
        points[:, :3] += truth - np.array(shares)
        return Features.of(points / np.linalg.norm(points, axis=1, keepdims=True)), truth

    def add(self, features, truth):
        self.study.table.add(self.study.size + np.arange(len(truth)), features)
        self.study.size += len(truth)
        self.truth = np.concatenate([self.truth, truth])

    @property
    def seq(self):
        return len(self.study.ledger)

    def log(self, rows, kind="label", reasons=None):
        step, events = self.seq, []
        for row, reason in zip(rows, reasons or [""] * len(rows), strict=True):
            classes = tuple(np.flatnonzero(self.truth[row]).tolist()) if kind == "label" else ()
            events.append(Event(step, int(row), "ann", kind, classes, reason))
        self.study.ledger.extend(events)

    def label(self, queries, batch=25):
        for _ in range(queries // batch):
            ranking = run_round(self.study, batch)
            self.log(ranking.rows, reasons=ranking.reasons)
        return self

    def accuracy(self, features, truth):
        return (decide(self.study.fit.proba(features), self.spec.multi_label) == truth).all(axis=1).mean()
