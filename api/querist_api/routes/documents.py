"""Finding, reading and deleting documents."""

from typing import Annotated

import orjson
from fastapi import Query
from starlette.convertors import PathConvertor, register_url_convertor

from querist.errors import Conflict
from querist.schemas.documents import (
    DocumentHistory,
    DocumentPage,
    StoredDocument,
)
from querist.store import documents
from querist_api.auth import Labeller, SessionId, Writer, make_router


class AnyText(PathConvertor):
    regex = r"[\s\S]+"  # slashes and line breaks too


register_url_convertor("text", AnyText())
router = make_router("/v1/sessions/{session}/documents", "documents")


@router.get("")
async def find_documents(
    session: SessionId,
    caller: Labeller,
    search: Annotated[str, Query(max_length=1_000)] = "",
    after: Annotated[int, Query(ge=0, lt=2**53)] = 0,
    limit: Annotated[int, Query(ge=1, le=10_000)] = 50,
) -> DocumentPage:
    found, next = await documents.search(caller.store, await caller.session(session), search, after, limit)
    return DocumentPage.model_validate({"documents": found, "next": next})


@router.get("/{id:text}/history")
async def get_history(session: SessionId, id: str, caller: Writer) -> DocumentHistory | StoredDocument:
    """The document's predictions in the last rounds, oldest first."""
    if not caller.request.scope["raw_path"].endswith(b"/history"):  # an encoded slash is part of the id
        return await get_document(session, f"{id}/history", caller)
    (row,) = await documents.rows_of(caller.store, await caller.session(session), [id])
    try:
        history = orjson.loads(await caller.services.signals.ask(session, "history", row=row))
    except Conflict:  # no model yet
        history = []
    return DocumentHistory(id=id, history=history)


@router.get("/{id:text}")
async def get_document(session: SessionId, id: str, caller: Writer) -> StoredDocument:
    return StoredDocument.model_validate(await documents.get(caller.store, await caller.session(session), id))


@router.delete("/{id:text}", status_code=204)
async def delete_document(session: SessionId, id: str, caller: Writer) -> None:
    await documents.remove(caller.store, await caller.session(session), id)
