"""Which documents are in which group, for the latest groupings, and making classes of groups."""

from collections.abc import Sequence

import numpy as np

from querist.errors import NotFound
from querist.features.arrays import Ids
from querist.schemas.groups import SOURCE, ClassesOfGroups
from querist.schemas.sessions import ClassChange
from querist.sessions.documents import digest
from querist.sessions.settings import fold
from querist.store import changes, documents, labelling
from querist.store.labelling import Answer
from querist.store.layout import Keys
from querist.store.store import Session, Store
from querist.store.worker_store import WorkerStore

KEPT = 16  # groupings of a session; each takes two bytes a document


def keep(store: WorkerStore, session: str, rows: Ids, groups: Ids) -> list[str]:
    """Stores the group of each row, numbered from 0. Returns the groups' ids, which depend only on that."""
    numbers = np.zeros(rows.max() + 1, "<u2")
    numbers[rows] = groups + 1
    grouping = digest(numbers.tobytes())[:8]
    store.script("groups", Keys(session), grouping, numbers.tobytes(), KEPT)
    return [f"{grouping}-{number + 1}" for number in range(groups.max() + 1)]


async def members(store: Store, session: Session, ids: Sequence[str]) -> list[Ids]:
    """The rows of each group, ascending. Some may have been deleted since."""
    groupings = list({id.partition("-")[0] for id in ids})
    stored = dict(zip(groupings, await store.redis.hmget(session.keys.groups, groupings), strict=True))
    found = []
    for id in ids:
        grouping, _, number = id.partition("-")
        found.append(np.flatnonzero(np.frombuffer(stored[grouping] or b"", "<u2") == int(number)))
        if not len(found[-1]):
            raise NotFound(f"There is no group {id!r} among the last {KEPT} groupings. Ask for groups again.")
    return found


async def make_classes(store: Store, session: Session, request: ClassesOfGroups) -> None:
    """Adds the classes, and gives the members of their groups weak labels. It may safely be repeated."""
    names = {id: each.name for each in request.classes for id in each.groups}
    found = await members(store, session, list(names))
    labels = {row: name for name, rows in zip(names.values(), found, strict=True) for row in rows.tolist()}

    present = (await store.session(session.id)).definition.settings.classes
    if request.split:
        await changes.change(store, session.id, {}, ClassChange(split={request.split: request.distinct}))
    elif new := [
        each for each in request.distinct if fold(each.name) not in {fold(old.name) for old in present}
    ]:
        await changes.change(store, session.id, {"classes": [*present, *new]}, ClassChange())

    pages = documents.pool_ids(store, session)
    ids = {row: id async for page in pages for row, id in page.items() if row in labels}
    await labelling.label(
        store, session.id, SOURCE, [Answer(id, "weak", labels[row]) for row, id in ids.items()]
    )
