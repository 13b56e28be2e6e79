"""How often each person is right, from votes on documents whose true labels are unknown.

This is Dawid and Skene's (1979) model with one number a person: each is right with a chance of their own, and
otherwise picks another label at random. People are drawn towards their team's mean, so that a few votes say
little. Whatever else is known of the documents comes in as a `Prior`, whose own worth is fitted with them.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy.linalg import block_diag
from scipy.sparse import csr_array, hstack
from scipy.special import expit, log_expit

from querist.features.arrays import Floats
from querist.sessions.ballots import Ballots

# In log-odds of being right: a usual team, how far teams lie from it, and how far people lie from their team.
USUAL, TEAM_SPREAD, PERSON_SPREAD = 3.0, 1.5, 0.4
TAILS = 3  # degrees of freedom of people's spread, which is Student's: most are alike, and a few far off
DEVIATIONS = -1.46, -0.6, 0, 0.6, 1.46  # equally likely points of a standard normal law, with its variance
RULED_OUT = -60.0  # the offset of a candidate that a final decision contradicts


class Prior(NamedTuple):
    """A candidate's weight before the votes is exp(`offset`) * expit(`design` @ parameters)."""

    offset: Floats  # (candidates,)
    design: Floats  # (candidates, parameters)
    means: Floats  # of the parameters
    spreads: Floats  # their standard deviations


@dataclass(frozen=True, eq=False)
class Reliability:
    ballots: Ballots
    prior: Prior
    parameters: Floats  # each person's log-odds of being right, those of the prior, and the team's

    @classmethod
    def fit(cls, ballots: Ballots, prior: Prior) -> Self:
        """The likeliest parameters."""
        from scipy.optimize import minimize

        given, voters = ballots.votes.sum(axis=0), ballots.votes.T.tocsr()
        start = np.concatenate([np.full(len(given), USUAL), prior.means, [USUAL]])
        scale = (np.concatenate([given, np.square(prior.design).sum(axis=0), [0]]) / 20 + 5) ** -0.5

        def loss(scaled: Floats) -> tuple[float, Floats]:
            at = cls(ballots, prior, start + scale * scaled)
            (chances, totals), (penalty, pull) = at._normalised, at._penalty
            value = totals.sum() + given @ log_expit(-at.odds)
            slopes = voters @ chances - given * expit(at.odds), (chances * expit(-at._leaning)) @ prior.design
            return penalty - value, scale * (pull - np.concatenate([*slopes, [0]]))

        found = minimize(loss, np.zeros(len(start)), jac=True, method="L-BFGS-B", options={"gtol": 0.01})
        return cls(ballots, prior, start + scale * found.x)

    @property
    def odds(self) -> Floats:
        """By column of the ballots, the log-odds that a vote is right."""
        return self.parameters[: self.ballots.votes.shape[1]]

    @property
    def weights(self) -> Floats:
        """By column, what a vote adds to the log-odds of its label."""
        return np.asarray(self.odds + np.log(self.ballots.choices - 1))

    @property
    def support(self) -> Floats:
        """By candidate, the log-likelihood of its document's votes, up to a constant for each document."""
        return np.asarray(self.ballots.votes @ self.weights)

    @property
    def before(self) -> Floats:
        """By candidate, the logarithm of its weight before the votes."""
        return np.asarray(self.prior.offset + log_expit(self._leaning))

    @property
    def chances(self) -> Floats:
        """That each candidate is the true label."""
        return self._normalised[0]

    @cached_property
    def covariance(self) -> Floats:
        """Of the parameters: the information of known labels, less what is missing (Louis, 1982)."""
        ballots, design, chances = self.ballots, self.prior.design, self.chances
        right, against = expit(self.odds), expit(-self._leaning)
        slopes = hstack([ballots.votes, csr_array(design * against[:, None])], format="csr")
        by_document = csr_array((chances, (ballots.document, np.arange(len(chances))))) @ slopes
        missing = slopes.T @ slopes.multiply(chances[:, None]) - by_document.T @ by_document
        complete = block_diag(
            np.diag(ballots.votes.sum(axis=0) * right * (1 - right)),
            design.T * (chances * against * (1 - against)) @ design,
        )
        values, vectors = np.linalg.eigh(complete - missing.toarray())
        information = vectors * np.maximum(values, 0) @ vectors.T
        spreads = np.append(self.prior.spreads, TEAM_SPREAD)
        precision = block_diag(information, 0) + np.diag(np.append(self._ties, spreads**-2.0))
        precision[: len(right), -1] = precision[-1, : len(right)] = -self._ties
        precision[-1, -1] += self._ties.sum()
        return np.asarray(np.linalg.inv(precision))

    def plausible(self) -> list[Self]:
        """Equally likely fits, from one in which the team errs most to one in which it errs least."""
        slopes, right = np.zeros(len(self.parameters)), expit(self.odds)
        slopes[: len(right)] = self.ballots.votes.sum(axis=0) * right * (1 - right)
        step = self.covariance @ slopes / np.sqrt(slopes @ self.covariance @ slopes)
        return [type(self)(self.ballots, self.prior, self.parameters + each * step) for each in DEVIATIONS]

    @property
    def _ties(self) -> Floats:
        """The precision with which each person is held to the team. It slackens for those who stand out."""
        return np.asarray((TAILS + 1) / (TAILS * PERSON_SPREAD**2 + (self.odds - self.parameters[-1]) ** 2))

    @property
    def _penalty(self) -> tuple[float, Floats]:
        """The negative log-density of the parameters before any vote, and its gradient."""
        ties, spreads = self._ties, np.append(self.prior.spreads, TEAM_SPREAD)
        scores = (self.parameters[len(ties) :] - np.append(self.prior.means, USUAL)) / spreads
        pull = np.append(ties * (self.odds - self.parameters[-1]), scores / spreads)
        pull[-1] -= pull[: len(ties)].sum()
        return float(scores @ scores - (TAILS + 1) * np.log(ties).sum()) / 2, pull

    @cached_property
    def _leaning(self) -> Floats:
        return np.asarray(self.prior.design @ self.parameters[len(self.odds) : -1])

    @cached_property
    def _normalised(self) -> tuple[Floats, Floats]:
        """The chances, and by document the logarithm of what they were divided by."""
        scores, document = self.support + self.before, self.ballots.document
        highest = np.full(len(self.ballots.rows), -np.inf)
        np.maximum.at(highest, document, scores)
        weights = np.exp(scores - highest[document])
        totals = self.ballots.total(weights)
        return weights / totals[document], highest + np.log(totals)
