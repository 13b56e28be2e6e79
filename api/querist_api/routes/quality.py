"""How good the model is, and which labels deserve a second look."""

from typing import Annotated, Literal

import orjson
from fastapi import Query
from pydantic import BaseModel

from querist.documents import Label
from querist.errors import Conflict
from querist.quality.report import Accuracy, Advice, Quality
from querist.store import sessions
from querist_api.access import Anyone, SessionId, Writer, make_router

router = make_router("/v1/sessions/{session}", "results")


class Point(BaseModel):
    labels: int
    accuracy: Accuracy | None
    test_accuracy: float | None
    cem: float | None
    stability: float | None


class QualityReport(Quality):
    curve: list[Point]


class Doubted(BaseModel):
    id: str
    text: str
    label: Label
    suggestion: Label
    doubt: float
    reason: Literal["tie", "doubted"]


class Review(BaseModel):
    review: list[Doubted]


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
