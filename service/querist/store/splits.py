"""A session's labels as a training set and a test set."""

from collections.abc import AsyncIterator
from typing import Any, Literal

import numpy as np
import orjson

from querist.features.arrays import lottery
from querist.sessions.label_log import AUDIT
from querist.sessions.votes import HUMAN
from querist.store import finding, labelling
from querist.store.store import Session, Store

Split = Literal["train", "test"]
Pages = AsyncIterator[list[dict[str, Any]]]


async def audit_sample(store: Store, session: Session) -> set[str]:
    """The ids of the documents in the pool's random order, up to its last answered audit.

    Audits pass over documents that are labelled already, and those tend to be the hard ones. So the audits
    alone would be too easy a test, while this prefix is a uniform sample.
    """
    pages = labelling.log_pages(store, session)
    audits = [entry.row async for page in pages for entry in page if entry.reason == AUDIT]
    if not audits:
        return set()
    size = int(await store.redis.hget(session.keys.session, "rows") or 0)
    tickets = lottery(session.definition.settings.seed, AUDIT, size)
    rows = np.flatnonzero(tickets <= tickets[audits].max()).tolist()
    stored = await finding.fields(store, session.keys.documents, rows)
    return {orjson.loads(document)["id"] for document in stored.values()}


async def only(split: Split, pages: Pages, sample: set[str]) -> Pages:
    """The labelled documents of one split. The test split is the people's labels within `sample`."""
    async for page in pages:
        yield [
            each for each in page if (each["id"] in sample and each["origin"] in HUMAN) == (split == "test")
        ]
