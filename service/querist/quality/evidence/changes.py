"""The labels that a change of classes has put in doubt. They are no evidence until they are answered again.

A split or a removal outdates labels, and their documents are asked again. An added class leaves the older
labels standing, so those that probably belong to it go to Review. Until that list is done, no older label is
evidence.
"""

from typing import NamedTuple

import numpy as np

from querist.features.arrays import NO_IDS, Floats, Ids, Mask, lottery
from querist.quality.evidence.audits import LARGE_IMPORT
from querist.quality.evidence.heldout import unseen
from querist.schemas.quality import Missing
from querist.sessions.state import SessionState
from querist.sessions.timeline import Flag, Standing

CHANGED = "changed"  # the reason of these queries
# The older labels that fit an added class best are listed, until those confirmed outnumber those that moved
# to it by so many. More finds the last stray ones, and costs that many answers for each added class.
CONFIRMED = 10
# A class with fewer members may have a name that misleads the model, so a random sample is listed too.
FEW_MEMBERS, SAMPLED = 3, 20


class Doubts(NamedTuple):
    """Rows that have a label from people."""

    listed: Ids  # for Review, most doubtful first
    unproven: Ids  # those, and the others that are no evidence meanwhile


def to_ask_again(standing: Standing) -> Mask:
    """By row. An unverified import that lost many labels leaves its documents to the strategy instead."""
    imports = standing.has(Flag.OUTDATED_IMPORT) & ~standing.has(Flag.LABELLED)
    outdated = standing.has(Flag.OUTDATED) | (imports & (imports.sum() < LARGE_IMPORT))
    return np.asarray(outdated & ~standing.has(Flag.HUMAN | Flag.SKIPPED))


def doubts(state: SessionState, seq: int, standing: Standing) -> Doubts:
    # Some of their votes are outdated, so the others may not be what most people meant.
    outvoted = np.flatnonzero(standing.has(Flag.OUTDATED) & standing.has(Flag.HUMAN))
    if not any(since <= seq for since in state.added_at.values()):
        return Doubts(outvoted, outvoted)
    fit, cached = state.history.at(seq), state.cache.get("added classes")
    if not (cached and cached[0] is fit and cached[1] == seq):
        cached = state.cache["added classes"] = fit, seq, _about_added_classes(state, seq)
    listed, unproven = cached[2]
    return Doubts(np.append(listed, np.setdiff1d(outvoted, listed)), np.union1d(unproven, outvoted))


def waiting_for_changes(state: SessionState, seq: int, standing: Standing) -> list[Missing]:
    asked, listed = int(to_ask_again(standing).sum()), len(doubts(state, seq, standing).listed)
    messages = {
        f"The classes have changed. Labels to give again, which come first in the queries: {asked:,}.": asked,
        f"The classes have changed. Labels to check, which come first in Review: {listed:,}.": listed,
    }
    return [Missing(kind="changed", message=message) for message, count in messages.items() if count]


def _about_added_classes(state: SessionState, seq: int) -> Doubts:
    log, fit = state.label_log, state.history.at(seq)
    rows, targets = log.human.at(seq)
    usable = state.table.has(rows)
    rows, targets = rows[usable], targets[usable]
    before = {position: log.human.at(since)[0] for position, since in state.added_at.items() if since <= seq}
    if not (fit.trained and any(np.isin(rows, each).any() for each in before.values())):
        return Doubts(NO_IDS, NO_IDS)
    # Scores, not probabilities: the class that stale labels have taught would take all of the probability.
    scores = unseen(state, fit, rows)
    scores = scores if state.settings.multi_label else scores - scores.mean(axis=1, keepdims=True)
    doubt, unproven = np.full(len(rows), -np.inf), np.zeros(len(rows), np.bool_)
    for position, labelled in before.items():
        members = targets[:, position]
        older, moved = np.isin(rows, labelled) & ~members, int(np.isin(rows[members], labelled).sum())
        unanswered = older & ~np.isin(rows, log.answered(state.added_at[position], seq))
        likely = _highest(scores[:, position], older, CONFIRMED + moved)
        if members.sum() < FEW_MEMBERS:
            likely |= _highest(lottery(state.settings.seed, CHANGED, state.size)[rows], older, SAMPLED)
        else:
            likely |= scores[:, position] > np.median(scores[members, position])
        likely &= unanswered
        doubt[likely] = np.maximum(doubt, scores[:, position])[likely]
        unproven |= unanswered & likely.any()
    return Doubts(rows[np.argsort(-doubt, kind="stable")[: np.isfinite(doubt).sum()]], rows[unproven])


def _highest(values: Floats, among: Mask, count: int) -> Mask:
    chosen = np.zeros(len(values), np.bool_)
    chosen[np.flatnonzero(among)[np.argsort(-values[among], kind="stable")[:count]]] = True
    return chosen
