"""The annotator's loop: queries out, answers in."""

from time import perf_counter

import orjson
from fastapi import Response

from querist.runtime.metrics import ANSWERS, QUERIES, QUERY_SECONDS
from querist.schemas.labelling import Accepted, Answers, Poll, Queries, Release, Released
from querist.store import labelling
from querist.store.labelling import Answer, NotYet
from querist_api.auth import Labeller, SessionId, make_router
from querist_api.polling import waiting

router = make_router("/v1/sessions/{session}", "labelling")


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
    answers = [
        Answer(each.id, "skip" if each.skip else "retract" if each.retract else "label", each.label)
        for each in body.labels
    ]
    await labelling.label(caller.store, session, body.annotator, answers, await caller.once())
    for answer in answers:
        caller.services.recorder.count(ANSWERS, answer.kind)
    return Accepted(accepted=len(answers))


@router.post("/releases")
async def release_leases(session: SessionId, body: Release, caller: Labeller) -> Released:
    caller.check_annotator(body.annotator)
    found = await caller.session(session)
    return Released(released=await labelling.release(caller.store, found, body.annotator, body.ids))
