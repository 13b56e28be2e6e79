"""The cells that Querist adds to each row of the table."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import Any, Self

import numpy as np

from querist.engine.prediction_task import Opening, ReadReply, ReadRequest, TableReply, TableRequest
from querist.engine.predictions import as_labels
from querist.errors import Conflict, NoModel
from querist.formats import columns
from querist.schemas.models import LATEST, ModelName
from querist.schemas.quality import Accuracy
from querist.sessions.votes import HUMAN, IMPORT, Classes, Verdict, Votes, Weights
from querist.store import downloads, monitoring
from querist.store import table as stored
from querist.store.store import Session
from querist.store.weights import vote_weights
from querist_api.predictor import saved_version, until_ready
from querist_api.services import Services

Cells = dict[str, Any]  # by column
PART = 512  # rows of one task, if their texts must be read
# Parts for each bulk worker that are under way: more get a larger share of its time beside its other work.
AHEAD, MOST_AHEAD = 3, 24


class TableLabels:
    """People's labels are read from the store, and the others from one pinned table in a worker."""

    def __init__(
        self, services: Services, session: Session, votes: dict[int, Votes], precision: float | None
    ):
        self._services, self._session, self._votes, self._precision = services, session, votes, precision
        self._settings = session.definition.settings
        self._verdicts = self._judged(None)
        # A team's labels may be too unsure for a precision, which the worker knows.
        self._alone = len({name for each in votes.values() for name in each.people}) < 2
        self._request = TableRequest(precision=precision)
        self._opening: Opening | None = None
        self.copied: set[int] = set()  # the rows so far that the full model did not read
        self.page, self.ahead = stored.PAGE, 1  # rows to ask `cells` for at a time, and how many such calls
        self.model: ModelName | None = None

    @classmethod
    async def pinned(
        cls,
        services: Services,
        session: Session,
        rows: Collection[int],
        precision: float | None,
        wait: float,
        provisional: bool,
        fast: bool,
    ) -> Self:
        """Chooses the model for the whole download of these rows. With `finish` it is always the newest."""
        store, settings = services.store, session.definition.settings
        saved = None if settings.finish else await saved_version(store, session, None)
        labels = cls(
            services, session, {row: each async for row, each in stored.votes(store, session)}, precision
        )
        if saved:
            labels._request = TableRequest(precision=precision, saved=(saved.version, saved.token))
        elif not any(each.weak for each in labels._votes.values()) and not labels._verdicts:
            return labels
        final = provisional or saved or all(map(labels._is_human, rows))
        await until_ready(services, session.id, wait, insist=not final, fast=fast)
        with suppress(NoModel):
            await labels._open(fast, final=fast and not final)
            labels.model = saved.version if saved else LATEST
        if weights := await vote_weights(store, session):  # now that the rounds have caught up
            labels._verdicts = labels._judged(weights)
        return labels

    @property
    def accuracy(self) -> Accuracy | None:
        """With `fast`."""
        return self._opening.accuracy if self._opening else None

    async def _open(self, fast: bool, final: bool) -> None:
        request = self._request.model_dump()
        result = await self._services.tasks.call(
            "open_table", self._session.id, request=request, fast=fast, final=final
        )
        if result.status.definition.keys != self._session.definition.keys:
            raise Conflict("The classes were changed during this request. Start it again.")
        self._opening = opening = Opening.model_validate(result.value)
        self._request = self._request.model_copy(update={"pin": opening.pin})
        if any(opening.unread):
            workers = len(await monitoring.bulk_workers(self._services.store))
            self.page, self.ahead = PART, min(AHEAD * max(workers, 1), MOST_AHEAD)

    async def close(self) -> None:
        """Drops the model that was stored for the bulk workers. If the download breaks off, that expires."""
        if self._opening and self._opening.model:
            await downloads.keep(self._services.store, self._opening.model, seconds=0)

    def _judged(self, weights: Weights | None) -> dict[int, Verdict]:
        verdicts = {
            row: each.verdict(self._settings.multi_label, weights) for row, each in self._votes.items()
        }
        return {row: verdict for row, verdict in verdicts.items() if verdict}

    @property
    def columns(self) -> list[str]:
        optional = {
            columns.SCREENING: self._settings.find,
            columns.ANNOTATORS: True,
            columns.ACCEPTED: self._precision is not None,
            columns.NOTES: any(each.notes for each in self._votes.values()),
        }
        return [*columns.OUTCOME, *(name for name, wanted in optional.items() if wanted)]

    def screening(self, row: int | None) -> str:
        """In a search, what became of a row. Only people read."""
        if row is None or not self._is_human(row):
            return "unread"
        return "found" if self._settings.sought in self._verdicts[row].classes else "excluded"

    async def cells(self, rows: Sequence[int]) -> dict[int, Cells]:
        """Of distinct rows."""
        if not self._opening or not rows:
            return {row: self._without_model(row) for row in rows}
        size = PART if self._request.saved else len(rows)
        replies = [
            await self._call(self._opening, rows[start : start + size]) for start in range(0, len(rows), size)
        ]
        labels = np.frombuffer(bytearray().join(each.labels for each in replies), np.bool_).reshape(
            len(rows), -1
        )
        proba = np.frombuffer(b"".join(each.proba for each in replies), "<f4").reshape(labels.shape)
        accepted = np.frombuffer(b"".join(each.accepted for each in replies), np.bool_).tolist()
        for place, row in enumerate(rows):
            if self._is_human(row) or (row < 0 and row in self._verdicts):
                labels[place] = False
                labels[place, list(self._verdicts[row].classes)] = True
        if self._settings.multi_label:  # the probability of the least certain yes or no
            certainty = np.where(labels, proba, 1 - proba).min(axis=1)
        else:
            certainty = proba[labels]
        names, rounded = as_labels(self._settings, labels), certainty.astype(np.float64).round(4).tolist()
        found = {}
        for place, row in enumerate(rows):
            found[row] = {
                columns.LABEL: names[place],
                columns.SOURCE: "model",
                columns.PROBABILITY: rounded[place],
                columns.ACCEPTED: accepted[place] or (self._is_human(row) and (row < 0 or self._alone)),
                columns.SCREENING: "unread",
            }
            if row in self._votes:
                found[row] |= self._credit(row, tuple(np.flatnonzero(labels[place]).tolist()))
        return found

    def _is_human(self, row: int) -> bool:
        verdict = self._verdicts.get(row)
        return verdict is not None and verdict.origin in HUMAN

    def _without_model(self, row: int) -> Cells:
        votes = self._votes.get(row, Votes())
        verdict: Verdict | None = self._verdicts.get(row) or votes.weak_majority(self._settings.multi_label)
        cells: Cells = {columns.ACCEPTED: self._is_human(row), columns.SCREENING: "unread"}
        cells |= {columns.LABEL: self._session.definition.name(verdict.classes)} if verdict else {}
        return cells | self._credit(row, verdict and verdict.classes)

    def _credit(self, row: int, label: Classes | None) -> Cells:
        """Who gave the row this label, and what people noted."""
        votes = self._votes.get(row, Votes())
        cells: Cells = {
            columns.NOTES: "; ".join(f"{name}: {note}" for name, note in votes.notes.items()) or None
        }
        source, names = _givers(votes, label, self._is_human(row))
        if source:
            cells |= {columns.SOURCE: source, columns.ANNOTATORS: "; ".join(names)}
        if self._is_human(row):
            cells |= {columns.SCREENING: self.screening(row)}
        elif votes.none_fits:  # no machine overrules that either
            cells |= {columns.LABEL: None, columns.PROBABILITY: None, columns.ACCEPTED: False}
            cells |= {columns.SOURCE: "person", columns.ANNOTATORS: "; ".join(sorted(votes.none_fits))}
        return cells

    async def _call(self, opening: Opening, rows: Sequence[int]) -> TableReply:
        tasks, session, unread = self._services.tasks, self._session.id, _among(opening.unread, rows)
        request = self._request.model_copy(update={"rows": list(rows), "read": unread})
        if unread:
            if opening.model:
                await downloads.keep(self._services.store, opening.model, downloads.MODEL_SECONDS)
            copied = _among(opening.copied, unread)
            reading = ReadRequest(rows=unread, copied=copied, saved=request.saved, model=opening.model)
            read = ReadReply(**await tasks.call_bulk("read_rows", session, request=reading.model_dump()))
            request = request.model_copy(update={"proba": read.proba})
            self.copied.update(read.copied)
        result = await tasks.call("label_rows", session, False, request=request.model_dump())
        return TableReply.model_validate(result.value)


def _among(bitmap: bytes, rows: Sequence[int]) -> list[int]:
    return [row for row in rows if 0 <= row < 8 * len(bitmap) and bitmap[row >> 3] & (128 >> (row & 7))]


def _givers(votes: Votes, label: Classes | None, human: bool) -> tuple[str | None, list[str]]:
    """The kind of source behind a label, and the names of those that gave it. None if only the model did."""
    if votes.final:
        return "person", [votes.final.annotator]
    if human:  # with several classes, the majority's label may be nobody's own
        return "person", [name for name, vote in votes.human.items() if vote == label] or list(votes.human)
    weak = sorted(name for name, vote in votes.weak.items() if vote == label)
    if label in votes.imports:
        return "import", [IMPORT, *weak]
    return "weak" if weak else None, weak
