"""JSON, plain lines, other tools' exports, and files that are not documents."""

import gzip
import io
import json
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from querist.errors import Invalid, QueristError, TooLarge, Unsupported
from querist.formats import ReadOptions, read_bytes, read_file
from querist.sessions.documents import Document, SparseVector

ROWS = [{"id": 7, "text": "naïve\u2028one", "label": "a"}, {"id": "008", "text": "two", "label": None}]
DOCUMENTS = [Document(id="7", text="naïve\u2028one", label="a"), Document(id="008", text="two")]


def json_lines(rows):
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


def archive(files):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as zipped:
        for name, content in files.items():
            zipped.writestr(name, content)
    return out.getvalue()


def read(text, filename=None, **options):
    return read_bytes(text.encode(), filename=filename, options=ReadOptions(**options))


@pytest.mark.parametrize(
    "text",
    [
        json_lines(ROWS),
        json_lines(ROWS).replace("\n", "\r\n\r\n"),
        json_lines(ROWS).replace("\n", "\r"),
        "\ufeff" + json.dumps(ROWS),
        json.dumps(ROWS, indent=2),
        json.dumps({"version": 1, "documents": ROWS}, indent=2),
        json.dumps({name: [row[name] for row in ROWS] for name in ROWS[0]}),
        json.dumps({name: {n: row[name] for n, row in enumerate(ROWS)} for name in ROWS[0]}),
        json.dumps({"columns": list(ROWS[0]), "index": [0, 1], "data": [list(row.values()) for row in ROWS]}),
        '{"documents": [\n' + ",\n".join(map(json.dumps, ROWS)) + "\n]}",
        f"```json\n{json.dumps(ROWS)}\n```",
    ],
)
@pytest.mark.parametrize("filename", [None, "a.json", "a.txt"])
def test_shapes_of_json(text, filename):
    assert read(text, filename).documents == DOCUMENTS


@pytest.mark.parametrize(
    "text", ['["a"]', '{"texts": ["a"]}', '{"text": "a"}', '[\n{"text": "a"}\n]', '{"data": [\n"a"\n]}']
)
def test_a_single_document_in_json(text):
    assert read(text).documents == [Document(text="a")]


@pytest.mark.parametrize(
    "lines",
    [
        ["[Chorus] la la", "BMW is a car", "well, comment", "=1+1"],
        ["Hello, world", "Bye, then", "Yes, please"],
        ['"Unclosed, quote', "{braces} here", "'=kept"],
    ],
)
def test_plain_lines_stay_whole(lines):
    file = read("\r\n\r\n".join(lines), "notes.txt")
    assert [each.text for each in file.documents] == lines
    assert file.rows[:2] == [1, 3]


def test_a_table_with_unknown_names_is_not_taken_for_lines():
    with pytest.raises(Invalid, match="no text column among 'Wortlaut', 'Urteil'"):
        read("Wortlaut;Urteil\nhallo;gut\n")


def test_label_lists_follow_the_session():
    rows = json_lines(
        [{"text": "a", "labels": ["x"]}, {"text": "b", "labels": []}, {"text": "c", "labels": "y"}]
    )
    assert [each.label for each in read(rows, multi_label=True).documents] == [["x"], [], ["y"]]
    assert [each.label for each in read(rows).documents] == ["x", None, "y"]
    rows += json_lines([{"text": "d", "labels": ["x", "y"]}])
    assert read(rows).documents[0].label == ["x"]
    with pytest.raises(Invalid, match=r"row 4: .*multi-label"):
        read(rows, multi_label=False)


def test_vector_fields():
    rows = json_lines([{"vector": [1, 2]}, {"vector": {"indices": [3], "values": [0.5]}, "text": "t"}])
    vectors = [each.vector for each in read(rows, vectors=True).documents]
    assert vectors == [[1, 2], SparseVector(indices=[3], values=[0.5])]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"text": "a"}\n\n{"text": "b",}\n', "line 3: not valid JSON"),
        ('{"text": oops}\n{"text": "b"}\n', "line 1: not valid JSON"),
        ('[\n{"text": "a"},\n{"text": Infinity}\n]', "line 3: not valid JSON"),
        ('# notes\n{"text": "a"}\n', "line 1: not valid JSON"),
        ('{"text": "a"}\n{"text": ["b"]}\n', "row 2: the text is"),
        ('{"text": "a"}\n5\n', "row 2: 5 is not a document"),
        ('{"text": "a", "id": 1.2345678901234567e30}', "row 1: the id .* in quotes"),
        ('{"text": "a", "n": [18446744073709551616]}', "row 1: metadata .* in quotes"),
        ('{"text": "a", "n": 1e999}', "row 1: metadata .* in quotes"),
        ("[]", "no rows"),
    ],
)
def test_json_errors_name_the_place(text, message):
    with pytest.raises(Invalid, match=message):
        read(text, "a.jsonl")


def test_nan_is_an_empty_cell_as_python_writes_one():
    rows = [{"text": 'a "NaN"', "label": float("nan")}, {"text": "NaN", "label": "b"}]
    for text in json_lines(rows), json.dumps(rows):
        assert read(text).documents == [Document(text='a "NaN"'), Document(text="NaN", label="b")]


def annotation(*choices, skipped=False):
    result = [
        {"from_name": "mood", "to_name": "text", "type": "choices", "value": {"choices": list(choices)}}
    ]
    return {"was_cancelled": skipped, "result": [] if skipped else result}


def test_label_studio_export():
    votes = [annotation("pos"), annotation("pos"), annotation("neg")]
    tasks = [
        {"id": 1, "data": {"text": "a", "doc_id": "d0", "shop": 3}, "predictions": [9], "annotations": votes},
        {"id": 2, "data": {"text": "b"}, "annotations": [annotation(skipped=True)]},
        {"id": 3, "data": {"text": "c"}, "annotations": votes[1:]},
    ]
    assert read(json.dumps(tasks)).documents == [
        Document(id="d0", text="a", label="pos", metadata={"shop": 3}),
        Document(id="2", text="b"),
        Document(id="3", text="c", label="neg"),
    ]


def test_label_studio_flat_export():
    common = {"annotator": 1, "annotation_id": 4, "lead_time": 2.5, "created_at": "", "updated_at": ""}
    rows = [
        {"id": 1, "text": "a", "doc_id": "d0", "label": "pos", **common},
        {"id": 2, "text": "b", "doc_id": "d1", "label": {"choices": ["pos", "neg"]}, **common},
    ]
    assert read(json.dumps(rows)).documents == [
        Document(id="d0", text="a", label=["pos"]),
        Document(id="d1", text="b", label=["pos", "neg"]),
    ]


def test_doccano_export_leaves_untouched_rows_unlabelled():
    rows = [
        {"id": 1, "text": "a", "label": ["neg"], "doc_id": "d0", "Comments": []},
        {"id": 2, "text": "b", "label": [], "Comments": []},
    ]
    file = read_bytes(archive({"all.jsonl": json_lines(rows)}), options=ReadOptions(multi_label=True))
    assert file.documents == [Document(id="d0", text="a", label=["neg"]), Document(id="2", text="b")]


@pytest.mark.parametrize(
    ("data", "named"),
    [
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "png"),
        (b"\xff\xd8\xff\xe0\0\x10JFIF\0", "jpeg"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(99), "xls"),
        (archive({"ppt/presentation.xml": "<p/>", "[Content_Types].xml": "<t/>"}), "PowerPoint"),
        (archive({"a.png": "", "b.doc": ""}), "'a.png', 'b.doc'"),
        (b"<feed>\n<entry>a</entry>\n</feed>\n", "XML"),
        (b"<!DOCTYPE html>\n<html>", "HTML"),
        (b"{\\rtf1\\ansi hello}", "RTF"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_wrong_file_type_is_named(data, named):
    with pytest.raises(Unsupported, match=named):
        read_bytes(data, filename="texts.csv", content_type="text/csv")


@pytest.mark.parametrize("pack", [bytes, gzip.compress, lambda data: archive({"a.txt": data})])
def test_size_is_bounded_after_unpacking(pack):
    data = pack(b"a line\n" * 1000)
    assert len(read_bytes(data, options=ReadOptions(max_bytes=7000)).documents) == 1000
    with pytest.raises(TooLarge, match="6,999 bytes"):
        read_bytes(data, options=ReadOptions(max_bytes=6999))


@pytest.mark.parametrize("text", ["a\n\nb\nc\n", "id,text\n1,a\n,\n2,b\n3,c\n", '["a", "b", "c"]'])
def test_rows_are_bounded(text):
    assert len(read(text, max_rows=3).documents) == 3
    with pytest.raises(TooLarge, match="2 rows"):
        read(text, max_rows=2)


@pytest.mark.parametrize(
    "text",
    [json.dumps({"text": "a", "n": [{}] * 40}), "text" + ",a" * 99 + "\nx" + ",1" * 99 + "\ny"],
)
def test_values_are_bounded(text):
    assert read(text, "a.txt", max_values=200).documents
    with pytest.raises(TooLarge, match="100 cells or values"):
        read(text, "a.txt", max_values=100)


def test_punctuation_inside_strings_is_no_value():
    assert read(json.dumps([{"text": '\\", {[' * 99}]), max_values=10).documents


def test_long_whole_numbers_keep_their_digits():
    [document] = read(json.dumps({"id": 10**30 + 1, "text": "a", "n": [2**64 - 1, -(2**63)]})).documents
    assert (document.id, document.metadata) == (str(10**30 + 1), {"n": [2**64 - 1, -(2**63)]})


def test_a_cut_download_and_a_missing_file_are_named(tmp_path):
    with pytest.raises(Invalid, match="cut short"):
        read_bytes(gzip.compress(json_lines(ROWS).encode())[:-12])
    with pytest.raises(Invalid, match=r"gone\.csv"):
        read_file(tmp_path / "gone.csv")


PIECES = [
    *(b"text", b"id", b"label", b"vector", b"metadata", b'"text"', b'"data"', b'"annotations"', b'"vector"'),
    *(
        b"sep=",
        b"\xef\xbb\xbf",
        b"\xff\xfe",
        b"\xe9",
        b"\x1f\x8b",
        b"PK\x03\x04",
        b"1",
        b"null",
        b"\0",
        b"```",
    ),
    *(bytes([mark]) for mark in b",;\t\n\r\"'[]{}: "),
]
KEYS = st.sampled_from(
    ["text", "id", "label", "data", "annotations", "result", "value", "choices", "vector", "metadata"]
)
JSON = st.recursive(
    st.sampled_from([None, True, 1, 2.5, "", "a"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4),
)


@settings(max_examples=400, derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from(PIECES)).map(b"".join) | JSON.map(lambda value: json.dumps(value).encode()),
    st.sampled_from([None, "a.csv", "a.json", "a.txt"]),
    st.builds(ReadOptions, vectors=st.booleans(), multi_label=st.none() | st.booleans()),
)
def test_any_bytes_give_documents_or_a_clear_error(data, filename, options):
    try:
        file = read_bytes(data, filename=filename, options=options)
    except QueristError as error:
        assert isinstance(error, Unsupported | Invalid)
    else:
        assert len(file.rows) == len(file.documents)
        assert file.documents or file.empty


@pytest.mark.parametrize(
    "row", [{"label": ["a", "b"]}, {"label": []}, {"label": "a", "metadata": {}, "tags": ["x", "y"]}]
)
def test_the_lists_of_a_lone_row_that_gives_a_label_are_no_documents(row):
    (document,) = read(
        json_lines([{"id": "7"} | row]), multi_label=isinstance(row["label"], list), text_optional=True
    ).documents
    assert (document.id, document.text, document.label) == ("7", "", row["label"])
