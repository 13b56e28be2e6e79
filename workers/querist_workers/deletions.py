"""Keeps deleted documents out of the model files that are made after their deletion.

A transform holds hashes of its sample's terms, and vectors of those documents. A refit at each deletion
would keep a session with steady deletions from ever being ready, so it waits until a file is asked for.
"""

import numpy as np

from querist.errors import Refitting
from querist.store import epochs
from querist_workers.context import Context
from querist_workers.snapshot import Snapshot


def require_forgotten(context: Context, snapshot: Snapshot, logged: int) -> None:
    """Raises `Refitting` until the model holds nothing of a document deleted in the first `logged` events.

    Later deletions do not count, so that they cannot hold a request up for ever.
    """

    def deleted_between(start: int, stop: int) -> set[int]:
        return {
            each.row for each in context.store.log(snapshot.session, start, stop) if each.kind == "delete"
        }

    if deleted_between(snapshot.seq, logged):  # which no round has taken in yet
        raise Refitting
    log = snapshot.state.label_log
    deleted = log.deleted.copy() - deleted_between(logged, len(log))
    if snapshot.features.holds_any(np.fromiter(deleted, np.int64)):
        epochs.refit(context.store, snapshot.session, snapshot.features.epoch)
        raise Refitting
    if deleted and not snapshot.fresh:  # the refit has not reached every labelled document yet
        raise Refitting
