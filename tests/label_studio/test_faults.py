from fake_label_studio import TOKEN
from harness import eventually, ok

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
    assert linked.session.status()["failing"] == ["label-studio"]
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
