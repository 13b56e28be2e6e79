"""Mail, PDF, Word, chats and markup; and several files as one."""

import gzip
import io
import json
import tarfile
from email.message import EmailMessage

import docx
import httpx
import pytest

from querist.errors import Invalid, TooLarge
from querist.formats import ReadOptions, read_bytes, read_file
from querist.sessions.markup import plain_text
from sample_files import RIS, pdf, zipped


def texts(file):
    return [each.text for each in file.documents]


def word():
    document = docx.Document()
    document.add_paragraph("Dear ").add_run("Ann").bold = True
    document.add_table(1, 1).cell(0, 0).text = "In a table"
    document.save(out := io.BytesIO())
    return out.getvalue()


def message(subject="Größe", body="Zu klein.\nFrom here on, no.", **more):
    mail = EmailMessage()
    mail["From"], mail["Subject"], mail["Message-ID"] = "Jörg <j@example.org>", subject, "<1@example.org>"
    mail.set_content(body, **more)
    return mail


def test_pdf_and_word():
    assert texts(read_bytes(pdf("Page one", "Page two"))) == ["Page one\n\nPage two"]
    assert texts(read_bytes(gzip.compress(word()))) == ["Dear Ann\nIn a table"]
    assert "'scan.pdf'" in read_bytes(pdf(""), filename="scan.pdf").notes[0]
    with pytest.raises(Invalid, match=r"b\.pdf: the PDF is damaged"):
        read_bytes(zipped({"a.pdf": pdf("a"), "b.pdf": pdf("b")[:30]}))
    with pytest.raises(Invalid, match="Word file is damaged"):
        read_bytes(zipped({"word/document.xml": "<w", "[Content_Types].xml": "<t/>"}))


@pytest.mark.parametrize("more", [{}, {"charset": "latin-1", "cte": "8bit"}, {"cte": "base64"}])
def test_a_mail_is_its_subject_and_body(more):
    mail = message(body="Zu groß.", **more)
    mail.add_alternative("<p>Zu groß.</p>", subtype="html")
    mail.add_attachment("not read", filename="log.txt")
    [document] = read_bytes(mail.as_bytes()).documents
    assert document.text == "Größe\n\nZu groß."
    assert (document.metadata["from"], document.metadata["attachments"]) == (
        "Jörg <j@example.org>",
        "log.txt",
    )


@pytest.mark.parametrize("newline", [b"\n", b"\r\n"])
def test_a_mailbox(newline):
    page = "<html><head><style>p {}</style></head><body><p>One\nline</p><p>Two</p></body></html>"
    mails = message(), message("Web", page, subtype="html")
    box = b"".join(b"From j@example.org Mon May  4 10:00:00 2026\n%b\n" % each.as_bytes() for each in mails)
    assert texts(read_bytes(box.replace(b"\n", newline))) == [
        "Größe\n\nZu klein.\nFrom here on, no.",
        "Web\n\nOne line\nTwo",
    ]


@pytest.mark.parametrize(
    "separator",
    ["From ", "From - ", "From j@example.org", "From  Mon May  4 10:00:00 2026\n>From - Mon May  4 2026"],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_mailbox_as_thunderbird_writes_it(separator, newline):
    mails = [f"From: j@example.org\nSubject: {each}\n\nHello\n\n" for each in ("Owls", "Bats")]
    for first in separator, "From - Mon May  4 10:00:00 2026":
        box = f"{first}\n{mails[0]}{separator}\n{mails[1]}".replace("\n", newline)
        assert texts(read_bytes(box.encode())) == ["Owls\n\nHello", "Bats\n\nHello"]


@pytest.mark.parametrize(
    ("kind", "body"),
    [
        ("multipart/mixed; boundary=gone", "One\nTwo"),
        ("text/html", '<main><![if !mso]><div data-x title="a>b">One</div><![endif]><svg><path/></svg>Two'),
    ],
)
def test_a_mail_has_its_words_and_no_tags(kind, body):
    mail = f"From: j@example.org\nSubject: Owls\nContent-Type: {kind}\n\n{body}"
    assert texts(read_bytes(mail.encode())) == ["Owls\n\nOne\nTwo"]


CHAT = [
    {"role": "user", "content": [{"type": "text", "text": "Hi"}]},
    {"role": "assistant", "content": "Yes?"},
]
NODES = {"a": {"message": None}} | {
    role: {"message": {"author": {"role": role}, "content": {"parts": [words]}}}
    for role, words in (("user", "Hi"), ("assistant", "Yes?"))
}


@pytest.mark.parametrize(
    "value",
    [
        CHAT,
        [CHAT],
        {"model": "m", "messages": CHAT},
        [{"id": 1, "log": CHAT, "tags": ["x"]}],
        [{"conversations": [{"from": "user", "value": "Hi"}, {"from": "assistant", "value": "Yes?"}]}],
        [{"dialog": ["user: Hi", "assistant: Yes?"]}],
        [{"text": json.dumps(CHAT)}],
        [{"mapping": NODES}],
    ],
)
def test_a_chat_is_one_text(value):
    assert texts(read_bytes(json.dumps(value).encode())) == ["user: Hi\nassistant: Yes?"]


def test_messages_with_labels_of_their_own_stay_rows():
    rows = [{"role": "user", "content": each, "label": "x"} for each in "ab"]
    assert texts(read_bytes(json.dumps(rows).encode())) == ["a", "b"]


@pytest.mark.parametrize(
    ("cell", "text"),
    [
        ("Good.<br /><br />Bad&hellip;", "Good.\nBad…"),
        ("<jats:p>CO<sub>2</sub> rose (p<0.05, n>9)</jats:p>", "CO2 rose (p<0.05, n>9)"),
        ('<!-- x --><script>go()</script><a href="?a>b">Tom &amp; Ann</a>', "Tom & Ann"),
        ("Tom &amp; Ann", "Tom & Ann"),
        ("How do I centre a <div>?  List<int>, a<b and c>d, <ann@example.org>, ?a=1&copy=2", None),
    ],
)
def test_markup_is_not_text(cell, text):
    assert plain_text(cell) == (text or cell)


FILES = {
    "scopus.csv": b"Title,Abstract,DOI,label\nBats,They fly.,10.1000/bat,x\n",
    "savedrecs.txt": RIS.encode(),
    "README.md": b"Our search",
    "docs/b.docx": word(),
    "docs/a.pdf": pdf("A paper"),
    "docs/c.eml": message(body="Hm").as_bytes(),
    "docs/scan.pdf": pdf(""),
    "logo.png": b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR",
}


def as_tar(_):
    with tarfile.open(fileobj=(out := io.BytesIO()), mode="w:gz") as archive:
        for name, content in FILES.items():
            (member := tarfile.TarInfo(name)).size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return read_bytes(out.getvalue())


def as_form(_):
    request = httpx.Request("POST", "/", files=[("file", each) for each in FILES.items()])
    return read_bytes(request.read(), content_type=request.headers["content-type"])


def as_folder(folder):
    (folder / "docs").mkdir()
    for name, content in FILES.items():
        (folder / name).write_bytes(content)
    return read_file(folder)


@pytest.mark.parametrize("read", [lambda _: read_bytes(zipped(FILES)), as_tar, as_form, as_folder])
def test_several_files_are_all_their_documents(read, tmp_path):
    file = read(tmp_path)
    found = {
        each.text: (each.metadata.get("source_file") or each.metadata["file"], each.label)
        for each in file.documents
    }
    assert found == {
        "Bats\n\nThey fly.": ("scopus.csv", "x"),
        "Owls\n\nThey hunt.": ("savedrecs.txt", None),
        "A paper": ("a.pdf", None),
        "Dear Ann\nIn a table": ("b.docx", None),
        "Größe\n\nHm": ("c.eml", None),
    }
    assert {each.metadata.get("doi") for each in file.documents} == {"10.1000/bat", "10.1000/owl", None}
    assert "'docs/scan.pdf'" in file.notes[0] and "'logo.png', 'README.md'" in file.notes[1]


def test_limits_hold_for_the_files_together():
    data = zipped({f"{n}.csv.gz": gzip.compress(b"text\n" + b"some words\n" * 100) for n in range(3)})
    assert len(read_bytes(data, options=ReadOptions(max_rows=300, max_bytes=3400)).documents) == 300
    for limit in ({"max_rows": 299}, {"max_bytes": 3000}):
        with pytest.raises(TooLarge):
            read_bytes(data, options=ReadOptions(**limit))


def test_a_text_that_cites_a_paper_stays_a_document():
    citation = "\n@article{a, title = {Owls}}\n"
    files = {"a.md": "Please cite" + citation, "b.txt": "Some prose. " * 40 + citation}
    assert texts(read_bytes(zipped(files))) == [each.strip() for each in files.values()]


def test_exports_that_overlap_share_their_documents():
    file = read_bytes(zipped({"may.csv": "id,text\n1,a\n2,b\n", "june.csv": "ID;Body\n2;b\n3;c\n"}))
    assert [entry.id for entry in file.check(None, False, False).entries] == ["1", "2", "3"]
