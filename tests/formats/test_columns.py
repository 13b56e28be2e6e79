"""Which columns are read, and labels as tools write them."""

import pytest

from querist.errors import Invalid
from querist.formats import ReadOptions, read_bytes

CLASSES = ["late", "damaged"]


def read(text, **options):
    return read_bytes(text.encode(), filename="a.csv", options=ReadOptions(**options))


def labels(*cells, **options):
    rows = "".join(f"row {n}\t{cell}\n" for n, cell in enumerate(cells))
    return [each.label for each in read("text\tlabel\n" + rows, **options).documents]


@pytest.mark.parametrize(
    ("header", "text"),
    [
        ("Title,Abstract,Source title", ["Title", "Abstract"]),
        ("Key,Abstract Note,Title,Short Title", ["Title", "Abstract Note"]),
        ("Summary,Issue key,Comment,Comment,Description", ["Summary", "Description"]),
        ("number,short_description,description,comments", ["short_description", "description"]),
        ("Subject,Body", ["Subject", "Body"]),
        ("title,summary", ["title", "summary"]),
        ("title,text,subject", ["title", "text"]),
        ("PMID,Title", ["Title"]),
    ],
)
def test_a_title_and_what_stands_under_it_are_one_text(header, text):
    [document] = read(f"{header}\n{header.upper().replace(',', '!,')}!\n").documents
    assert document.text == "\n\n".join(name.upper() + "!" for name in text)


def test_named_text_columns_are_joined_in_order_and_one_is_enough():
    file = read("a,b,title\nx,y,t\n,y,t\n ,,t\n", text_column=["b", "a"])
    assert ([each.text for each in file.documents], file.empty) == (["y\n\nx", "y"], 1)


def test_a_further_file_is_read_by_the_columns_of_the_most_similar_one():
    first = read(
        "id,ref,Notiz,Urteil,text\n1,r,hallo,gut,t\n",
        text_column="Notiz",
        id_column="-",
        label_column="Urteil",
    )
    other = read("text,shop\na,b\n")
    [document] = read(
        "Export\nTEXT,notiz,ref,id,Urteil\nu,ade,s,2,gut\n", layouts=[other.layout, first.layout]
    ).documents
    assert (document.id, document.text, document.label) == (None, "ade", "gut")
    assert read("text,shop\nc,d\n", layouts=[first.layout]).documents[0].text == "c"


def test_a_new_column_of_text_that_is_not_read_is_named():
    first = read("title\na\n")
    assert "'abstract' was kept as metadata" in read("title,abstract\nb,c\n", layouts=[first.layout]).notes[0]


def test_a_further_file_without_a_header_is_read_like_the_first():
    first = read("a,one\nb,two\n", text_column="2", label_column="1")
    assert [each.text for each in read("a,three\nb,four\n", layouts=[first.layout]).documents] == [
        "three",
        "four",
    ]


@pytest.mark.parametrize(
    "cell",
    ["late#damaged", "[late, damaged]", "['late' 'damaged']", "['late', \"damaged\"]", "Late. | damaged"],
)
def test_spellings_of_several_labels(cell):
    assert [name.lower() for name in labels(cell, classes=CLASSES, multi_label=True)[0]] == CLASSES


def test_a_class_is_never_cut_up_or_dropped():
    classes = ["C#", "F#", "a, b", "-1", "1.0", "etc.", "N/A"]
    assert labels(*classes, "C#;F#", "a, b|C#", classes=classes, multi_label=True) == [
        *([name] for name in classes),
        ["C#", "F#"],
        ["a, b", "C#"],
    ]
    assert labels("C#", "F#", "C") == ["C#", "F#", "C"]


def test_numbers_full_stops_and_placeholders():
    assert labels("1.0", "0", "-1", "-1.0", "NaN", "['1']", classes=["0", "1"], multi_label=False) == [
        "1",
        "0",
        None,
        None,
        None,
        "1",
    ]
    assert labels("1", classes=["0.0", "1.0"]) == ["1.0"]
    assert labels("late.", "unknown.", classes=CLASSES) == ["late", "unknown."]
    assert labels("1.0", "-1", "late.", "late", "etc.", "#N/A") == ["1", "-1", "late", "late", "etc.", None]
    assert "'-1' is no class" in read("text,label\na,-1\n", classes=CLASSES).notes[0]


def test_a_file_shows_that_it_is_multi_label():
    assert labels("late", "late#damaged") == [["late"], ["late", "damaged"]]


def test_labels_are_mapped_by_name_all_at_once():
    swap = {"A": "b", "b": "a", "other": None}
    assert labels("a", "b", "other", classes=["a", "b"], label_map=swap) == ["b", "a", None]


def test_a_column_for_each_class():
    table = "text,Late,damaged\na,1,0\nb,TRUE,x\nc,0,0\nd,,\n"
    expected = [["Late"], ["Late", "damaged"], [], None]
    for options in ({"classes": CLASSES, "multi_label": True}, {"label_column": ["late", "damaged"]}):
        assert [(each.label, each.metadata) for each in read(table, **options).documents] == [
            (e, None) for e in expected
        ]
    assert "'Late', 'damaged'" in read(table).notes[0]
    with pytest.raises(Invalid, match=r"row 3: .*multi-label"):
        read(table, classes=CLASSES, multi_label=False)
    with pytest.raises(Invalid, match=r"row 6: the column 'Late' holds '0\.7'"):
        read(table + "e,0.7,0\n", label_column=CLASSES)
