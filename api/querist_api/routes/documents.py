"""Finding, reading and deleting documents."""

from typing import Annotated, Any, Literal

import orjson
from fastapi import Query
from pydantic import BaseModel
from starlette.convertors import PathConvertor, register_url_convertor

from querist.documents import Label
from querist.errors import Conflict
from querist.store import documents
from querist_api.access import Labeller, SessionId, Writer, make_router


class AnyText(PathConvertor):
    regex = r"[\s\S]+"  # slashes and line breaks too


register_url_convertor("text", AnyText())
router = make_router("/v1/sessions/{session}/documents", "documents")


class Found(BaseModel):
    id: str
    text: str
    label: Label | None
    role: Literal["pool", "test"]
    metadata: dict[str, Any]


class Voted(Found):
    votes: dict[str, Label]


class Page(BaseModel):
    documents: list[Found]
    next: int | None


class Past(BaseModel):
    labels: int
    label: Label
    probabilities: dict[str, float]


class DocumentHistory(BaseModel):
    id: str
    history: list[Past]


@router.get("")
async def find_documents(
    session: SessionId,
    caller: Labeller,
    search: Annotated[str, Query(max_length=1_000)] = "",
    after: Annotated[int, Query(ge=0, lt=2**53)] = 0,
    limit: Annotated[int, Query(ge=1, le=10_000)] = 50,
) -> Page:
    found, next = await documents.search(caller.store, await caller.session(session), search, after, limit)
    return Page.model_validate({"documents": found, "next": next})


@router.get("/{id:text}/history")
async def get_history(session: SessionId, id: str, caller: Writer) -> DocumentHistory | Voted:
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
async def get_document(session: SessionId, id: str, caller: Writer) -> Voted:
    return Voted.model_validate(await documents.get(caller.store, await caller.session(session), id))


@router.delete("/{id:text}", status_code=204)
async def delete_document(session: SessionId, id: str, caller: Writer) -> None:
    await documents.remove(caller.store, await caller.session(session), id)
