"""The commands against the real service."""

import json
import uuid
from pathlib import Path

import pytest
from click.testing import CliRunner

from querist.cli import main
from querist.cli.labelling import Menu
from querist.errors import Invalid

TICKETS = """id;text;label
001;I was charged twice;Billing
002;The app crashes;bug
003;Charged for nothing;
004;It crashes again;
005;;
"""
HOSTILE = "\x1b]0;title\x07\x1b[2J\x9b31m\u202eevil\rover"


@pytest.fixture
def querist(service, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("tickets.csv").write_text(TICKETS)

    def run(*arguments, code=0, input=None, key=service.key):
        environment = {"QUERIST_URL": service.url, "QUERIST_API_KEY": key}
        result = CliRunner().invoke(main, arguments, input, environment, catch_exceptions=False, color=True)
        assert result.exit_code == code, result.output
        return json.loads(result.stdout) if "--json" in arguments else result.output

    return run


@pytest.fixture
def name():
    return uuid.uuid4().hex


@pytest.fixture
def tickets(querist, name):
    created = querist("create", name, "tickets.csv", "--features", "terms", "--wait", "--json")
    assert [each["name"] for each in created["classes"]] == ["Billing", "bug"]
    assert (created["added"], created["empty"], created["labelled"], created["ready"]) == (4, 1, 2, True)
    return name


def labels_of(querist, session):
    return {row["id"]: row["label"] for row in map(json.loads, querist("export", session).splitlines())}


def test_a_session_from_creation_to_deletion(querist, tickets):
    assert "4 already there; 1 row had no text" in querist("import", tickets, "tickets.csv")
    assert tickets in querist("list")
    assert "Billing, bug" in querist("status", tickets)
    assert [each["label"] for each in querist("predict", tickets, "charged", "crashes", "--json")] == [
        "Billing",
        "bug",
    ]
    assert "terms: " in querist("predict", tickets, "--file", "tickets.csv", "--explain")
    assert "cannot be estimated yet" in querist("quality", tickets)
    assert {each["id"] for each in querist("review", tickets, "--json")} <= {"001", "002"}

    querist("export", tickets, "predictions", "-o", "p.csv")
    assert Path("p.csv").read_text("utf-8-sig").startswith("id,label,p(Billing),p(bug)\n")
    querist("export", tickets, "model", "-o", "model")
    from querist import load_model

    assert load_model("model").predict(["it crashes"])[0]["label"] == "bug"

    changed = querist(
        "update", tickets, "--rename", "bug", "fault", "--add-class", "other=The rest", "--json"
    )
    assert [each["name"] for each in changed["classes"]] == ["Billing", "fault", "other"]
    querist("delete", tickets, input="n\n", code=1)
    querist("delete", tickets, input="y\n")
    querist("status", tickets, code=4)


def test_each_export_imports_again(querist, tickets):
    for format in ("jsonl", "csv", "label-studio", "doccano"):
        querist("export", tickets, "--format", format, "-o", "out")
        reply = querist("import", tickets, "out", "--json")
        assert {name: count for name, count in reply.items() if count} == {"unchanged": 2}


def test_backup_and_restore(querist, tickets):
    before = labels_of(querist, tickets)
    assert before == {"001": "Billing", "002": "bug"}
    querist("backup", tickets, "--to", "backups")
    querist("restore", "backups", code=5)
    querist("delete", tickets, "--yes")
    assert list(querist("restore", "backups", "--json")) == [tickets]
    assert labels_of(querist, tickets) == before
    querist("restore", "tickets.csv", code=3)


def test_labelling_with_a_typo_an_undo_and_a_skip(querist, tickets):
    shown = querist("label", tickets, "-a", "ada", input="b\n1\nu\nbug\ns\n")
    assert "could be Billing, bug" in shown and "that you skipped" in shown and "labelled 1 " in shown
    assert sorted(labels_of(querist, tickets).values()) == ["Billing", "bug", "bug"]


def test_leaving_hands_the_query_back(querist, tickets):
    querist("label", tickets, "-a", "ada", input="")
    assert querist("status", tickets, "--json")["leased"] == 0


def test_documents_cannot_send_codes_to_the_terminal(querist, name):
    rows = [{"id": HOSTILE + label, "text": HOSTILE, "label": label} for label in (HOSTILE, "b", "")]
    Path("bad.json").write_text(json.dumps(rows))
    querist("create", name, "bad.json", "--features", "terms", "--instructions", HOSTILE, "--wait")
    outputs = [
        querist("status", name),
        querist("predict", name, "--file", "bad.json", "--explain"),
        querist("quality", name),
        querist("label", name, input="1\n"),
    ]
    for output in outputs:
        assert "\\u001b[2J" in output
        assert not any(code in output for code in ("\x1b]", "\x1b[2J", "\x07", "\x9b", "\u202e", "\r"))
    assert querist("predict", name, HOSTILE, "--json")[0]["text"] == HOSTILE


def test_a_bad_file_leaves_no_session(querist, name):
    assert "row 3: the label 'bug'" in querist(
        "create", name, "tickets.csv", "--classes", "billing,other", code=3
    )
    querist("status", name, code=4)


def test_keys_and_links(querist, service):
    key = querist("keys", "create", "--annotator", "bob", "--json")
    assert key["role"] == "annotator" and key["id"] in querist("keys", "list")
    querist("keys", "list", key=key["key"], code=6)
    querist("keys", "revoke", key["id"])
    querist("list", key=key["key"], code=6)
    assert querist("link").startswith(service.url + "/#token=")


@pytest.mark.parametrize(
    ("names", "multi_label", "typed", "label"),
    [
        (["card lost", "card"], False, "Card", "card"),
        (["card lost", "top up"], False, "lost", "card lost"),
        (["1", "0"], False, "0", "0"),
        (["5", "1"], False, "1", "1"),
        (["a, b", "c", "d"], True, "a, b", ["a, b"]),
        (["x", "y", "z"], True, "3 1", ["z", "x"]),
        (["x", "y", "z"], True, "y, 1", ["y", "x"]),
        (["x", "y"], True, "-", []),
    ],
)
def test_what_is_typed_becomes_a_label(names, multi_label, typed, label):
    assert Menu(names, multi_label).label(typed) == label


def test_class_names_win_over_actions():
    menu = Menu(["S", "M"], multi_label=False)
    assert [menu.action(typed) for typed in ("s", "/s", "q", "")] == [None, "skip", "quit", None]
    with pytest.raises(Invalid):
        menu.label("3")
