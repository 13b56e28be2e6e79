"""Counting the records of a session, and listing those that are one paper or may be."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import orjson

from querist.schemas.duplicates import Duplicates, Record, RecordCounts
from querist.sessions.duplicates import records_in, rows_in
from querist.store import batches, finding
from querist.store.records import Stored
from querist.store.store import Session, Store

SURVEYS_KEPT = 32


@dataclass
class _Survey:
    files: dict[str, str]  # names by checksum
    by_file: Counter[str] = field(default_factory=Counter)
    duplicates: int = 0
    without_text: int = 0
    joined: list[int] = field(default_factory=list)  # rows
    doubtful: list[tuple[int, ...]] = field(default_factory=list)  # pairs of rows

    def files_of(self, record: Stored) -> list[str]:
        """For each of its rows. One of several exports that were read together is named in its rows."""
        placement = record.get("placement") or {}
        upload = self.files.get(placement.get("file", ""), "")
        rows = (record["metadata"] | own for own in (placement.get("rows") or {"0": {}}).values())
        return [str(cells.get("source_file") or upload) for cells in rows]

    @property
    def counts(self) -> RecordCounts:
        return RecordCounts(by_file=self.by_file, duplicates=self.duplicates, without_text=self.without_text)


_surveys: dict[tuple[Any, ...], _Survey] = {}  # by the state of a session's documents, oldest first


async def record_counts(store: Store, session: Session) -> RecordCounts:
    """Where the pool's records came from."""
    return (await _survey(store, session)).counts


async def listing(store: Store, session: Session, after: int, limit: int) -> Duplicates:
    survey = await _survey(store, session)
    joined, doubtful = survey.joined[after : after + limit], survey.doubtful[after : after + limit]
    stored = await finding.fields(store, session.keys.documents, [*joined, *sum(doubtful, ())])
    papers = {
        row: [
            Record(id=each["id"], text=each["text"], metadata=each["metadata"], file=survey.files_of(each)[0])
            for each in records_in(orjson.loads(document))
        ]
        for row, document in stored.items()
    }
    return Duplicates(
        records=survey.counts,
        joins=[papers[row] for row in joined if row in papers],
        doubtful=[[papers[row][0] for row in pair] for pair in doubtful if papers.keys() >= set(pair)],
        joins_in_all=len(survey.joined),
        doubtful_in_all=len(survey.doubtful),
        next=after + limit if after + limit < max(len(survey.joined), len(survey.doubtful)) else None,
    )


async def _survey(store: Store, session: Session) -> _Survey:
    await batches.wait(store, session.keys)
    state = session.version, *await store.redis.hmget(session.keys.session, "revision", "rows", "pool")
    if not (survey := _surveys.get(state)):
        survey = _surveys[state] = await _new_survey(store, session)
        for old in list(_surveys)[:-SURVEYS_KEPT]:
            del _surveys[old]
    return survey


async def _new_survey(store: Store, session: Session) -> _Survey:
    keys, doubts = session.keys, list[tuple[int, str]]()
    survey = _Survey(await finding.file_names(store, keys))

    def visit(row: int, document: Stored) -> None:
        if row < 0:
            return
        for record in records_in(document):
            survey.by_file.update(survey.files_of(record))
            survey.duplicates += rows_in(record)
        survey.duplicates -= 1
        survey.joined += [row] if "duplicates" in document else []
        doubts.extend((row, id) for id in document.get("maybe", ()))

    await finding.visit_documents(store, keys, visit)
    for blank in (await finding.blanks(store, keys)).values():
        survey.by_file.update(survey.files_of(blank))
        survey.without_text += 1
    rows = await finding.fields(store, keys.ids, [id for _, id in doubts])
    pairs = {tuple(sorted({row, int(rows[id].split()[0])})) for row, id in doubts if id in rows}
    survey.doubtful = sorted(pair for pair in pairs if len(pair) == 2 and pair[0] >= 0)
    return survey
