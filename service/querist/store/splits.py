"""A session's labels as a training set and a test set."""

from collections.abc import AsyncIterator
from typing import Any, Literal

import numpy as np
import orjson

from querist.features.arrays import lottery
from querist.quality.evidence.sample import sample_end
from querist.sessions.label_log import AUDIT
from querist.sessions.votes import HUMAN
from querist.store import finding, labelling
from querist.store.store import Session, Store

Split = Literal["train", "test"]
Pages = AsyncIterator[list[dict[str, Any]]]
ANSWERS = "label", "verified", "final", "skip", "delete"  # the events after which a row is not audited


async def audit_sample(store: Store, session: Session) -> set[str]:
    """The ids of the documents in the pool's random order, as far as audits have covered it.

    Audits pass over documents that are labelled already, and those tend to be the hard ones. So the audits
    alone would be too easy a test, while this prefix is a uniform sample.
    """
    pages = labelling.log_pages(store, session)
    entries = [entry async for page in pages for entry in page if entry.row >= 0 and entry.kind in ANSWERS]
    size = int(await store.redis.hget(session.keys.session, "rows") or 0)
    order = np.argsort(lottery(session.definition.settings.seed, AUDIT, size))
    answered = np.isin(order, [entry.row for entry in entries])
    if not (audited := np.isin(order, [entry.row for entry in entries if entry.reason == AUDIT])).any():
        return set()
    rows = order[: sample_end(answered, answered, audited)].tolist()
    stored = await finding.fields(store, session.keys.documents, rows)
    return {orjson.loads(document)["id"] for document in stored.values()}


async def only(split: Split, pages: Pages, sample: set[str]) -> Pages:
    """The labelled documents of one split. The test split is the people's labels within `sample`."""
    async for page in pages:
        yield [
            each for each in page if (each["id"] in sample and each["origin"] in HUMAN) == (split == "test")
        ]
