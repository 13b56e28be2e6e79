"""How often each person is right, who is far worse than the rest, and what that means for the figures."""

from collections.abc import Iterator

import numpy as np
from scipy.special import expit, ndtri

from querist.quality.evidence.noise import Noise
from querist.schemas.quality import Accuracy, Missing, People
from querist.sessions.reliability import Reliability
from querist.sessions.state import SessionState
from querist.sessions.team import Team
from querist.sessions.votes import IMPORT

FEWEST_VOTES = 10  # for a figure of one's own; with fewer it would be the team's
# Far worse is so many times the errors of the others' median, and surely so many points more.
TIMES_WORSE, POINTS_WORSE = 2, 0.1
UNCHECKED_SHARE = 0.1  # of such a person's labels, that may go without a second opinion at the stop


def vote_error(fit: Reliability) -> float:
    """The share of all votes that are wrong."""
    return float(np.average(expit(-fit.odds), weights=fit.ballots.votes.sum(axis=0)))


def accuracies(team: Team, noise: Noise) -> dict[str, Accuracy]:
    """Of people's votes, by name."""
    fit, names = noise.fit, list(team.numbers)
    margins, votes = ndtri(0.975) * np.sqrt(np.diag(fit.covariance)), np.bincount(noise.voters)
    found = {}
    for number in np.flatnonzero(votes >= FEWEST_VOTES).tolist():
        column = fit.ballots.columns[number]
        low, estimate, high = expit(fit.odds[column] + margins[column] * np.array([-1, 0, 1]))
        # Someone who has made no mistake may never make one, which a normal law of log-odds cannot say.
        flawless = (1 - estimate) * votes[number] < 1 or (1 - high) * votes[number] < 1
        found[names[number]] = Accuracy(estimate=estimate, low=low, high=1 if flawless else high)
    return found


def far_worse(team: Team, noise: Noise) -> list[str]:
    found = accuracies(team, noise)
    found.pop(IMPORT, None)
    if len(found) < 2:
        return []
    usual = float(np.median(sorted(each.estimate for each in found.values())[1:]))
    return [
        name
        for name, each in found.items()
        if 1 - each.estimate >= TIMES_WORSE * (1 - usual) and each.high < usual - POINTS_WORSE
    ]


def unchecked_votes(team: Team, noise: Noise, name: str) -> int:
    """The documents whose label rests on this person alone."""
    ballots = noise.fit.ballots
    return int(
        (noise.opinions[ballots.document[ballots.cast[noise.voters == team.numbers[name]]]] == 1).sum()
    )


def waiting_for_checks(state: SessionState, noise: Noise | None) -> Iterator[Missing]:
    """Names nobody, since annotators can read the advice."""
    team = state.label_log.team
    for name in far_worse(team, noise) if noise else ():
        assert noise
        if (count := unchecked_votes(team, noise, name)) > UNCHECKED_SHARE * team.counts[name]:
            message = f"{count:,} labels rest on one annotator who is far less accurate than the others."
            yield Missing(kind="checks", message=f"{message} Have them checked, or discard them.")


def people_quality(state: SessionState, noise: Noise | None) -> People | None:
    """What the figures take for the truth."""
    if not (count := state.label_log.team.size):
        return None
    if not noise:
        note = "With one annotator, the figures measure agreement with that person."
        if count > 1:
            note = (
                "Until more labels have a second opinion, the figures measure agreement with the annotators."
            )
        return People(annotators=count, accuracy=None, note=note)
    errors, total = noise.errors(np.ones(noise.rows[-1] + 1, np.int64)), len(noise.rows)
    high, estimate, low = (max(1 - errors.quantile(each) / total, 0) for each in (0.025, 0.5, 0.975))
    wrong = round((1 - estimate) * total)
    note = (
        f"People gave about {wrong:,} of their {total:,} documents a wrong label. The figures allow for that."
    )
    accuracy = Accuracy(estimate=estimate, low=low, high=1 if (1 - high) * total < 1 else high)
    return People(annotators=count, accuracy=accuracy, note=note)
