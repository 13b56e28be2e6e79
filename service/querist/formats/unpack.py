"""Taking gzip and zip off an upload. Content decides what it is, since names and types lie."""

import io
import re
import zipfile
import zlib
from dataclasses import dataclass
from typing import IO, Any, Literal

from isal import igzip, isal_zlib

from querist.errors import Invalid, Unsupported
from querist.formats.members import is_clutter
from querist.formats.records import check_size

_GZIP, _ZIP, _OLD_OFFICE = b"\x1f\x8b", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin"}
_ODS = b"application/vnd.oasis.opendocument.spreadsheet"
_OFFICE_PARTS = {
    "ppt/presentation.xml": "a PowerPoint presentation (.pptx)",
    "content.xml": "an OpenDocument text or presentation (.odt, .odp)",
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
_PDF = re.compile(rb"\s{0,99}%PDF-")
_LAYERS = 3  # of gzip and zip around a file


@dataclass(frozen=True)
class Unpacked:
    data: bytes
    name: str  # of the innermost file
    kind: Literal["text", "workbook", "parquet", "pdf", "word", "zip", "tar"] = "text"


def unsupported(what: str) -> Unsupported:
    return Unsupported(
        f"the file is {what}, which Querist does not read; "
        "save the texts as CSV, a workbook, JSON, RIS, PDF, .docx, .eml or plain lines"
    )


def unpack(data: bytes, name: str, max_bytes: int | None, keep_zip: bool = False) -> Unpacked:
    """Takes off gzip, and unless `keep_zip` a zip around one file. Never holds much more than `max_bytes`."""
    try:
        for _ in range(_LAYERS):
            check_size(len(data), max_bytes)
            if data.startswith(_GZIP):
                with igzip.open(io.BytesIO(data)) as stream:  # type: ignore[no-untyped-call]
                    data = _read(stream, max_bytes)
                name = re.sub(r"(?i)\.gz(ip)?$", "", name)
            elif data.startswith(_ZIP):
                with zipfile.ZipFile(io.BytesIO(data)) as archive:
                    check_size(_unzipped_size(archive, max_bytes), max_bytes)
                    if _is_workbook(archive):
                        return Unpacked(data, name, "workbook")
                    if any(re.fullmatch(r"word/document[0-9]?\.xml", each) for each in archive.namelist()):
                        return Unpacked(data, name, "word")
                    if len(names := _files_in(archive)) != 1 or keep_zip:
                        return Unpacked(data, name, "zip")
                    name, data = names[0], _read(archive.open(names[0]), max_bytes)
            elif data.startswith(_OLD_OFFICE):
                return Unpacked(data, name, "workbook")
            elif _is_tar(data):
                return Unpacked(data, name, "tar")
            elif _PDF.match(data):
                return Unpacked(data, name, "pdf")
            else:
                return Unpacked(data, name, "parquet" if data.startswith(b"PAR1\x15") else "text")
    except _DAMAGED as error:
        raise Invalid(
            f"the compressed file is damaged, cut short or locked ({error}); save it again"
        ) from error
    raise unsupported("an archive of archives")


def _read(stream: IO[bytes], max_bytes: int | None) -> bytes:
    """In pieces, since reading all at once takes three times the memory."""
    whole = io.BytesIO()
    while whole.write(stream.read(2**20)):
        check_size(whole.tell(), max_bytes)
    return whole.getvalue()


def is_packed(data: bytes) -> bool:
    """Whether the body may hold far more than its size. A form's files might."""
    signs = _GZIP, _ZIP, _OLD_OFFICE, b"PAR1", b"--", b"\r\n--"
    return data.startswith(signs) or _is_tar(data) or bool(_PDF.match(data))


def _is_tar(data: bytes) -> bool:
    return data[257:265] in (b"ustar\x0000", b"ustar  \x00")


def _is_workbook(archive: zipfile.ZipFile) -> bool:
    names = set(archive.namelist())
    return bool(names & _WORKBOOK_PARTS) or (
        "mimetype" in names and archive.read("mimetype").startswith(_ODS)
    )


def _unzipped_size(archive: zipfile.ZipFile, max_bytes: int | None) -> int:
    """The size that the archive declares. A member that is larger fails its checksum in `testzip`."""
    size = sum(member.file_size for member in archive.infolist())
    if max_bytes is not None and size <= max_bytes and (damaged := archive.testzip()):
        raise zipfile.BadZipFile(f"bad checksum of {damaged!r}")
    return size


def _files_in(archive: zipfile.ZipFile) -> list[str]:
    """The user's own files. Refuses an office document that Querist does not read."""
    names = [name for name in archive.namelist() if not is_clutter(name)]
    for part, what in _OFFICE_PARTS.items():
        if part in names:
            raise unsupported(what)
    return names
