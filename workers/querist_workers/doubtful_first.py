"""In a large pool, the rows that a fast table needs are encoded before the others.

They get only their embeddings then, and their features when their turn comes. So the rows that have features,
which queries and quality figures are drawn from, do not lean towards the doubtful ones.
"""

from querist.engine.fast.term_copy import TermCopy
from querist.features.arrays import Ids, pack, unpack
from querist.features.transform import FeatureTransform
from querist.store import epochs
from querist.store.epochs import Part
from querist.store.lease import Lease
from querist.store.status import SessionStatus
from querist_workers.context import Context
from querist_workers.inputs import read_by_copy, read_inputs
from querist_workers.snapshot import Snapshot

JOB, PART = "doubtful", 512
LARGE = 1_000  # rows without features, from which the order matters
FEWEST_LABELS, GROWTH = 20, 2  # the pool is gone through again whenever the labels have grown so much


def publish_copy(context: Context, snapshot: Snapshot) -> None:
    """Give the bulk workers a copy of this model, if theirs is much older. A search needs every row alike."""
    features, state, labels = snapshot.features, snapshot.state, len(snapshot.model.training.rows)
    late = state.size - len(features.table.rows) - len(state.label_log.deleted)
    if late < LARGE or labels < FEWEST_LABELS or features.provisional or not features.encoders:
        return
    status = context.store.status(snapshot.session)
    if state.settings.find or not (status and status.live and labels >= GROWTH * status.live.copied):
        return
    if snapshot.fresh and (copy := snapshot.served().classifier.term_copy()):
        epochs.keep_copy(context.store, snapshot.session, features.epoch, labels, pack(copy.arrays()))


def claim(queued: Lease, status: SessionStatus) -> Part | None:
    """Not while labels wait to be learnt: their rows may need their features first."""
    live = status.live
    if not (live and live.copied and status.untransformed >= LARGE and status.covers(status.seq)):
        return None
    return Part.claim(queued, live, f"{JOB}:{live.copied}", status.counters["rows"], PART)


def encode(context: Context, session: str, part: Part, rows: Ids, transform: FeatureTransform) -> None:
    """Run the doubtful ones of these rows through the encoders."""
    copy = TermCopy.load(unpack(epochs.read_copy(context.store, session, part.epoch.id)), transform)
    found, reading = read_by_copy(context, session, copy, rows[rows >= part.epoch.done["pool"]])
    found, _ = read_inputs(context, session, found[reading.doubtful].tolist(), part.epoch.encoders)
    part.finish_ahead(len(found))
