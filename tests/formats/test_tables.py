"""Tables as people save them."""

import csv
import gzip
import io
import zipfile

import openpyxl
import pytest

from querist.errors import Invalid, TooLarge
from querist.formats import ReadOptions, read_bytes
from querist.sessions.documents import Document

TABLE = [
    ["id", "text", "label", "source"],
    ["007", "Café au lait, s’il vous plaît", "pos", "web"],
    ["008", 'He said "no"; twice\nand left', "neg", ""],
    ["1e3", "It costs 5 €", "", "shop"],
]
DOCUMENTS = [
    Document(id="007", text=TABLE[1][1], label="pos", metadata={"source": "web"}),
    Document(id="008", text=TABLE[2][1], label="neg"),
    Document(id="1e3", text=TABLE[3][1], metadata={"source": "shop"}),
]


def delimited(rows=TABLE, **dialect):
    out = io.StringIO()
    csv.writer(out, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return out.getvalue()


def workbook(*sheets, change=lambda sheet: None):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    change(sheet)
    out = io.BytesIO()
    book.save(out)
    return out.getvalue()


def zipped(data):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        archive.writestr("table.csv", data)
        archive.writestr("__MACOSX/._table.csv", "fork")
    return out.getvalue()


def read(text, filename="table.csv", **options):
    return read_bytes(text.encode(), filename=filename, options=ReadOptions(**options))


SAVED = {
    "plain": delimited().encode(),
    "semicolons": delimited(delimiter=";").encode(),
    "tabs": delimited(delimiter="\t").encode(),
    "pipes": delimited(delimiter="|").encode(),
    "all quoted with a BOM": delimited(quoting=csv.QUOTE_ALL).encode("utf-8-sig"),
    "UTF-16": delimited(delimiter="\t").encode("utf-16"),
    "UTF-16 without a BOM": delimited().encode("utf-16-le"),
    "Windows-1252": delimited(delimiter=";").encode("cp1252"),
    "CRLF between rows": delimited(lineterminator="\r\n").encode(),
    "CRLF everywhere": delimited().replace("\n", "\r\n").encode(),
    "blank rows": delimited([[], TABLE[0], ["", "", "", ""], *TABLE[1:], [], [" "]]).encode(),
    "title": delimited([["Feedback"], ["Exported", "2024-05-01"], [], *TABLE]).encode(),
    "padded title": delimited([["Text", "", "", ""], *TABLE], delimiter=";").encode(),
    "Excel's hint": ("sep=;\n" + delimited(delimiter=";")).encode(),
    "header in capitals": delimited([[" ID", "Text ", "LABEL", "source"], *TABLE[1:]]).encode(),
    "header repeated": delimited([*TABLE[:2], TABLE[0], *TABLE[2:]]).encode(),
    "empty columns": delimited([[*row, "", ""] for row in TABLE]).encode(),
    "Markdown fence": f"```csv\n{delimited()}```\n".encode(),
    "gzip": gzip.compress(delimited().encode()),
    "zip": zipped(delimited()),
    "XLSX": workbook(TABLE),
    "XLSX with notes and a title": workbook([["Read me"]], [["Survey"], [], *TABLE]),
}


@pytest.mark.parametrize("how", SAVED)
@pytest.mark.parametrize(
    "said",
    [
        {},
        {"filename": "table.csv"},
        {"content_type": "text/plain"},
        {"content_type": "application/vnd.ms-excel"},
        {"content_type": "application/x-www-form-urlencoded"},
    ],
    ids=str,
)
def test_the_same_table_gives_the_same_documents(how, said):
    assert read_bytes(SAVED[how], **said).documents == DOCUMENTS


@pytest.mark.parametrize(
    "text",
    [
        "It’s fine",
        "It costs £5",
        "“Great” – isn’t it",
        "Grüße",
        "naïve",
        "¿Qué?",
        "Não há",
        "20°C",
        "ça va",
        "é",
    ],
)
def test_short_windows_1252_tables(text):
    assert read_bytes(f"text,label\n{text},pos\n".encode("cp1252")).documents[0].text == text


def test_a_named_encoding_is_used():
    data = "text\nZażółć gęślą jaźń\n".encode("cp1250")
    assert read_bytes(data, options=ReadOptions(encoding="cp1250")).documents[0].text == "Zażółć gęślą jaźń"
    with pytest.raises(Invalid, match="klingon"):
        read_bytes(data, options=ReadOptions(encoding="klingon"))


def test_rows_are_numbered_as_in_a_spreadsheet_and_empty_texts_are_counted():
    file = read('Title\n\nid,text\na,"two\nlines"\n\nb,  \nc,last\n')
    assert ([each.id for each in file.documents], file.rows, file.empty) == (["a", "c"], [4, 7], 1)


def test_one_column_keeps_its_commas():
    file = read('text\nHello, world\n"Quoted, too"\nnice, review\nplain\n')
    assert [each.text for each in file.documents] == ["Hello, world", "Quoted, too", "nice, review", "plain"]


def test_plain_tsv_may_hold_stray_quotes():
    file = read('text\tlabel\n"Oh" she said\ta\n5" disk\tb\n', "sms.tsv")
    assert [each.text for each in file.documents] == ['"Oh" she said', '5" disk']


def test_named_columns_and_ignored_labels():
    table = "ref,Wortlaut,Urteil,id\nr1,hallo,gut,1\n"
    named = {"text_column": "wortlaut", "id_column": "ref", "label_column": "Urteil"}
    expected = Document(id="r1", text="hallo", label="gut", metadata={"id": "1"})
    assert read(table, **named).documents == [expected]
    assert read(table, **named, ignore_labels=True).documents == [expected.model_copy(update={"label": None})]


def test_a_dash_makes_a_usual_column_metadata():
    [document] = read("id,text,category\n1,a,shoes\n", id_column="-", label_column="-").documents
    assert document == Document(text="a", metadata={"id": "1", "category": "shoes"})


def test_split_sets_the_role_and_other_roles_are_metadata():
    documents = read("text,split\na,Test\nb,train\nc,val\n").documents
    assert [(d.role, d.metadata) for d in documents] == [
        ("test", None),
        ("pool", None),
        ("pool", {"split": "val"}),
    ]


@pytest.mark.parametrize("cell", ['"[""a"", ""b""]"', "\"['a', 'b']\"", "a; b", "a|b", '"a, b"'])
def test_several_labels_in_a_cell(cell):
    assert read(f"text,labels\nx,{cell}\n", multi_label=True).documents[0].label == ["a", "b"]


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        ("text,label\nfine,a\none, two,b\n", {}, "row 3: 'b' lies beyond"),
        ('text,label\nfine,a\n"never closed,b\nmore,a\n', {}, "row 3: a cell opens with a quote"),
        ("note,kind\nhello,comment\nbye,question\n", {}, "no text column among 'note', 'kind'"),
        ("good stuff\nbad stuff\nnice, review\nmore\n", {}, "no text column"),
        ("review,comment\na,b\n", {}, "'review', 'comment'.*text_column"),
        ("text,text\na,b\n", {}, "could be in any"),
        ("text,label\na,b\n", {"label_column": "lable"}, "'lable' is not one of 'text', 'label'"),
        (f"id,text\n{'x' * 1001},a\n", {}, "row 2: id .* at most 1000"),
        ("text,label\n", {}, "no rows"),
        ("", {}, "no rows"),
        ("a,b\n1,2\n2,oops\n3,4\n", {"vectors": True}, "row 3: 'oops' in the numeric column 'b'"),
        ("a;b\n1;2,5\n2;3,5\n", {"vectors": True}, "row 2: '2,5'"),
        ("a,b\n1,inf\n", {"vectors": True}, "row 2: vector"),
        ("text\nhello\n", {"vectors": True}, "no numeric column"),
    ],
)
def test_errors_name_the_row_and_the_cause(table, options, message):
    with pytest.raises(Invalid, match=message):
        read(table, **options)


def test_numeric_columns_become_vectors():
    documents = read(
        ",id,width,colour,height,label\n0,5,1.5,red,,1\n1,6,?,blue,2e1,0\n", vectors=True
    ).documents
    assert [(d.id, d.vector, d.label, d.metadata["colour"]) for d in documents] == [
        ("5", [1.5, 0], "1", "red"),
        ("6", [0, 20], "0", "blue"),
    ]


def test_workbook_numbers_read_as_they_show():
    def pad(sheet):
        sheet["A2"].number_format = "000"

    documents = read_bytes(
        workbook([["id", "text", "label"], [7, 12.5, 1.0], [8, "b", True]], change=pad)
    ).documents
    assert [(d.id, d.text, d.label) for d in documents] == [("007", "12.5", "1"), ("8", "b", "TRUE")]


def test_a_far_cell_is_named_without_filling_the_sheet():
    data = workbook([["text"], ["a"]], change=lambda sheet: sheet.cell(6000, 16_000, "stray"))
    with pytest.raises(Invalid, match="row 6000: 'stray'"):
        read_bytes(data, options=ReadOptions(max_bytes=10**6))


def test_a_workbook_that_unfolds_beyond_the_limit_is_refused():
    def scatter(sheet):
        for row in range(2, 50):
            sheet.cell(row, 16_000, " ")

    with pytest.raises(TooLarge):
        read_bytes(workbook([["text"]], change=scatter), options=ReadOptions(max_bytes=10**6))
