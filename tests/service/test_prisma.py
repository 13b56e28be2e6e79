"""The report of a search: its counts, its flow diagram and its methods."""

import json
from collections import Counter
from xml.etree import ElementTree

from click.testing import CliRunner

from harness import ok, refusal
from querist import Client
from querist.cli import main
from querist.formats.flow_diagram import flow_diagram
from querist.schemas.prisma import Flow, Tally
from service.test_files import documents, send

WORDS = "hedges moths ponds owls rivers beetles orchards lichens bats dunes".split()  # noqa: SIM905


def ris(*papers):
    record = "TY  - JOUR\nTI  - A survey of {0}\nAB  - About {0}.\nDO  - 10.5555/{0}\nER  - \n\n"
    return "".join(record.format(WORDS[number]) for number in papers)


def svg_lines(content):
    return [each.text for each in ElementTree.fromstring(content).findall("{*}text")]


def test_the_counts_are_those_of_the_table(new_session, service, tmp_path):
    session = new_session(classes=["yes", "no"], find="yes")
    ok(send(session, ris(*range(7)), filename="pubmed.ris"))
    ok(send(session, ris(*range(4, 10)).replace("ER  -", "DB  - Embase\nER  -"), filename="embase.ris"))
    ids = [each["id"] for each in documents(session) if not each["duplicate_of"]]

    def answer(annotator, *answers, **options):
        labels = [{"id": ids[place]} | fields for place, fields in answers]
        ok(session.post("/labels", annotator=annotator, labels=labels, **options))

    def no(note=None):
        return {"label": "no", "note": note}

    answer("ann", (0, {"label": "yes", "note": "Good"}), (1, no("In <vitro>")), (2, no("in  <VITRO>")))
    answer("ann", (3, no()), (4, no("Too old")), (5, {"skip": True, "note": "No abstract"}))
    answer("bob", (4, {"label": "yes"}))
    answer("cy", (4, no("Not a trial") | {"final": True}))
    answer("rule", (6, {"label": "no"}), (7, {"label": "yes"}), weak=True)
    session.ready()
    with Client(service.url, service.key) as client:
        report = client.session(session.id).prisma()
    assert [(each.name, each.records) for each in report.files] == [("pubmed.ris", 7), ("embase.ris", 6)]
    assert (report.identified, report.duplicates, report.screened, report.unread) == (13, 3, 5, 5)
    reasons = [(each.name.lower(), each.records) for each in report.reasons]
    assert reasons == [("in <vitro>", 2), ("not a trial", 1), ("no reason given", 1)]
    rows = map(json.loads, session.get("/table", format="jsonl").text.splitlines())
    marks = Counter(row["querist_screening"] for row in rows if not row["querist_duplicate_of"])
    assert marks == {"found": report.included, "excluded": report.excluded, "unread": report.unread}
    for words in (
        "We identified 13 records and removed 3 duplicates, which left 10.",
        'ridge regression on the features "terms"',
        "we included 1 and excluded 4.",
        "They were read by 3 screeners, and at least two judged 1 record.",
        "hypergeometric test",
        "It had not been met with 5 records unread",
    ):
        assert words in report.methods

    environment = {"QUERIST_URL": service.url, "QUERIST_API_KEY": service.key}
    arguments = ["prisma", session.id, "--diagram", str(file := tmp_path / "flow.svg")]
    assert report.methods in CliRunner().invoke(main, arguments, env=environment).output
    drawn = svg_lines(file.read_bytes())
    assert {"embase.ris (n = 6)", "Not a trial (n = 1)", "Records included (n = 1)"} <= set(drawn)


def test_other_classes_are_reasons_and_other_methods_are_named(new_session):
    session = new_session(classes=["yes", "animals", "review"], find="yes", learner="svm")
    assert ok(session.get("/prisma"))["identified"] == 0
    session.add([{"id": word, "text": word} for word in WORDS[:2]])
    session.label({WORDS[0]: "yes", WORDS[1]: "animals"})
    report = ok(session.get("/prisma"))
    assert report["reasons"] == [{"name": "animals", "records": 1}]
    assert 'the learner "svm" on the features "terms"' in report["methods"]
    assert "It was met with 0 records unread; the lower bound on recall was 100%." in report["methods"]
    refusal(new_session().get("/prisma"), 409, "`find`")


def test_a_diagram_holds_any_number_of_reasons_of_any_text():
    names = ["\x00\x1b]]></text>\uffff", "x" * 2000, "理由" * 100, *map(str, range(97))]
    counts = dict.fromkeys(Flow.model_fields, 100) | {"files": []}
    lines = svg_lines(flow_diagram(Flow(**counts | {"reasons": [Tally(name=n, records=1) for n in names]})))
    assert "89 others (n = 89)" in lines and any("]]></text>" in line for line in lines)
    assert max(map(len, lines)) <= 42
