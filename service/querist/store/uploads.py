"""Adding documents: all of a request, or none."""

import asyncio
from collections.abc import Callable, Sequence
from typing import Any

import orjson

from querist.engine.definition import Definition
from querist.engine.methods import check_size
from querist.errors import Conflict, Invalid
from querist.sessions.documents import Document, SparseVector, Vector, digest
from querist.store.store import Session, Store

NO_LABEL = "-"
Place = Callable[[int], str]  # says where the nth document stands in the request, for an error


async def add(store: Store, id: str, documents: Sequence[Document], place: Place) -> int:
    """Returns how many were new."""

    async def attempt(session: Session) -> int:
        entries, width = await asyncio.to_thread(stored_entries, session.definition, documents, place)
        if not entries:
            return 0
        await _check_room(store, session, [id for id, (_, entry) in entries.items() if entry[2] == "pool"])
        arguments = [part for id, (_, entry) in entries.items() for part in (id, *entry)]
        outcome, details = await store.run("add", session.keys, session.version, width, *arguments)
        if outcome == "width":
            raise Invalid(f"These vectors are {width}, but the session's are {details[0].decode()}.")
        if outcome != "ok":
            document, (index, _) = list(entries.items())[details[0]]
            raise Conflict(f"{place(index)}: {_conflict(document, outcome)}")
        return int(details[0])

    return await store.within(id, attempt)


def _conflict(id: str, what: str) -> str:
    if what == "label":
        return f"document {id!r} already has another label. Correct it through the labels, or ignore these."
    return f"the id {id!r} is taken by a document with other content. Use a new id, or delete that document."


def stored_entries(
    definition: Definition, documents: Sequence[Document], place: Place
) -> tuple[dict[str, tuple[int, list[Any]]], str]:
    """By id, the first index and [digest, JSON, role, label]; and the kind of vectors that they share."""
    entries: dict[str, tuple[int, list[Any]]] = {}
    width = ""
    for index, document in enumerate(documents):
        try:
            own_width = _width(document, definition)
            if index and own_width != width:
                raise Invalid(f"its vector is {own_width}, but the ones before it are {width}.")
            label = NO_LABEL if document.label is None else definition.encode(document.label)
        except Invalid as error:
            raise Invalid(f"{place(index)}: {error}") from None
        width, content = own_width, digest(document.content())
        id = document.id or content
        vector = (
            document.vector.model_dump() if isinstance(document.vector, SparseVector) else document.vector
        )
        stored = {"id": id, "text": document.text, "metadata": document.metadata or {}, "vector": vector}
        first, entry = entries.setdefault(id, (index, [content, orjson.dumps(stored), document.role, label]))
        if entry[0] != content:
            raise Conflict(f"{place(index)}: {_conflict(id, 'content')} See {place(first)}.")
        if label != NO_LABEL:
            if entry[3] not in (NO_LABEL, label):
                raise Conflict(
                    f"{place(index)} repeats {place(first)} with another label. Give them one label."
                )
            entry[3] = label
    return entries, width


def _width(document: Document, definition: Definition) -> str:
    if not definition.recipe.featurizer.vectors:
        if document.vector is not None:
            raise Invalid('it has a vector, which only a session with features "vectors" uses.')
        return ""
    if document.vector is None:
        raise Invalid('it has no vector, which a session with features "vectors" needs.')
    return _kind(document.vector)


def _kind(vector: Vector) -> str:
    return "sparse" if isinstance(vector, SparseVector) else f"of length {len(vector)}"


async def check_vectors(store: Store, session: Session, vectors: Sequence[Vector]) -> None:
    """That they are of the kind that the session's documents have."""
    width = await store.redis.hget(session.keys.session, "width")
    for index, vector in enumerate(vectors if width else ()):
        if _kind(vector) != width.decode():
            raise Invalid(f"vectors.{index} is {_kind(vector)}, but the session's are {width.decode()}.")


async def _check_room(store: Store, session: Session, ids: list[str]) -> None:
    pool = int(await store.redis.hget(session.keys.session, "pool") or 0)
    try:
        check_size(session.definition.settings, pool + len(ids))
    except Invalid:  # unless they are there already
        known = await store.redis.hmget(session.keys.ids, ids) if ids else []
        check_size(session.definition.settings, pool + known.count(None))
