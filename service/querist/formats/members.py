"""The files in a zip, a tar, a folder or a form, one at a time."""

import email
import io
import os
import re
import tarfile
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path

from querist.errors import Invalid
from querist.formats.options import ReadOptions
from querist.formats.records import check_counts, check_size

Member = tuple[str, bytes]  # a path with forward slashes, and the content
_CLUTTER = re.compile(r"/$|(^|[/\\])(\.[^./]|__MACOSX/|Thumbs\.db$|desktop\.ini$|~\$)")


def is_clutter(name: str) -> bool:
    """Folders, hidden files, and what Windows, macOS and Word leave beside a user's files."""
    return bool(_CLUTTER.search(name))


def in_zip(data: bytes, options: ReadOptions) -> Iterator[Member]:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = [each for each in archive.infolist() if not is_clutter(each.filename)]
        check_counts(len(members), 0, options)
        for member in members:
            try:
                content = archive.read(member)
            except (zipfile.BadZipFile, RuntimeError, zlib.error, EOFError, OSError) as error:
                raise Invalid(
                    f"{member.filename}: it is damaged or locked ({error}); zip it again"
                ) from error
            yield member.filename.replace("\\", "/"), content


def in_tar(data: bytes, options: ReadOptions) -> Iterator[Member]:
    try:
        with tarfile.open(fileobj=io.BytesIO(data), mode="r:", errors="replace") as archive:
            for member in archive:
                check_size(member.size, options.max_bytes)
                if member.isfile() and not is_clutter(member.name) and (file := archive.extractfile(member)):
                    yield member.name.removeprefix("./"), file.read()
    except tarfile.TarError as error:
        raise Invalid(f"the tar archive is damaged or cut short ({error}); save it again") from error


def on_disk(paths: Sequence[Path]) -> Iterator[Member]:
    """Each file, and all the files under each folder. Names begin below the folder that holds them all."""
    top = os.path.commonpath([os.path.abspath(path / ".." if path.is_file() else path) for path in paths])  # noqa: PTH100
    for path in paths:
        for file in sorted(each for each in path.rglob("*") if each.is_file()) if path.is_dir() else [path]:
            if file == path or not is_clutter(file.relative_to(path).as_posix()):
                name = Path(os.path.relpath(file, top)).as_posix()
                yield os.fsencode(name).decode(errors="replace"), content_of(file)


def content_of(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise Invalid(f"cannot read {os.fspath(path)!r}: {error.strerror}") from error


def in_form(data: bytes, content_type: str) -> list[Member]:
    """The files of a `multipart/form-data` body, as browsers and `curl -F` send them."""
    boundary = email.message_from_string(f"Content-Type: {content_type}").get_boundary()
    parts = (b"\r\n" + data).split(f"\r\n--{boundary}".encode())
    if not parts[-1].startswith(b"--"):
        raise Invalid("the form is cut short, or its boundary is wrong; send it again")
    members = []
    for part in parts[1:-1]:
        headers, _, content = part.partition(b"\r\n\r\n")
        name = email.message_from_string(headers.decode(errors="replace").lstrip()).get_filename()
        if name is None:
            raise Invalid("the form has a field that is no file; give options in the query string")
        if not is_clutter(name):
            members.append((name, content))
    return members
