"""A further file loses no row, doubles none, and overwrites nothing on a guess."""

import csv
import io
import json
import random
from collections import Counter

import pytest
from click.testing import CliRunner

from harness import ok, refusal
from querist import Client
from querist.cli import main
from service.test_files import counted, documents, send, table

SHORT = ["Good", "Fine", "Very good", "Thanks!", "Could be better"]


def long(number):
    return f"The parcel with number {number} came late and was wet"


def as_csv(columns, rows):
    csv.writer(text := io.StringIO()).writerows([columns, *rows])
    return text.getvalue()


def own_cells(session, count):
    return [row[:count] for row in table(session)[1:]]


def survey(week, columns):
    texts = [SHORT[n % 3] for n in range(12)] + [long(100 * week + n) for n in range(8)]
    cells = [
        {"text": text, "week": f"{week}", "n": f"{n}", "who": f"p{week}-{n}"} for n, text in enumerate(texts)
    ]
    return [[each[name] for name in columns] for each in cells]


def preview(session, text, **params):
    return ok(
        session.api.post(
            "/v1/previews", content=text, params={"session": session.id, "filename": "a.csv"} | params
        )
    )


@pytest.mark.parametrize("columns", [["text"], ["text", "week"], ["text", "week", "n"]])
def test_short_answers_that_may_be_old_or_new_are_put_to_the_user(new_session, columns):
    session, first, second = new_session(), survey(1, columns), survey(2, columns)
    ok(send(session, as_csv(columns, first)))
    assert preview(session, as_csv(columns, second))["doubtful"] == 12
    refusal(send(session, as_csv(columns, second)), 409, "Row 2", "'Good'", "12 such rows", "doubtful=add")
    assert own_cells(session, len(columns)) == first
    expected = preview(session, as_csv(columns, second), doubtful="add")["outcome"]
    assert ok(send(session, as_csv(columns, second), doubtful="add")) == expected
    assert counted(send(session, as_csv(columns, second))) == {"unchanged": 20}
    assert own_cells(session, len(columns)) == first + second


def test_a_column_of_respondents_shows_that_short_answers_are_new(new_session):
    session, columns = new_session(), ["text", "week", "who"]
    for week in 1, 2:
        assert counted(send(session, as_csv(columns, survey(week, columns)))) == {"added": 20}


def test_a_growing_export_keeps_every_repeat(new_session):
    session, rows = new_session(), []
    for week in 1, 2, 3:
        rows += survey(week, ["text"])
        ok(send(session, as_csv(["text"], rows)))
        assert own_cells(session, 1) == rows


@pytest.mark.parametrize(
    ("columns", "text"), [(["text", "state", "case"], "Thanks!"), (["text", "state"], "")]
)
def test_known_rows_in_a_mostly_new_file_are_updated_and_labelled(new_session, columns, text):
    def row(number, state):
        return [text or long(number), state, f"c{number}"][: len(columns)]

    session = new_session()
    others = [[long(n), "open", f"c{n}"][: len(columns)] for n in range(5, 60)]
    ok(send(session, as_csv(columns, [row(n, "open") for n in range(5)] + others[:25])))
    later = [[*row(n, "closed"), "food"] for n in range(5)] + [[*each, ""] for each in others[25:]]
    assert counted(send(session, as_csv([*columns, "label"], later))) == {
        "added": 30,
        "labelled": 5,
        "updated": 5,
    }
    assert own_cells(session, len(columns) + 1)[:6] == [*later[:5], [*others[0], ""]]
    assert [each["label"] for each in documents(session)][:6] == ["food"] * 5 + [None]


def test_a_long_stock_answer_of_another_respondent_is_not_overwritten(new_session):
    session = new_session()
    for week in 1, 2:
        rows = [[long(0), f"{week}0"], [long(week), f"{week}1"]]
        assert counted(send(session, as_csv(["text", "response id"], rows))) == {"added": 2}


def test_one_of_two_equal_rows_changes(new_session):
    session, rows = new_session(), [["Thanks!", "open"], [long(1), "open"], ["Thanks!", "open"]]
    ok(send(session, as_csv(["text", "state"], rows)))
    rows[2][1] = "closed"
    assert counted(send(session, as_csv(["text", "state"], rows))) == {"updated": 1, "unchanged": 2}
    assert own_cells(session, 2) == rows


def test_the_client_and_the_command_line_ask_too(service, new_session, tmp_path):
    session, file = new_session(), tmp_path / "a.csv"
    ok(send(session, "text,state\nThanks!,open\nGood,open\n"))
    file.write_text("text,state\nThanks!,closed\n,lost\n")
    environment = {"QUERIST_URL": service.url, "QUERIST_API_KEY": service.key}
    refused = CliRunner().invoke(main, ["import", session.id, str(file)], env=environment)
    assert refused.exit_code == 5 and "row 2" in refused.output and "--doubtful" in refused.output
    done = CliRunner().invoke(
        main, ["import", session.id, str(file), "--doubtful", "update"], env=environment
    )
    assert "updated 1" in done.output
    assert own_cells(session, 2) == [["Thanks!", "closed"], ["Good", "open"], ["", "lost"]]


@pytest.mark.parametrize("id_column", ["case", "-"])
def test_rows_without_text_come_back_in_place(service, new_session, tmp_path, id_column):
    session, columns = new_session(), ["case", "text", "shop", "label"]
    rows = [
        ["1", "", "York", "Food"],
        ["2", long(2), "Hull", "sport"],
        ["3", "#N/A", "", ""],
        ["4", " ", "Bath", ""],
    ]
    for _ in range(2):
        assert ok(send(session, as_csv(columns, rows), id_column=id_column))["empty"] == 3
    assert own_cells(session, 4) == rows
    assert [any(row[4:]) for row in table(session)[1:]] == [False, True, False, False]
    assert (session.status()["documents"], session.status()["labelled"]) == (1, 1)

    rows[0][1], rows[3][2] = long(1), "Ely"
    rows.append(["5", "", "Rye", ""])
    assert counted(send(session, as_csv(columns, rows))) == {"added": 1, "unchanged": 1, "empty": 3}
    with Client(service.url, service.key) as client:
        copy = client.restore(
            client.session(session.id).download("archive", tmp_path / "a"), id=f"{session.id}-copy"
        )
        assert (
            [[row[name] or "" for name in columns] for row in copy.table()] == own_cells(session, 4) == rows
        )
        copy.delete()


def test_a_row_without_text_can_be_deleted(new_session):
    session = new_session()
    ok(send(session, "id,text,mail\n1,,ann@example.org\n2,goal,\n"))
    ok(session.api.delete(session.path + "/documents/1"))
    assert own_cells(session, 2) == [["2", "goal"]]


def test_a_document_with_markup_is_the_row_that_a_file_has_without(new_session):
    session, text = new_session(), "<p>Tom &amp; Ann</p>\n\n<p>ordered soup</p>"
    ok(session.post("/documents", documents=[{"id": "1", "text": text}]))
    assert counted(send(session, as_csv(["id", "text", "label"], [["1", text, "food"]]))) == {"labelled": 1}
    assert counted(send(session, as_csv(["text", "label"], [[text, "food"]]))) == {"unchanged": 1}


def test_the_preview_counts_documents(api):
    shown = ok(api.post("/v1/previews", content="text,label\ngoal,a\ngoal,a\nsoup,b\n,a\n"))
    assert (shown["documents"], shown["labelled"], shown["duplicates"], shown["empty"]) == (2, 2, 1, 1)
    assert [each["labels"] for each in shown["classes"]] == [1, 1]


def test_the_next_export_is_read_after_classes_were_mapped_and_renamed(service, new_session, tmp_path):
    session, file = new_session(), tmp_path / "a.csv"
    ok(
        send(
            session,
            "id,text,label\n1,goal,S\n2,soup,food\n3,x,?\n",
            label_map=json.dumps({"S": "sport", "?": None}),
        )
    )
    ok(session.patch(rename={"sport": "games", "food": "meals"}))
    assert own_cells(session, 3)[1] == ["2", "soup", "food"]
    ok(send(session, "id,text,label\n4,team,S\n5,oven,food\n6,y,?\n"))
    file.write_text("id,text,label\n7,coach,S\n8,bread,meals\n")
    with Client(service.url, service.key) as client:
        client.session(session.id).upload(file)
    assert [each["label"] for each in documents(session)] == ["games", "meals", None] * 2 + ["games", "meals"]
    assert [row[2] for row in own_cells(session, 3)] == ["S", "meals", "?"] * 2 + ["S", "meals"]


@pytest.mark.parametrize("seed", range(8))
def test_random_exports_of_a_changing_table_add_up_to_it(new_session, seed):
    """An upload is refused and changes nothing, or else the session has each row once, as last exported."""
    rng, session, key = random.Random(seed), new_session(), ["id", "case", "", ""][seed % 4]
    columns = ["text", "state", *filter(None, [key])]
    truth, exported, accepted = [], {}, 0

    def grow(count):
        for number in range(len(truth), len(truth) + count):
            truth.append([rng.choice([long(number)] * 3 + [rng.choice(SHORT), ""]), "open", f"c{number}"])

    for _ in range(8):
        known = len(truth)
        grow(rng.randint(4, 10))
        for row in rng.sample(truth, 3):
            row[1] = rng.choice(["open", "closed", "waiting"]) if row[0] or key else row[1]
        some = rng.sample(range(known), min(known, 5))
        chosen = rng.choice([[*range(known)], sorted(some), some, []])
        chosen += range(known, len(truth))
        if not key:  # nothing could tell one row without text from another
            chosen = [at for at in chosen if truth[at][0] or at not in exported]
        before, text = table(session), as_csv(columns, [truth[at][: len(columns)] for at in chosen])
        doubts, response = preview(session, text)["doubtful"], send(session, text)
        assert response.is_success != bool(doubts)
        if doubts:
            assert key != "id" and [row[:3] for row in table(session)] == [row[:3] for row in before]
            if any(at in exported and truth[at][0] in SHORT for at in chosen):
                continue
            ok(send(session, text, doubtful="add"))
        accepted += 1
        exported |= {at: tuple(truth[at][: len(columns)]) for at in chosen}
        with_text = [
            Counter(tuple(row) for row in rows if row[0] or key)
            for rows in (own_cells(session, len(columns)), exported.values())
        ]
        assert with_text[0] == with_text[1]
    assert accepted >= 3


def test_labels_in_the_table_of_unlike_files_reach_every_row(new_session):
    session = new_session()
    ok(send(session, "comment,shop\nThe soup was cold,York\n"))
    ok(send(session, "subject,body,comment\nGoal,A late winner,seen\n", text_column=["subject", "body"]))
    ok(send(session, "text\nA rocket to the moon\n"))
    session.ready()
    header, *rows = table(session)
    filled = as_csv(
        [*header, "checked"],
        [[*row, label] for row, label in zip(rows, ("food", "sport", "space"), strict=True)],
    )
    reply = counted(send(session, filled, label_column="checked"))
    assert reply == {"labelled": 3}
    assert {each["text"][:6]: each["label"] for each in documents(session)} == {
        "The so": "food",
        "Goal\n\n": "sport",
        "A rock": "space",
    }
    assert len(table(session)) == 4
