"""What a file holds, before there is a session for it."""

import asyncio
from collections import Counter
from typing import Annotated

from fastapi import Query

from querist import limits
from querist.formats import ReadFile, ReadOptions, read_bytes
from querist.schemas.uploads import Excerpt, FoundClass, Preview, PreviewOptions
from querist.sessions.settings import fold
from querist_api.auth import Writer, make_router

router = make_router("/v1", "documents")
SHOWN_DOCUMENTS, SHOWN_CHARACTERS = 3, 300
FILE_BODY = {"required": True, "content": {"application/octet-stream": {}}}


@router.post("/previews", openapi_extra={"requestBody": FILE_BODY})
async def preview_file(caller: Writer, query: Annotated[PreviewOptions, Query()]) -> Preview:
    """Reads a file as an upload would, and stores nothing."""
    options = ReadOptions(
        **query.model_dump(exclude={"filename", "labels"}),
        ignore_labels=query.labels == "ignore",
        max_bytes=limits.BODY_BYTES,
        max_rows=limits.DOCUMENTS_PER_REQUEST,
    )
    body, content_type = await caller.request.body(), caller.request.headers.get("content-type")
    return await asyncio.to_thread(
        lambda: _preview(
            read_bytes(body, content_type=content_type, filename=query.filename, options=options)
        )
    )


def _preview(read: ReadFile) -> Preview:
    labels = [document.label for document in read.documents if document.label is not None]
    spellings: dict[str, str] = {}
    counts = Counter(
        spellings.setdefault(fold(name), name)
        for label in labels
        for name in ([label] if isinstance(label, str) else label)
    )
    return Preview(
        documents=len(read.documents),
        labelled=len(labels),
        empty=read.empty,
        multi_label=any(isinstance(label, list) for label in labels),
        classes=[FoundClass(name=name, labels=count) for name, count in counts.most_common(limits.CLASSES)],
        first=[
            Excerpt(text=document.text[:SHOWN_CHARACTERS], label=document.label)
            for document in read.documents[:SHOWN_DOCUMENTS]
        ],
    )
