"""The table at one point of the log. Whatever shows a row's label, or a figure about it, reads this.

A final decision stands, and people come next. A row that a certificate covers keeps its frozen label. Any
other gets the likeliest label, given the model and the row's own answers.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from querist.features.arrays import Floats, Ids, Mask
from querist.quality.evidence.heldout import unseen
from querist.quality.evidence.noise import Errors, Noise, judge, measured_noise
from querist.quality.evidence.sample import Samples
from querist.quality.evidence.uncertain import Right, opposite
from querist.quality.table.answers import Answers, answers_at
from querist.quality.table.certificate import Certificate
from querist.quality.table.combination import Combination, Outcomes
from querist.quality.table.error_curve import ErrorCurve
from querist.schemas.models import LATEST, ModelName
from querist.sessions.state import SessionState
from querist.sessions.timeline import Flag, Standing

CHECKS = 1_000  # the latest of people's labels that are evidence, and as many audits; more slow each round


class TableModel(NamedTuple):
    name: ModelName
    proba: Callable[[Ids], Floats]  # of distinct pool rows, each without its own label and weak labels


class Checks(NamedTuple):
    """Rows that people labelled, oldest first, with the labels that they would have got without them."""

    rows: Ids
    truth: Mask
    outcomes: Outcomes
    audits: Mask
    right: Right  # the outcomes


def newest_model(state: SessionState, seq: int) -> TableModel:
    fit = state.history.at(seq)
    return TableModel(LATEST, lambda rows: fit.model.probabilities(unseen(state, fit, rows)))


@dataclass(frozen=True, eq=False)
class LabelledTable:
    """Everything is computed when it is first read, and does not change with later labels."""

    state: SessionState
    seq: int
    size: int  # pool rows, deleted ones included
    model: TableModel
    certificate: Certificate | None = None
    attempts: int = 0  # certificates drawn so far, those that were given up included

    @cached_property
    def standing(self) -> Standing:
        return self.state.label_log.standings.at(self.seq, self.size)

    @cached_property
    def lines(self) -> Ids:
        """By pool row, how many lines of the table show it: a file may repeat a text."""
        lines, counts = np.ones(self.size, np.int64), self.state.line_counts
        rows = np.fromiter(counts, np.int64, len(counts))
        lines[rows[rows < self.size]] = np.fromiter(counts.values(), np.int64, len(counts))[rows < self.size]
        return np.asarray(lines * ~self.standing.has(Flag.DELETED))

    @cached_property
    def unchecked(self) -> Mask:
        """By pool row: it is in the table, and no person has labelled it."""
        return ~self.standing.has(Flag.HUMAN | Flag.DELETED)

    @cached_property
    def samples(self) -> Samples:
        return Samples.at(self.state, self.seq)

    @cached_property
    def rest(self) -> tuple[Ids, Outcomes]:
        """A uniform sample of the unchecked rows that have features, with their outcomes."""
        rows = self.samples.rest[self.samples.rest < self.size]
        rows = rows[self.unchecked[rows]]
        return rows, self.outcomes(rows)

    @cached_property
    def checks(self) -> Checks:
        rows, truth, proba = self._checked
        outcomes = self._combination.outcomes(proba, self._answers_on(rows))
        right = judge(self.noise, rows, outcomes.labels, truth)
        return Checks(rows, truth, outcomes, self.standing.has(Flag.AUDIT)[rows], right)

    @cached_property
    def noise(self) -> Noise | None:
        return measured_noise(self.state, self.seq)

    @cached_property
    def slips(self) -> Errors:
        """The lines to which people gave a wrong label."""
        return self.noise.errors(self.lines) if self.noise else Errors(0, 0)

    @cached_property
    def error_curve(self) -> ErrorCurve:
        return ErrorCurve.fit(self.checks.outcomes.doubt, opposite(self.checks.right), self.checks.audits)

    def outcomes(self, rows: Ids, proba: Floats | None = None) -> Outcomes:
        """Of distinct pool rows. The probabilities never rest on a row's own label from a person.

        `proba` takes the place of the model's, for rows that have no features.
        """
        outcomes = self.predicted(rows, proba)
        if certificate := self.certificate:
            frozen = rows < len(certificate.lines)
            frozen[frozen] = certificate.lines[rows[frozen]] > 0
            outcomes.labels[frozen] = certificate.labels(rows[frozen], outcomes.labels.shape[1])
        human = self.standing.has(Flag.HUMAN)[rows]
        outcomes.labels[human] = self.truth(rows[human])
        return outcomes

    def predicted(self, rows: Ids, proba: Floats | None = None) -> Outcomes:
        """As `outcomes`, but as if neither people nor a certificate had a say."""
        if proba is None:
            proba = self.model.proba(rows) if len(rows) else np.empty((0, len(self.state.settings.classes)))
        return self._combination.outcomes(proba, self._answers_on(rows))

    def truth(self, rows: Ids) -> Mask:
        """People's labels of these rows, which all have one."""
        labelled, targets = self._human
        return targets[np.searchsorted(labelled, rows)]

    @cached_property
    def _human(self) -> tuple[Ids, Mask]:
        rows, targets = self.state.label_log.human.at(self.seq)
        order = np.argsort(rows)
        return rows[order], targets[order]

    @cached_property
    def _checked(self) -> tuple[Ids, Mask, Floats]:
        rows = self._human[0][self.state.table.has(self._human[0])]
        rows = rows[np.argsort(self.standing.since[rows])]
        audit = self.standing.has(Flag.AUDIT)[rows]
        rows = rows[np.union1d(np.flatnonzero(audit)[-CHECKS:], np.flatnonzero(~audit)[-CHECKS:])]
        truth = self.truth(rows)
        return rows, truth, self.model.proba(rows) if len(rows) else truth.astype(np.float32)

    @cached_property
    def _answers(self) -> list[Answers]:
        answers = answers_at(self.state, self.seq, self.size)
        if not answers or self.state.settings.multi_label:
            return answers
        rows, truth, _ = self._checked
        return [each.checked(rows, truth) for each in answers]

    def _answers_on(self, rows: Ids) -> list[Answers]:
        return [each.take(rows) for each in self._answers]

    @cached_property
    def _combination(self) -> Combination:
        multi_label = self.state.settings.multi_label
        if not self._answers:
            return Combination(multi_label, np.ones(1))
        rows, truth, proba = self._checked
        return Combination.fit(proba, self._answers_on(rows), truth, multi_label)
