"""The examples that go with a document: the nearest that people have labelled."""

import numpy as np

from querist.features.arrays import Ids
from querist.sessions.label_log import Classes
from querist.sessions.state import SessionState
from querist.sessions.timeline import Flag

EXAMPLES = 6  # for each document; each is paid for in every call
CANDIDATES = 4_096  # the newest labels; more find nearer examples, and slow a plan


def nearest_examples(state: SessionState, seq: int, rows: Ids) -> list[list[tuple[int, Classes]]]:
    """For each row, others with their labels, nearest first. Audits are left out, as they measure quality."""
    log, table = state.label_log, state.table
    labelled, targets = log.human.at(seq)
    audited = log.standings.at(seq, state.size).has(Flag.AUDIT)
    usable = np.flatnonzero(table.has(labelled) & ~audited[labelled])[-CANDIDATES:]
    if not (len(usable) and len(rows)):
        return [[] for _ in rows]
    labelled, targets, features = labelled[usable], targets[usable], table.take(labelled[usable])
    closeness = table.take(rows).dot(features) / np.where(features.lengths > 0, features.lengths, 1)
    ranked = np.argsort(-closeness, axis=1, kind="stable")[:, : EXAMPLES + 1]
    return [
        [
            (int(labelled[place]), tuple(np.flatnonzero(targets[place]).tolist()))
            for place in places[labelled[places] != row][:EXAMPLES]
        ]
        for row, places in zip(rows, ranked, strict=True)
    ]
