"""Adding documents, and previews of files."""

from typing import Literal

from pydantic import Field

from querist import limits
from querist.schemas.base import Reply
from querist.sessions.documents import Document, Label
from querist.sessions.settings import Strict


class Upload(Strict):
    documents: list[Document] = Field(max_length=limits.DOCUMENTS_PER_REQUEST, fail_fast=True)


class FileOptions(Strict):
    filename: str | None = Field(None, description="Says what kind of file it is")
    text_column: str | None = None
    id_column: str | None = None
    label_column: str | None = None
    encoding: str | None = None
    labels: Literal["keep", "ignore"] = "keep"


class Added(Reply):
    added: int = 0
    unchanged: int = 0
    empty: int = Field(0, description="Documents without text, which are not stored")


class PreviewOptions(FileOptions):
    multi_label: bool | None = Field(None, description="By default, whether a row has several labels")


class FoundClass(Reply):
    name: str
    labels: int


class Excerpt(Reply):
    text: str
    label: Label | None


class Preview(Reply):
    documents: int
    labelled: int
    empty: int = Field(description="Rows without text")
    multi_label: bool
    classes: list[FoundClass] = Field(description=f"The {limits.CLASSES:,} commonest, commonest first")
    first: list[Excerpt]
