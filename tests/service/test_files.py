"""Further files, the table back, previews, and files that hold more than they seem."""

import csv
import gzip
import io
import json
from itertools import count

import pandas
import pyarrow
import pytest
from click.testing import CliRunner
from pyarrow import parquet
from python_calamine import CalamineWorkbook

from harness import CLASSES, corpus, eventually, ok, refusal
from querist import Client
from querist.cli import main
from querist.formats import ReadFile
from querist.sessions.documents import Document
from querist.store import batches, uploads
from querist.store.layout import BATCHES
from service.test_batches import Killed, with_store

ADDED = ["querist_label", "querist_source", "querist_probability"]
MAY = (
    "Subject,Shop,Body,Category\nGoal,York,late winner,Sport\nSoup,,,\n,Hull,=rocket,\nSoup,,,\nSoup,Bath,,\n"
)


@pytest.fixture(scope="module")
def client(service):
    with Client(service.url, service.key) as connected:
        yield connected


def send(session, text, **params):
    return session.api.post(session.path + "/documents", content=text, params={"filename": "a.csv"} | params)


def counted(response):
    return {name: n for name, n in ok(response).items() if n and name != "notes"}


def table(session):
    response = session.get("/table")
    assert response.is_success, response.text
    return list(csv.reader(io.StringIO(response.content.decode("utf-8-sig"), newline="")))


def documents(session):
    return ok(session.get("/documents"))["documents"]


def test_the_table_is_the_file_with_a_label_on_every_row(new_session):
    session = new_session()
    assert counted(send(session, MAY)) == {"added": 4, "unchanged": 1}
    assert counted(send(session, MAY)) == {"unchanged": 5}
    session.label({documents(session)[1]["id"]: "food"})
    header, *rows = table(session)
    assert header == ["Subject", "Shop", "Body", "Category", *ADDED, "querist_annotators"]
    assert [row[:4] for row in rows] == [line.split(",") for line in MAY.replace("=", "'=").splitlines()[1:]]
    assert [row[5] for row in rows] == ["import", "person", "model", "person", "model"]
    assert [row[4] for row in rows if row[5] != "model"] == ["sport", "food", "food"]
    assert all(0 <= float(row[6]) <= 1 for row in rows)
    assert [row[7] for row in rows] == ["import", "ann", "", "ann", ""]


def test_every_format_holds_the_same_table_also_after_a_restore(new_session, client, tmp_path):
    session = new_session()
    rows = [
        {"ref": "007", "text": "=goal()", "split": "test", "n": 2**64 - 1, "size": 1.5},
        {"ref": "8", "text": "<r>soup</r>", "split": "train", "n": 1, "size": None},
    ]
    ok(send(session, json.dumps(rows), filename="a.json", id_column="ref"))
    ok(session.post("/documents", documents=[{"id": "9", "text": "comet", "metadata": {"text": ["x"]}}]))
    blank = dict.fromkeys([*rows[0], "id", "metadata.text", *ADDED, "querist_annotators"])
    expected = [blank | row for row in (*rows, {"id": "9", "text": "comet", "metadata.text": ["x"]})]
    handle = client.session(session.id)
    assert list(handle.table()) == expected
    as_parquet = parquet.read_table(pyarrow.BufferReader(session.get("/table", format="parquet").content))
    assert as_parquet["n"].to_pylist() == [str(2**64 - 1), "1", None]
    assert as_parquet["size"].to_pylist() == [1.5, None, None]
    book = CalamineWorkbook.from_filelike(io.BytesIO(session.get("/table", format="xlsx").content))
    header, first, second, _ = book.get_sheet_by_index(0, load_merged_cells=False).to_python()
    assert (header, first[:5], second[1]) == (
        list(blank),
        ["007", "=goal()", "test", str(2**64 - 1), 1.5],
        "<r>soup</r>",
    )

    copy = client.restore(handle.download("archive", tmp_path / "backup"), id=session.id + "-copy")
    assert list(copy.table()) == expected
    assert copy.add(pandas.DataFrame({"ref": ["8"], "label": ["food"]})).labelled == 1
    copy.delete()


def test_excel_is_not_given_a_text_that_it_would_cut(new_session):
    session = new_session([{"id": "a", "text": "goal " * 7000}])
    refusal(session.get("/table", format="xlsx"), 422, "32,767", "CSV")


def test_finds_come_first(new_session):
    session = new_session(find="food")
    ok(send(session, "text,label\ngoal,sport\nmatch,\nsoup,food\n", labels="verified"))
    assert [(row[0], row[-2]) for row in table(session)[1:]] == [
        ("soup", "found"),
        ("goal", "excluded"),
        ("match", "unread"),
    ]


def test_a_session_remembers_its_columns(new_session):
    session = new_session()
    first = "Nr,Betreff,Notiz,text\n1,Tor,spät,ignored\n"
    ok(send(session, first, text_column=["Betreff", "Notiz"], id_column="Nr"))
    assert counted(send(session, first + "2,Suppe,,x\n")) == {"added": 1, "unchanged": 1}
    assert [(each["id"], each["text"]) for each in documents(session)] == [
        ("1", "Tor\n\nspät"),
        ("2", "Suppe"),
    ]


def test_a_title_that_the_documents_have_as_metadata_stays_so(new_session):
    session = new_session()
    ok(session.post("/documents", documents=[{"text": "goal", "metadata": {"title": "One"}}]))
    assert counted(send(session, "title,abstract\nOne,goal\n")) == {"unchanged": 1}


def test_a_file_of_labels_finds_its_documents_by_id_or_by_text(new_session):
    session = new_session()
    ok(send(session, "id,text,shop\n1,goal,a\n2,soup,b\n3,soup,c\n4,comet,d\n"))
    assert counted(send(session, "id,label\n1,sport\n4,\n")) == {"labelled": 1, "unchanged": 1}
    refusal(send(session, "id,label\n4,space\n5,food\n"), 422, "Row 3", "no document '5'")
    assert counted(send(session, "text,label\nsoup ,food\ngoal,sport\norbit,space\n")) == {
        "added": 1,
        "labelled": 2,
        "unchanged": 1,
    }
    assert [(each["label"], each["metadata"].get("shop")) for each in documents(session)] == [
        ("sport", "a"),
        ("food", "b"),
        ("food", "c"),
        (None, "d"),
        ("space", None),
    ]
    refusal(send(session, "id,text\n1,another\n"), 409, "Row 2", "other content")


@pytest.mark.parametrize("id_column", ["id", "-"])
def test_a_fresh_export_updates_metadata(new_session, id_column):
    session = new_session()
    ok(
        send(
            session,
            "id,text,state,note\n1,thanks,open,x\n2,thanks,open,y\n3,goal,open,z\n",
            id_column=id_column,
        )
    )
    fresh = "id,text,state,note,label\n4,soup,open,,\n3,goal,closed,,sport\n"
    fresh += "2,thanks,open,y,\n1,thanks,closed,x,\n"
    assert counted(send(session, fresh)) == {"added": 1, "labelled": 1, "updated": 2, "unchanged": 1}
    assert counted(send(session, fresh)) == {"unchanged": 4}
    assert [row[:4] for row in table(session)[1:]] == [
        ["1", "thanks", "closed", "x"],
        ["2", "thanks", "open", "y"],
        ["3", "goal", "closed", ""],
        ["4", "soup", "open", ""],
    ]


def test_a_common_text_among_new_rows_overwrites_nothing(new_session):
    session = new_session()
    ok(send(session, "text,by\nthanks,ann\ngoal,bob\nsoup,cy\n"))
    assert counted(send(session, "text,by\nthanks,di\norbit,ed\noven,flo\n")) == {"added": 3}
    assert counted(session.post("/documents", documents=[{"text": "goal", "metadata": {"by": "gus"}}])) == {
        "added": 1
    }


def test_different_labels_on_one_text_are_a_disagreement(new_session):
    session = new_session()
    votes = "id,text,label,by\n1,goal,sport,ann\n2,soup,food,ann\n1,goal,food,bob\n1,goal,sport,cy\n"
    assert "another label" in ok(send(session, votes))["notes"][0]
    assert counted(send(session, votes)) == {"unchanged": 4}
    assert [row[2:5] for row in table(session)[1:] if row[0] == "1"] == [
        ["sport", "ann", "sport"],
        ["food", "bob", "sport"],
        ["sport", "cy", "sport"],
    ]
    assert "contradicts" in ok(send(session, "id,label\n2,space\n"))["notes"][0]
    assert counted(send(session, "id,label\n2,space\n")) == {"unchanged": 1}
    assert ok(session.get("/documents/2"))["votes"] == {"import": "food", "import (2)": "space"}


def test_an_upload_says_who_made_its_labels(new_session):
    session = new_session()
    ok(send(session, "id,text,label\n1,goal,sport\n", labels="verified"))
    ok(send(session, "id,text,label\n1,goal,food\n2,soup,food\n", labels="weak", source="rule"))
    assert counted(send(session, "id,label\n1,space\n")) == {"labelled": 1}
    exported = map(json.loads, session.get("/labels", weak=True).text.splitlines())
    assert [(each["label"], each["origin"]) for each in exported] == [("sport", "verified"), ("food", "weak")]
    assert "rule" in [each["name"] for each in ok(session.get("/annotators"))["annotators"]]
    refusal(send(session, "text\nx\n", source="rule"), 422, "labels=weak")


def test_posting_again_does_not_restore_a_retracted_label(new_session):
    session, labelled = new_session(), "id,text,label\n1,goal,sport\n"
    ok(send(session, labelled))
    ok(session.post("/labels", annotator="import", labels=[{"id": "1", "retract": True}]))
    assert counted(send(session, labelled)) == {"unchanged": 1}
    assert documents(session)[0]["label"] is None
    assert counted(send(session, labelled.replace("sport", "food"))) == {"labelled": 1}


def test_a_large_upload_is_stored_whole_or_not_at_all(new_session):
    session, many = new_session(), corpus(1300)
    ok(
        session.post(
            "/documents", documents=[many[-1] | {"label": "food" if many[-1]["label"] != "food" else "sport"}]
        )
    )
    refusal(session.post("/documents", documents=many), 409, "documents.1299", "another label")
    assert session.status()["documents"] == 1
    assert counted(session.post("/documents", documents=many[:-1])) == {"added": 1299}


def test_whole_numbers_in_metadata_are_exact_or_refused(new_session):
    session = new_session()
    ok(session.post("/documents", documents=[{"id": "a", "text": "goal", "metadata": {"n": 2**64 - 1}}]))
    assert session.poll()["queries"][0]["metadata"] == documents(session)[0]["metadata"] == {"n": 2**64 - 1}
    refusal(
        session.post("/documents", documents=[{"text": "x", "metadata": {"n": [2**64]}}]), 422, "in quotes"
    )


def test_a_small_file_of_millions_of_values_is_refused(new_session):
    refusal(send(new_session(), gzip.compress(b"[%b{}]" % (b"{}," * 4_000_000), 1)), 413, "values")


def test_the_preview_shows_the_table_and_agrees_with_the_upload(api, new_session):
    def preview(**params):
        return api.post("/v1/previews", content="Nr;Notiz;Urteil\n1;Tor;a\n2;Suppe;b\n", params=params)

    refusal(preview(), 422, "no text column")
    puzzled = ok(preview(lenient=True))
    assert "no text column" in puzzled["problem"]
    assert (puzzled["columns"], puzzled["rows"][1]) == (["Nr", "Notiz", "Urteil"], ["2", "Suppe", "b"])
    session = new_session()
    chosen = {"text_column": ["Notiz", "Nr"], "label_column": "Urteil"}
    assert (
        "'a' is not one of the classes" in ok(preview(lenient=True, session=session.id, **chosen))["problem"]
    )
    mapped = {"label_map": json.dumps({"b": "food", "a": "sport"})}
    ok(send(session, preview().request.content, **chosen, **mapped))
    again = ok(preview(session=session.id, **mapped))
    assert (again["text_columns"], again["label_columns"]) == (["Notiz", "Nr"], ["Urteil"])
    assert again["first"] == [{"text": each["text"], "label": each["label"]} for each in documents(session)]


def test_a_file_gets_its_labels_row_for_row(new_session, client, tmp_path):
    handle = client.session(new_session().id)
    handle.add(pandas.DataFrame(corpus(30)))
    handle.add(["an odd goal"])
    [odd] = handle.documents("odd")
    handle.label("ann", {odd.id: "food"})
    (tmp_path / "in.csv").write_text("n,text\n1,rocket orbit\n2,\n3,an odd goal\n4,rocket orbit\n")
    assert handle.predict_file(tmp_path / "in.csv", tmp_path / "out.parquet") == 4
    written = pandas.read_parquet(tmp_path / "out.parquet").fillna(
        {"querist_label": "", "querist_source": ""}
    )
    assert list(written) == ["n", "text", *ADDED]
    assert written[ADDED[:2]].to_numpy().tolist() == [
        ["space", "model"],
        ["", ""],
        ["food", "person"],
        ["space", "model"],
    ]


def test_the_command_line_takes_weak_labels_and_gives_the_table(service, new_session, tmp_path):
    def querist(*arguments):
        environment = {"QUERIST_URL": service.url, "QUERIST_API_KEY": service.key}
        result = CliRunner().invoke(main, list(map(str, arguments)), env=environment, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.output

    id, file = new_session().id, tmp_path / "a.csv"
    file.write_text("s,Late goal\nx,Hot soup\n")
    reading = "--no-header", "--label-column", 1, "--map-label", "s", "sport", "--map-label", "x", ""
    assert "Added 2" in querist("import", id, file, *reading, "--labels", "weak", "--source", "rule")
    assert not querist("export", id)
    assert json.loads(querist("export", id, "--weak"))["origin"] == "weak"
    querist("export", id, "table", "-o", tmp_path / "out.parquet")
    assert list(pandas.read_parquet(tmp_path / "out.parquet")["column 2"]) == ["Late goal", "Hot soup"]


def test_an_upload_that_is_killed_leaves_all_or_nothing(service, new_session):
    documents = [Document(**each) for each in corpus(2 * batches.PART_ITEMS + 1)]
    upload = ReadFile(documents, list(range(len(documents)))).check(CLASSES, False, False)

    async def add(store):
        await uploads.add(store, await store.session(session.id), upload)

    for scripts in count(2):
        session = new_session()
        with pytest.raises(Killed):
            with_store(service, add, scripts)
        if service.redis.sismember(BATCHES, session.id):  # committed
            break
        assert session.status()["documents"] == 0
    assert scripts > 3
    eventually(lambda: session.status()["labelled"] == len(documents))
    assert session.ready()["documents"] == len(documents)
