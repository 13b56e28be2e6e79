"""What people's labels are worth as evidence, given that people make mistakes.

People are compared with each other, with final decisions, and with a model that has not learnt the label in
question. How often that model is right is fitted too: second opinions tell its mistakes from people's. Which
labels got a second opinion depends only on the votes and the model, which the fit sees. So checking the
disputed ones first does not bias it.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import gammaincinv, logit

from querist.features.arrays import Floats, Ids, Mask, lottery
from querist.learners.model import decide
from querist.quality.evidence.heldout import unseen
from querist.quality.evidence.scores import all_right
from querist.quality.evidence.uncertain import CERTAIN, Right
from querist.sessions.ballots import OTHER, Ballots, codes_of
from querist.sessions.reliability import RULED_OUT, Prior, Reliability
from querist.sessions.state import SessionState
from querist.sessions.timeline import Flag
from querist.sessions.votes import IMPORT

FEWEST_SHARED = 5  # documents with two opinions; with fewer, people are taken to be right
# The log-odds that the model is right: a level, a slope on its own log-odds, a change of slope in their upper
# half, and a difference for audits. Prior means and standard deviations.
CALIBRATION = np.array([(0.3, 1.5), (1, 0.7), (0, 0.5), (0, 0.5)]).T
SUREST = 1e-4  # the least doubt of the model's that is believed
EVEN = 0.5  # of the model's errors, the share that may be of any class, whatever it ranks second


class Errors(NamedTuple):
    """Among people's labels."""

    mean: float
    variance: float

    def quantile(self, share: float) -> float:
        """Of a gamma law with these moments."""
        if not self.mean or not self.variance:
            return self.mean
        return float(gammaincinv(self.mean**2 / self.variance, share) * self.variance / self.mean)


@dataclass(frozen=True, eq=False)
class Noise:
    seq: int
    learnt: int  # the training rows of its model
    fit: Reliability
    voters: Ids  # by vote: the person's number
    labels: Mask  # (candidates, classes); all false for OTHER
    given: Mask  # the candidates that are their document's label
    guessed: Mask  # and those that are the model's
    decided: Mask  # by document: it has a final decision

    @property
    def rows(self) -> Ids:
        """The documents that people voted on, ascending."""
        return self.fit.ballots.rows

    @cached_property
    def opinions(self) -> Floats:
        """By document: its votes and final decision."""
        return self.fit.ballots.total(self.fit.ballots.votes.sum(axis=1)) + self.decided

    @cached_property
    def doubt(self) -> Floats:
        """By document: the chance that its label is wrong."""
        return self._doubt(self.fit)

    @cached_property
    def plausible(self) -> list[Reliability]:
        return self.fit.plausible()

    @cached_property
    def doubt_if_noisiest(self) -> Floats:
        """As `doubt`, if people err as often as the votes allow."""
        return self._doubt(self.plausible[0])

    def errors(self, lines: Ids) -> Errors:
        """The wrong lines of a table in which each pool row has so many."""
        doubts, counts = np.array([self._doubt(fit) for fit in self.plausible]), lines[self.rows]
        within = (doubts * (1 - doubts)) @ np.square(counts, dtype=np.float64)
        return Errors(float((doubts @ counts).mean()), float(within.mean() + (doubts @ counts).var()))

    def chance_of(self, rows: Ids, labels: Mask, theirs: Mask) -> Floats:
        """That each of these labels is right, all things considered. `theirs` are people's labels."""
        ballots, (places, voted) = self.fit.ballots, self._places(rows)
        chances = np.mean([fit.chances for fit in self.plausible], axis=0) / ballots.breadth
        found = ballots.total(chances * self._standing_for(places[voted], labels[voted]))
        return np.where(voted, found[places], all_right(labels, theirs))

    def evidence(self, rows: Ids, labels: Mask, theirs: Mask) -> Floats:
        """See `Right`: of these labels of distinct rows, to which people gave `theirs`."""
        ballots, (places, voted) = self.fit.ballots, self._places(rows)
        own, judged = self._standing_for(places[voted], labels[voted]), voted & ~self.decided[places]
        found = np.tile(np.where(all_right(labels, theirs), CERTAIN, -CERTAIN), (len(self.plausible), 1))
        rest = np.exp(self.fit.before) * np.maximum(1 - own / ballots.breadth, 1e-9)
        for evidence, fit in zip(found, self.plausible, strict=True):
            support = np.minimum(fit.support, 10 * CERTAIN)
            ratio = ballots.total(support * own) - np.log(ballots.total(rest * np.exp(support)))
            evidence[judged] = (ratio + np.log(ballots.total(rest)))[places[judged]].clip(-CERTAIN, CERTAIN)
        return found

    def drawn(self, rows: Ids, theirs: Mask, seed: int) -> Mask:
        """A label for each row, drawn by its chance of being true. Counts of these are about unbiased."""
        ballots, (places, voted) = self.fit.ballots, self._places(rows)
        ends = np.append(0, np.cumsum(self.fit.chances * (ballots.codes != OTHER)))
        bounds = ends[np.searchsorted(ballots.document, np.arange(len(self.rows) + 1))]
        tickets = lottery(seed, "truth", int(self.rows[-1]) + 1)[self.rows].clip(1e-6, 1 - 1e-6)
        chosen = np.searchsorted(ends, bounds[:-1] + tickets * np.diff(bounds)) - 1
        return np.where(voted[:, None], self.labels[chosen[places]], theirs)

    def _doubt(self, fit: Reliability) -> Floats:
        return fit.ballots.total(fit.chances * ~self.given) * ~self.decided

    def _places(self, rows: Ids) -> tuple[Ids, Mask]:
        places = np.searchsorted(self.rows, rows).clip(max=len(self.rows) - 1)
        return places, self.rows[places] == rows

    def _standing_for(self, places: Ids, labels: Mask) -> Mask:
        """The candidates that stand for these labels of the documents at these places."""
        ballots, codes = self.fit.ballots, np.full(len(self.rows), OTHER)
        codes[places] = codes_of(labels)
        listed = ballots.matching(codes)
        return np.asarray(
            listed | ((ballots.codes == OTHER) & (ballots.total(listed) == 0)[ballots.document])
        )


def judge(noise: Noise | None, rows: Ids, labels: Mask, theirs: Mask) -> Right:
    """Whether these labels are right, going by people's."""
    return noise.evidence(rows, labels, theirs) if noise else all_right(labels, theirs)


def measured_noise(state: SessionState, seq: int) -> Noise | None:
    """After `seq` log events. None unless several people have shared enough documents to be measured."""
    if len(state.label_log.team.shared) < FEWEST_SHARED or not (noise := noise_at(state, seq)):
        return None
    return noise if (noise.opinions > 1).sum() >= FEWEST_SHARED else None


def noise_at(state: SessionState, seq: int, slack: int = 0) -> Noise | None:
    """However little was shared; None with one person. It may be up to `slack` events out of date."""
    log, names = state.label_log, list(state.label_log.team.numbers)
    kept: Noise | None = state.cache.get("noise")
    if len({*names, *log.team.deciders} - {IMPORT}) < 2 or not log.has_choice:
        return None
    learnt = None if slack else len(state.history.at(seq).training.rows)
    if kept and 0 <= seq - kept.seq <= slack and learnt in (None, kept.learnt):
        return kept
    votes = log.team.votes_at(seq)
    people = {names[number] for number in np.unique(votes[1]).tolist()}
    if not people or len({*people, *log.team.deciders} - {IMPORT}) < 2:
        return None
    noise = _fit(state, seq, *votes)
    if not kept or seq >= kept.seq:
        state.cache["noise"] = noise
    return noise


def _fit(state: SessionState, seq: int, rows: Ids, voters: Ids, votes: Mask) -> Noise:
    log, model, voted = state.label_log, state.history.at(seq), np.unique(rows)
    seen = state.table.has(voted) & model.trained
    proba = np.full((len(voted), votes.shape[1]), 0.5)
    if seen.any():
        proba[seen] = model.model.probabilities(unseen(state, model, voted[seen]))
    labelled, targets = log.human.at(seq)
    theirs = targets[np.intersect1d(voted, labelled, assume_unique=True, return_indices=True)[2]]
    guesses = decide(proba, log.multi_label)
    further = (voted, codes_of(theirs)), (voted, codes_of(guesses))
    ballots = Ballots.of(rows, voters, codes_of(votes), log.team.choices, *further)

    given, guessed = (ballots.matching(codes) for _, codes in further)
    labels = np.zeros((len(ballots.codes), votes.shape[1]), np.bool_)
    labels[ballots.cast], labels[given], labels[guessed] = votes, theirs, guesses
    standing = log.standings.at(seq, int(voted[-1]) + 1)
    decided, audits = standing.has(Flag.FINAL)[voted], standing.has(Flag.AUDIT)[voted]
    proba = proba[ballots.document]
    chances = np.where(labels, proba, 1 - proba).prod(axis=1) if log.multi_label else (proba * labels).sum(1)
    offset, design = _by_model(ballots, chances, guessed, audits)
    unread = ~seen[ballots.document]
    offset[unread], design[unread] = np.log(ballots.breadth[unread]), 0
    offset += RULED_OUT * (decided[ballots.document] & ~given)
    fit = Reliability.fit(ballots, Prior(offset, design, *CALIBRATION))
    return Noise(seq, len(model.training.rows), fit, voters, labels, given, guessed, decided)


def _by_model(ballots: Ballots, chances: Floats, guessed: Mask, audits: Mask) -> tuple[Floats, Floats]:
    """The `offset` and `design` of a prior, from the model's probability of each candidate."""
    other, document = ballots.codes == OTHER, ballots.document
    chances = np.where(other, np.maximum(1 - ballots.total(chances * ~other), 0)[document], chances)
    ranked, even = chances * ~guessed + 1e-9 * ballots.breadth, ballots.breadth * ~guessed
    shares = (1 - EVEN) * ranked / ballots.total(ranked)[document] + EVEN * even / ballots.total(even)[
        document
    ]
    odds = logit(chances[guessed].clip(SUREST, 1 - SUREST))
    design = np.column_stack([np.ones(len(odds)), odds, np.maximum(odds - np.median(odds), 0), audits])
    return np.where(guessed, 0, np.log(shares)), design[document] * np.where(guessed, 1, -1)[:, None]
