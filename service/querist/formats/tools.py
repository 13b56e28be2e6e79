"""Exports of other tools, reduced to plain records."""

import re
from collections.abc import Iterable
from dataclasses import replace
from typing import get_args

from querist.formats import label_studio
from querist.formats.mixed import with_one_text
from querist.formats.options import ReadOptions
from querist.formats.records import Numbered, Record, Records, of_objects
from querist.formats.references.decisions import with_decisions
from querist.formats.references.names import is_web_of_science
from querist.formats.references.standard import lists_references
from querist.sessions.votes import Origin

_FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__(\S+?),?(?:\s+(?:,\s)?|$)")
_PRODIGY_FIELDS = {"answer", "accept", "label", "options", "config", "meta"}


def from_tools(records: Records, options: ReadOptions) -> Records:
    return with_one_text(plain_records(records, options), options)


def plain_records(records: Records, options: ReadOptions) -> Records:
    """With each text still in the column that the file has it in."""
    records = _without_origin(_of_other_tools(records, options))
    if is_web_of_science(records.columns) and not records.text:
        records = replace(records, text=[name for name in ("TI", "AB") if name in records.columns])
    if records.references or lists_references(records.columns):
        return with_decisions(replace(records, references=True), options)
    return records


def _without_origin(records: Records) -> Records:
    """Querist's own exports say who gave each label, which is not metadata of the document."""
    own = {"id", "doc_id", "text", "label", "metadata", "vector", "origin"}
    origins = set(map(str, records.values("origin"))) if "origin" in records.columns else set()
    if not origins or not own.issuperset(records.columns) or not origins <= set(get_args(Origin)):
        return records
    columns = [name for name in records.columns if name != "origin"]
    records = replace(records, columns=columns, verbatim=True, exported=True)
    if "weak" in origins:
        records.notes = [
            *records.notes,
            "Some of these labels were exported as weak labels, not as people's.",
        ]
    return records


def _of_other_tools(records: Records, options: ReadOptions) -> Records:
    columns = set(records.columns)
    if label_studio.is_export(records):
        return label_studio.read_export(records, options)
    if {"Comments", "id", "text"} <= columns and not records.cells:
        return _with(records, _doccano(records))
    if "text" in columns and all(each in ("accept", "reject", "ignore") for each in records.values("answer")):
        if columns & {"label", "accept", "_input_hash", "_task_hash"}:
            return _with(records, _prodigy(records, bool(options.multi_label)))
    elif {"key", "fields"} <= columns and all(isinstance(each, dict) for each in records.values("fields")):
        return _with(
            records, ((n, {"key": each["key"]} | each["fields"]) for n, each in records.numbered)
        )  # Jira
    elif columns == {"text"} and 2 * sum("__label__" in str(each) for each in records.values("text")) > len(
        records.numbered
    ):
        return _with(records, ((n, _fasttext(str(each.get("text")))) for n, each in records.numbered))
    return records


def _with(records: Records, numbered: Iterable[Numbered]) -> Records:
    flat = of_objects(list(numbered))
    return replace(records, numbered=flat.numbered, columns=flat.columns)


def _doccano(records: Records) -> Iterable[Numbered]:
    """doccano writes `[]` for a row that nobody has labelled."""
    own = label_studio.own_id(name for name in records.columns if name != "id")
    for number, row in records.numbered:
        record = {
            name: value for name, value in row.items() if name not in ("Comments", "id") and value != []
        }
        yield number, label_studio.identified(record, own, row.get("id"))


def _prodigy(records: Records, multi_label: bool) -> Iterable[Numbered]:
    """Only an accepted suggestion is a label. One annotator's accepted classes for a text add up."""
    accepted: dict[str, list[object]] = {}
    for number, row in records.numbered:
        record = {
            name: value for name, value in row.items() if name not in _PRODIGY_FIELDS and name[:1] != "_"
        }
        label = row.get("accept", row.get("label")) if row["answer"] == "accept" else None
        if multi_label and label and "accept" not in row:
            so_far = accepted.setdefault(repr((row.get("text"), row.get("_session_id"))), [])
            so_far += [] if label in so_far else [label]
            label = so_far
        yield number, record | {"label": label} | ({"metadata": row["meta"]} if "meta" in row else {})


def _fasttext(line: str) -> Record:
    return {"text": _FASTTEXT_LABEL.sub("", line).strip(), "label": _FASTTEXT_LABEL.findall(line) or None}
