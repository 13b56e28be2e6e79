"""The annotator's loop: queries out, answers in."""

import asyncio
from collections import Counter
from time import perf_counter

import orjson
from fastapi import Response
from fastapi.exceptions import RequestValidationError
from pydantic import SkipValidation, ValidationError

from querist.errors import Forbidden
from querist.runtime.metrics import ANSWERS, QUERIES, QUERY_SECONDS
from querist.schemas.labelling import Accepted, Answers, Poll, Queries, Release, Released
from querist.sessions.votes import action_of
from querist.store import labelling
from querist.store.labelling import Answer, NotYet
from querist_api.auth import Caller, Labeller, SessionId, make_router
from querist_api.polling import waiting

router = make_router("/v1/sessions/{session}", "labelling")
INLINE_BYTES = 2**15  # a larger body is checked in a thread, so that other requests go on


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
async def add_labels(session: SessionId, body: SkipValidation[Answers], caller: Labeller) -> Accepted:
    """Stores all of the labels or none, and answers once they are on disk. Honours `Idempotency-Key`."""
    if len(await caller.request.body()) > INLINE_BYTES:
        annotator, answers, actions = await asyncio.to_thread(_read_answers, body, caller)
    else:
        annotator, answers, actions = _read_answers(body, caller)
    reviewer = caller.permissions.role != "annotator"
    await labelling.label(caller.store, session, annotator, answers, await caller.once(), reviewer=reviewer)
    for action, amount in actions.items():
        caller.services.recorder.count(ANSWERS, action, amount=amount)
    return Accepted(accepted=len(answers))


def _read_answers(unchecked: object, caller: Caller) -> tuple[str, list[Answer], Counter[str]]:
    """The annotator, their answers, and how many of each action those are, with weak labels apart."""
    try:
        body = Answers.model_validate(unchecked)
    except ValidationError as error:
        raise RequestValidationError(error.errors()) from None
    caller.check_annotator(body.annotator)
    if caller.permissions.role == "annotator" and (body.weak or any(each.final for each in body.labels)):
        what = "weak labels" if body.weak else "final decisions"
        raise Forbidden(f"Only writers and admins may give or withdraw {what}.")
    answers = [
        Answer(each.id, each.kind(body.weak), each.label, each.confidence, each.note or None)
        for each in body.labels
    ]
    actions = Counter[str]("weak" if each.kind == "weak" else action_of(each.kind) for each in answers)
    return body.annotator, answers, actions


@router.post("/releases")
async def release_leases(session: SessionId, body: Release, caller: Labeller) -> Released:
    caller.check_annotator(body.annotator)
    found = await caller.session(session)
    return Released(released=await labelling.release(caller.store, found, body.annotator, body.ids))
