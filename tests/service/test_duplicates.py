"""One paper is screened once, and none of its records is lost."""

import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from click.testing import CliRunner

from harness import ok, refusal
from querist import Client
from querist.cli import main
from service.test_files import counted, documents, send, table
from service.test_further_files import as_csv

TITLES = [
    "Hedges and songbird numbers",
    "Moth traps in city parks",
    "Ponds without any fish",
    "Owls in barns",
]


@pytest.fixture(scope="module")
def client(service):
    with Client(service.url, service.key) as connected:
        yield connected


def ris(database, *papers):
    fields = "TY  - JOUR\nTI  - {}\nAB  - About {}.\nDO  - 10.5555/{}\nDB  - {}\nER  - \n\n"
    return "".join(fields.format(TITLES[n], TITLES[n], n, database) for n in papers)


def export(*records):
    """Each record is its id, its paper and its label."""
    rows = [[id, TITLES[n], f"About it, from {id}.", f"10.5555/{n}", label] for id, n, label in records]
    return as_csv(["id", "title", "abstract", "doi", "label"], rows)


def labels(session):
    return {each["id"]: (each["label"], each["duplicate_of"]) for each in documents(session)}


def pair(session, one, other, same):
    return session.post("/duplicates", ids=[one, other], same=same)


def test_a_paper_is_asked_once_and_every_record_comes_back(new_session, client, tmp_path):
    session, file = new_session(find="food"), tmp_path / "second.ris"
    handle = client.session(session.id)
    assert counted(send(session, ris("A", 0, 1) + ris("B", 0), filename="first.ris")) == {
        "added": 2,
        "duplicates": 1,
    }
    file.write_text(ris("C", 2, 1, 0))
    assert (handle.upload(file).duplicates, handle.upload(file).unchanged) == (2, 3)
    assert session.ready()["documents"] == 3
    asked = session.poll(count=10)["queries"]
    assert sorted(each["text"].partition("\n")[0] for each in asked) == TITLES[:3]
    session.label({each["id"]: "food" if "Moth" in each["text"] else "sport" for each in asked})
    assert session.status()["labelled"] == 3

    rows = list(handle.table())
    assert [
        (row["name_of_database"], row["querist_label"], bool(row["querist_duplicate_of"])) for row in rows
    ] == [
        *[("A", "food", False), ("C", "food", True)],
        *[("A", "sport", False), ("B", "sport", True), ("C", "sport", False), ("C", "sport", True)],
    ]
    listed = handle.duplicates()
    assert listed.records.model_dump() == {
        "by_file": {"first.ris": 3, "second.ris": 3},
        "duplicates": 3,
        "without_text": 0,
    }
    assert [[each.file[0] for each in paper] for paper in listed.joins] == [["f", "f", "s"], ["f", "s"]]
    copy = client.restore(handle.download("archive", tmp_path / "backup"), id=session.id + "-copy")
    assert (list(copy.table()), copy.duplicates(), copy.upload(file).unchanged) == (rows, listed, 3)
    copy.delete()

    ok(send(session, session.get("/table").content, label_column="querist_label"))
    assert len(list(handle.table())) == 6


def test_the_table_weighs_a_paper_by_its_records(service, new_session):
    session = new_session()
    ok(send(session, export(("a", 0, ""), ("b", 0, ""), ("c", 1, ""), ("d", 0, ""))))
    lines = f"querist:{{{session.id}}}:lines"
    assert service.redis.hgetall(lines) == {b"0": b"3"}
    ok(pair(session, "a", "b", False))
    assert service.redis.hgetall(lines) == {b"0": b"2"}


def test_editorials_with_different_dois_stay_apart(new_session):
    session = new_session()
    for number in 1, 2:
        editorial = f"TY  - JOUR\nTI  - Editorial\nDO  - 10.5555/e{number}\nER  - \n"
        assert counted(send(session, editorial, filename="a.ris")) == {"added": 1}


def test_files_that_come_at_once_are_joined(new_session):
    session = new_session()
    with ThreadPoolExecutor(3) as threads:
        replies = threads.map(lambda name: ok(send(session, ris(name, 0, 1), filename=f"{name}.ris")), "ABC")
        assert sorted(each["duplicates"] for each in replies) == [0, 2, 2]


def test_a_label_on_either_record_is_the_papers_and_leaves_with_its_record(new_session):
    session = new_session()
    ok(send(session, export(("a", 0, ""), ("b", 0, "food"), ("c", 1, ""), ("d", 1, ""))))
    ok(session.post("/labels", annotator="ann", labels=[{"id": "d", "label": "sport", "note": "Moths"}]))
    assert labels(session) == {
        "a": ("food", None),
        "b": ("food", "a"),
        "c": ("sport", None),
        "d": ("sport", "c"),
    }
    assert ok(session.get("/documents/b"))["text"].endswith("from b.")
    ok(pair(session, "a", "b", False))
    ok(pair(session, "d", "c", False))
    assert labels(session) == {
        "a": (None, None),
        "b": ("food", None),
        "c": (None, None),
        "d": ("sport", None),
    }
    assert ok(session.get("/documents/d"))["notes"] == {"ann": "Moths"}
    assert sorted(session.ids(count=4)) == ["a", "c"]


def test_records_that_disagree_are_named_in_the_reply(new_session):
    reply = ok(send(new_session(), export(("a", 0, "sport"), ("b", 0, "food"))))
    assert "contradicts" in reply["notes"][0]


def test_deleting_the_screened_record_keeps_the_decision(new_session):
    session = new_session()
    ok(send(session, export(("a", 0, ""), ("b", 0, ""), ("c", 0, ""))))
    session.label({"a": "food"})
    ok(session.api.delete(session.path + "/documents/a"))
    assert labels(session) == {"b": ("food", None), "c": ("food", "b")}
    assert ok(session.api.delete(session.path + "/annotators/ann?labels=discard"))["labels"] == 1
    ok(session.api.delete(session.path + "/documents/c"))
    assert labels(session) == {"b": (None, None)} and session.ids(count=3) == ["b"]


def test_doubtful_pairs_are_put_to_people(service, new_session):
    def querist(*arguments):
        environment = {"QUERIST_URL": service.url, "QUERIST_API_KEY": service.key}
        return CliRunner().invoke(main, ["duplicates", session.id, *arguments], env=environment).output

    session = new_session()
    rows = [[id, TITLES[n], "Ash, J", f"10.5555/{id}"] for id, n in zip("abcd", [0, 0, 1, 1], strict=True)]
    assert counted(send(session, as_csv(["id", "title", "authors", "doi"], rows))) == {
        "added": 4,
        "doubtful_pairs": 2,
    }
    assert "10.5555/d" in querist() and "4 records, 0 duplicates, 2 doubtful pairs" in querist()
    session.label({"a": "food", "b": "sport"})
    refusal(pair(session, "a", "b", True), 409, "different labels")
    refusal(pair(session, "a", "x", True), 404, "'x'")
    refusal(pair(session, "a", "a", True), 422, "two different")
    session.label({"d": "food"})
    assert "1 duplicate, 0 doubtful pairs" in querist("--separate", "a", "b", "--join", "c", "d")
    assert labels(session)["c"] == ("food", "d")
    again = as_csv(["id", "title", "authors", "doi"], [["e", *rows[0][1:]]])
    assert counted(send(session, again)) == {"duplicates": 1}


def test_a_later_record_with_an_abstract_is_screened_unless_the_paper_has_been(new_session):
    session = new_session()
    ok(
        send(
            session,
            as_csv(["id", "title", "doi"], [[id, TITLES[n], f"10.5555/{n}"] for n, id in enumerate("ab")]),
        )
    )
    session.label({"b": "food"})
    ok(send(session, export(("c", 0, ""), ("d", 1, ""))))
    assert labels(session) == {"a": (None, "c"), "b": ("food", None), "c": (None, None), "d": ("food", "b")}
    assert [row[0] for row in table(session)[1:]] == ["a", "b", "c", "d"]
    assert session.ids(count=2) == ["c"]


def test_a_label_that_a_split_has_outdated_stays_so_when_its_record_leaves(new_session):
    session = new_session()
    ok(send(session, export(("a", 0, ""), ("b", 0, ""))))
    session.label({"b": "food"})
    ok(session.patch(split={"food": ["soup", "bread"]}))
    ok(pair(session, "a", "b", False))
    assert labels(session) == {"a": (None, None), "b": (None, None)}
    assert sorted(session.ids(count=3)) == ["a", "b"] and session.status()["labelled"] == 0


@pytest.mark.parametrize("seed", range(3))
def test_random_changes_keep_every_record_and_one_label_a_paper(new_session, client, tmp_path, seed):
    rng, session = random.Random(seed), new_session()
    papers, label = {}, {}  # by id: the set of its paper's ids; the paper's label, where the rules fix it

    def regroup(ids, given):
        for id in ids:
            papers[id], label[id] = set(ids), given

    for step in range(30):
        action = (
            rng.choice(["upload", "label", "join", "separate", "delete"]) if len(papers) > 3 else "upload"
        )
        one, other = rng.sample(sorted(papers), 2) if action != "upload" else (f"r{step}", None)
        if action == "upload":
            reply = ok(send(session, export((one, rng.randrange(4), ""))))
            head = ok(session.get(f"/documents/{one}"))["duplicate_of"]
            assert reply["duplicates"] == bool(head)
            regroup({one, *papers.get(head, ())}, label.get(head))
        elif action == "label":
            session.label({one: (given := rng.choice(["food", "sport"]))})
            regroup(papers[one], given)
        elif action == "join":
            clash = len({label[one], label[other]} - {None}) == 2
            assert pair(session, one, other, True).status_code == (409 if clash else 204)
            regroup(() if clash else papers[one] | papers[other], label[one] or label[other])
        elif action == "delete":
            ok(session.api.delete(f"{session.path}/documents/{one}"))
            regroup(papers.pop(one) - {one}, label.pop(one))
        elif copies := [(id, head) for id, (_, head) in labels(session).items() if head]:
            one, head = rng.choice(copies)
            before = label[one]
            ok(pair(session, head, one, False))
            now = labels(session)
            assert before in (now[one][0], now[head][0])
            regroup(papers[head] - {one}, now[head][0])
            regroup({one}, now[one][0])
        now, status = labels(session), session.status()
        assert {id: given for id, (given, _) in now.items()} == label
        assert all(
            {id for id in now if (now[id][1] or id) == (head or one)} == papers[one]
            for one, (_, head) in now.items()
        )
        heads = {id for id, (_, head) in now.items() if not head}
        assert (status["pool"], status["labelled"]) == (len(heads), sum(bool(label[id]) for id in heads))

    handle = client.session(session.id)
    assert sorted(row["id"] for row in handle.table()) == sorted(papers)
    copy = client.restore(handle.download("archive", tmp_path / "backup"), id=session.id + "-copy")
    assert {each.id: (each.label, each.duplicate_of) for each in copy.documents()} == now
    copy.delete()
    assert set(session.ids(count=30, wait=0)) == {id for id in heads if not label[id]}


def test_the_figures_count_the_rows_of_a_file_that_has_only_duplicates(new_session):
    session = new_session()
    ok(send(session, export(("a", 0, "sport"), ("b", 1, "food"), ("c", 2, ""))))
    for rows, file in (3, export(("d", 2, ""))), (4, export(("e", 2, ""))):
        session.ready()
        assert ok(session.get("/quality"))["table"]["rows"] == rows
        assert ok(send(session, file))["duplicates"] == 1


def scopus(*papers):
    return as_csv(["Title", "DOI", "Abstract"], [[TITLES[n], f"10.5555/{n}", "On it."] for n in papers])


def several(session, **files):
    form = [("file", (name.replace("_", "."), text)) for name, text in files.items()]
    return session.api.post(session.path + "/documents", files=form)


def records(session):
    return ok(session.get("/duplicates"))["records"]


@pytest.mark.parametrize("format", ["csv", "xlsx", "jsonl"])
def test_the_table_of_two_databases_is_read_again(new_session, format):
    session = new_session()
    ok(send(session, ris("A", 0, 1), filename="a.ris"))
    ok(send(session, scopus(1, 2), filename="b.csv"))
    session.ready()
    before, back = records(session), session.get("/table", format=format).content
    assert counted(send(session, back, filename=f"back.{format}")) == {"unchanged": 4}
    assert records(session) == before
    assert counted(send(new_session(), back, filename=f"back.{format}")) == {"added": 3, "duplicates": 1}


def test_records_are_counted_for_the_file_that_brought_them(new_session):
    session = new_session()
    ok(several(session, a_csv=export(("a", 0, ""), ("b", 1, "")), b_csv=export(("b", 1, ""))))
    ok(send(session, ris("A", 2), filename="c.ris"))
    ok(send(session, ris("A", 2), filename="copy.ris"))
    assert records(session) == {
        "by_file": {"a.csv": 2, "b.csv": 1, "c.ris": 1},
        "duplicates": 1,
        "without_text": 0,
    }


def test_an_export_that_came_among_others_changes_nothing_alone(new_session):
    session = new_session()
    ok(several(session, a_ris=ris("A", 0), b_csv=scopus(1)))
    assert counted(send(session, scopus(1))) == {"unchanged": 1}
