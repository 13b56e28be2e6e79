"""Stored documents as a space's inputs. No text is encoded twice."""

from collections.abc import Sequence

import numpy as np

from querist.features.arrays import Ids
from querist.features.encoder import load_encoder
from querist.features.transform import Inputs
from querist.runtime.metrics import ENCODED
from querist.store.epochs import keep_embeddings, known_embeddings
from querist.store.records import Stored, embedding_field, parse_vector
from querist_workers.context import Context

PAGE = 2_000


def read_inputs(
    context: Context, session: str, rows: Sequence[int], encoder: str | None
) -> tuple[Ids, Inputs]:
    """The rows that still exist, and their inputs."""
    documents = context.fleet.documents(session, rows)
    listed = list(documents.items())
    texts = [document["text"] for document in documents.values()]
    vectors = [parse_vector(each["vector"]) for each in documents.values() if each["vector"] is not None]
    embeddings = None
    if encoder:
        pages = [_embed(context, session, listed[i : i + PAGE], encoder) for i in range(0, len(listed), PAGE)]
        embeddings = np.concatenate(pages) if pages else load_encoder(encoder).encode([])
    return np.fromiter(documents, np.int64), Inputs(
        texts, embeddings, vectors if len(vectors) == len(texts) else None
    )


def _embed(context: Context, session: str, documents: list[tuple[int, Stored]], encoder: str) -> np.ndarray:
    fields = [embedding_field(document["text"]) for _, document in documents]
    first = dict(zip(fields, documents, strict=True))
    known, lacking = known_embeddings(context.fleet, session, encoder, list(first))
    if new := [field for field in first if field not in known]:
        known |= zip(
            new, load_encoder(encoder).encode([first[field][1]["text"] for field in new]), strict=True
        )
        context.recorder.count(ENCODED, amount=len(new))
    if lacking:
        keep_embeddings(context.fleet, session, encoder, [(first[f][0], f, known[f]) for f in lacking])
    return np.stack([known[field] for field in fields])
