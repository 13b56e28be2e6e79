"""A file's bytes to its documents, all or none."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path, PurePath, PurePosixPath
from typing import Any

from querist.errors import Invalid, TooLarge, Unsupported
from querist.formats import frames, mail, members
from querist.formats.decoding import decode
from querist.formats.documents import one_document, read_pdf, read_word
from querist.formats.fields import ReadFile, documents_of, rows_of
from querist.formats.header import Header, lacks_header
from querist.formats.joining import Part, is_blank_document, joined, named, without_text
from querist.formats.lines import read_lines
from querist.formats.mixed import with_one_text
from querist.formats.objects import is_json, read_json
from querist.formats.options import ReadOptions, as_list
from querist.formats.records import Records, check_counts, check_size
from querist.formats.references.reader import read_references
from querist.formats.tables import read_delimited, sniff
from querist.formats.tools import from_tools, plain_records
from querist.formats.unpack import Unpacked, unpack, unsupported
from querist.formats.workbooks import read_workbook
from querist.sessions.documents import Document

Paths = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]  # files or folders, read as one table

_DEFAULTS = ReadOptions()
_BY_SUFFIX = {
    **{".csv": "table", ".tsv": "table", ".txt": "lines", ".eml": "mail", ".mbox": "mail"},
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), "json"),
    **dict.fromkeys((".ris", ".nbib", ".enw", ".ciw", ".bib", ".bibtex", ".xml"), "references"),
}
_BY_TYPE = {"text/csv": "table", "text/tab-separated-values": "table", "text/plain": "lines"}
_BINARY_READERS = {
    "workbook": read_workbook,
    "parquet": frames.read_parquet,
    "pdf": read_pdf,
    "word": read_word,
}
_ARCHIVES = {"zip": members.in_zip, "tar": members.in_tar}
_PROSE_SUFFIXES = ".txt", ".text", ".md"
_MARKUP = re.compile(
    rb"\s*(?:(?P<HTML><!doctype html|<html)|(?P<XML><\?xml|<!doctype)|(?P<RTF>\{\\rtf))", re.I
)
_ROOT = re.compile(rb"\s*<([\w:-]+)[^<>]*>\s*<")  # of XML without a declaration
_FENCED = re.compile(rb"```\w*(\r?\n.*\n)```\s*", re.DOTALL)  # as a table is pasted from a chat


def read_file(path: Paths, options: ReadOptions = _DEFAULTS) -> ReadFile:
    read = read_records(open_file(path, options), options)
    paths = [path] if isinstance(path, str | os.PathLike) else path
    read.name = Path(paths[0]).name if len(paths) == 1 else ""
    return read


def read_bytes(
    data: bytes,
    *,
    content_type: str | None = None,
    filename: str | None = None,
    options: ReadOptions = _DEFAULTS,
) -> ReadFile:
    """Raises `Invalid` with the row and the cause, `Unsupported` or `TooLarge`."""
    return read_records(open_bytes(data, content_type, filename, options), options)


def read_frame(frame: Any, options: ReadOptions = _DEFAULTS) -> ReadFile:
    """A data frame of pandas or Polars, an Arrow table or a Hugging Face data set, by the rules for files."""
    return read_records(frames.read_frame(frame, options), options)


def read_records(records: Records, options: ReadOptions) -> ReadFile:
    return documents_of(from_tools(require_rows(records), options), options)


def documents_by_row(records: Records, options: ReadOptions) -> tuple[Records, list[Document | None]]:
    """For predictions: the file's rows, and each one's document, or None if it has no text."""
    options = replace(options, ignore_labels=True, text_optional=False)
    records = plain_records(records, options)
    copy = with_one_text(replace(records, numbered=list(records.numbered)), options)
    documents: list[Document | None] = [None] * len(records.numbered)
    for _, document, placement in rows_of(copy, options, ReadFile()) if documents else ():
        assert placement
        documents[int(next(iter(placement["rows"])))] = document
    return records, documents


def require_rows(records: Records) -> Records:
    if not records.numbered:
        raise Invalid("the file has no rows; it needs at least one text")
    return records


def open_file(path: Paths, options: ReadOptions) -> Records:
    paths = [Path(each) for each in ([path] if isinstance(path, str | os.PathLike) else path)]
    if len(paths) == 1 and not paths[0].is_dir():
        return open_bytes(members.content_of(paths[0]), None, paths[0].name, options)
    return _open_several(members.on_disk(paths) if paths else (), options)


def open_bytes(data: bytes, content_type: str | None, filename: str | None, options: ReadOptions) -> Records:
    """The file's rows and columns. Its content decides; the name and the type settle what is left open."""
    if content_type and content_type.lower().startswith("multipart/form-data"):
        if len(sent := members.in_form(data, content_type)) != 1:
            return _open_several(sent, options)
        [(filename, data)] = sent
    file = unpack(data, filename or "", options.max_bytes)
    if file.kind in _ARCHIVES:
        return _open_several(_ARCHIVES[file.kind](file.data, options), options)
    if options.sheet and file.kind != "workbook":
        raise Invalid("a sheet is named, but the file is no workbook")
    if file.kind in _BINARY_READERS:
        records = _BINARY_READERS[file.kind](file.data, options)
        if records.text and is_blank_document(records):
            records.notes.append(without_text([file.name or "the file"]))
        return records
    if mail.is_mailbox(file.data) or mail.is_message(file.data):
        return mail.read_mail(file.data, options)
    said = _BY_SUFFIX.get(PurePath(file.name).suffix.lower()) or _said_by(content_type or "")
    data, encoding, doubt = decode(file.data, options.encoding)
    del file
    records = _parse(fenced[1] if (fenced := _FENCED.fullmatch(data)) else data, said, options)
    records.encoding = encoding
    records.notes += [doubt] if doubt else []
    return records


def _open_several(files: Iterable[members.Member], options: ReadOptions) -> Records:
    """The limits hold for all the files together. An error names its file."""
    parts: list[Part] = []
    left_out: list[str] = []
    rows = values = size = 0

    def take(name: str, data: bytes, nested: bool) -> None:
        nonlocal rows, values, size
        try:
            file = unpack(data, name, options.max_bytes, keep_zip=True)
            check_size(size := size + len(file.data), options.max_bytes)
            part = None if file.kind in _ARCHIVES else _open_member(file, options)
        except Unsupported as error:
            if _BY_SUFFIX.get(PurePath(name).suffix.lower()) and not name.lower().endswith(".xml"):
                raise Unsupported(f"{name}: {error}") from error
            left_out.append(name)
            return
        except (Invalid, TooLarge) as error:
            raise type(error)(f"{name}: {error}") from error
        if file.kind in _ARCHIVES and not nested:
            for inner, content in _ARCHIVES[file.kind](file.data, options):
                take(str(PurePosixPath(name).parent / inner), content, nested=True)
        elif part:
            parts.append(part)
            rows += len(part.records.numbered)
            values += sum(len(record) for _, record in part.records.numbered)
            check_counts(rows, values, options)
        else:
            left_out.append(name)

    for name, data in files:
        take(name, data, nested=False)
    if left_out and not parts:
        raise Unsupported(f"none of the files is of a kind that Querist reads: {named(left_out)}")
    return joined(parts, left_out, options)


def _open_member(file: Unpacked, options: ReadOptions) -> Part | None:
    """One of several files. Here a text file that is no export is one document, and not one a line."""
    path = PurePosixPath(file.name)
    suffix = path.suffix.lower()
    if file.kind in _BINARY_READERS:
        return Part(path, _BINARY_READERS[file.kind](file.data, options), file.kind not in ("pdf", "word"))
    if mail.is_mailbox(file.data) or (suffix not in _PROSE_SUFFIXES and mail.is_message(file.data)):
        return Part(path, mail.read_mail(file.data, options), False)
    is_prose = suffix in ("", *_PROSE_SUFFIXES) or suffix[1:].isdigit()
    if not is_prose and suffix not in _BY_SUFFIX:
        return None
    data, _, doubt = decode(file.data, options.encoding)
    if not is_prose:
        export: Records | None = _parse(data, _BY_SUFFIX[suffix], options)
    elif suffix == ".md":  # it may cite a paper, but is never an export
        export = None
    elif not (export := read_references(data, options)) and b"\t" in data[:200].partition(b"\n")[0]:
        sniffed = sniff(data, options)
        if sniffed and (data.startswith(b"PT\t") or (sniffed[1].has_text and sniffed[1].regular)):
            export = read_delimited(data, *sniffed, options)
    records = export or one_document(data.decode())
    records.notes += [doubt] if doubt else []
    return Part(path, records, export is not None)


def _parse(data: bytes, said: str | None, options: ReadOptions) -> Records:
    check_counts(0, max(data.count(b"\n"), data.count(b"\r")), options)  # even blank lines take time
    if references := read_references(data, options, said == "references"):
        return references
    if markup := _MARKUP.match(data):
        raise unsupported(f"an {markup.lastgroup} document")
    if _is_one_element(data):
        raise unsupported("an XML or HTML document")
    if _holds_json(data, said, options):
        return read_json(data, options)
    if (sniffed := sniff(data, options)) and _holds_table(data, *sniffed, said, options):
        records = read_delimited(data, *sniffed, options)
        if said != "table" and records.header and len(records.columns) == 1:
            records.notes.append(f"The first line, {records.columns[0]!r}, was taken as a header.")
        return records
    if said in ("references", "mail") and data.strip() and options.header is not False:
        raise Invalid(f"by its name the file holds {said}, but none could be found in it; export it again")
    return read_lines(data, said == "lines", options)


def _is_one_element(data: bytes) -> bool:
    """Whether one pair of tags encloses the whole file, and not each of its lines."""
    if not (root := _ROOT.match(data)):
        return False
    end = b"</%b>" % root[1]
    return data[-200:].rstrip().endswith(end) and data.count(end) == 1


def _said_by(content_type: str) -> str | None:
    media_type = content_type.partition(";")[0].strip().lower()
    return "json" if "json" in media_type else _BY_TYPE.get(media_type)


def _holds_json(data: bytes, said: str | None, options: ReadOptions) -> bool:
    """A line of prose may open with a bracket too, but not with a bracket and a quote."""
    opening = b"".join(data[:4096].split())[:3]
    if said == "json" or opening.startswith((b'{"', b'[{"', b"[{}", b"[[{")):
        return True
    return opening.startswith((b'["', b"[]")) and is_json(data, options)


def _holds_table(data: bytes, delimiter: str, header: Header, said: str | None, options: ReadOptions) -> bool:
    if said == "table" or data.startswith(b"PT\t"):  # Web of Science ends its rows with a further tab
        return True
    if options.vectors or as_list(options.text_column) not in ([], ["text"]):
        return True
    if data.lstrip()[:9] == b"__label__":
        return False
    if lacks_header(header, options):
        return header.regular and (said != "lines" or delimiter == "\t")
    if header.has_text:  # but among plain lines, only the first can be a header
        return header.regular or header.known > 1 or not any(data[:4096].splitlines()[: header.position])
    # Prose has commas too, so among plain lines even columns are not proof enough.
    return header.regular and (said != "lines" or header.known > 0 or delimiter == "\t")
