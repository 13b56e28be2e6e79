"""Several files as one table: all the records of exports, and a row for each mail, PDF, Word or text file."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePosixPath
from typing import NamedTuple

from querist.errors import Invalid
from querist.formats.columns import USUAL_NAMES, Columns, find_columns, plain
from querist.formats.options import ReadOptions
from querist.formats.records import Records, RowOf, drained
from querist.formats.tools import from_tools
from querist.sessions.settings import fold

SOURCE_FILE = "source_file"  # the column that names the export a reference came from
_SPLITS = {"train", "test"}
_ABOUT = re.compile(r"(?i)readme|licen[cs]e|copying|changelog")  # files that describe a data set
_TITLES = {"TI", *(name for group in USUAL_NAMES["title"] for name in group)}
_MOST_NOTES, _MOST_NAMED = 10, 50


class Part(NamedTuple):
    path: PurePosixPath
    records: Records
    is_export: bool  # a table or references, as opposed to files that are documents themselves


def joined(parts: Sequence[Part], left_out: list[str], options: ReadOptions) -> Records:
    """Exports come first, in the order given, and then the documents by name."""
    documents = sorted((part for part in parts if not part.is_export), key=lambda part: str(part.path))
    tables: list[tuple[Records, Columns]] = []
    about = [part for part in documents if _ABOUT.fullmatch(part.path.stem)]
    for path, records, _ in (part for part in parts if part.is_export and part.records.numbered):
        try:
            records = from_tools(records, options)
            columns = find_columns(records, options)
            tables.append((_marked(records, path, records.references), columns))
        except Invalid as error:
            if len(documents) == len(about):
                raise Invalid(f"{path}: {error}") from error
            left_out.append(str(path))  # such as an index of the documents
    if tables:
        documents = [part for part in documents if not _ABOUT.fullmatch(part.path.stem)]
        left_out += [str(part.path) for part in about]
    if documents:
        records = _of_documents(documents, options)
        tables.append((records, find_columns(records, options)))
    whole = _concatenated(tables) if tables else Records([], [])
    if len(whole.notes) > _MOST_NOTES:
        whole.notes[_MOST_NOTES:] = [f"There are {len(whole.notes) - _MOST_NOTES:,} more such notes."]
    if blank := [str(part.path) for part in documents if is_blank_document(part.records)]:
        whole.notes.append(without_text(blank))
    if left_out:
        whole.notes.append(
            f"Files that hold no documents that Querist reads were left out: {named(left_out)}."
        )
    return whole


def is_blank_document(records: Records) -> bool:
    return not any(any(records.values(name)) for name in records.text)


def without_text(names: Sequence[str]) -> str:
    return f"No text was found in {named(names)}. A scan needs text recognition (OCR) first."


def named(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MOST_NAMED:,} more" if names[_MOST_NAMED:] else ""
    return ", ".join(map(repr, names[:_MOST_NAMED])) + more


def _marked(records: Records, path: PurePosixPath, with_column: bool) -> Records:
    """With the file's name on each row's number and each note.

    `with_column` also puts it in the rows. A review counts each file's references, whereas any other row
    that two files share is one document and must stay equal.
    """
    name = str(path)
    source = {SOURCE_FILE: name} if with_column else {}
    return replace(
        records,
        numbered=[(RowOf.at(number, name), source | row) for number, row in records.numbered],
        columns=list(dict.fromkeys([*records.columns, *source])),
        notes=[f"{name}: {note}" for note in records.notes],
    )


def _of_documents(parts: Sequence[Part], options: ReadOptions) -> Records:
    """A file's folder is its label, if there are several folders or the folder is named after a class."""
    paths = [part.path for part in parts]
    folders = {fold(path.parent.name) for path in paths} - _SPLITS - {""}
    by_class = len(folders) > 1 or bool(folders & set(map(fold, options.classes)))
    depth = min(len(path.parts) for path in paths)
    outermost = {path.parent for path in paths if len(path.parts) == depth}
    # A folder that holds the classes' folders is no class itself.
    wrapper = outermost if len(outermost) == 1 and len(folders) > 1 else set()
    whole = Records([], [], verbatim=True)
    for number, (path, records, _) in enumerate(parts, 1):
        cells = {}
        if by_class and path.parent not in wrapper and fold(path.parent.name) in folders:
            cells["label"] = path.parent.name
        if split := _SPLITS.intersection(path.parts[:-1]):
            cells["split"] = min(split)
        for row, record in records.numbered:
            place = RowOf.at(row if len(records.numbered) > 1 else number, str(path))
            whole.numbered.append((place, {"file": path.name} | record | cells))
        whole.notes += [f"{path}: {note}" for note in records.notes]
    whole.columns = list(dict.fromkeys(name for _, record in whole.numbered for name in record))
    whole.text = [name for name in ("subject", "text") if name in whole.columns]
    return whole


def _concatenated(tables: Sequence[tuple[Records, Columns]]) -> Records:
    """Where the files call their title, text, id or label differently, the first file's name is used."""
    if len(tables) == 1:
        return tables[0][0]
    roles = [_roles(columns) for _, columns in tables]
    shared: dict[str, str] = {}
    for each in roles:
        for role, name in each.items():
            shared.setdefault(role, f"{name}_" if name in shared.values() else name)
    whole = Records([], [], cells=all(records.cells for records, _ in tables))
    for (records, _), own in zip(tables, roles, strict=True):
        new_names = {name: f"{name}_" for name in shared.values() if name in records.columns}
        new_names |= {name: shared[role] for role, name in own.items()}
        kept = {name: new_names.get(name, name) for name in records.columns}
        whole.columns += [name for name in kept.values() if name not in whole.columns]
        for number, record in drained(records.numbered):
            whole.numbered.append(
                (number, {kept[name]: cell for name, cell in record.items() if name in kept})
            )
        whole.notes += records.notes
        whole.label_map = {**whole.label_map, **records.label_map}
        whole.references |= records.references
    whole.verbatim = all(records.verbatim for records, _ in tables)
    whole.exported = all(records.exported for records, _ in tables)
    whole.header = all(records.header for records, _ in tables)
    whole.text = [shared[role] for role in sorted(shared) if role.startswith("text")]
    whole.id, whole.label = shared.get("id"), shared.get("label")
    return whole


def _roles(columns: Columns) -> dict[str, str]:
    """The columns that have a meaning. Text columns are numbered: 0 is a title, and 1 what is under it."""
    titled = bool(columns.text) and not _TITLES.isdisjoint((columns.text[0], plain(columns.text[0])))
    roles = {f"text {n:03}": name for n, name in enumerate(columns.text, 0 if titled else 1)}
    if len(columns.labels) == 1:
        roles["label"] = columns.labels[0]
    return roles | ({"id": columns.id} if columns.id else {})
