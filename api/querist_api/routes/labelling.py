"""The annotator's loop: queries out, answers in."""

from time import perf_counter
from typing import Annotated, Any, Literal, Self

import orjson
from fastapi import Response
from pydantic import BaseModel, Field, model_validator

from querist import limits
from querist.documents import DocumentId, Label
from querist.metrics import ANSWERS, QUERIES, QUERY_SECONDS
from querist.spec import Name, Strict
from querist.store import labelling
from querist.store.labelling import Answer, NotYet
from querist_api.access import Labeller, SessionId, make_router
from querist_api.polling import Wait, waiting

router = make_router("/v1/sessions/{session}", "labelling")


class Poll(Strict):
    annotator: Name
    count: int = Field(1, ge=1, le=limits.QUERIES_PER_REQUEST)
    wait: Wait = 0


class Query(BaseModel):
    id: str
    text: str
    suggestion: Label | None
    probabilities: dict[str, float] | None
    reason: str
    metadata: dict[str, Any]


class Queries(BaseModel):
    queries: list[Query]
    fresh: bool
    empty_because: Literal["no_documents", "all_labelled", "all_leased", "only_skipped", "stopped"] | None


class Given(Strict):
    id: DocumentId
    label: Label | None = None
    skip: bool = False
    retract: bool = False

    @model_validator(mode="after")
    def _says_one_thing(self) -> Self:
        if (self.label is not None) + self.skip + self.retract != 1:
            raise ValueError(f"give {self.id!r} exactly one of `label`, `skip: true` and `retract: true`")
        return self

    def answer(self) -> Answer:
        return Answer(self.id, "skip" if self.skip else "retract" if self.retract else "label", self.label)


class Answers(Strict):
    annotator: Name
    labels: Annotated[list[Given], Field(max_length=limits.LABELS_PER_REQUEST, fail_fast=True)]


class Accepted(BaseModel):
    accepted: int


class Release(Strict):
    annotator: Name
    ids: list[DocumentId] | None = Field(None, max_length=limits.QUERIES_PER_REQUEST)


class Released(BaseModel):
    released: int


@router.post("/queries", response_model=Queries)
async def lease_queries(session: SessionId, body: Poll, caller: Labeller) -> Response:
    """Leases the documents most worth labelling to the annotator, their open leases first."""
    caller.check_annotator(body.annotator)
    started, seq = perf_counter(), -1
    async with waiting(caller.services, session, body.wait) as patience:
        while isinstance(
            leased := await labelling.lease(
                caller.store, session, body.annotator, body.count, seq=seq, patient=patience.left
            ),
            NotYet,
        ):
            seq = leased.seq
            await patience.pause(leased.next_expiry)
            if perf_counter() > started + 0.5 and await caller.request.is_disconnected():
                return Response(status_code=204)  # nobody is there to take a lease
    if leased.queries:
        recorder = caller.services.recorder
        recorder.count(QUERIES, str(leased.fresh).lower(), amount=len(leased.queries))
        recorder.observe(QUERY_SECONDS, perf_counter() - started, str(body.wait > 0).lower())
    return Response(orjson.dumps(leased._asdict()), media_type="application/json")


@router.post("/labels")
async def add_labels(session: SessionId, body: Answers, caller: Labeller) -> Accepted:
    """Answers once the labels are on disk. Honours `Idempotency-Key`."""
    caller.check_annotator(body.annotator)
    answers = [given.answer() for given in body.labels]
    await labelling.label(caller.store, session, body.annotator, answers, await caller.once())
    for answer in answers:
        caller.services.recorder.count(ANSWERS, answer.kind)
    return Accepted(accepted=len(answers))


@router.post("/releases")
async def release_leases(session: SessionId, body: Release, caller: Labeller) -> Released:
    caller.check_annotator(body.annotator)
    found = await caller.session(session)
    return Released(released=await labelling.release(caller.store, found, body.annotator, body.ids))
