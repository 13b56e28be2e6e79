"""From a text file's bytes to UTF-8."""

import codecs
import re
from typing import NamedTuple

import chardet

from querist.errors import Invalid
from querist.formats.records import shown
from querist.formats.unpack import unsupported

ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp1250", "iso8859-2", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257"),
    *("cp932", "cp949", "gb18030", "big5hkscs"),
)
# Added to the confidence of the commonest code page. More reads a few words of Polish as Western text, and
# less does the reverse; a few sentences outweigh it.
_WESTERN_PRIOR = 0.02
_TERMINAL_CODES = bytes.maketrans(b"\a\b\v\f\x1b", b"     ")  # chardet takes them for signs of a binary file
_UTF8_ACCENT = re.compile(rb"[a-z]\xc3[\x9f-\xbc]|\xe2\x80[\x90-\xa6]")


class Decoded(NamedTuple):
    data: bytes  # UTF-8
    encoding: str
    doubt: str | None  # a note for the user, if a code page was guessed


def decode(data: bytes, named: str | None) -> Decoded:
    guesses = chardet.detect_all(
        data.translate(_TERMINAL_CODES),
        ignore_threshold=True,
        max_bytes=len(data) + 1,
        include_encodings=ENCODINGS,
    )
    guess = max(
        guesses, key=lambda each: each["confidence"] + _WESTERN_PRIOR * (each["encoding"] == "Windows-1252")
    )
    if guess["encoding"] is None:
        raise unsupported(f"binary, of type {guess['mime_type']}")
    encoding = named or guess["encoding"]
    guessed = not named and not encoding.lower().startswith("utf")
    if guessed:
        _refuse_broken_utf8(data)
    try:
        if codecs.lookup(encoding).name != "utf-8" or named:  # most files need no copy
            data = data.decode(encoding).encode()
    except (UnicodeError, LookupError) as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise Invalid(f"line {line}: the file is not {encoding} text ({error}); save it as UTF-8") from error
    return Decoded(data.removeprefix(codecs.BOM_UTF8), encoding, _doubt(data, encoding) if guessed else None)


def _refuse_broken_utf8(data: bytes) -> None:
    """A code page that explains one stray byte would garble every accent around it."""
    text = data.decode(errors="replace")
    stray = text.count("\ufffd")
    valid = len(text) - len(text.encode("ascii", "ignore")) - stray
    if stray and (valid >= stray or (stray * 10 < len(text) and _UTF8_ACCENT.search(data))):
        at = text.index("\ufffd")
        line = text.count("\n", 0, at) + 1
        raise Invalid(
            f"line {line}: the file is UTF-8, but near {shown(text[max(at - 20, 0) : at + 20])} a "
            "character is in another encoding; type it again, and save the file as UTF-8"
        )


def _doubt(data: bytes, encoding: str) -> str | None:
    if not (found := re.search(rb"[\x80-\xff]", data)):
        return None
    sample = " ".join(data[max(found.start() - 15, 0) : found.start() + 45].decode(errors="ignore").split())
    return (
        f"The file is not UTF-8, so its encoding was guessed: {encoding}, which reads {sample!r}. "
        "If those letters are wrong, name the encoding or save the file as UTF-8."
    )
