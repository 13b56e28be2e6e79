"""Tables as people save them."""

import csv
import gzip
import io
import zipfile
from pathlib import Path

import openpyxl
import pytest
import xlsxwriter

from querist.errors import Invalid, TooLarge
from querist.formats import ReadOptions, read_bytes, read_file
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


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Zażółć gęślą jaźń", "cp1250"),
        ("Paczka nie dotarła, proszę o zwrot pieniędzy, są święta", "iso8859-2"),
        ("Zboží přišlo poškozené, chci vrátit peníze", "cp1250"),
        ("Siparişim gelmedi, iade istiyorum lütfen", "cp1254"),
        ("Η παραγγελία δεν έφτασε", "cp1253"),
        ("Посылка не пришла, верните деньги", "cp1251"),
        ("Посылка не пришла, верните деньги", "koi8-r"),
        ("Le colis est arrivé très tard, et déjà abîmé à côté de la poignée", "mac-roman"),
        ("Die Größe paßt überhaupt nicht, ich möchte die Hose zurückgeben", "mac-roman"),
        ("配送がとても遅いです", "cp932"),
        ("Perché è così", "cp1252"),
    ],
)
def test_a_code_page_is_read_right_and_the_guess_is_named(text, encoding):
    file = read_bytes(f'text,label\n"{text}",pos\n'.encode(encoding))
    assert file.documents[0].text == text
    assert "encoding was guessed" in file.notes[0]


@pytest.mark.parametrize(
    "stray", [b"It\x92s", b"\x93caf\xe9\x94 \x96 d\xe9j\xe0 vu, said the very last of our guests"]
)
def test_stray_bytes_do_not_garble_utf8(stray):
    with pytest.raises(Invalid, match="line 3: the file is UTF-8"):
        read_bytes("text\nLe thé du soir\n".encode() + stray)


def test_a_stray_byte_far_into_a_large_file_is_found():
    with pytest.raises(Invalid, match=r"line 1502: .*It�s"):
        read_bytes(("text\n" + ("thé " * 300 + "\n") * 1500).encode() + b"It\x92s")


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


def test_quotes_may_be_escaped_with_a_backslash():
    file = read('text,label\n"She typed \\"no, C:\\\\\\" twice",a\n')
    assert file.documents[0].text == 'She typed "no, C:\\" twice'
    assert read('text,label\n"C:\\",a\n').documents[0].text == "C:\\"


@pytest.mark.parametrize(
    ("filename", "text", "texts"),
    [
        ("a.txt", "one\nText\ntwo\n", ["one", "Text", "two"]),
        ("a.txt", "one\n\ntext\n\ntwo\n", ["one", "text", "two"]),
        ("a.txt", "\x1b[31mone\x1b[0m\n\x1b[32mtwo\n", ["\x1b[31mone\x1b[0m", "\x1b[32mtwo"]),
        ("a.csv", "text,kind\none,x\nreview,class\ntwo,y\n", ["one", "review", "two"]),
        ("a.csv", "text,kind\none,x\n\ntext,label\ntwo,y\n", ["one", "text", "two"]),
    ],
)
def test_a_row_that_looks_like_a_header_drops_nothing(filename, text, texts):
    assert [each.text for each in read(text, filename).documents] == texts


def test_a_title_above_the_header_is_named():
    assert "'Spring survey'" in read("Spring survey\n\nid,text\n1,a\n").notes[0]


@pytest.mark.parametrize("options", [{"header": False}, {"text_column": "2"}, {"text_column": "Column 2"}])
def test_a_table_without_a_header(options):
    file = read("spam;Win a prize\nham;See you soon\n", label_column="1", **options)
    assert [(each.text, each.label) for each in file.documents] == [
        ("Win a prize", "spam"),
        ("See you soon", "ham"),
    ]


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
        (f"id,text\n{'x' * 1001},a\n", {}, "row 2: id .* at most 1,000"),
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
    with pytest.raises(TooLarge, match="cell WQJ6000"):
        read_bytes(data, options=ReadOptions(max_values=10**7))


def test_a_workbook_that_unfolds_beyond_the_limit_is_refused():
    def scatter(sheet):
        for row in range(2, 50):
            sheet.cell(row, 16_000, " ")

    with pytest.raises(TooLarge):
        read_bytes(workbook([["text"]], change=scatter), options=ReadOptions(max_bytes=10**6))


def test_sheets_with_the_same_columns_are_one_table_and_others_are_named():
    data = workbook(
        [["Read me"]],
        [["id", "text"], [1, "a"]],
        [["Text", "ID"], ["b", 2], ["c", 3]],
        [["text", "x"], ["d", 4]],
    )
    file = read_bytes(data)
    assert [(each.id, each.text) for each in file.documents] == [("1", "a"), ("2", "b"), ("3", "c")]
    assert f"{file.rows[1]}" == "2 (sheet 'Sheet2')"
    assert "'Sheet', 'Sheet3'" in file.notes[-1]
    assert [
        each.text for each in read_bytes(data, options=ReadOptions(sheet=["sheet3", "Sheet1"])).documents
    ] == ["d", "a"]
    with pytest.raises(Invalid, match="'May' is not one of 'Sheet'"):
        read_bytes(data, options=ReadOptions(sheet="May"))


def written(rows, write=lambda sheet: None, at=(0, 0)):
    out = io.BytesIO()
    with xlsxwriter.Workbook(out) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate(rows):
            sheet.write_row(at[0] + number, at[1], row)
        write(sheet)
    return out.getvalue()


@pytest.mark.parametrize("save", [workbook, written])
def test_a_formula_that_was_never_calculated_is_named(save):
    with pytest.raises(Invalid, match=r"cell A3 .* formula"):
        read_bytes(save([["text"], ["a"], ['=A2&"!"']]))


def test_formulas_give_their_values_and_errors_give_nothing():
    def formulas(sheet):
        sheet.write_formula("A2", "=Z1", None, "saved")
        sheet.write_formula("B2", "=Z2", None, "#N/A")
        sheet.write_formula("A3", "=Z3", None, "#REF!")

    file = read_bytes(written([["text", "label"]], formulas))
    assert (file.documents, file.empty) == ([Document(text="saved")], 1)
    assert "'#N/A'" in file.notes[0] and "row 3" in file.notes[1]


def test_a_workbook_keeps_long_ids_and_control_characters_wherever_its_table_begins():
    texts = ["tab\x0bstop", "_x000B_ as typed", "two\r\nlines"]
    file = read_bytes(
        written(
            [["id", "text"], *zip([9007199254740992 + 2 * n for n in range(3)], texts, strict=True)],
            at=(2, 3),
        )
    )
    assert [each.text for each in file.documents] == [*texts[:2], "two\nlines"]
    assert (file.documents[1].id, file.rows[1]) == ("9007199254740994", 5)


@pytest.mark.parametrize(
    "data",
    [written([["id", "text"], [1.2345678901234567e18, "a"]]), b"id,text\n1.23457E+18,a\n"],
    ids=["xlsx", "csv"],
)
def test_an_id_that_a_spreadsheet_has_rounded_is_refused(data):
    with pytest.raises(Invalid, match="row 2: a spreadsheet has turned the id"):
        read_bytes(data)


def test_an_opendocument_spreadsheet():
    def ods(last):
        cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'.format
        rows = "".join(
            f"<table:table-row>{each}</table:table-row>" for each in (cell("text"), cell("a"), last)
        )
        out = io.BytesIO()
        with zipfile.ZipFile(out, "w") as archive:
            archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
            archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
            sheet = f'<table:table table:name="One">{rows}</table:table>'
            archive.writestr("content.xml", f"<office:spreadsheet>{sheet}</office:spreadsheet>")
        return out.getvalue()

    assert read_bytes(ods("")).documents == [Document(text="a")]
    with pytest.raises(Invalid, match="formula"):
        read_bytes(ods('<table:table-cell table:formula="of:=[.A2]"/>'))


def test_a_workbook_of_excel_97():
    file = read_file(Path(__file__).with_name("parcels.xls.gz"))
    assert file.documents == [Document(id="7", text="Größe falsch", label="1")]
