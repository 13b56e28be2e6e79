"""The way to a table of a guaranteed accuracy: learn, freeze the labels, then check a sample of them."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np

from querist.features.arrays import Floats, Ids, Mask, generator
from querist.quality.evidence.changes import doubts, to_ask_again
from querist.quality.evidence.scores import all_right
from querist.quality.table.certificate import Certificate, bounds_up_to, risk_of, sampling_rate
from querist.quality.table.combination import Outcomes
from querist.quality.table.labelled import LabelledTable
from querist.quality.table.planning import Plan, cheapest_plan
from querist.sessions.settings import Finish
from querist.sessions.timeline import Flag
from querist.strategies.window import WINDOW, shuffled

# The labels are frozen once the rows beyond the cut are likely to be at most this share of all the others.
# Those rows teach the table nothing; waiting longer risks labelling rows that the sample would have spared.
BEYOND = 0.25
RESERVE = 0.02  # of the errors allowed, kept back for skips and deletions that nothing foretold
RESTART = 2  # a certificate is given up when it needs so many times the labels of a new one
PART = 8192  # rows that are frozen at a time


class Tally(NamedTuple):
    """How a certificate stands."""

    errors: int  # the most lines of the table that can be wrong
    remaining: float  # labels that are expected until the target; infinite if no labels can reach it
    sample: Ids  # the drawn rows that can still be asked, in random order
    others: Ids  # the other rows that can, most doubtful first


@dataclass(frozen=True, eq=False)
class Finishing:
    table: LabelledTable
    target: Finish

    @cached_property
    def allowed(self) -> int:
        """The lines that may be wrong."""
        return math.floor((1 - self.target.accuracy) * int(self.table.lines.sum()) + 1e-9)

    @cached_property
    def askable(self) -> Mask:
        return self.table.unchecked & ~self.table.standing.has(Flag.SKIPPED)

    @cached_property
    def tied(self) -> Ids:
        """Rows on which people are evenly split, or that new classes put in doubt. They count as wrong.

        Once people's errors are measured, `slips` has the former.
        """
        if self.table.noise:
            return self._doubted
        rows = np.fromiter(self.table.state.label_log.tied.copy(), np.int64)
        rows = rows[rows < self.table.size]
        return np.union1d(rows[self.table.standing.has(Flag.HUMAN)[rows]], self._doubted)

    @cached_property
    def _doubted(self) -> Ids:
        return doubts(self.table.state, self.table.seq, self.table.standing).unproven

    @cached_property
    def _changing(self) -> bool:
        """Whether any label waits for an answer since the classes changed."""
        return bool(len(self._doubted) or to_ask_again(self.table.standing).any())

    @cached_property
    def slips(self) -> int:
        """The most lines to which people can have given a wrong label."""
        return round(self.table.slips.quantile(self.target.confidence))

    @cached_property
    def slip_rate(self) -> float:
        """What each further label from people is expected to add to `slips`."""
        if not (noise := self.table.noise):
            return 0.0
        return min((self.table.slips.mean + self.slips) / 2 / int(self.table.lines[noise.rows].sum()), 0.9)

    @cached_property
    def open(self) -> int:
        """Lines that may be wrong, since they were skipped or are tied."""
        table = self.table
        return int(table.lines[table.unchecked & ~self.askable].sum() + table.lines[self.tied].sum())

    @property
    def unresolved(self) -> int:
        """Lines that may be wrong, and that no query for a new label will mend."""
        return self.open + self.slips

    @property
    def too_noisy(self) -> bool:
        """Whether it is people's mistakes that put the target out of reach."""
        return bool(self.slips) and self.open <= self.allowed and math.isinf(self.remaining)

    @cached_property
    def errors(self) -> int:
        """The most lines that can be wrong."""
        return (
            self.tally.errors if self.tally else self.unresolved + int(self.table.lines[self.askable].sum())
        )

    @property
    def done(self) -> bool:
        return self.errors <= self.allowed and not self._changing

    @property
    def remaining(self) -> float:
        """The labels that are expected until the target is met."""
        if self.done:
            return 0
        return self.tally.remaining if self.tally else self.plan.labels

    @cached_property
    def window(self) -> tuple[Ids, Outcomes]:
        """A fair sample of the rows that can be asked and have features, drawn anew for each label."""
        table = self.table
        rows = np.flatnonzero(self.askable)
        rows = rows[table.state.table.has(rows)]
        rng = generator(table.state.settings.seed, "finish", int((~table.unchecked).sum()))
        rows = shuffled(rows, int(rng.integers(len(rows))), 0, WINDOW) if len(rows) > WINDOW else rows
        return rows, table.predicted(rows)

    @cached_property
    def plan(self) -> Plan:
        """Of a new certificate. Where labelling the rest is cheaper, it has no sample."""
        (rows, outcomes), curve, count = self.window, self.table.error_curve, int(self.askable.sum())
        if self.unresolved > self.allowed:
            return Plan(0, 0, math.inf)
        needed = max(count - (self.allowed - self.unresolved), 0) / (1 - self.slip_rate)
        by_hand = Plan(0, 0, needed if needed <= count else math.inf)
        if not len(rows):
            return by_hand
        errors, spread = curve.chances(outcomes.doubt) * self.table.lines[rows], curve.spread(outcomes.doubt)
        most = self._spare
        while most >= 1:  # people's mistakes in the plan's own labels leave fewer errors for the certificate
            planned = cheapest_plan(errors, count, spread, most, self._risk)
            if (left := self._spare - math.ceil(self.slip_rate * planned.labels)) >= most:
                return planned if planned.labels < by_hand.labels else by_hand
            most = min(left, most - 1 - most // 50)
        return by_hand

    @cached_property
    def tally(self) -> Tally | None:
        return self._tally(self.table.certificate) if self.table.certificate else None

    def revised(self, may_freeze: bool) -> "Finishing":
        """Gives up a certificate that has become dearer than a new one, and draws one when it is time."""
        revised, tally = self, self.tally
        if self.done or self._changing or (tally and tally.remaining <= RESTART * self._least_sample):
            return self
        lacking = (~self.table.state.table.has(np.flatnonzero(self.askable))).sum()
        if not may_freeze or lacking > RESERVE * self.allowed:
            return self  # features or answers are still to come, so today's plan says little
        if tally and tally.remaining > RESTART * self.plan.labels:
            revised = replace(self, table=replace(self.table, certificate=None))
        elif tally:
            return self
        plan, labels = self.plan, int((~self.table.unchecked).sum())
        if not (plan.sample and plan.beyond <= BEYOND * (labels + plan.sample)):
            return revised
        certificate = self._freeze()
        return replace(self, table=replace(self.table, certificate=certificate, attempts=certificate.attempt))

    @property
    def _risk(self) -> float:
        return risk_of(self.table.attempts + 1, self.target.confidence)

    @property
    def _least_sample(self) -> float:
        """The rows that a new certificate would draw if the table had no error."""
        return -math.log(self._risk) * int(self.askable.sum()) / (self.allowed + 1)

    @cached_property
    def _spare(self) -> int:
        """The errors that are left to allow. People are expected to skip half as many again."""
        spare = self.allowed - self.unresolved
        return spare - min(math.ceil(RESERVE * spare + self.open / 2), spare // 2)

    def _freeze(self) -> Certificate:
        table, classes = self.table, len(self.table.state.settings.classes)
        packed = np.zeros((table.size, math.ceil(classes / 8)), np.uint8)
        chances = np.zeros(table.size, np.float16)
        covered = self.askable & table.state.table.has(np.arange(table.size))
        rows = np.flatnonzero(covered)
        parts = ((part, table.predicted(part)) for part in np.split(rows, range(PART, len(rows), PART)))
        for part, outcomes in chain([(table.checks.rows, table.checks.outcomes)], parts):
            packed[part] = np.packbits(outcomes.labels, axis=1)
            chances[part] = table.error_curve.chances(outcomes.doubt)

        attempt, bounds = self.table.attempts + 1, bounds_up_to(self.plan.allowed, self.plan.k)
        lines = (table.lines * covered).astype(np.min_scalar_type(table.lines.max()))
        rng = generator(table.state.settings.seed, "certificate", attempt, table.seq)
        drawn = rng.binomial(lines, sampling_rate(bounds, self._risk)).astype(lines.dtype)
        return Certificate(attempt, table.seq, self.target.confidence, packed, chances, lines, drawn, bounds)

    def _found(self, rows: Ids, frozen: Mask, truth: Mask) -> Floats:
        """The errors that the answers on these drawn rows show, in the certificate's order.

        A wrong answer can hide an error or fake one. So each counts by its chance, and their running total is
        raised by its standard deviation.
        """
        noise = self.table.noise
        right = noise.chance_of(rows, frozen, truth) if noise else all_right(frozen, truth)
        wrong = np.where(np.isin(rows, self.tied), 1.0, 1.0 - right).clip(0, 1)
        return np.asarray(wrong + np.diff(np.sqrt(np.cumsum(wrong * (1 - wrong))), prepend=0))

    def _tally(self, certificate: Certificate) -> Tally:
        table, order = self.table, certificate.order
        askable, drawn = self.askable[order], certificate.drawn[order]
        wrong, answered = (drawn > 0).astype(np.float32), (drawn > 0) & table.standing.has(Flag.HUMAN)[order]
        truth = table.truth(rows := order[answered])
        wrong[answered] = self._found(rows, certificate.labels(rows, truth.shape[1]), truth)
        waiting = askable & (drawn > 0)

        def errors(wrong: Floats, lines: Ids) -> tuple[Ids, Ids]:
            """For each cut: its place, and the most that can be wrong if rows have these unchecked lines."""
            cuts, bounds = certificate.cuts(wrong)
            undrawn = np.minimum(lines[order], certificate.lines[order] - drawn)
            before = np.append(0, np.cumsum(undrawn))[cuts]
            others = table.lines[self.tied].sum() + self.slips
            return cuts, lines.sum() + others - np.maximum(before - bounds, 0)

        lines = table.lines * table.unchecked
        most = int(errors(wrong, lines)[1].min())

        # What will be left to do once the sample is answered, if it holds as many errors as expected.
        uncovered = self.askable.copy()
        uncovered[order] = False
        others = np.append(np.flatnonzero(uncovered), order[askable & ~waiting][::-1])
        lines[order[waiting]] = 0
        cuts, then = errors(np.where(waiting, certificate.chances[order], wrong), lines)
        beyond = len(others) - np.append(0, np.cumsum(askable & ~waiting))[cuts]
        excess = (then + self.slip_rate * waiting.sum() - self.allowed) / (1 - self.slip_rate)
        needed = np.searchsorted(np.append(0, np.cumsum(lines[others])), excess)
        remaining = waiting.sum() + np.where(needed <= beyond, needed, np.inf).min()

        rng = generator(table.state.settings.seed, "certificate order", certificate.attempt)
        sample = rng.permutation(np.flatnonzero(certificate.drawn))
        return Tally(most, float(remaining), sample[self.askable[sample]], others)
