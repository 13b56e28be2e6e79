"""The cells that Querist adds to each row of the table."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import Any, Self

import numpy as np

from querist.engine.prediction_task import Pin, TableReply, TableRequest
from querist.engine.predictions import as_labels
from querist.errors import Conflict, NoModel
from querist.formats import columns
from querist.schemas.models import LATEST, ModelName
from querist.sessions.votes import HUMAN, IMPORT, Classes, Verdict, Votes, Weights
from querist.store import table as stored
from querist.store.store import Session
from querist.store.weights import vote_weights
from querist_api.predictor import saved_version, until_ready
from querist_api.services import Services

Cells = dict[str, Any]  # by column
PART = 512  # rows of one task, if a saved version must read their texts


class TableLabels:
    """People's labels are read from the store, and the others from one pinned table in a worker."""

    def __init__(
        self, services: Services, session: Session, votes: dict[int, Votes], precision: float | None
    ):
        self._services, self._session, self._votes, self._precision = services, session, votes, precision
        self._settings = session.definition.settings
        self._verdicts = self._judged({})
        # A team's labels may be too unsure for a precision, which the worker knows.
        self._alone = len({name for each in votes.values() for name in each.people}) < 2
        self._request = TableRequest(precision=precision)
        self._pin: Pin | None = None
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
        await until_ready(services, session.id, wait, insist=not final)
        with suppress(NoModel):
            labels._pin = (await labels._call([])).pin
            labels.model = saved.version if saved else LATEST
        if weights := await vote_weights(store, session):  # now that the rounds have caught up
            labels._verdicts = labels._judged(weights)
        return labels

    def _judged(self, weights: Weights) -> dict[int, Verdict]:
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
        if not self._pin or not rows:
            return {row: self._without_model(row) for row in rows}
        size = PART if self._request.saved else len(rows)
        replies = [await self._call(rows[start : start + size]) for start in range(0, len(rows), size)]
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

    async def _call(self, rows: Sequence[int]) -> TableReply:
        request = self._request.model_copy(update={"rows": list(rows), "pin": self._pin})
        result = await self._services.tasks.call(
            "label_rows", self._session.id, not self._pin, request=request.model_dump()
        )
        if not self._pin and result.status.definition.keys != self._session.definition.keys:
            raise Conflict("The classes were changed during this request. Start it again.")
        return TableReply.model_validate(result.value)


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
