"""Mail: one message (.eml) or a mailbox (.mbox)."""

import email
import re
from collections.abc import Iterator
from email.errors import HeaderParseError
from email.header import decode_header
from email.message import Message

from querist.errors import Invalid
from querist.formats.decoding import decode
from querist.formats.options import ReadOptions
from querist.formats.records import Record, Records, at_row, limited, of_objects
from querist.sessions.markup import page_text

# "From", a sender and a time, followed by a header. Thunderbird may leave out both, or repeat the line after
# a ">". A sentence that begins with "From" is no separator.
_SEPARATOR = re.compile(
    rb"(?m)^From (?:\S* .*[0-9]:[0-9]{2}.*|(?:-|[^\s@]+@\S+)? *\r?)\n(?:>From .*\n)*(?=[!-9;-~]+:)"
)
_HEADERS = re.compile(rb"(?:[A-Za-z][\w.-]*:.*\n(?:[ \t]+\S.*\n)*)+(?=\r?\n|\Z)")
_TEXT_TYPES = "text/plain", "text/html"
_KEPT = "from", "to", "cc", "date", "message-id"


def is_mailbox(data: bytes) -> bool:
    return bool(_SEPARATOR.match(_start(data)))


def is_message(data: bytes) -> bool:
    """Whether the file begins with a block of headers that has a sender, and a subject, date or id."""
    block = _HEADERS.match(_start(data))
    found = set(re.findall(rb"(?m)^([\w-]+):", block[0].lower())) if block else set()
    return b"from" in found and bool(found & {b"subject", b"date", b"message-id"})


def _start(data: bytes) -> bytes:
    return data[:100_000].removeprefix(b"\xef\xbb\xbf").lstrip()


def read_mail(data: bytes, options: ReadOptions) -> Records:
    """A record for each message, with its subject and body as the text. Attachments are only named."""

    def numbered() -> Iterator[tuple[int, Record]]:
        for number, message in enumerate(_messages(data), 1):
            try:
                yield number, _record(email.message_from_bytes(message), options)
            except (Invalid, RecursionError) as error:
                raise at_row(number, f"the message cannot be read ({error})") from error

    records = of_objects(limited(numbered(), options))
    records.text, records.verbatim = ["subject", "text"], True
    if attached := sum(map(bool, records.values("attachments"))):
        records.notes.append(f"Attachments were not read (of {attached:,} of the messages).")
    if not is_mailbox(data) and not records.numbered[0][1].get("message_id") and data.count(b"\nFrom:"):
        records.notes.append(
            "The file was read as one mail. If it holds several, save them as .mbox or .eml."
        )
    return records


def _messages(data: bytes) -> Iterator[bytes]:
    data = data.removeprefix(b"\xef\xbb\xbf").lstrip()
    if not is_mailbox(data):
        yield data
        return
    separators = [each.span() for each in _SEPARATOR.finditer(data)]
    for (_, start), (end, _) in zip(separators, [*separators[1:], (len(data), 0)], strict=True):
        yield re.sub(rb"(?m)^>(>*From )", rb"\1", data[start:end])


def _record(message: Message, options: ReadOptions) -> Record:
    body = "\n\n".join(filter(None, _bodies(message, options))).replace("\r\n", "\n").strip()
    record = {"subject": _header(message["subject"], options), "text": body}
    record |= {name.replace("-", "_"): _header(message[name], options) for name in _KEPT if name in message}
    if attached := [name for part in message.walk() if (name := part.get_filename())]:
        record["attachments"] = "; ".join(_header(name, options) for name in attached)
    return record


def _bodies(part: Message, options: ReadOptions) -> Iterator[str]:
    """The texts that a mail program shows. Of alternatives that is the first, which is the plain one."""
    if transfer := part["content-transfer-encoding"]:  # `email` would not decode "base64 "
        part.replace_header("content-transfer-encoding", str(transfer).strip())
    payload = part.get_payload() if part.is_multipart() else part.get_payload(decode=True)
    # A multipart whose boundary never comes, as in a list's archive, has only its text left.
    is_text = part.get_content_type() in _TEXT_TYPES or part.get_content_maintype() == "multipart"
    shown = is_text and part.get_content_disposition() != "attachment"
    if isinstance(payload, list):
        texts = (text for each in payload if isinstance(each, Message) for text in _bodies(each, options))
        if part.get_content_subtype() == "alternative":
            yield next(filter(str.strip, texts), "")
        else:
            yield from texts
    elif isinstance(payload, bytes) and shown:
        text = _decoded(payload, part.get_content_charset(), options)
        yield page_text(text) if part.get_content_subtype() == "html" else text


def _header(value: str | None, options: ReadOptions) -> str:
    try:
        parts = decode_header(value or "")
    except HeaderParseError:
        return str(value)
    text = "".join(
        each if isinstance(each, str) else _decoded(each, charset, options) for each, charset in parts
    )
    return " ".join(text.split())


def _decoded(data: bytes, charset: str | None, options: ReadOptions) -> str:
    """By the charset that the mail names. If it names none or a wrong one, as any other file."""
    try:
        return data.decode("cp1252" if charset == "iso-8859-1" else charset or "utf-8")
    except (LookupError, ValueError):
        return decode(data, options.encoding).data.decode()
