"""Queries, answers and the label log."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal

from querist.client.calls.base import PAGE, SessionCalls
from querist.client.connection import segment
from querist.client.transfer import lines
from querist.errors import Invalid
from querist.schemas.labelling import Queries
from querist.schemas.labels import Event, Labelled, RemovedAnnotator, Team
from querist.sessions.documents import Label

FOLLOW_SECONDS = 10  # of one long poll for events: well within the timeouts of clients and proxies


class LabellingCalls(SessionCalls):
    def queries(self, annotator: str, count: int = 1, wait: float = 0) -> Queries:
        return Queries(**self._post("/queries", annotator=annotator, count=count, wait=wait))

    def label(
        self,
        annotator: str,
        labels: Mapping[str, Label],
        *,
        final: bool = False,
        weak: bool = False,
        confidence: Mapping[str, float] | None = None,
        notes: Mapping[str, str] | None = None,
    ) -> int:
        """`labels` maps document ids to labels. Returns how many were accepted, like `skip` and `retract`.

        `final` labels are decisions, which outrank votes. `weak` ones are a rule's or a model's, and may have
        its `confidence`. That and `notes` go by document id too.
        """
        answers: dict[str, dict[str, Any]] = {id: {"id": id, "label": label} for id, label in labels.items()}
        for name, values in ("confidence", confidence), ("note", notes):
            for id, value in (values or {}).items():
                if id not in answers:
                    raise Invalid(f"{id!r} has a {name}, but no label.")
                answers[id][name] = value
        return self._answer(annotator, list(answers.values()), final, weak)

    def skip(self, annotator: str, *ids: str, note: str | None = None) -> int:
        noted = {"note": note} if note else {}
        return self._answer(annotator, [{"id": id, "skip": True, **noted} for id in ids])

    def none_of_these(self, annotator: str, *ids: str, note: str | None = None) -> int:
        """No class fits these documents. They are asked again once a class is added."""
        noted = {"note": note} if note else {}
        return self._answer(annotator, [{"id": id, "none_of_these": True, **noted} for id in ids])

    def retract(self, annotator: str, *ids: str, final: bool = False, weak: bool = False) -> int:
        """Takes back the annotator's votes or `weak` labels, or the `final` decisions, whoever made them."""
        return self._answer(annotator, [{"id": id, "retract": True} for id in ids], final, weak)

    def release(self, annotator: str, ids: Sequence[str] | None = None) -> int:
        """Hands back those leases, or all of the annotator's."""
        return int(self._post("/releases", annotator=annotator, ids=ids)["released"])

    def labels(self, *, weak: bool = False) -> Iterator[Labelled]:
        """With `weak`, also the documents that have only weak labels."""
        download = self._connection.stream(f"{self._path}/labels", weak=weak or None)
        return map(Labelled.model_validate_json, lines(download))

    def events(self, after: int = 0, *, follow: bool = False) -> Iterator[Event]:
        """The label log after that `cursor`: to its present end, or with `follow`, each event as it comes."""
        wait = FOLLOW_SECONDS if follow else None
        while (page := self._get("/events", after=after, limit=PAGE, wait=wait))["events"] or follow:
            yield from (Event(**each) for each in page["events"])
            after = page["next"]

    def annotators(self) -> Team:
        return Team(**self._get("/annotators"))

    def remove_annotator(self, name: str, *, labels: Literal["keep", "discard"]) -> RemovedAnnotator:
        """Ends that person's keys, unused links and leases in this session, and may retract their answers."""
        path = f"{self._path}/annotators/{segment(name)}"
        return RemovedAnnotator(**self._connection.call("DELETE", path, params={"labels": labels}))

    def _answer(
        self, annotator: str, answers: Sequence[Mapping[str, Any]], final: bool = False, weak: bool = False
    ) -> int:
        if not answers:
            return 0
        listed = [{**each, "final": True} for each in answers] if final else answers
        return int(self._post("/labels", annotator=annotator, labels=listed, weak=weak or None)["accepted"])
