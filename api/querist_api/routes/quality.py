"""How good the model is, and which labels deserve a second look."""

from typing import Annotated

from fastapi import Query

from querist.errors import NoModel
from querist.quality.assess import NO_MODEL
from querist.schemas.quality import QualityReport, Review, TableQuality
from querist.store import documents, labelling, quality, sessions
from querist_api.auth import Observer, SessionId, Writer, make_router

router = make_router("/v1/sessions/{session}", "results")


@router.get("/quality")
async def get_quality(session: SessionId, caller: Observer) -> QualityReport:
    status = await sessions.status(caller.store, session)
    if stored := await quality.current(caller.store, status):
        return QualityReport.model_validate_json(stored)
    try:
        return QualityReport.model_validate(
            (await caller.services.tasks.call("report_quality", session)).value
        )
    except NoModel:
        pool = status.counters["pool"]
        table = TableQuality(accuracy=None, rows=pool, unchecked=pool, model=None)
        return QualityReport(labels=status.counters["labelled"], curve=[], table=table, stop=NO_MODEL)


@router.get("/review")
async def get_review(
    session: SessionId,
    caller: Writer,
    count: Annotated[int, Query(ge=1, le=10_000)] = 20,
    offset: Annotated[int, Query(ge=0, lt=2**31)] = 0,
) -> Review:
    """Disagreements between annotators, then the labels that the model most doubts."""
    try:
        page, _ = await caller.services.tasks.call("review", session, count=count, offset=offset)
    except NoModel:
        return Review(review=[])
    found, rows = await caller.session(session), [each["row"] for each in page["review"]]
    await labelling.note_listed(caller.store, found, rows)
    stored = {each["row"]: each for each in await documents.read(caller.store, found, rows)}
    for each in page["review"]:
        if document := stored.get(each["row"]):
            each |= {name: document[name] for name in ("notes", "none_of_these")}
    return Review(**page | {"review": await documents.with_texts(caller.store, session, page["review"])})
