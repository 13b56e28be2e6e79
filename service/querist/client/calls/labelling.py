"""Queries, answers and the label log."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from querist.client.calls.base import PAGE, SessionCalls
from querist.client.transfer import lines
from querist.schemas.labelling import Queries
from querist.schemas.labels import Event, Labelled, Team
from querist.sessions.documents import Label


class LabellingCalls(SessionCalls):
    def queries(self, annotator: str, count: int = 1, wait: float = 0) -> Queries:
        return Queries(**self._post("/queries", annotator=annotator, count=count, wait=wait))

    def label(self, annotator: str, labels: Mapping[str, Label]) -> int:
        """`labels` maps document ids to labels. Returns how many were accepted, like `skip` and `retract`."""
        return self._answer(annotator, [{"id": id, "label": label} for id, label in labels.items()])

    def skip(self, annotator: str, *ids: str) -> int:
        return self._answer(annotator, [{"id": id, "skip": True} for id in ids])

    def retract(self, annotator: str, *ids: str) -> int:
        return self._answer(annotator, [{"id": id, "retract": True} for id in ids])

    def release(self, annotator: str, ids: Sequence[str] | None = None) -> int:
        """Hands back those leases, or all of the annotator's."""
        return int(self._post("/releases", annotator=annotator, ids=ids)["released"])

    def labels(self) -> Iterator[Labelled]:
        return map(Labelled.model_validate_json, lines(self.stream("labels")))

    def events(self, after: int = 0) -> Iterator[Event]:
        """The label log to its present end. To follow it, call again with the last event's `cursor`."""
        while events := self._get("/events", after=after, limit=PAGE)["events"]:
            yield from (Event(**each) for each in events)
            after = events[-1]["cursor"]

    def annotators(self) -> Team:
        return Team(**self._get("/annotators"))

    def _answer(self, annotator: str, answers: list[dict[str, Any]]) -> int:
        return int(self._post("/labels", annotator=annotator, labels=answers)["accepted"]) if answers else 0
