"""From a text file's bytes to UTF-8."""

import codecs
import io
import re
from collections import deque
from typing import NamedTuple

import chardet

from querist.errors import Invalid
from querist.formats.unpack import unsupported

ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp1250", "iso8859-2", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257"),
    *("mac-roman", "koi8-r", "koi8-u"),
    *("cp932", "cp949", "gb18030", "big5hkscs"),
)
# Added to chardet's confidence in Windows-1252, the commonest code page. A larger value misreads a few words
# of Polish as Western text, and a smaller one does the reverse. It has no effect on a few sentences or more.
_WESTERN_PRIOR = 0.02
_PIECE = 2**20
_TERMINAL_CODES = bytes.maketrans(b"\a\b\v\f\x1b", b"     ")  # chardet takes them for signs of a binary file
_UTF8_ACCENT = re.compile(rb"[a-z]\xc3[\x9f-\xbc]|\xe2\x80[\x90-\xa6]")


class Decoded(NamedTuple):
    data: bytes  # UTF-8
    encoding: str
    doubt: str | None  # a note for the user, if a code page was guessed


def decode(data: bytes, named: str | None) -> Decoded:
    sample = _sample(data)
    guesses = chardet.detect_all(
        sample.translate(_TERMINAL_CODES),
        ignore_threshold=True,
        max_bytes=_PIECE,
        include_encodings=ENCODINGS,
    )
    guess = max(
        guesses, key=lambda each: each["confidence"] + _WESTERN_PRIOR * (each["encoding"] == "Windows-1252")
    )
    if guess["encoding"] is None:
        raise unsupported(f"binary, of type {guess['mime_type']}")
    encoding = named or guess["encoding"].replace("ascii", "utf-8")
    guessed = not named and not encoding.lower().startswith("utf")
    if guessed and _is_mostly_utf8(data, sample):
        encoding = "utf-8"  # which refuses the file: a code page would fit the stray byte but garble the rest
    try:
        text = io.TextIOWrapper(io.BytesIO(data), encoding, newline="")
        # In pieces, since the whole as a `str` could take four times the file's size.
        pieces = iter(lambda: text.read(_PIECE).encode(), b"")
        if codecs.lookup(encoding).name == "utf-8":
            deque(pieces, 0)  # only validates; the bytes stay as they are
        else:
            (whole := io.BytesIO()).writelines(pieces)
            data = whole.getvalue()
    except UnicodeDecodeError as error:
        at = text.buffer.tell() - len(error.object) + error.start
        line, near = data.count(b"\n", 0, at) + 1, data[max(at - 20, 0) : at + 20].decode(encoding, "replace")
        raise Invalid(
            f"line {line}: the file is {encoding.upper()}, but a character near {near!r} is not; "
            "type it again, and save the file as UTF-8"
        ) from error
    except (UnicodeError, LookupError) as error:
        raise Invalid(f"the file cannot be read as {encoding!r} ({error}); save it as UTF-8") from error
    return Decoded(data.removeprefix(codecs.BOM_UTF8), encoding, _doubt(data, encoding) if guessed else None)


def _sample(data: bytes) -> bytes:
    """About a megabyte for chardet, from shortly before the first byte that is not ASCII."""
    starts = range(0, len(data), _PIECE // 4)
    start = next((at for at in starts if not data[at : at + _PIECE // 4].isascii()), 0)
    return data[start : start + _PIECE + 1]


def _is_mostly_utf8(data: bytes, sample: bytes) -> bool:
    text = sample.decode(errors="replace")
    stray = text.count("\ufffd")
    valid = len(text) - len(text.encode("ascii", "ignore")) - stray
    return stray > 0 and (valid >= stray or (stray * 10 < len(text) and bool(_UTF8_ACCENT.search(data))))


def _doubt(data: bytes, encoding: str) -> str | None:
    if not (found := re.search(rb"[\x80-\xff]", data)):
        return None
    sample = " ".join(data[max(found.start() - 15, 0) : found.start() + 45].decode(errors="ignore").split())
    return (
        f"The file is not UTF-8, so its encoding was guessed: {encoding}, which reads {sample!r}. "
        "If those letters are wrong, name the encoding or save the file as UTF-8."
    )
