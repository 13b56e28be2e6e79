"""A zip archive with a text file for each document, in a folder for each class."""

import io
import zipfile
from collections.abc import Iterator
from pathlib import PurePosixPath

from querist.errors import Invalid, QueristError, Unsupported
from querist.formats.decoding import decode
from querist.formats.options import ReadOptions
from querist.formats.records import Numbered, Records, RowOf, check_counts, limited, listed, of_objects
from querist.formats.unpack import files_in
from querist.sessions.settings import fold

_SPLITS = {"train", "test"}


def read_folder(data: bytes, options: ReadOptions) -> Records:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        check_counts(len(names := files_in(archive)), 0, options)
        paths = {name: PurePosixPath(name.replace("\\", "/")) for name in sorted(names)}
        texts = {name: path for name, path in paths.items() if _is_text(path)}
        if 2 * len(texts) <= len(paths):
            raise Unsupported(
                f"the zip archive holds {len(paths)} files ({listed(list(paths))}); send one at a time, "
                "or a .txt file for each document"
            )
        folders = {fold(path.parent.name) for path in texts.values()} - _SPLITS - {""}
        by_class = len(folders) > 1 or bool(folders & set(map(fold, options.classes)))
        top = min(len(path.parts) for path in texts.values())
        outermost = {path.parent for path in texts.values() if len(path.parts) == top}
        wrapper = (
            outermost if len(outermost) == 1 and len(folders) > 1 else set()
        )  # holds the classes' folders
        doubts = []

        def numbered() -> Iterator[Numbered]:
            for number, (name, path) in enumerate(texts.items(), 1):
                try:
                    decoded = decode(archive.read(name), options.encoding)
                except (QueristError, zipfile.BadZipFile, RuntimeError) as error:
                    raise Invalid(f"{name}: {error}") from error
                if decoded.doubt:
                    doubts.append(f"{name}: {decoded.doubt}")
                record = {"file": path.name, "text": decoded.data.decode().replace("\r\n", "\n").strip()}
                if by_class and path.parent not in wrapper and fold(path.parent.name) in folders:
                    record["label"] = path.parent.name
                if split := _SPLITS.intersection(path.parts[:-1]):
                    record["split"] = min(split)
                yield RowOf.at(number, name), record

        records = of_objects(limited(numbered(), options))
    records.notes += doubts[:3]
    if others := [name for name in paths if name not in texts]:
        records.notes.append(f"Files that are not plain text were left out: {listed(others)}.")
    return records


def _is_text(path: PurePosixPath) -> bool:
    return path.suffix.lower() in ("", ".txt", ".text", ".md") or path.suffix[1:].isdigit()
