"""Reading the body of an upload or a preview without holding up other requests."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any, TypeVar

from querist import limits
from querist.errors import Invalid
from querist.formats import ReadOptions, isolated
from querist.formats.bodies import Body
from querist.formats.unpack import is_packed
from querist.schemas.uploads import FileOptions
from querist.sessions.votes import IMPORT, WEAK_IMPORT, UploadKind, is_reserved
from querist.store import uploads
from querist.store.store import Session
from querist_api.auth import Caller

T = TypeVar("T")
KINDS: dict[str, UploadKind] = {"verified": "verified", "weak": "weak"}
# Up to here a body is read in a thread, as the client's chunks are. Starting a process takes about 0.3 s;
# a thread shares the GIL with every other request.
SMALL_BYTES, SMALL_VALUES = 10 * 2**20, 1_000_000
_PROCESSES = ThreadPoolExecutor(1, "reader")  # one at a time, so that their memory does not add up
_THREADS = ThreadPoolExecutor(2, "small-reader")


def label_source(caller: Caller, query: FileOptions) -> tuple[UploadKind, str]:
    """The kind of the upload's labels, and the name of their source."""
    kind = KINDS.get(query.labels, "import")
    source = (query.source or WEAK_IMPORT) if kind == "weak" else IMPORT
    if query.source and kind != "weak":
        raise Invalid("Only weak labels have a source. Add `labels=weak`, or leave `source` out.")
    if query.source and is_reserved(source):
        raise Invalid(f"The name {source!r} stands for labels that came with documents. Use another.")
    if kind == "weak":
        caller.check_annotator(source)
    return kind, source


async def read_options(caller: Caller, query: FileOptions, session: Session | None) -> ReadOptions:
    said = "text_column", "id_column", "label_column", "sheet", "header", "encoding", "label_map"
    options = ReadOptions(
        **{name: getattr(query, name) for name in said},
        confidence_column=query.confidence_column,
        ignore_labels=query.labels == "ignore",
        max_bytes=limits.BODY_BYTES,
        max_rows=limits.DOCUMENTS_PER_REQUEST,
        max_values=limits.VALUES_PER_REQUEST,
    )
    if session is None:
        return options
    settings = session.definition.settings
    return replace(
        options,
        classes=settings.class_names,
        former_classes=session.definition.former_names,
        sought=None if settings.sought is None else settings.class_names[settings.sought],
        multi_label=settings.multi_label,
        vectors=session.definition.recipe.featurizer.vectors,
        layouts=await uploads.remembered(caller.store, session),
        text_optional=await uploads.has_documents(caller.store, session),
    )


async def read_body(caller: Caller, filename: str | None, read: Callable[..., T], *arguments: Any) -> T:
    data = await caller.request.body()
    body, run = (
        Body(data, caller.request.headers.get("content-type"), filename),
        asyncio.get_running_loop().run_in_executor,
    )
    if len(data) <= SMALL_BYTES and await run(_THREADS, _is_light, data):
        return await run(_THREADS, read, body, *arguments)
    return await run(_PROCESSES, isolated.call, limits.READ_BYTES + 2 * len(data), read, body, *arguments)


def _is_light(data: bytes) -> bool:
    """Whether the body is plain, and has few rows and values however it is read."""
    rows = sum(map(data.count, (b"\n", b"\r", b"{", b"[", b"<")))
    return not is_packed(data) and 20 * rows + sum(map(data.count, (b",", b";", b"\t", b"|"))) <= SMALL_VALUES
