"""References as databases really export them, the decisions in them, and RIS back."""

import io

import pytest
import rispy

from querist.errors import Invalid, Unsupported
from querist.formats import ReadOptions, read_bytes
from querist.formats.reader import open_bytes
from querist.formats.writers import WRITERS

TEXT = "Owls at dusk\n\nThey hunt mice."
EXPORTS = {
    "Cochrane": 'Record #1 of 1\nContent: text/plain; charset="UTF-8"\n\nTY  -  JOUR\nAN  -  PUBMED 12\n'
    "TI  -  Owls at dusk\nAB  -  They hunt mice.\nAU  -  Ash J\nAU  -  Elm K\nPY  -  2020\n"
    "DO  -  10.1000/owl\nER  -  \n",
    "RIS of Ovid": '1. A 12" search\nTY  - Journal Article\nDB  - MEDLINE\nAN  - 12\n'
    "T1  - Owls at dusk\nAB  - \n"
    "N2  - <p>They <i>hunt</i> mice.</p>\nA1  - Ash J\nA1  - Elm K\nY1  - 2020/05//\nUK  - mark\n"
    "L3  - https://doi.org/10.1000/owl\nER  -\n",
    "Web of Science": "FN Clarivate\nVR 1.0\nPT J\nAU Ash J\n   Elm K\nTI Owls at\n   dusk\n"
    "AB They hunt mice.\n"
    "Z8 0\nUK x\nPY 2020\nDI 10.1000/owl\nPM 12\nER\n\nEF",
    "Web of Science with tabs": "PT\tAU\tTI\tAB\tPY\tDI\tPM\tUT\n"
    "J\tAsh J; Elm K\tOwls at dusk\tThey hunt mice.\t2020\t10.1000/owl\t12\tWOS:1\t\n",
    "PubMed": "PMID- 12\nDP  - 2020 May\nTI  - Owls at dusk\nAB  - They hunt mice.\nAU  - Ash J\n"
    "AU  - Elm K\n"
    "AID - S1 [pii]\nAID - 10.1000/owl [doi]\n",
    "PubMed's abstracts": "1. J Birds. 2020 May;3(1):1-9.\n\nOwls at \ndusk\n\nAsh J(1), Elm K(1)(2).\n\n"
    "Author information:\n(1)York.\n\nThey hunt \nmice.\n\n© 2020.\n\nDOI: 10.1000/owl\n"
    "PMID: 12 [Indexed]\n\n"
    "Conflict of interest statement: None.\n",
    "PubMed XML": f'<?xml version="1.0"?>\n<!-- {"a long remark " * 60}-->\n'
    '<PubmedArticleSet n="1"><PubmedArticle>'
    "<MedlineCitation><PMID>12</PMID><Article><Journal><JournalIssue><PubDate><MedlineDate>2020 May-Jun"
    "</MedlineDate></PubDate></JournalIssue></Journal><ArticleTitle>Owls at dusk</ArticleTitle><Abstract>"
    "<AbstractText>They hunt mice.</AbstractText></Abstract><AuthorList><Author><LastName>Ash J</LastName>"
    "</Author><Author><CollectiveName>Elm K</CollectiveName></Author></AuthorList></Article>"
    "</MedlineCitation>"
    '<PubmedData><ArticleIdList><ArticleId IdType="doi">10.1000/owl</ArticleId></ArticleIdList></PubmedData>'
    "</PubmedArticle></PubmedArticleSet>",
    "Ovid": "Database: Embase\n\n<1>\nTitle\n  Owls at dusk\nAuthor\n  Ash J\n  Elm K\nPMID\n  12\n"
    "Source\n  Birds. 3(1), 2020.\nDigital Object Identifier\n  10.1000/owl\nAbstract\n  They hunt\n"
    "  mice.\n",
    "Ovid with tags": "<1. >\nTI  - Owls at dusk\nAU  - Ash J\nAU  - Elm K\nPM  - 12\nYR  - 2020\n"
    "DO  - 10.1000/owl\nAB  - They hunt mice.\n",
    "BibTeX": '% the "best" one\n@article{Ash 2020,\n title = {\\mbox{Owls} \\texttt{at} \\textsf{dusk}},\n'
    " abstract = {They hunt mice.}, author = {Ash J and Elm K},"
    " year = 2020, doi = {10.1000/owl}, pmid = {12}}",
    "Scopus CSV": "Authors,Title,Year,DOI,Abstract,PubMed ID\n"
    '"Ash J, Elm K",Owls at dusk,2020,10.1000/owl,They hunt mice.,12\n',
}
STANDARD = {"doi": "10.1000/owl", "pmid": "12", "year": "2020", "authors": "Ash J; Elm K"}


def read(text, filename=None, **options):
    return read_bytes(text.encode(), filename=filename, options=ReadOptions(**options))


def as_ris(text, **added):
    records = open_bytes(text.encode(), None, None, ReadOptions())
    rows = [[*map(record.get, records.columns), *added.values()] for _, record in records.numbered]
    return WRITERS["ris"]([*records.columns, *added], {}).write(rows).decode()


@pytest.mark.parametrize("kind", EXPORTS)
@pytest.mark.parametrize("filename", [None, "export.txt"])
def test_every_export_gives_the_same_text_and_fields(kind, filename):
    [document] = read(EXPORTS[kind], filename).documents
    assert document.text == TEXT
    assert {name: document.metadata.get(name) for name in STANDARD} == STANDARD


@pytest.mark.parametrize("kind", EXPORTS)
def test_every_export_keeps_them_as_ris(kind):
    [document] = read(as_ris(EXPORTS[kind], querist_screening="found")).documents
    assert document.text == TEXT
    assert {name: document.metadata.get(name) for name in STANDARD} == STANDARD
    assert "Querist" not in str(document.metadata)


@pytest.mark.parametrize("kind", ["PubMed's abstracts", "Cochrane", "Web of Science", "Ovid"])
def test_joined_exports_are_all_their_records(kind):
    assert [each.text for each in read(f"{EXPORTS[kind]}\n\n\ufeff" * 3).documents] == [TEXT] * 3


def test_ris_comes_back_with_every_field_and_the_decision():
    lines = [
        "TY  - CHAP",
        "TI  - Owls",
        "A1  - Ash, J and Co",
        "A1  - Elm, K",
        "Y1  - 2020///",
        "JF  - Birds",
    ]
    lines += ["N1  - one; two", "N1  - three", "KW  - owl", "KW  - dusk", "ID  - 7", "UK  - x", "U3  - y"]
    added = {"querist_label": "no", "querist_source": "person", "querist_screening": "excluded"}
    written = as_ris("\n".join([*lines, "ER  - "]), **added, querist_notes="off topic\nER  - ")
    assert written.split("\r\n")[: len(lines)] == lines
    [entry] = rispy.load(io.StringIO(written.replace("UK  -", "U4  -"), newline=None))
    assert entry["keywords"] == ["owl", "dusk", "Querist: excluded"]
    assert entry["notes"][-1] == "Querist: notes: off topic ER -"
    predicted = as_ris(EXPORTS["PubMed"], querist_label="yes", querist_source="model")
    assert "KW  - Querist: yes (predicted)\r\n" in predicted


def test_a_reference_in_a_cell_is_only_a_text():
    table = 'id,text\n1,"Is this right?\nTY  - JOUR\nTI  - Owls\nER  - "\n'
    assert [each.id for each in read(table).documents] == ["1"]


def test_a_dollar_sign_in_bibtex_is_money_unless_it_opens_a_formula():
    abstract = r"At $5 a caf\'e, $n^2$ \emph{grows} to US$ 9 \& \textup{more}"
    [document] = read(f"@misc{{a, abstract = {{{abstract}}}}}").documents
    assert document.text == "At $5 a café, $n^2$ grows to US$ 9 & more"


def test_springer_and_columns_that_are_mostly_empty():
    file = read("Item Title,Item DOI,Journal Volume,Journal Issue\nOwls,10.1000/owl,1,1\n")
    assert (file.documents[0].text, file.documents[0].metadata["doi"], file.notes) == (
        "Owls",
        "10.1000/owl",
        [],
    )
    assert read("text,issn,isbn\n" + "a,,\n" * 300 + "b,1234-5678,978-3\n").notes == []


@pytest.mark.parametrize(
    ("text", "filename", "message"),
    [
        ("RT Journal\nA1 Ash\nT1 Owls\nAB They hunt.\n", "a.txt", "fields of records"),
        (
            "Title: Owls\nAbstract: They hunt.\n\nTitle: Bats\nAbstract: They fly.\n",
            None,
            "'Title', 'Abstract'",
        ),
        ("1: Ash J. Owls. Birds. 2020;3:1. PMID:\n12.\n", "a.txt", "Summary"),
        ("Owls\nBats\n", "a.ris", "holds references"),
        ("<records><record><name>Owls</name></record></records>", "a.xml", "title or an abstract"),
    ],
)
def test_what_is_not_recognised_is_not_read_as_lines(text, filename, message):
    with pytest.raises((Invalid, Unsupported), match=message):
        read(text, filename)


def test_lines_are_silent_only_where_nothing_speaks_against_them():
    assert read("Late parcel\nGood price\n", "a.txt").notes == []
    assert "2 lines" in read("Late parcel\nGood price\n", "a.dat").notes[0]
    assert "3 lines" in read("The parcel came\nlate, and I\nam cross.\n", "a.txt").notes[0]
    assert len(read("Title: Owls\nAbstract: They hunt.\n", "a.txt", header=False).documents) == 2


def rayyan(*votes):
    return '"RAYYAN-INCLUSION: {' + ", ".join(f'""p{n}""=>""{each}""' for n, each in enumerate(votes)) + '}"'


DECIDED = {
    "ASReview CSV": "title,abstract,included\na,x,1\nb,x,0\nc,x,-1\n",
    "edited by hand": 'title,abstract,included\na,x,Yes\nb,x,"0,0"\nc,x,ask Ann\n',
    "ASReview 2 CSV": "title,abstract,asreview_label\na,x,1.0\nb,x,0.0\nc,x,\n",
    "ASReview RIS": "".join(
        f"TY  - JOUR\nTI  - {each}\nN1  - ASReview_{each}\nER  - \n"
        for each in ("relevant", "irrelevant", "not_seen")
    ),
    "with an empty label column": "title,abstract,label,included\na,x,,1\nb,x,,0\nc,x,,\n",
    "older Rayyan": 'title,abstract,decision,notes\na,x,ask,"RAYYAN-INCLUSION: {""Li""=>true}"\n'
    'b,x,,"RAYYAN-INCLUSION: {""Li""=>false}"\nc,x,,\n',
    "Rayyan": f"title,abstract,notes\na,x,{rayyan('Included', 'Included')}\nb,x,{rayyan('Excluded')}\n"
    f"c,x,{rayyan('Included', 'Excluded')}\n",
}


@pytest.mark.parametrize("kind", DECIDED)
def test_decisions_are_labels_or_are_named(kind):
    def labels(**options):
        file = read(DECIDED[kind], **options)
        return [each.label for each in file.documents], " ".join(file.notes)

    assert labels()[0] == ["relevant", "irrelevant", None]
    assert labels(classes=["Exclude", "Include"])[0] == ["Include", "Exclude", None]
    assert labels(classes=["bats", "owls"], sought="owls")[0] == ["owls", "bats", None]
    assert labels(ignore_labels=True)[0] == labels(label_column="-")[0] == [None] * 3
    unread, note = labels(classes=["bats", "owls"])
    assert unread == [None] * 3 and "were not read" in note


def texts(text, filename=None):
    file = read(text, filename)
    assert not file.empty
    return [each.text for each in file.documents]


ERIC = "OWN - ERIC\nTI  - Bats\nAID - http://dx.doi.org/10.1000/bat\n\n"


@pytest.mark.parametrize(
    "text",
    [
        ERIC.replace("Bats", "Owls") + ERIC,
        "PMID- 1\nOWN - NLM\nTI  - Owls\n\n" + ERIC,
        "PMC - PMC1\nPMID- 1\nTI  - Owls\n\nPMC - PMC2\nTI  - Bats\n",
        "PMID- 1\nTI  - Owls\nSO  - Birds. 2020.PMID- 2\nTI  - Bats\n",
        "PMID- 1\n\nTI  - Owls\n\nDP  - 2020\n\nPMID- 2\n\nTI  - Bats\n",
        "%0 Book\n%T Owls\n\n%A Ash\n%T Bats\n",
        "TY  - JOUR\nTI  - Owls\nER\n\nTY  - JOUR\nTI  - Bats\nER\n",
        "TY  - BOOK\nBT  - Owls\nER  -TY  - JOUR\nST  - Bats\nER  -",
    ],
)
def test_each_reference_is_one_record(text):
    assert texts(text) == ["Owls", "Bats"]


def test_a_line_of_an_abstract_is_no_tag():
    abstract = "Odds rose (95%\nCI - 1.1 to 1.4) if\nER - positive."
    assert texts(f"TY  - JOUR\nAB  - {abstract}\nPY - 2020\nER  - \n") == [abstract.replace("\n", " ")]


def test_pubmed_may_have_only_the_publishers_abstract():
    assert texts("PMID- 1\nTI  - Owls at dusk\nOAB - They hunt mice.\n") == [TEXT]


@pytest.mark.parametrize(
    "entry",
    [
        "@misc{b,\n title = {Bats}\n abstract = {They fly.}}",
        "@misc{b, abstract = {They}} fly.}}",
        "@ misc{b, title = {Bats}}",
    ],
)
def test_damaged_bibtex_is_refused_with_its_line(entry):
    with pytest.raises(Invalid, match="line 2: this BibTeX entry"):
        read("@misc{a, title = {Owls}}\n" + entry)


ENDNOTE_XML = (
    '<xml><records><record><ref-type name="Book Section">5</ref-type><titles><title>Owls</title></titles>'
    "<periodical><full-title>Birds</full-title></periodical><custom1><style>Ask Ann</style></custom1>"
    "</record></records></xml>"
)


@pytest.mark.parametrize(
    ("text", "fields"),
    [
        ("@misc{a, title={Owls}, keywords={owl}, keywords={dusk}}", {"keywords": "owl; dusk"}),
        (ERIC, {"doi": "10.1000/bat"}),
        (ENDNOTE_XML, {"type": "Book Section", "journal": "Birds", "endnote_custom1": "Ask Ann"}),
        ("TY  - JOUR\nTI  - Owls\nL2  - http://dx.doi.org/10.1000/a\nER  - ", {"doi": "10.1000/a"}),
        (
            "TY  - JOUR\nTI  - Owls\nM3  - doi: 10.1000/a\nY1  - 20200131\nER  - ",
            {"doi": "10.1000/a", "year": "2020"},
        ),
        ("Title,Abstract,Author(s),Published Year\nOwls,,Ash J,2020\n", {"authors": "Ash J", "year": "2020"}),
        (
            "DB,UI,TI,AU,DO,YR,PT\nOvid MEDLINE(R),12,Owls,Ash J; Elm K,https://dx.doi.org/10.1000/owl,2020,Letter\n",
            STANDARD,
        ),
        (
            '[{"title": "Owls", "DOI": "10.1000/a", "author": [{"family": "Ash", "given": "Jo"}], '
            '"issued": {"date-parts": [[2020, 5]]}, "container-title": "Birds"}]',
            {"authors": "Ash, Jo", "year": "2020", "journal": "Birds"},
        ),
    ],
)
def test_fields_are_kept_wherever_a_database_puts_them(text, fields):
    [document] = read(text).documents
    assert {name: document.metadata.get(name) for name in fields} == fields


def test_decisions_that_are_not_read_are_named():
    text = "title,abstract,category,included\na,x,birds,1\n"
    assert "'included' were not read" in read(text).notes[0]
    assert read(text, label_column="included").documents[0].label == "relevant"
    assert "not read as labels" in read(as_ris(EXPORTS["PubMed"], querist_screening="found")).notes[0]
