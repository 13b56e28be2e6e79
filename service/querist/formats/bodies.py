"""The body of an upload or a preview, read and checked. These functions may run in a process of their own."""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple, TypeVar

import orjson
from pydantic import BaseModel, ValidationError

from querist import limits
from querist.errors import Conflict, Invalid, Malformed
from querist.faults import describe
from querist.formats.columns import find_columns
from querist.formats.fields import ReadFile, rows_of
from querist.formats.objects import check_values, parse_json
from querist.formats.options import ReadOptions
from querist.formats.reader import open_bytes, require_rows
from querist.formats.records import Records, drained
from querist.formats.tools import from_tools
from querist.schemas.uploads import FILE_NAME_CHARACTERS, Excerpt, FoundClass, Preview, Upload
from querist.sessions.documents import FileDocument, names_in
from querist.sessions.joining import join
from querist.sessions.references import Reference, holds_references
from querist.sessions.settings import fold
from querist.sessions.uploads import Checked, Names, Placed

Model = TypeVar("Model", bound=BaseModel)
SHOWN_DOCUMENTS, SHOWN_ROWS, SHOWN_COLUMNS, SHOWN_CHARACTERS = 3, 5, 1_000, 300
_ENVELOPE = re.compile(rb'\s*\{\s*"documents"\s*:')
_JSON_FILE = re.compile(
    rb"[\x1f\xef\xfe\xff]|\s*\[|\s*\{.*\n\s*\{"
)  # gzip, a byte-order mark, a list, or lines


class Body(NamedTuple):
    data: bytes
    content_type: str | None
    filename: str | None


def read_upload(body: Body, options: ReadOptions) -> Checked:
    """JSON that is neither a list nor lines of objects was meant to be `{documents}`, and gets its errors."""
    several = (body.content_type or "").startswith("multipart/")
    read = ReadFile(name="" if several else (body.filename or "")[:FILE_NAME_CHARACTERS])
    said_json = (body.content_type or "").partition(";")[0] == "application/json"
    if not body.filename and (_ENVELOPE.match(body.data) or (said_json and not _JSON_FILE.match(body.data))):
        rows, place = _envelope_rows(body.data, options, read), "documents.{}"
    else:
        records = from_tools(require_rows(open_bytes(*body, options)), options)
        rows, place = rows_of(records, options, read), "Row {}"
    return read.check(options.classes, bool(options.multi_label), options.vectors, place, rows)


def _envelope_rows(data: bytes, options: ReadOptions, read: ReadFile) -> Iterator[Placed]:
    """Documents are validated one by one, since all at once take several times their size."""
    check_values(data, options)
    try:
        envelope = parse_json(data)
    except ValueError as error:
        raise Malformed(f"The body is not valid JSON: {error}.") from None
    sent = envelope.get("documents") if isinstance(envelope, dict) else None
    if not isinstance(sent, list) or len(sent) > limits.DOCUMENTS_PER_REQUEST:
        _validated(Upload, envelope)  # raises
    rest = _validated(Upload, envelope | {"documents": []})
    read.layout, read.name, read.blanks = rest.layout, rest.filename, rest.blank_rows if rest.layout else []
    for index, fields in enumerate(drained(envelope["documents"])):
        document = _validated(FileDocument, fields, "documents", index)
        if read.layout and not document.placement:
            raise Invalid(f"documents.{index} has no `placement`, which goes with a `layout`.")
        names_another = bool(options.text_optional and document.id and not document.text)
        names_another &= "text" not in fields or document.placement is not None
        if not (options.vectors or names_another or "text" in fields):
            raise Invalid(f"documents.{index} has no `text`.")
        if not (options.vectors or names_another or document.text.strip()):
            read.empty += 1
        elif options.ignore_labels:
            yield index, document.model_copy(update={"label": None}), document.placement
        else:
            yield index, document, document.placement


def _validated(model: type[Model], value: object, *place: str | int) -> Model:
    try:
        return model.model_validate(value)
    except ValidationError as error:
        raise Invalid(describe([each | {"loc": place + each["loc"]} for each in error.errors()])) from None


def preview(body: Body, options: ReadOptions, lenient: bool) -> tuple[Preview, Checked | None]:
    """What the file holds, and its upload unless that has a problem.

    Without classes in `options`, it is read for a session that has the file's labels as its classes.
    """
    records = open_bytes(*body, options)
    shown = Preview(
        sheets=records.sheets,
        sheets_used=records.sheets_used,
        header=records.header,
        encoding=records.encoding,
    )
    try:
        _show_table(records, shown)
        try:
            records = from_tools(require_rows(records), options)
        except Invalid:  # such as two questions: show their columns to choose from
            _show_table(
                from_tools(require_rows(records), replace(options, label_column=None, ignore_labels=True)),
                shown,
            )
            raise
        _show_table(records, shown)
        return shown, _show_documents(records, options, shown)
    except (Invalid, Conflict) as error:
        if not lenient:
            raise
        shown.problem = str(error)
    return shown, None


def _show_table(records: Records, shown: Preview) -> None:
    shown.columns, shown.notes = records.columns[:SHOWN_COLUMNS], records.notes
    shown.rows = [
        [_cell(each.get(name)) for name in shown.columns] for _, each in records.numbered[:SHOWN_ROWS]
    ]


def _show_documents(records: Records, options: ReadOptions, shown: Preview) -> Checked:
    columns = find_columns(records, options)
    shown.text_columns, shown.id_column, shown.label_columns = columns.text, columns.id, columns.labels
    read, spellings, counts = ReadFile(), dict[str, str](), Counter[str]()

    def counted() -> Iterator[Placed]:
        for placed in rows_of(records, options, read):
            document = placed[1]
            shown.documents += 1
            shown.labelled += document.label is not None
            shown.multi_label |= isinstance(document.label, list)
            counts.update(spellings.setdefault(fold(name), name) for name in names_in(document.label))
            if len(shown.first) < SHOWN_DOCUMENTS:
                shown.first.append(Excerpt(text=document.text[:SHOWN_CHARACTERS], label=document.label))
            yield placed

    rows = counted()
    try:  # the reader has seen to it that a single-label file has no lists
        checked = read.check(options.classes or None, True, options.vectors, "Row {}", rows)
        counts = _count_documents(checked, shown, spellings)
    finally:
        deque(rows, 0)  # the counts help to mend a problem too
        shown.empty = read.empty
        shown.classes = [FoundClass(name=name, labels=n) for name, n in counts.most_common(limits.CLASSES)]
    if len(counts) > limits.CLASSES or any(len(name) > limits.NAME_CHARACTERS for name in counts):
        raise Invalid(
            f"the label column holds {len(counts):,} different values, but a session has at most "
            f"{limits.CLASSES:,} classes, of {limits.NAME_CHARACTERS} characters each. "
            "Choose another label column, or none."
        )
    return checked


def _count_documents(upload: Checked, shown: Preview, spellings: dict[str, str]) -> Counter[str]:
    """Counts repeated rows, and the records of one paper, as one. Returns the counts by class."""
    entries = upload.entries
    heads = list(range(len(entries)))
    if upload.layout and holds_references(upload.layout):
        pool = [at for at, entry in enumerate(entries) if entry.role != "test"]
        joined = join([Reference.of(orjson.loads(entries[at].stored)) for at in pool]).heads
        for at, head in zip(pool, joined, strict=True):
            heads[at] = pool[head]
    labels: dict[int, list[Names]] = defaultdict(list)
    for head, entry in zip(heads, entries, strict=True):
        if entry.labels:
            labels[head] += entry.labels
    shown.duplicates = shown.documents - len(set(heads))
    shown.documents, shown.labelled, shown.notes = len(set(heads)), len(labels), upload.notes
    commonest = (
        each[0] if len(each) == 1 else Counter(reversed(each)).most_common(1)[0][0]
        for each in labels.values()
    )
    return Counter(spellings[name] for label in commonest for name in label)


def _cell(value: object) -> str:
    text = "; ".join(map(str, value)) if isinstance(value, list) else "" if value is None else str(value)
    return text[:SHOWN_CHARACTERS]
