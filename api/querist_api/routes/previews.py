"""What a file holds, before there is a session for it."""

import asyncio
from collections import Counter
from typing import Annotated

from fastapi import Query
from pydantic import BaseModel, Field

from querist import limits
from querist.documents import Label
from querist.formats import ReadFile, ReadOptions, read_bytes
from querist.spec import fold
from querist_api.access import Writer, make_router
from querist_api.routes.uploads import FileOptions

router = make_router("/v1", "documents")
SHOWN_DOCUMENTS, SHOWN_CHARACTERS = 3, 300
FILE_BODY = {"required": True, "content": {"application/octet-stream": {}}}


class PreviewOptions(FileOptions):
    multi_label: bool | None = Field(None, description="By default, whether a row has several labels")


class FoundClass(BaseModel):
    name: str
    labels: int


class Excerpt(BaseModel):
    text: str
    label: Label | None


class Preview(BaseModel):
    documents: int
    labelled: int
    empty: int = Field(description="Rows without text")
    multi_label: bool
    classes: list[FoundClass] = Field(description=f"The {limits.CLASSES:,} commonest, commonest first")
    first: list[Excerpt]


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
