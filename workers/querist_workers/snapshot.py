"""A session as one round left it. Other tasks may read it while later rounds run."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from querist.engine.definition import Definition
from querist.engine.prediction_task import Pin
from querist.engine.serving import ServedModel, served_model
from querist.engine.state import RoundState
from querist.errors import NoModel
from querist.features.arrays import Mask
from querist.features.matrix import Features
from querist.quality.table.labelled import LabelledTable
from querist.sessions.history import Fit
from querist_workers.warm_features import WarmFeatures

REPLIES = 8  # that a snapshot remembers


@dataclass(frozen=True)
class Snapshot:
    version: str
    definition: Definition
    features: WarmFeatures
    state: RoundState  # later rounds append to its log: read it at `seq`
    seq: int
    covered: int  # log events whose labels the model has all learnt
    point: str  # as `SessionStatus.point`
    model: Fit
    labelled: LabelledTable | None = None  # the table by that model, with the round's certificate
    by_version: dict[tuple[int, str], LabelledTable] = field(default_factory=dict)  # and by saved versions
    replies: dict[Hashable, Any] = field(default_factory=dict)

    def reply(self, question: Hashable, compute: Callable[[], Any]) -> Any:
        """Open pages ask the same again every few seconds, so each answer is computed once."""
        if (known := self.replies.get(question)) is None:
            if len(self.replies) >= REPLIES:
                self.replies.clear()
            known = self.replies[question] = compute()
        return known

    @property
    def session(self) -> str:
        return self.features.session

    @property
    def fresh(self) -> bool:
        return self.covered >= self.seq

    @property
    def fit(self) -> Fit:
        if not self.model.trained:
            raise NoModel
        return self.model

    def served(self, fit: Fit | None = None) -> ServedModel:
        """Its model, or another `fit` of the same session, with all that serving predictions needs."""
        fit = fit or (self.state.history.at(self.seq) if self.fit.restored else self.fit)
        known = self.features.known_documents(self.state.kept)
        return served_model(self.state, fit, self.definition.effective, known, self.features.term_sample)

    def test_set(self) -> tuple[Features, Mask] | None:
        """None until every labelled test document has its features: a part would give misleading scores."""
        tests, labels = self.features.tests, self.state.label_log.test_labels.copy()
        rows = -1 - np.fromiter(labels, np.int64)
        if not labels or not tests.has(rows).all():
            return None
        targets = np.zeros((len(rows), len(self.definition.keys)), np.bool_)
        for target, classes in zip(targets, labels.values(), strict=True):
            target[list(classes)] = True
        return tests.take(rows), targets

    @property
    def basis(self) -> str:
        """Names the settings and the features. With the same basis, the same labels give the same model."""
        return f"{self.definition.model_basis}:{self.features.epoch}"

    @property
    def pin(self) -> Pin:
        table, rows = self.labelled, len(self.model.training.rows)
        certificate = table.certificate.attempt if table and table.certificate else 0
        return Pin(basis=self.basis, seq=self.seq, training_rows=rows, certificate=certificate)
