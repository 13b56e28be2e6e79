"""Adding documents, and updating and labelling those that are there: all of a request, or none."""

import asyncio
from collections.abc import Sequence
from itertools import count

import orjson

from querist.engine.methods import check_size
from querist.errors import Conflict, Invalid
from querist.schemas.uploads import Added
from querist.sessions.documents import Layout, Vector
from querist.sessions.matching import Doubtful
from querist.sessions.uploads import Checked, vector_kind
from querist.sessions.votes import IMPORT, UploadKind
from querist.store import batches, finding, planning, regrouping
from querist.store.finding import layouts
from querist.store.planning import Plan
from querist.store.store import Session, Store

# How often a file is matched again because another was stored meanwhile. After that it goes ahead, so that a
# steady feed cannot hold it up, and may miss what it has in common with the very latest file.
MATCHED_AGAIN = 5


async def add(
    store: Store,
    session: Session,
    upload: Checked,
    kind: UploadKind = "import",
    source: str = IMPORT,
    doubtful: Doubtful | None = None,
) -> Added:
    """Rows that may or may not be in the session are refused, unless `doubtful` says what they are."""
    has_content = any(entry.checksum is not None for entry in upload.entries)
    layout = upload.layout.model_dump_json() if upload.layout else ""
    header = upload.vectors if has_content else "-", kind, source, layout
    file = (upload.file, upload.name) if upload.layout and has_content else ("", "")

    async def attempt(session: Session) -> Added:
        for attempts in count():
            await batches.wait(store, session.keys)
            revision = int(await store.redis.hget(session.keys.session, "revision") or 0)
            plan, in_doubt = await _plan(store, session, upload, kind, source, doubtful)
            if in_doubt and not doubtful:
                raise _in_doubt(upload, in_doubt)
            expected = revision if layout and attempts < MATCHED_AGAIN else -1
            rest = *file, expected, plan.reply.duplicates
            outcome = await batches.write(store, session, "add", (*header, *rest), plan.items)
            if outcome.name != "raced":  # else another request has added, labelled or deleted one of these
                break
        if outcome.name == "width":
            raise Invalid(
                f"These vectors are {upload.vectors}, but the session's are {outcome.details[0].decode()}."
            )
        await regrouping.screen_instead(store, session.id, list(plan.fuller.values()))
        return plan.reply

    if not upload.entries and not upload.blanks:
        return Added(empty=upload.empty, notes=upload.notes)
    return await store.within(session.id, attempt)


async def preview(
    store: Store, session: Session, upload: Checked, kind: UploadKind, source: str, doubtful: Doubtful | None
) -> tuple[Added, int]:
    """The reply that the upload would get, and how many of its rows are in doubt."""
    plan, in_doubt = await _plan(store, session, upload, kind, source, doubtful)
    return plan.reply, len(in_doubt)


async def has_documents(store: Store, session: Session) -> bool:
    return bool(await store.redis.exists(session.keys.ids))


async def remembered(store: Store, session: Session) -> list[Layout]:
    """The layouts to read a further file by. Documents that came without one still show what is metadata."""
    if found := await layouts(store, session.keys):
        return found
    first = filter(None, await store.redis.hmget(session.keys.documents, list(range(10))))
    names = {name: None for each in first for name in orjson.loads(each)["metadata"]}
    return [Layout(columns=list(names), text=[])] if names else []


async def check_vectors(store: Store, session: Session, vectors: Sequence[Vector]) -> None:
    """That they are of the kind that the session's documents have."""
    width = await store.redis.hget(session.keys.session, "width")
    for index, vector in enumerate(vectors if width else ()):
        if vector_kind(vector) != width.decode():
            raise Invalid(
                f"vectors.{index} is {vector_kind(vector)}, but the session's are {width.decode()}."
            )


async def _plan(
    store: Store, session: Session, upload: Checked, kind: UploadKind, source: str, doubtful: Doubtful | None
) -> tuple[Plan, list[str]]:
    """Also returns the entry of each row that is in doubt."""
    keys = session.keys
    while True:
        rows, pool = (int(each or 0) for each in await store.redis.hmget(keys.session, "rows", "pool"))
        found = await finding.find(store, session, upload, doubtful)
        grouping = await asyncio.to_thread(planning.group, upload, found)
        joined = [paper for paper in grouping.papers if isinstance(paper, int)]
        found.documents |= await finding.fields(store, keys.documents, joined)
        labelled = any(entry.labels for entry in upload.entries)
        votes = await finding.fields(store, keys.votes, list(found.documents) if labelled else [])
        plan = Plan(session.definition, upload, found, kind, source, rows)
        try:
            await asyncio.to_thread(plan.make, grouping, votes)
        except planning.Raced:
            continue
        if plan.pool_documents:
            check_size(session.definition.settings, pool + plan.pool_documents)
        return plan, found.doubtful


def _in_doubt(upload: Checked, entries: list[str]) -> Conflict:
    ids = set(entries)
    first = next(entry for entry in upload.entries if entry.id in ids)
    text = orjson.loads(first.stored)["text"][:40]
    return Conflict(
        f"{upload.place.format(first.row)}: the session has the text {text!r} already, and nothing shows "
        f"whether this is the same row or a new one ({len(entries):,} such rows). Say which with "
        "`doubtful=update` or `doubtful=add` (`--doubtful`), or give the file an id column."
    )
