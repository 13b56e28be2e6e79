"""Files to and from the disk."""

import os
import uuid
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from querist.errors import Invalid

Location = str | os.PathLike[str]
Progress = Callable[[int, int | None], object]  # done so far, and the total if it is known


def unwatched(done: int, total: int | None) -> None:
    """The progress callback that shows nothing."""


def save(pieces: Iterable[bytes], location: Location, progress: Progress = unwatched) -> Path:
    """The file appears whole and on disk, or what was there before stays."""
    path = Path(location)
    in_place = path.exists() and not path.is_file()  # a pipe or a device must not be replaced
    draft = path if in_place else path.resolve().with_name(f".querist-{uuid.uuid4().hex}.part")
    try:
        with draft.open("wb") as file:
            size = 0
            for piece in pieces:
                size += file.write(piece)
                progress(size, None)
            if not in_place:
                file.flush()
                os.fsync(file.fileno())
                if path.exists():
                    draft.chmod(path.stat().st_mode)
                draft.replace(path.resolve())
    except OSError as error:
        raise Invalid(f"Cannot write {str(path)!r}: {error.strerror}.") from error
    finally:
        if not in_place and draft.exists():
            draft.unlink()
    return path


@dataclass(frozen=True)
class FileBody:
    """A request body that is never all in memory, and starts over for a retry."""

    path: Path
    progress: Progress

    def __iter__(self) -> Iterator[bytes]:
        with self.path.open("rb") as file:
            size = os.fstat(file.fileno()).st_size
            while piece := file.read(2**20):
                yield piece
                self.progress(file.tell(), size)


def lines(pieces: Iterable[bytes]) -> Iterator[bytes]:
    """Splits at LF alone: other line separators may stand unescaped inside JSON strings."""
    rest = b""
    for piece in pieces:
        *whole, rest = (rest + piece).split(b"\n")
        yield from whole
    if rest:
        yield rest
