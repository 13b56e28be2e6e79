"""The user's own table, with a label on every row."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from typing import Annotated, Any

from fastapi import Query
from fastapi.responses import StreamingResponse

from querist import limits
from querist.engine.prediction_task import PredictRequest
from querist.errors import Invalid, NoModel
from querist.formats.columns import ADDED, DUPLICATE_OF
from querist.formats.table import Line, Outcome, added_types
from querist.formats.writers import WRITERS, TableFormat
from querist.sessions.documents import names_in
from querist.store import table as stored
from querist.store.records import Stored
from querist.store.store import Session
from querist_api.auth import Caller, SessionId, Writer, make_router
from querist_api.predictor import Predictor, until_learnt
from querist_api.streams import documented, stream

router = make_router("/v1/sessions/{session}", "results")


@router.get(
    "/table",
    response_class=StreamingResponse,
    responses=documented(*(each.media_type for each in WRITERS.values())),
)
async def export_table(
    session: SessionId,
    caller: Writer,
    format: TableFormat = "csv",
    finds: Annotated[
        bool, Query(description="With the `find` setting: only the rows that were found")
    ] = False,
) -> StreamingResponse:
    """Every document in upload order, with its own columns, then its label and who gave it."""
    found = await caller.session(session)
    if finds and found.definition.settings.sought is None:
        raise Invalid("Only a session with the `find` setting has finds. Leave `finds` out.")
    table = await stored.survey(caller.store, found, WRITERS[format].measures)
    given, weak = await _labels(caller, found)
    predictor = await _predictor(caller, session)
    screening = _screening(found, given)

    def is_found(line: Line) -> bool:
        return screening is not None and line.row is not None and screening.get(line.row) == "found"

    lines = table.lines if screening is None else sorted(table.lines, key=lambda line: not is_found(line))
    if finds:
        lines = [line for line in lines if is_found(line) and not line.duplicate_of]
    types = table.types | added_types(found.definition.settings.multi_label)
    added = ADDED[: len(Outcome._fields) + (screening is not None)]
    joins = [DUPLICATE_OF] if table.has_duplicates and not finds else []
    writer = await asyncio.to_thread(WRITERS[format], [*table.columns, *added, *joins], types)
    writer.check(len(lines), table.longest)

    def written(page: Sequence[Line], documents: dict[int, Stored], predicted: dict[int, Any]) -> bytes:
        rows = []
        for line in page:
            if (cells := table.cells(line, documents)) is None:
                continue
            if (row := line.row) is None:
                rows.append([*cells, *(None for _ in (*added, *joins))])
                continue
            if prediction := predicted.get(row):
                outcome = Outcome.predicted(prediction["label"], prediction["probabilities"])
            else:
                outcome = given.get(row) or weak.get(row) or Outcome()
            mark = () if screening is None else (screening.get(row, "unread"),)
            rows.append([*cells, *outcome, *mark, *(line.duplicate_of for _ in joins)])
        return writer.write(rows)

    async def predictions(page: Sequence[Line]) -> dict[int, Any]:
        rows = list({line.row for line in page if line.row is not None} - given.keys())
        if not predictor or not rows:
            return {}
        return dict(zip(rows, (await predictor.predict(PredictRequest(rows=rows))).as_dicts(), strict=True))

    async def pieces() -> AsyncIterator[bytes]:
        ready: Any = (), {}, {}  # a page is written while the workers predict the next
        for page in stored.pages(lines):
            steps = stored.read(caller.store, found, page), predictions(page)
            piece, *fetched = await asyncio.gather(asyncio.to_thread(written, *ready), *steps)
            yield piece
            ready = page, *fetched
        yield await asyncio.to_thread(written, *ready)
        rest = writer.close()
        while (piece := await asyncio.to_thread(next, rest, None)) is not None:
            yield piece

    return await stream(f"{session}-table.{format}", writer.media_type, pieces())


async def _labels(caller: Caller, session: Session) -> tuple[dict[int, Outcome], dict[int, Outcome]]:
    """By row, the labels that count, and the commonest weak label of the other rows."""
    definition, given, weak = session.definition, {}, {}
    async for row, votes in stored.votes(caller.store, session):
        if verdict := votes.verdict(definition.settings.multi_label):
            given[row] = Outcome.given(definition.name(verdict.classes), verdict.origin)
        elif verdict := votes.weak_majority(definition.settings.multi_label):
            weak[row] = Outcome.given(definition.name(verdict.classes), verdict.origin)
    return given, weak


def _screening(session: Session, given: dict[int, Outcome]) -> dict[int, str] | None:
    """In a session that finds one class, what became of each row that has a label."""
    settings = session.definition.settings
    if settings.sought is None:
        return None
    sought = settings.class_names[settings.sought]
    return {row: "found" if sought in names_in(each.label) else "excluded" for row, each in given.items()}


async def _predictor(caller: Caller, session: str) -> Predictor | None:
    """Pinned to a model that has learnt every label so far; None if the session has none."""
    await until_learnt(caller.services, session, limits.WAIT_SECONDS)
    try:
        return await Predictor.pinned(caller.services, await caller.session(session))
    except NoModel:
        return None
