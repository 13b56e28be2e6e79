"""Records of one paper."""

from typing import Annotated

from fastapi import Query

from querist.schemas.duplicates import Duplicates, Pair
from querist.store import duplicates, regrouping
from querist_api.auth import SessionId, Writer, make_router

router = make_router("/v1/sessions/{session}/duplicates", "documents")


@router.get("")
async def list_duplicates(
    session: SessionId,
    caller: Writer,
    after: Annotated[int, Query(ge=0, lt=2**53, description="The last page's `next`")] = 0,
    limit: Annotated[int, Query(ge=1, le=1_000)] = 50,
) -> Duplicates:
    """The records by file, the papers that have several, and the pairs that may be one paper."""
    return await duplicates.listing(caller.store, await caller.session(session), after, limit)


@router.post("", status_code=204)
async def decide_pair(session: SessionId, body: Pair, caller: Writer) -> None:
    """Joins two documents, or takes two records apart."""
    await (regrouping.join if body.same else regrouping.separate)(caller.store, session, *body.ids)
