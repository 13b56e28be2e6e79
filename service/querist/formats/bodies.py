"""The body of an upload or a preview, read and checked. These functions may run in a process of their own."""

import re
from collections import Counter
from dataclasses import replace
from typing import NamedTuple

from pydantic import ValidationError

from querist import limits
from querist.errors import Conflict, Invalid, Malformed
from querist.formats.columns import find_columns
from querist.formats.fields import ReadFile, documents_of
from querist.formats.objects import check_values, parse_json
from querist.formats.options import ReadOptions
from querist.formats.reader import open_bytes, read_bytes, require_rows
from querist.formats.tools import from_tools
from querist.schemas.faults import describe
from querist.schemas.uploads import Excerpt, FoundClass, Preview, Upload
from querist.sessions.documents import names_in
from querist.sessions.settings import fold
from querist.sessions.uploads import Checked

SHOWN_DOCUMENTS, SHOWN_ROWS, SHOWN_CHARACTERS = 3, 5, 300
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
    said_json = (body.content_type or "").partition(";")[0] == "application/json"
    if not body.filename and (_ENVELOPE.match(body.data) or (said_json and not _JSON_FILE.match(body.data))):
        read, place = _read_envelope(body.data, options), "documents.{}"
    else:
        read = read_bytes(body.data, content_type=body.content_type, filename=body.filename, options=options)
        place = "Row {}"
    return read.check(options.classes, bool(options.multi_label), options.vectors, place)


def _read_envelope(data: bytes, options: ReadOptions) -> ReadFile:
    check_values(data, options)
    try:
        upload = Upload.model_validate(parse_json(data))
    except ValidationError as error:
        raise Invalid(describe(error.errors())) from None
    except ValueError as error:
        raise Malformed(f"The body is not valid JSON: {error}.") from None
    read = ReadFile(layout=upload.layout)
    for index, document in enumerate(upload.documents):
        about_another = document.id and options.text_optional and not document.text
        about_another = about_another and (
            "text" not in document.model_fields_set or bool(document.placement)
        )
        if not (options.vectors or about_another or "text" in document.model_fields_set):
            raise Invalid(f"documents.{index} has no `text`.")
        if options.vectors or about_another or document.text.strip():
            read.documents.append(
                document.model_copy(update={"label": None}) if options.ignore_labels else document
            )
            read.rows.append(index)
            read.placements.append(document.placement)
        else:
            read.empty += 1
    return read


def preview(body: Body, options: ReadOptions, lenient: bool) -> Preview:
    """Without classes in `options`, as an upload to a session that has the file's labels as its classes."""
    records = open_bytes(*body, options)
    found: dict[str, object] = {}
    try:
        try:
            records = from_tools(require_rows(records), options)
        except Invalid:  # such as two questions: show their columns to choose from
            records = from_tools(
                require_rows(records), replace(options, label_column=None, ignore_labels=True)
            )
            raise
        columns = find_columns(records, options)
        found = {"text_columns": columns.text, "id_column": columns.id, "label_columns": columns.labels}
        read = documents_of(records, options)
        found |= _summary(read) | {"notes": read.notes}
        classes = options.classes or read.class_names()
        if len(classes) > limits.CLASSES:
            raise Invalid(
                f"the label column holds {len(classes):,} different values, and a session has at most "
                f"{limits.CLASSES:,} classes. Choose another label column, or none."
            )
        multi_label = bool(options.multi_label or found["multi_label"])
        found["notes"] = read.check(classes, multi_label, options.vectors, "Row {}").notes
    except (Invalid, Conflict) as error:
        if not lenient:
            raise
        found["problem"] = str(error)
    shown = records.columns[: limits.CLASSES]
    first = (record for _, record in records.numbered[:SHOWN_ROWS])
    return Preview.model_validate(
        {
            "sheets": records.sheets,
            "sheets_used": records.sheets_used,
            "header": records.header,
            "encoding": records.encoding,
            "columns": shown,
            "rows": [[_cell(record.get(name)) for name in shown] for record in first],
            "notes": records.notes,
        }
        | found
    )


def _summary(read: ReadFile) -> dict[str, object]:
    labels = [document.label for document in read.documents if document.label is not None]
    spellings: dict[str, str] = {}
    counts = Counter(spellings.setdefault(fold(name), name) for label in labels for name in names_in(label))
    return {
        "documents": len(read.documents),
        "labelled": len(labels),
        "empty": read.empty,
        "multi_label": any(isinstance(label, list) for label in labels),
        "classes": [
            FoundClass(name=name, labels=count) for name, count in counts.most_common(limits.CLASSES)
        ],
        "first": [
            Excerpt(text=document.text[:SHOWN_CHARACTERS], label=document.label)
            for document in read.documents[:SHOWN_DOCUMENTS]
        ],
    }


def _cell(value: object) -> str:
    text = "; ".join(map(str, value)) if isinstance(value, list) else "" if value is None else str(value)
    return text[:SHOWN_CHARACTERS]
