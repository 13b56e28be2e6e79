"""Second opinions: which labelled documents each annotator is asked about, and how many.

Most go to the labels that are likeliest to be wrong. The rest are random ones, which find the mistakes that
the model shares, and gold questions: documents with a final decision.
"""

from collections.abc import Iterable, Iterator, Mapping
from itertools import filterfalse, islice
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
# The shares of the log by which the fit of people's reliability may lag. More makes rounds faster, and makes
# the checks of new labels, and changes of the default share, come later.
STALE_FOR_CHOICE, STALE_FOR_SHARE = 0.01, 0.05


class Check(NamedTuple):
    row: int
    reason: str
    votes: int  # people's, when it was chosen: one more makes it needless


class Checks(NamedTuple):
    due: int  # how many may be served in all, besides those that `check_annotators` asks for
    by_annotator: dict[str, list[Check]]  # best first; NEWCOMER's are for everyone else


NO_CHECKS = Checks(0, {})


def second_opinions(
    state: SessionState, count: int, pending: Mapping[int, str], leased: Ids, urgent: bool, idle: bool
) -> Checks:
    """Up to `count` for each annotator, besides the `pending` ones.

    If `urgent`, the default share is at its most. `idle` says that there is nothing else to ask.
    """
    settings, log = state.settings, state.label_log
    due = min(_due(state, len(pending), urgent, idle), count)
    if not (requested := _requested(state)) and not due:
        return NO_CHECKS
    noise = noise_at(state, len(log), 0 if idle else int(STALE_FOR_CHOICE * len(log)) + 1)
    candidates = _candidates(state, noise) if noise and due else _Candidates([], [], [], set())
    # Their opinion would settle little, so they are asked only gold questions.
    careless = [*settings.check_annotators, *(far_worse(log.team, noise) if noise else ())]
    busy, first = {*pending, *leased.tolist()}, log.team.checks + len(pending)

    def open_to(name: str, rows: Iterable[int]) -> Iterator[int]:
        for row in rows:
            votes = log.documents.get(row)
            if votes and row not in busy and not _has_answered(name, votes):
                yield row

    def checks_for(name: str) -> list[Check]:
        lists = requested, candidates.doubted, candidates.random
        asked, doubted, random = (open_to(name, () if name in careless else rows) for rows in lists)
        special = {RANDOM_AT: random, GOLD_AT: open_to(name, candidates.gold)}
        reasons = dict.fromkeys(islice(asked, count), REQUESTED)
        for turn in range(first, first + due):
            if (row := next(filterfalse(reasons.get, special.get(turn % TURN, ())), None)) is not None:
                reasons[row] = CHECK
            elif (row := next(filterfalse(reasons.get, doubted), None)) is not None:
                reasons[row] = DISPUTED if row in candidates.disputed else CHECK
        return [Check(row, reason, len(log.documents[row].people)) for row, reason in reasons.items()]

    names = dict.fromkeys([*log.team.at_work()[:MOST_NAMED], *careless, NEWCOMER])
    return Checks(due, {name: checks_for(name) for name in names})


def _has_answered(name: str, votes: Votes) -> bool:
    return name in votes.people or name in votes.skips or bool(votes.final and votes.final.annotator == name)


def _due(state: SessionState, pending: int, urgent: bool, idle: bool) -> int:
    """The second opinions that keep within their share of all answers, and within twice it of the latest."""
    log, team, share = state.label_log, state.label_log.team, state.settings.check_share
    if team.size < 2:
        return 0
    # Labels that came without a query earn second opinions only if those are asked for, or needed.
    answers = team.queries if share is None and not urgent else team.answers
    if share is None:
        share = SHARES[1] if urgent else SHARES[0]
        # Only disagreement shows that people err: a model may be wrong in ways that the fit misses.
        if not urgent and (log.disputed or team.deciders):
            noise = noise_at(state, len(log), int(STALE_FOR_SHARE * len(log)) + 1)
            share = float(np.interp(vote_error(noise.plausible[-2]), ERRORS, SHARES)) if noise else share
    if share == 1:
        return RECENT
    owed = (share * (answers + pending) - team.checks - pending) / (1 - share)
    if not idle and share < 0.5:
        owed = min(owed, max(2 * share * RECENT, 1) - sum(is_check for _, is_check in team.recent) - pending)
    return max(int(owed), 0)


def _requested(state: SessionState) -> list[int]:
    """The rows whose label rests only on the people of `check_annotators`."""
    names, log = set(state.settings.check_annotators), state.label_log
    if not names & log.team.counts.keys():
        return []
    rows, people, _ = log.team.votes_at(len(log))
    theirs = np.isin(people, [log.team.numbers.get(name, -1) for name in names])
    rows = np.setdiff1d(rows[theirs], rows[~theirs])
    rows = rows[~log.standings.now(state.size).has(Flag.FINAL | Flag.VERIFIED)[rows]]
    return list(rows.tolist())


class _Candidates(NamedTuple):
    """Rows, best first."""

    doubted: list[int]
    random: list[int]
    gold: list[int]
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
        doubted=rows[order[(open_ & ((people == 1) | (noise.doubt > SETTLED)))[order]]].tolist(),
        random=rows[shuffled[(open_ & (people == 1))[shuffled]]].tolist(),
        gold=rows[shuffled[(noise.decided & standing.has(Flag.FINAL)[rows])[shuffled]]].tolist(),
        disputed=set(rows[open_ & ~agreed].tolist()),
    )
