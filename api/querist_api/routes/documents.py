"""Finding, reading and deleting documents."""

from typing import Annotated

import numpy as np
from fastapi import Query
from starlette.convertors import PathConvertor, register_url_convertor

from querist.errors import Forbidden, NoModel
from querist.features.arrays import Ids
from querist.schemas.documents import (
    DocumentHistory,
    DocumentPage,
    Filters,
    StoredDocument,
)
from querist.store import documents, groups
from querist.store.search import Search
from querist.store.store import Session
from querist_api.auth import Caller, Labeller, SessionId, Writer, make_router


class AnyText(PathConvertor):
    regex = r"[\s\S]+"  # slashes and line breaks too


register_url_convertor("text", AnyText())
router = make_router("/v1/sessions/{session}/documents", "documents")


@router.get("")
async def find_documents(
    session: SessionId, caller: Labeller, filters: Annotated[Filters, Query()]
) -> DocumentPage:
    """Pool documents that pass every filter given, in order of arrival unless `like` is.

    Without a filter, each is followed by its duplicates, which do not count towards `limit`.
    """
    found, permissions = await caller.session(session), caller.permissions
    reader = permissions.annotator if permissions.role == "annotator" else None
    if reader and filters.annotator:
        caller.check_annotator(filters.annotator)
    if filters.label:
        found.definition.position(filters.label)
    among = (
        await _by_model(caller, found, filters, bool(reader)) if filters.like or filters.predicted else None
    )
    if filters.group:
        if reader:
            raise Forbidden("Only writers and admins may list a group, which can give others' labels away.")
        (members,) = await groups.members(caller.store, found, [filters.group])
        among = members if among is None else among[np.isin(among, members)]
    page, next = await Search(caller.store, found, filters, reader).page(among, filters.after, filters.limit)
    if not filters.model_dump(exclude={"after", "limit"}, exclude_defaults=True):
        page = [record for document in page for record in documents.with_duplicates(document)]
    return DocumentPage.model_validate({"documents": page, "next": next})


async def _by_model(caller: Caller, session: Session, filters: Filters, hide_labels: bool) -> Ids:
    (like,) = await documents.rows_of(caller.store, session, [filters.like]) if filters.like else [None]
    arguments = {"like": like, "predicted": filters.predicted, "only_unlabelled": hide_labels}
    rows, _ = await caller.services.tasks.call("select_rows", session.id, **arguments)
    found = np.frombuffer(rows, "<i4").astype(np.int64)
    if hide_labels and filters.predicted:  # an audit is asked without the model's suggestion
        return found[~np.isin(found, await documents.open_audits(caller.store, session))]
    return found


@router.get("/{id:text}/history")
async def get_history(session: SessionId, id: str, caller: Writer) -> DocumentHistory | StoredDocument:
    """The document's predictions in the last rounds, oldest first."""
    if not caller.request.scope["raw_path"].endswith(b"/history"):  # an encoded slash is part of the id
        return await get_document(session, f"{id}/history", caller)
    (row,) = await documents.rows_of(caller.store, await caller.session(session), [id])
    try:
        history, _ = await caller.services.tasks.call("read_history", session, row=row)
    except NoModel:
        history = []
    return DocumentHistory(id=id, history=history)


@router.get("/{id:text}")
async def get_document(session: SessionId, id: str, caller: Writer) -> StoredDocument:
    return StoredDocument.model_validate(await documents.get(caller.store, await caller.session(session), id))


@router.delete("/{id:text}", status_code=204)
async def delete_document(session: SessionId, id: str, caller: Writer) -> None:
    await documents.remove(caller.store, await caller.session(session), id)
