"""Adding documents, and previews of files."""

from typing import Annotated, Literal

from pydantic import Field, Json

from querist import limits
from querist.schemas.base import Reply
from querist.sessions.documents import BlankRow, FileDocument, Label, Layout
from querist.sessions.matching import Doubtful
from querist.sessions.settings import Name, Strict

FILE_NAME_CHARACTERS = 255
LabelsAre = Literal["keep", "ignore", "verified", "weak"]


class Upload(Strict):
    documents: list[FileDocument] = Field(max_length=limits.DOCUMENTS_PER_REQUEST, fail_fast=True)
    layout: Layout | None = Field(None, description="Set by the client for the rows of a file")
    blank_rows: list[BlankRow] = Field(
        [],
        max_length=limits.DOCUMENTS_PER_REQUEST,
        fail_fast=True,
        description="Likewise: its rows without text",
    )
    filename: str = Field("", max_length=FILE_NAME_CHARACTERS, description="Likewise")


class FileOptions(Strict):
    filename: str | None = Field(None, description="Says what kind of file it is")
    sheet: list[str] = Field([], description="Of a workbook; repeat it to read several")
    header: bool | None = Field(None, description="False if the first row is data")
    text_column: list[str] = Field([], description="Repeat it to join several")
    id_column: str | None = Field(None, description="`-` for none")
    label_column: list[str] = Field([], description="`-` for none; repeat it for a column for each class")
    confidence_column: str | None = Field(None, description="Of weak or unverified labels, from 0 to 1")
    encoding: str | None = None
    labels: LabelsAre = Field(
        "keep", description="`verified` if people gave them, `weak` if a rule or a model did"
    )
    doubtful: Doubtful | None = Field(None, description="What to do with rows that the session may have")
    source: Name | None = Field(None, description="The rule or model behind weak labels")
    label_map: Annotated[
        Json[dict[str, str | None]] | None, Field(description="The file's labels to classes")
    ] = None


class Added(Reply):
    added: int = 0
    labelled: int = Field(0, description="Documents that were there already, and got a label")
    updated: int = Field(0, description="Documents that were there already, and whose metadata changed")
    unchanged: int = Field(0, description="The other rows, repeats among them")
    duplicates: int = Field(0, description="References that were joined to another record of their paper")
    doubtful_pairs: int = Field(0, description="Pairs of references that may be one paper")
    empty: int = Field(0, description="Rows without text, which are no documents")
    notes: list[str] = Field([], description="What was left out or is in doubt")

    def __add__(self, other: "Added") -> "Added":
        """The reply to two chunks of an upload."""
        counts = {name: count + getattr(other, name) for name, count in self if name != "notes"}
        return Added(**counts, notes=list(dict.fromkeys(self.notes + other.notes)))


class Layouts(Reply):
    layouts: list[Layout] = Field(description="Of the session's files, newest first")
    has_references: bool = Field(False, description="Whether one of them was a file of references")
    former_classes: dict[str, str] = Field({}, description="The class that each earlier name now stands for")


class PreviewOptions(FileOptions):
    multi_label: bool | None = Field(None, description="By default, whether a row has several labels")
    session: str | None = Field(None, description="Read it as an upload to this session")
    lenient: bool = Field(False, description="Answer with `problem` and the first rows, instead of an error")


class FoundClass(Reply):
    name: str
    labels: int


class Excerpt(Reply):
    text: str
    label: Label | None


class Preview(Reply):
    documents: int = 0
    labelled: int = 0
    duplicates: int = Field(0, description="Rows that repeat a document, or are further records of a paper")
    outcome: Added | None = Field(None, description="With `session`: the reply that the upload would get")
    doubtful: int = Field(0, description="With `session`: rows that it may have; see the option `doubtful`")
    empty: int = Field(0, description="Rows without text")
    multi_label: bool = False
    classes: list[FoundClass] = Field([], description=f"The {limits.CLASSES:,} commonest, commonest first")
    first: list[Excerpt] = Field([], description="The first documents")
    sheets: list[str]
    sheets_used: list[str]
    header: bool
    encoding: str | None
    columns: list[str] = Field([])
    rows: list[list[str]] = Field([], description="The first rows, with long cells cut short")
    text_columns: list[str] = Field([])
    id_column: str | None = None
    label_columns: list[str] = Field([])
    notes: list[str] = Field([])
    problem: str | None = Field(None, description="Why an upload would be refused")
