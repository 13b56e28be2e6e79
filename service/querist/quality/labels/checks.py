"""Second opinions: which labelled documents each annotator is asked about, and how many.

Most go to the labels that are likeliest to be wrong. The rest are random ones, which find the mistakes that
the model shares, and gold questions: documents with a final decision.
"""

from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import NamedTuple

import numpy as np

from querist.features.arrays import Ids, lottery
from querist.quality.evidence.noise import Noise, noise_at
from querist.quality.labels.people import far_worse, vote_error
from querist.sessions.state import SessionState
from querist.sessions.team import CHECK, DISPUTED, RECENT, REQUESTED
from querist.sessions.timeline import Flag
from querist.sessions.votes import NEWCOMER, Votes

# The default share of second opinions rises from the least to the most, as the share of votes that are
# likely to be wrong rises between these two.
SHARES, ERRORS = (0.025, 0.195), (0.04, 0.08)
TURN, RANDOM_AT, GOLD_AT = 6, 2, 5  # of every six second opinions, one is random and one a gold question
AUDIT_WORTH = 2  # an audit's label is evidence for every figure, so its doubt counts so many times
SETTLED = 0.02  # doubt under which a label that has had its second opinion gets no other
MOST_FURTHER = 4  # answers on a document beyond `overlap`, skips included
MOST_NAMED = 16  # annotators at work who get a list of their own; the others share one
STALE = 0.01  # of the log, by which the fit may lag: more makes rounds faster, and checks of new labels later


class Check(NamedTuple):
    row: int
    reason: str
    votes: int  # people's, when it was chosen: one more makes it needless


class Checks(NamedTuple):
    due: int  # how many may be served in all, besides those that `check_annotators` asks for
    by_annotator: dict[str, list[Check]]  # best first; NEWCOMER's are for everyone else


NO_CHECKS = Checks(0, {})


def second_opinions(
    state: SessionState, count: int, pending: Mapping[int, str], leased: Ids, urgent: bool, exact: bool
) -> Checks:
    """Up to `count` for each annotator. If `urgent`, the default share is at its most.

    Unless `exact`, the latest labels may wait for a later round.
    """
    settings, log = state.settings, state.label_log
    is_team = log.team.size > 1 or bool(log.team.size and log.team.deciders - log.team.counts.keys())
    if not settings.check_annotators and (not is_team or settings.check_share == 0):
        return NO_CHECKS
    noise, due = None, 0
    if is_team and _due(state, pending, SHARES[1] if settings.check_share is None else settings.check_share):
        noise = noise_at(state, len(log), 0 if exact else max(int(STALE * len(log)), 4))
    if noise and log.team.size > 1:
        due = min(_due(state, pending, _share(state, noise, urgent)), count)
    busy = {*pending, *leased.tolist()}
    requested = _requested(state)
    kinds = _candidates(state, noise) if noise and due else None
    careless = far_worse(log.team, noise) if noise and due else []

    def open_to(name: str, rows: Iterable[int]) -> Iterator[int]:
        for row in rows:
            votes = log.documents.get(row)
            if votes and row not in busy and not _has_answered(name, votes):
                yield row

    def checks_for(name: str) -> list[Check]:
        reasons = dict.fromkeys(islice(open_to(name, requested), count), REQUESTED)
        if name in settings.check_annotators or name in careless:  # their opinion would settle little
            reasons = {}
        if kinds:
            doubted, random, gold = (open_to(name, rows.tolist()) for rows in kinds[:3])
            for turn in range(start := log.team.checks + _asked(pending), start + due):
                first = {RANDOM_AT: [random], GOLD_AT: [gold]}.get(turn % TURN, [])
                if name in settings.check_annotators or name in careless:
                    sources = [gold] * (turn % TURN == GOLD_AT)
                else:
                    sources = [*first, doubted]
                picks = ((row, rows) for rows in sources for row in rows if row not in reasons)
                if pick := next(picks, None):
                    reasons[pick[0]] = DISPUTED if pick[1] is doubted and pick[0] in kinds.disputed else CHECK
        return [Check(row, reason, len(log.documents[row].people)) for row, reason in reasons.items()]

    if not kinds and not requested:
        return NO_CHECKS
    names = dict.fromkeys([*log.team.at_work()[:MOST_NAMED], *settings.check_annotators, *careless, NEWCOMER])
    return Checks(due, {name: checks_for(name) for name in names})


def _has_answered(name: str, votes: Votes) -> bool:
    return name in votes.people or name in votes.skips or bool(votes.final and votes.final.annotator == name)


def _share(state: SessionState, noise: Noise, urgent: bool) -> float:
    if state.settings.check_share is not None:
        return state.settings.check_share
    # Only disagreement among people shows that they err: a model may be wrong in ways that the fit misses.
    errors = vote_error(noise.plausible[-2]) if state.label_log.disputed or noise.decided.any() else 0
    return SHARES[1] if urgent else float(np.interp(errors, ERRORS, SHARES))


def _asked(pending: Mapping[int, str]) -> int:
    return sum(reason in (CHECK, DISPUTED) for reason in pending.values())


def _due(state: SessionState, pending: Mapping[int, str], share: float) -> int:
    """The second opinions that keep within this share of all answers, and within twice it of the latest."""
    team, asked = state.label_log.team, _asked(pending)
    if share == 1:
        return RECENT
    owed = (share * (team.answers + asked) - team.checks - asked) / (1 - share)
    lately = sum(is_check for _, is_check in team.recent) + asked
    return max(int(min(owed, max(2 * share * RECENT, 1) - lately if share < 0.5 else owed)), 0)


def _requested(state: SessionState) -> list[int]:
    """The rows whose label rests only on the people of `check_annotators`."""
    names, log = set(state.settings.check_annotators), state.label_log
    if not names & log.team.counts.keys():
        return []
    rows, people, _ = log.team.votes_at(len(log))
    theirs = np.isin(people, [log.team.numbers.get(name, -1) for name in names])
    rows = np.setdiff1d(rows[theirs], rows[~theirs])
    rows = rows[~log.standings.now(state.size).has(Flag.FINAL | Flag.VERIFIED)[rows]]
    return list(rows[np.argsort(lottery(state.settings.seed, REQUESTED, state.size)[rows])].tolist())


class _Candidates(NamedTuple):
    """Rows, best first."""

    doubted: Ids
    random: Ids
    gold: Ids
    disputed: set[int]  # those on which the model or another person differs


def _candidates(state: SessionState, noise: Noise) -> _Candidates:
    settings, log, rows, ballots = state.settings, state.label_log, noise.rows, noise.fit.ballots
    standing = log.standings.now(state.size)
    people, audits = standing.people[rows], standing.has(Flag.AUDIT)[rows]
    unchanged = (people == noise.opinions) & ~standing.has(Flag.FINAL | Flag.VERIFIED)[rows]
    open_ = unchanged & (people >= settings.overlap) & (people < settings.overlap + MOST_FURTHER)
    lines = np.array([state.line_counts.get(row, 1) for row in rows.tolist()]) if state.line_counts else 1
    order = np.argsort(-noise.doubt * lines * np.where(audits, AUDIT_WORTH, 1), kind="stable")
    shuffled = np.argsort(lottery(settings.seed, CHECK, state.size)[rows])
    agreed = ballots.total(ballots.votes.sum(axis=1) * noise.guessed) == noise.opinions
    return _Candidates(
        doubted=rows[order[(open_ & ((people == 1) | (noise.doubt > SETTLED)))[order]]],
        random=rows[shuffled[(open_ & (people == 1))[shuffled]]],
        gold=rows[shuffled[(noise.decided & standing.has(Flag.FINAL)[rows])[shuffled]]],
        disputed=set(rows[open_ & ~agreed].tolist()),
    )
