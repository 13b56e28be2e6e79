"""Small synthetic sessions whose true labels are known."""

from dataclasses import replace

import numpy as np

from querist.engine.methods import resolve
from querist.engine.round import run_round
from querist.engine.state import RoundState
from querist.features.matrix import Features
from querist.features.table import FeatureTable
from querist.learners.gaussian import learner as gaussian
from querist.learners.model import Model, decide
from querist.quality.assess import assess
from querist.sessions.label_log import Event
from querist.sessions.settings import SessionSettings
from querist.sessions.votes import LABEL_KINDS
from querist.strategies.pool import Plan, Policy, lowest


def _closest_race(pool, k, rng):
    second, first = np.sort(pool.scores)[:, -2:].T
    return lowest(pool.ids, first - second, k)


class Overconfident(Model):
    """A model that is sure of everything, and has no leave-one-out predictions."""

    def __init__(self, model):
        self.model, self.multi_label = model, model.multi_label

    def scores(self, features):
        return 100 * self.model.scores(features)

    def arrays(self):
        return self.model.arrays()


def overconfident():
    learner = gaussian.auto()
    return replace(learner, fit=lambda training, rng, _: Overconfident(learner.fit(training, rng, None)))


class World:
    """Three overlapping classes."""

    def __init__(self, size=600, noise=0.6, dimensions=12, learner=None, shares=(0.5, 0.3, 0.2), **settings):
        self.shares = shares
        self.settings = SessionSettings(classes=["a", "b", "c"], **settings)
        self.rng, self.noise, self.dimensions = np.random.default_rng(self.settings.seed), noise, dimensions
        self.test = self.draw(2000)
        self.truth = self.test[1][:0]
        policy = Policy(lambda pool, memory, rng: Plan(_closest_race, "uncertain"))
        recipe = replace(
            resolve(SessionSettings(classes=["a", "b"])), learner=learner or gaussian.auto(), policy=policy
        )
        self.state = RoundState.begin(self.settings, recipe, FeatureTable(self.test[0][:0]), None, 0)
        self.add(*self.draw(size))

    def draw(self, size):
        shares = self.shares
        if self.settings.multi_label:
            truth = self.rng.random((size, 3)) < shares
        else:
            truth = np.eye(3, dtype=bool)[self.rng.choice(3, size, p=shares)]
        points = self.rng.normal(0, self.noise, (size, self.dimensions))
        points[:, :3] += truth - np.array(shares)
        return Features.of(points / np.linalg.norm(points, axis=1, keepdims=True)), truth

    def add(self, features, truth):
        self.state.table.add(self.state.size + np.arange(len(truth)), features)
        self.state.size += len(truth)
        self.truth = np.concatenate([self.truth, truth])

    @property
    def seq(self):
        return len(self.state.label_log)

    def log(self, rows, kind="label", reasons=None, annotator="ann", truth=None):
        step, events, truth = self.seq, [], self.truth if truth is None else truth
        for row, reason in zip(rows, reasons or [""] * len(rows), strict=True):
            classes = tuple(np.flatnonzero(truth[row]).tolist()) if kind in LABEL_KINDS else ()
            events.append(Event(step, int(row), annotator, kind, classes, reason))
        self.state.label_log.extend(events)

    def label(self, queries, batch=25):
        for _ in range(queries // batch):
            ranking = run_round(self.state, batch)
            self.log(ranking.rows, reasons=ranking.reasons)
        return self

    def mistaken(self):
        """What a machine says that takes the third class for the first: a model can learn that perfectly."""
        said = self.truth.copy()
        said[said[:, 2]] = True, False, False
        return said

    def quality(self, test=None):
        return assess(self.state, self.seq, test)

    def accuracy(self, features, truth):
        return (decide(self.state.fit.proba(features), self.settings.multi_label) == truth).all(axis=1).mean()
