"""How good the model is, and which labels deserve a second look."""

from typing import Annotated

import orjson
from fastapi import Query

from querist.errors import Conflict
from querist.schemas.quality import Advice, QualityReport, Review
from querist.store import sessions
from querist_api.auth import Anyone, SessionId, Writer, make_router

router = make_router("/v1/sessions/{session}", "results")


@router.get("/quality")
async def get_quality(session: SessionId, caller: Anyone) -> QualityReport:
    try:
        return QualityReport.model_validate_json(await caller.services.signals.ask(session, "quality"))
    except Conflict:
        labels = (await sessions.status(caller.store, session)).counters["labelled"]
        return QualityReport(
            labels=labels, curve=[], stop=Advice(advised=False, reason="There is no model yet.")
        )


@router.get("/review")
async def get_review(
    session: SessionId, caller: Writer, count: Annotated[int, Query(ge=1, le=10_000)] = 20
) -> Review:
    """Ties between annotators, then the labels that the model most doubts."""
    try:
        return Review(review=orjson.loads(await caller.services.signals.ask(session, "review", count=count)))
    except Conflict:  # no model yet
        return Review(review=[])
