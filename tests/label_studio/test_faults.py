from threading import Event

from fake_label_studio import TOKEN
from harness import Service, Session, corpus, eventually, ok

IMPORT = "POST projects/1/import"


def test_an_import_whose_reply_is_lost_is_not_repeated(link, studio):
    studio.faults[IMPORT] = lambda act: act() and None
    linked = link().connect()
    assert (studio.calls.count(IMPORT), linked.state()["open_tasks"]) == (1, 4)


def test_an_import_that_arrives_late_is_waited_for(link, studio):
    late = []
    studio.faults[IMPORT] = late.append
    linked = link().connect()
    assert len(linked.session.ids(count=20)) == 8
    late[0]()
    assert (linked.synced().state()["open_tasks"], studio.calls.count(IMPORT)) == (4, 1)


def test_a_second_task_for_a_document_is_removed_and_other_peoples_tasks_are_not(link, studio):
    linked = link().connect()
    first = studio.open_tasks()[0]
    twin, foreign = studio.add(first), studio.add({"data": first["data"]})
    linked.synced()
    assert twin not in studio.tasks
    assert {first["id"], foreign} <= set(studio.tasks)


def test_a_failure_shows_its_cause_harms_nothing_else_and_clears(link, studio, api):
    linked = link().connect()
    studio.faults["GET tasks"] = lambda _: (502, b"Bad Gateway")
    error = eventually(lambda: linked.session.status()["error"])
    assert "answered 502" in error
    assert linked.state()["error"] == error
    assert len(linked.session.answer(2)) == 2
    eventually(lambda: 'querist_failures_total{work="label-studio"}' in api.get("/metrics").text)
    assert TOKEN not in api.get("/metrics").text + error
    studio.faults.clear()
    assert linked.synced().session.status()["error"] is None


def test_a_refused_import_frees_its_documents_and_quotes_none(link, studio):
    studio.faults[IMPORT] = lambda _: (400, b'{"detail": "the secret text"}')
    linked = link()
    ok(linked.put())
    assert "secret" not in eventually(lambda: linked.state()["error"])
    eventually(lambda: len(linked.session.ids(count=20)) == 12)


def test_workers_take_turns_and_one_killed_after_its_import_leaves_no_duplicates(studio, tmp_path):
    imported, killed = Event(), Event()

    def stall(act):
        act()
        imported.set()
        killed.wait(60)

    studio.faults[IMPORT] = stall
    with Service(tmp_path, workers=2) as service:
        session = Session(service.api, "killed", corpus(12))
        settings = {"url": studio.url, "token": TOKEN, "queue": 4, "poll_seconds": 0.1}
        ok(service.api.put(session.path + "/label-studio", json=settings))
        assert imported.wait(60)
        session.answer(3)
        assert studio.calls[-1] == IMPORT  # the other worker keeps out
        for worker in service.children("bulk"):
            worker.kill()
        killed.set()
        studio.faults.clear()
        studio.annotate(studio.open_tasks()[0], "food")
        eventually(lambda: ok(session.get("/label-studio"))["tasks"] == 5)
        assert len(studio.documents()) == len(set(studio.documents())) == 5
        assert session.status()["labelled"] == 4
