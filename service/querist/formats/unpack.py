"""From the bytes of an upload to a workbook or to UTF-8 text. Content decides, since names and types lie."""

import codecs
import io
import re
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

import chardet
from isal import igzip, isal_zlib

from querist.errors import Invalid, TooLarge, Unsupported
from querist.formats.records import USE_CHUNKS

# Every further code page makes short Windows-1252 files likelier to be misread.
ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
ENCODINGS_OF_OTHER_SCRIPTS = ("cp1251", "cp932", "gb18030")

_GZIP, _ZIP, _OLD_OFFICE = b"\x1f\x8b", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_MARKUP = re.compile(rb"\s*(?:(?P<HTML><!doctype html|<html)|(?P<XML><\?xml)|(?P<RTF>\{\\rtf))", re.I)
_OFFICE_PARTS = {
    "word/document.xml": "a Word document (.docx)",
    "ppt/presentation.xml": "a PowerPoint presentation (.pptx)",
    "content.xml": "an OpenDocument file (.ods, .odt)",
    "xl/workbook.bin": "a binary workbook (.xlsb)",
    "Index/Document.iwa": "a Numbers or Pages document",
}
_DAMAGED: tuple[Any, ...] = (
    OSError,
    EOFError,
    RuntimeError,
    ValueError,
    zipfile.BadZipFile,
    zlib.error,
    isal_zlib.error,
)
_LAYERS = 3  # of gzip and zip around a file


@dataclass(frozen=True)
class Unpacked:
    data: bytes
    name: str  # of the innermost file
    workbook: bool = False


def unsupported(what: str) -> Unsupported:
    return Unsupported(
        f"the file is {what}, which Querist does not read; "
        "save the texts as CSV, TSV, XLSX, JSON, JSON Lines or plain lines"
    )


def unpack(data: bytes, name: str, max_bytes: int | None) -> Unpacked:
    """Take off gzip and zip, without ever holding much more than `max_bytes`."""
    try:
        for _ in range(_LAYERS):
            check_size(len(data), max_bytes)
            if data.startswith(_GZIP):
                with igzip.open(io.BytesIO(data)) as stream:  # type: ignore[no-untyped-call]
                    data = stream.read(-1 if max_bytes is None else max_bytes + 1)
                name = re.sub(r"(?i)\.gz(ip)?$", "", name)
            elif data.startswith(_ZIP):
                with zipfile.ZipFile(io.BytesIO(data)) as archive:
                    check_size(_unzipped_size(archive, max_bytes), max_bytes)
                    if "xl/workbook.xml" in archive.namelist():
                        return Unpacked(data, name, workbook=True)
                    name = _only_file(archive)
                    data = archive.read(name)
            elif data.startswith(_OLD_OFFICE):
                raise unsupported("an old Office file (.xls, .doc) or one locked with a password")
            else:
                return Unpacked(data, name)
    except _DAMAGED as error:
        raise Invalid(
            f"the compressed file is damaged, cut short or locked ({error}); save it again"
        ) from error
    raise unsupported("an archive of archives")


def as_utf8(data: bytes, encoding: str | None) -> bytes:
    guess = chardet.detect(
        data, max_bytes=len(data) + 1, include_encodings=ENCODINGS + ENCODINGS_OF_OTHER_SCRIPTS
    )
    if guess["encoding"] is None:
        raise unsupported(f"binary, of type {guess['mime_type']}")
    encoding = encoding or guess["encoding"]
    try:
        if codecs.lookup(encoding).name != "utf-8":  # most files need no copy
            data = data.decode(encoding).encode()
    except (UnicodeError, LookupError) as error:
        raise Invalid(f"the file is not {encoding} text ({error}); save it as UTF-8") from error
    data = data.removeprefix(codecs.BOM_UTF8)
    if markup := _MARKUP.match(data):
        raise unsupported(f"an {markup.lastgroup} document")
    return data


def unfenced(data: bytes) -> bytes:
    """Without the Markdown fence around a table pasted from a chat. Lines keep their numbers."""
    fenced = re.fullmatch(rb"```\w*(\r?\n.*\n)```\s*", data, re.DOTALL)
    return fenced[1] if fenced else data


def check_size(size: int, max_bytes: int | None) -> None:
    if max_bytes is not None and size > max_bytes:
        raise TooLarge(f"the file holds more than {max_bytes:,} bytes; {USE_CHUNKS}")


def _unzipped_size(archive: zipfile.ZipFile, max_bytes: int | None) -> int:
    """As declared. `zipfile` stops at that size and fails the checksum, so reading each member proves it."""
    size = sum(member.file_size for member in archive.infolist())
    if max_bytes is not None and size <= max_bytes and (damaged := archive.testzip()):
        raise zipfile.BadZipFile(f"bad checksum of {damaged!r}")
    return size


def _only_file(archive: zipfile.ZipFile) -> str:
    names = [
        name
        for name in archive.namelist()
        if not name.endswith("/") and not PurePosixPath(name).name.startswith(".")
    ]
    for part, what in _OFFICE_PARTS.items():
        if part in names:
            raise unsupported(what)
    if len(names) != 1:
        raise Unsupported(
            f"the zip archive holds {len(names)} files ({', '.join(names[:5])}); send one at a time"
        )
    return names[0]
