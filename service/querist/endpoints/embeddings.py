"""A call for the embeddings of some texts."""

from collections.abc import Sequence
from time import sleep

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field, FiniteFloat

from querist.endpoints.server import CallFailed, Server

EMBEDDING_SECONDS = 60
ATTEMPTS = 3
PATIENCE_SECONDS = 5  # the longest `Retry-After` that is waited out here, while other work queues behind
SHORTEST_CUT = 64  # characters; a server that finds these too long takes no text


class _Embedding(BaseModel):
    index: int = 0
    embedding: list[FiniteFloat] = Field(min_length=1, max_length=16_384)


class _Embeddings(BaseModel):
    data: list[_Embedding]


def embed(server: Server, texts: Sequence[str]) -> NDArray[np.float32]:
    """(texts, dimensions). A batch that is refused is halved, and a text that is too long is cut by half."""
    try:
        return _request(server, texts)
    except CallFailed as failure:
        if len(texts) > 1 and failure.cause in ("too_long", "rejected"):
            halves = [embed(server, half) for half in (texts[: len(texts) // 2], texts[len(texts) // 2 :])]
            return np.vstack(halves)
        if failure.cause == "too_long" and len(texts[0]) > SHORTEST_CUT:
            return embed(server, [texts[0][: len(texts[0]) // 2]])
        raise


def _request(server: Server, texts: Sequence[str], attempts: int = ATTEMPTS) -> NDArray[np.float32]:
    body = {"input": [text if text.strip() else "-" for text in texts]}  # OpenAI refuses empty ones
    try:
        data = server.post("/embeddings", body, _Embeddings, EMBEDDING_SECONDS).data
    except CallFailed as failure:
        passing = failure.cause in ("rate_limited", "overloaded") and failure.pause <= PATIENCE_SECONDS
        if not passing or attempts == 1:
            raise
        sleep(failure.pause or 0.5)
        return _request(server, texts, attempts - 1)
    if len(data) != len(texts) or len({len(each.embedding) for each in data}) != 1:
        raise server.failure("wrong_address")
    return np.array([each.embedding for each in sorted(data, key=lambda each: each.index)], np.float32)
