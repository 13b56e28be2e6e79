"""The labels that a change of classes has put in doubt. They are no evidence until they are answered again.

A split or a removal outdates labels, and their documents are asked again. An added class leaves the older
labels standing, so those that probably belong to it go to Review.
"""

import numpy as np

from querist.features.arrays import NO_IDS, Floats, Ids, Mask
from querist.quality.evidence.audits import LARGE_IMPORT
from querist.quality.evidence.heldout import unseen
from querist.schemas.quality import Missing
from querist.sessions.state import SessionState
from querist.sessions.timeline import Flag, Standing

CHANGED = "changed"  # the reason of these queries, and of these entries of Review
# The older labels that fit an added class best are in doubt, until so many of them are confirmed as not of
# it. More finds the last stray ones, and costs that many answers for each class that is added.
CONFIRMED = 10


def to_ask_again(standing: Standing) -> Mask:
    """By row. An unverified import that lost many labels leaves its documents to the strategy instead."""
    imports = standing.has(Flag.OUTDATED_IMPORT) & ~standing.has(Flag.LABELLED)
    outdated = standing.has(Flag.OUTDATED) | (imports & (imports.sum() < LARGE_IMPORT))
    return outdated & ~standing.has(Flag.HUMAN | Flag.SKIPPED)


def to_review(state: SessionState, seq: int, standing: Standing) -> Ids:
    """Rows whose label from people is in doubt, most doubtful first."""
    # Some of their votes are outdated, so the others may not be what most people meant.
    outvoted = np.flatnonzero(standing.has(Flag.OUTDATED) & standing.has(Flag.HUMAN))
    if not any(since <= seq for since in state.added_at.values()):
        return outvoted
    fit = state.history.at(seq)
    if (cached := state.cache.get("added classes")) and cached[0] is fit and cached[1] == seq:
        suspects = cached[2]
    else:
        suspects = _of_added_classes(state, seq, standing) if fit.trained else NO_IDS
        state.cache["added classes"] = fit, seq, suspects
    return np.append(suspects[~np.isin(suspects, outvoted)], outvoted)


def waiting_for_changes(state: SessionState, seq: int, standing: Standing) -> list[Missing]:
    asked, listed = int(to_ask_again(standing).sum()), len(to_review(state, seq, standing))
    messages = {
        f"The classes have changed. Labels to give again, which come first in the queries: {asked:,}.": asked,
        f"The classes have changed. Labels to check, which come first in Review: {listed:,}.": listed,
    }
    return [Missing(kind="changed", message=message) for message, count in messages.items() if count]


def _of_added_classes(state: SessionState, seq: int, standing: Standing) -> Ids:
    log, fit = state.label_log, state.history.at(seq)
    rows, targets = log.human.at(seq)
    usable = state.table.has(rows)
    rows, targets = rows[usable], targets[usable]
    if not len(rows):
        return NO_IDS
    proba = fit.model.probabilities(unseen(state, fit, rows).astype(np.float64))
    doubt = np.full(len(rows), -1.0)
    for position, since in state.added_at.items():
        older = np.isin(rows, log.human.at(since)[0]) & ~targets[:, position] & (since <= seq)
        confirmed = min(CONFIRMED, -(-int(older.sum()) // targets.shape[1]))
        likely = _likely(proba[:, position], older, targets[:, position], confirmed)
        likely &= ~np.isin(rows, log.answered(since, seq))
        doubt[likely] = np.maximum(doubt, proba[:, position])[likely]
    return rows[np.argsort(-doubt, kind="stable")[: (doubt >= 0).sum()]]


def _likely(proba: Floats, older: Mask, members: Mask, count: int) -> Mask:
    """The `count` older rows that fit a class best, and any that fit it as well as half of its members."""
    likely = older & (proba > np.median(proba[members]) if members.any() else False)
    likely[np.flatnonzero(older)[np.argsort(-proba[older], kind="stable")[:count]]] = True
    return np.asarray(likely)
