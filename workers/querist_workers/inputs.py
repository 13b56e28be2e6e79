"""Stored documents as the inputs of a feature transform. No text is encoded twice."""

from collections.abc import Sequence

import numpy as np

from querist.engine.fast.term_copy import Reading, TermCopy
from querist.features.arrays import Ids
from querist.features.encoder import load_encoder
from querist.features.transform import Inputs
from querist.runtime.metrics import ENCODED
from querist.store import embeddings
from querist.store.records import Stored, embedding_field, parse_vector
from querist_workers.context import Context

PAGE = 1_000


def read_inputs(
    context: Context, session: str, rows: Sequence[int], encoders: tuple[str, ...]
) -> tuple[Ids, Inputs]:
    """The rows that still exist, and their inputs."""
    documents = context.store.documents(session, rows)
    return np.fromiter(documents, np.int64), _inputs(context, session, list(documents.items()), encoders)


def read_by_copy(context: Context, session: str, copy: TermCopy, rows: Ids) -> tuple[Ids, Reading]:
    """The rows that still exist, and what the copy says of them."""
    documents = context.store.documents(session, rows.tolist())
    listed = list(documents.items())

    def embed(places: Ids, encoders: tuple[str, ...]) -> Inputs:
        return _inputs(context, session, [listed[place] for place in places], encoders)

    return np.fromiter(documents, np.int64), copy.read([each["text"] for _, each in listed], embed)


def _inputs(
    context: Context, session: str, listed: list[tuple[int, Stored]], encoders: tuple[str, ...]
) -> Inputs:
    texts = [each["text"] for _, each in listed]
    vectors = [parse_vector(each["vector"]) for _, each in listed if each["vector"] is not None]
    widths = {name: load_encoder(name).dimensions for name in encoders}
    pages = (
        _embed(context, session, listed[i : i + PAGE], widths)
        for i in range(0, len(listed) if widths else 0, PAGE)
    )
    joined = np.frombuffer(b"".join(pages), np.int8).reshape(len(listed), sum(widths.values()))
    by_encoder = dict(zip(widths, np.hsplit(joined, np.cumsum([*widths.values()], dtype=int)), strict=False))
    return Inputs(texts, by_encoder, vectors if len(vectors) == len(texts) else None)


def _embed(
    context: Context, session: str, documents: list[tuple[int, Stored]], widths: dict[str, int]
) -> bytes:
    store, fields = context.store, [embedding_field(document["text"]) for _, document in documents]
    by_field = dict(zip(fields, documents, strict=True))
    known = embeddings.own(store, session, widths, list(by_field))
    if lacking := [field for field, value in known.items() if len(value) < sum(widths.values())]:
        for field, value in embeddings.shared(store, session, widths, lacking).items():
            known[field] = max(known[field], value, key=len)
        filled = 0
        for name, width in widths.items():
            new = [field for field in lacking if len(known[field]) == filled]
            for field, vector in zip(
                new, load_encoder(name).encode([by_field[f][1]["text"] for f in new]), strict=True
            ):
                known[field] += vector.tobytes()
            filled += width
        context.recorder.count(ENCODED, amount=len(new))
        embeddings.keep(store, session, tuple(widths), [(by_field[f][0], f, known[f]) for f in lacking])
    return b"".join(known[field] for field in fields)
