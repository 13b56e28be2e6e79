"""The statistics of people who err, each step against a plain statement of it."""

import numpy as np
import pytest
from scipy.special import expit

from querist.quality.evidence.intervals import share_interval
from querist.quality.evidence.uncertain import CERTAIN, certain_counts, fit_right
from querist.sessions.ballots import Ballots
from querist.sessions.label_log import Event, LabelLog
from querist.sessions.reliability import Prior, Reliability

RIGHT = np.array([0.95, 0.9, 0.85, 0.5])


def simulated(rng, documents, classes=3):
    """The truth, and each person's vote on every document."""
    truth = rng.integers(classes, size=documents)
    slips = rng.integers(1, classes, (documents, len(RIGHT))) * (rng.random((documents, len(RIGHT))) > RIGHT)
    return truth, (truth[:, None] + slips) % classes


def fitted(votes, classes=3):
    rows, people = np.indices(votes.shape).reshape(2, -1)
    ballots = Ballots.of(rows, people, votes.ravel(), classes)
    design = (ballots.codes == 0)[:, None] * 1.0
    return Reliability.fit(ballots, Prior(np.log(ballots.breadth), design, np.zeros(1), np.ones(1)))


def test_chances_are_those_of_bayes_rule():
    _, votes = simulated(np.random.default_rng(0), 200, classes=5)
    fit = fitted(votes, 5)
    right = expit(fit.odds[fit.ballots.columns])
    plain = np.stack([np.where(votes == c, right, (1 - right) / 4).prod(axis=1) for c in range(5)], axis=1)
    plain[:, 0] *= np.where((votes == 0).any(axis=1), 2 * expit(fit.parameters[-2]), 1)
    plain /= plain.sum(axis=1, keepdims=True)
    voted = fit.ballots.codes >= 0
    assert fit.chances[voted] == pytest.approx(plain[fit.ballots.document[voted], fit.ballots.codes[voted]])


def test_the_covariance_is_the_spread_of_the_estimates():
    fits = [fitted(simulated(np.random.default_rng(seed), 300)[1]) for seed in range(40)]
    odds = np.array([fit.odds for fit in fits])
    assert expit(odds).mean(axis=0) == pytest.approx(RIGHT, abs=0.02)
    claimed = np.mean([np.sqrt(np.diag(fit.covariance)[:4]) for fit in fits], axis=0)
    assert claimed == pytest.approx(odds.std(axis=0), rel=0.35)


def evidence_of(rng, right, reliability):
    agrees = right == (rng.random(len(right)) < reliability)
    return np.where(agrees, 1, -1)[None] * np.log(reliability / (1 - reliability))


def test_certain_evidence_counts_as_itself_and_noisy_evidence_for_less():
    rng = np.random.default_rng(0)
    right = np.arange(200) < 170
    assert certain_counts(np.where(right, CERTAIN, -CERTAIN)[None]) == pytest.approx((170, 30), rel=0.01)
    found = np.array([certain_counts(evidence_of(rng, rng.random(200) < 0.85, 0.85)) for _ in range(100)])
    low, high = share_interval(*found.T, 0)
    assert ((low <= 0.85) & (high >= 0.85)).mean() >= 0.92
    assert 40 < found.sum(axis=1).mean() < 100


def test_a_curve_of_rightness_is_found_through_the_noise():
    rng = np.random.default_rng(0)
    design = np.stack([np.ones(4000), rng.normal(size=4000)])
    evidence = evidence_of(rng, rng.random(4000) < expit(2 + 1.5 * design[1]), 0.85)
    assert fit_right(design, evidence, np.array([0, 1.0]), np.ones(2)).mean == pytest.approx(
        [2, 1.5], abs=0.3
    )


def events_of(votes):
    return [Event(row, row, f"p{n}", "label", (int(vote),)) for (row, n), vote in np.ndenumerate(votes)]


def test_weights_follow_from_the_log_and_beat_the_majority():
    truth, votes = simulated(np.random.default_rng(1), 300)
    whole, by_one, events = LabelLog(3, False), LabelLog(3, False), events_of(votes[:, 2:])
    gold = [Event(300, row, "lead", "final", (int(truth[row]),)) for row in range(70)]
    whole.extend(events + gold)
    for event in events + gold:
        by_one.extend([event])
    assert whole.team.weights == by_one.team.weights
    labels = whole.at(len(whole))[1].argmax(axis=1)
    assert (labels[70:] == votes[70:, 2]).all()  # though the careless person voted last
    before = whole.at(len(events))[1].argmax(axis=1)  # two people alone cannot be told apart
    assert (before == votes[:, 3]).all()


def test_of_three_different_votes_the_one_between_the_others_wins():
    votes = [(0, 0, 1), (1, 0, 0), (0, 1, 0), (2, 2, 1), (1, 2, 2), (2, 1, 2), (1, 1, 1)] * 5 + [(1, 0, 2)]
    log = LabelLog(3, False)
    log.extend(events_of(np.array(votes)))
    assert [log.human.get(row) for row in (0, 3, 35)] == [(0,), (2,), (1,)] and log.tied == {35}


def test_a_careless_persons_labels_teach_less_until_the_team_is_gone():
    _, votes = simulated(np.random.default_rng(2), 100)
    log = LabelLog(3, False)
    log.extend(
        [*events_of(votes), Event(100, 100, "p0", "label", (0,)), Event(100, 101, "p3", "label", (0,))]
    )
    careful, careless = log.labels.confidence_at(len(log))[-2:]
    assert np.isnan(careful) and careless <= 0.4
    log.extend(Event(101, row, f"p{n}", "retract") for row in range(101) for n in range(3))
    assert not log.team.weights and np.isnan(log.labels.confidence_at(len(log))).all()
