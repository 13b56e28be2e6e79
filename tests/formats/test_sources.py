"""Reference managers, other labelling tools, folders of texts and data frames."""

import datetime
import io
import json
import zipfile

import pandas
import polars
import pyarrow
import pytest
from pyarrow import parquet

from querist.errors import Invalid, TooLarge
from querist.formats import ReadOptions, read_bytes, read_frame
from querist.formats.bodies import Body, preview
from querist.sessions.documents import Document

PAPERS = ["Über owls\n\nThey hunt at dusk & eat 50% mice.", "Bats alone"]
REFERENCES = {
    "RIS": "Provider: a library\n\nTY  - JOUR\nID  - 1\nLB  - shelf\nAU  - Ash\nAU  - Elm\n"
    "T1  - Über owls\n"
    "N2  - They hunt\nat dusk\nN2  - & eat 50% mice.\nER  - \n\n"
    "TY  - BOOK\nID  - 1\nTI\xa0\xa0– Bats alone\nER  -",
    "Web of Science": "FN Clarivate\nVR 1.0\nPT J\nAU Ash\n   Elm\nTI Über\n   owls\n"
    "AB They hunt at dusk & eat 50% mice.\nER\n\nPT J\nTI Bats alone\nER\n\nEF",
    "PubMed": "\nPMID- 11\nTI  - Über owls\nAB  - They hunt at dusk\n      & eat 50% mice.\n"
    "AU  - Ash\nAU  - Elm\n\n"
    "PMID- 12\nBTI - Bats alone\n",
    "EndNote": "%0 Journal Article\n%A Ash\n%A Elm\n%T Über owls\n"
    "%X They hunt at dusk\n& eat 50% mice.\n\n%0 Book\n%T Bats alone\n",
    "BibTeX": '% saved\n@string{j = "Birds"}\n@article{a,\n title = {{\\"U}ber {owls}}, journal = j, '
    "authors = {Ash; Elm},\n"
    ' abstract = {They hunt at\n dusk \\& eat 50% mice.}}\n@book{a, Title = "{Bats} alone"}',
    "EndNote XML": '<?xml version="1.0"?><xml><records><record><contributors><authors><author>Ash</author>'
    "<author>Elm</author></authors></contributors>"
    "<titles><title><style>Über </style><style>owls</style></title>"
    "</titles><abstract>They hunt at dusk &amp; eat 50% mice.</abstract></record>"
    "<record><titles><title>Bats alone</title></titles></record></records></xml>",
    "PubMed XML": "<PubmedArticleSet><PubmedArticle><MedlineCitation><Article><ArticleTitle>Über <i>owls</i>"
    "</ArticleTitle><Abstract><AbstractText>They hunt at dusk</AbstractText><AbstractText>&amp; eat 50% mice."
    "</AbstractText></Abstract><AuthorList><Author><LastName>Ash</LastName></Author><Author><LastName>Elm"
    "</LastName></Author></AuthorList></Article></MedlineCitation></PubmedArticle><PubmedBookArticle>"
    "<BookDocument><Book><BookTitle>Bats alone</BookTitle></Book></BookDocument>"
    "</PubmedBookArticle></PubmedArticleSet>",
}


def read(content, **options):
    text = content if isinstance(content, str) else json.dumps(content)
    return read_bytes(text.encode(), options=ReadOptions(**options))


def pairs(file):
    return [(each.text, each.label) for each in file.documents]


@pytest.mark.parametrize("kind", REFERENCES)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_reference_is_a_document(kind, newline):
    file = read(REFERENCES[kind].replace("\n", newline))
    assert pairs(file) == [(text, None) for text in PAPERS]
    assert file.documents[0].metadata["authors"] == "Ash; Elm"


@pytest.mark.parametrize("kind", ["RIS", "BibTeX", "EndNote XML"])
def test_references_that_are_cut_short_are_refused(kind):
    with pytest.raises(Invalid, match=kind.split()[-1]):
        read(REFERENCES[kind][:-9])


def test_fasttext():
    assert pairs(read("__label__a one, two\nthree, four __label__b\nfive, six\n")) == [
        ("one, two", "a"),
        ("three, four", "b"),
        ("five, six", None),
    ]
    assert pairs(read("__label__a __label__b one\n")) == [("one", ["a", "b"])]


def test_prodigy_labels_only_what_was_accepted():
    rows = [
        {"text": "a", "label": "x", "answer": "accept", "_input_hash": 1, "meta": {"shop": 2}},
        {"text": "b", "label": "x", "answer": "reject"},
        {"text": "c", "accept": ["y"], "options": [{"id": "y"}], "answer": "accept"},
        {"text": "d", "accept": ["y"], "answer": "ignore"},
    ]
    file = read(rows)
    assert pairs(file) == [("a", "x"), ("b", None), ("c", "y"), ("d", None)]
    assert [each.metadata for each in file.documents] == [{"shop": 2}, None, None, None]
    assert pairs(read([rows[0], rows[0] | {"label": "y"}], multi_label=True)) == [("a", ["x", "y"])] * 2


def test_jira_issues():
    issues = {"total": 1, "issues": [{"key": "K-1", "fields": {"summary": "a", "description": "b"}}]}
    assert read(issues).documents == [Document(text="a\n\nb", metadata={"key": "K-1"})]


def test_label_studio_questions_are_never_mixed():
    mood = {"from_name": "mood", "value": {"choices": ["calm"]}}
    about = {"from_name": "about", "value": {"taxonomy": [["parcel", "late"]]}}
    results = {"a": [mood, about], "b": [mood], "c": [about, {"type": "relation"}]}
    tasks = [{"data": {"text": text}, "annotations": [{"result": each}]} for text, each in results.items()]
    with pytest.raises(Invalid, match="'mood', 'about'"):
        read(tasks)
    assert pairs(read(tasks, label_column="mood")) == [("a", "calm"), ("b", "calm"), ("c", None)]
    assert pairs(read(tasks, label_column="about"))[0] == ("a", "late")
    file = read(tasks, classes=["parcel", "price"])
    assert pairs(file) == [("a", "parcel"), ("b", None), ("c", "parcel")]
    assert "'mood'" in file.notes[0] and file.documents[0].metadata == {"mood": ["calm"]}
    puzzled, _ = preview(Body(json.dumps(tasks).encode(), None, None), ReadOptions(), lenient=True)
    assert puzzled.problem and {"mood", "about"} < set(puzzled.columns)


def test_label_studio_repeats_a_task_for_each_annotator():
    table = "annotation_id,annotator,id,lead_time,text,about,shop\n"
    table += "1,1,7,2,a,x,s\n2,2,7,2,a,x,s\n3,3,7,2,a,y,s\n,,8,,b,,s\n"
    with pytest.raises(Invalid, match="'about', 'shop'"):
        read(table)
    file = read(table, classes=["x", "y"])
    assert file.documents == [
        Document(id="7", text="a", label="x", metadata={"shop": "s"}),
        Document(id="8", text="b", metadata={"shop": "s"}),
    ]
    assert "disagreed" in file.notes[0]


def folder(files):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return read_bytes(out.getvalue())


def test_a_zip_with_a_folder_for_each_class():
    file = folder(
        {
            "set/README": "r",
            "set/train/x/1.txt": "a\r\nb\r\n",
            "set/test/y/2": "c".encode("utf-16"),
            "set/x.png": "",
            "set/.DS_Store": "",
        }
    )
    assert [(each.text, each.label, each.role) for each in file.documents] == [
        ("r", None, "pool"),
        ("c", "y", "test"),
        ("a\nb", "x", "pool"),
    ]
    assert "'set/x.png'" in file.notes[0]
    assert pairs(folder({"mail/1.txt": "a", "mail/2.txt": "b"})) == [("a", None), ("b", None)]


COLUMNS = {
    "id": [2**53 + 1, 2],
    "subject": ["a", "b"],
    "body": ["c", None],
    "label": [1.0, float("nan")],
    "sent": [datetime.datetime(2026, 5, 1, 9), None],
    "tags": [["x"], []],
}
ROWS = [
    Document(
        id=str(2**53 + 1), text="a\n\nc", label="1", metadata={"sent": "2026-05-01 09:00:00", "tags": ["x"]}
    ),
    Document(id="2", text="b", metadata={"sent": None, "tags": []}),
]


def as_parquet(table):
    parquet.write_table(table, out := io.BytesIO())
    return out.getvalue()


@pytest.mark.parametrize(
    "make",
    [
        pandas.DataFrame,
        lambda data: pandas.DataFrame(data).set_index("id"),
        polars.DataFrame,
        polars.LazyFrame,
        pyarrow.table,
    ],
)
def test_data_frames(make):
    assert read_frame(make(COLUMNS)).documents == ROWS


def test_parquet():
    data = as_parquet(pyarrow.table(COLUMNS))
    assert read_bytes(data).documents == ROWS
    for limit in ({"max_rows": 1}, {"max_values": 11}):
        with pytest.raises(TooLarge):
            read_bytes(data, options=ReadOptions(**limit))
    with pytest.raises(Invalid, match="Parquet"):
        read_bytes(data[:-20])


def test_hugging_face_classes_go_by_name():
    features = {"info": {"features": {"label": {"_type": "ClassLabel", "names": ["x", "y"]}}}}
    table = pyarrow.table(
        {"text": ["a", "b"], "label": [1, -1]}, metadata={"huggingface": json.dumps(features)}
    )
    assert pairs(read_bytes(as_parquet(table))) == [("a", "y"), ("b", None)]
