"""The report of a search."""

import asyncio
from typing import Literal

from fastapi import Response

from querist.errors import Conflict
from querist.features.encoder_spec import EncoderSpec
from querist.formats.flow_diagram import flow_diagram
from querist.quality.search.flow import flow
from querist.quality.search.methods_text import methods_text
from querist.schemas.prisma import Prisma
from querist.store import duplicates, labelling, sessions
from querist.store.weights import vote_weights
from querist_api.auth import SessionId, Writer, make_router
from querist_api.predictor import until_learnt
from querist_api.routes.quality import get_quality
from querist_api.streams import attachment, documented

router = make_router("/v1/sessions/{session}", "results")
SVG = "image/svg+xml"
ROUND_SECONDS = 20  # to wait until the stopping test has seen the latest answers


@router.get("/prisma", response_model=Prisma, responses=documented(SVG))
async def get_prisma(
    session: SessionId, caller: Writer, format: Literal["json", "svg"] = "json"
) -> Prisma | Response:
    """What became of each record of a search, with a paragraph on the methods, or as a flow diagram."""
    found = await caller.session(session)
    settings = found.definition.settings
    if not settings.find:
        raise Conflict(f"Session {session!r} is not a search. Set `find` to the class that you look for.")
    await until_learnt(caller.services, session, ROUND_SECONDS)
    votes = list((await labelling.votes(caller.store, found)).values())
    records = await duplicates.record_counts(caller.store, found)
    weights = await vote_weights(caller.store, found)
    counts = await asyncio.to_thread(
        flow, settings, votes, weights, records.by_file, records.duplicates, records.without_text
    )
    if format == "svg":
        return Response(flow_diagram(counts), media_type=SVG, headers=attachment(f"{session}-prisma.svg"))
    quality, status = await get_quality(session, caller), await sessions.status(caller.store, session)
    encoders = [EncoderSpec.parse(name).source for name in (status.live or status).encoders]
    methods = methods_text(settings.find, counts, votes, quality, found.definition.recipe.choices, encoders)
    return Prisma(**dict(counts), methods=methods)
