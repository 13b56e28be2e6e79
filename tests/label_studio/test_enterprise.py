"""The editions that import in the background, and reply with the import's id alone."""

import pytest

from harness import eventually, ok


@pytest.fixture
def importing(link, studio):
    studio.imports = {}
    linked = link()
    ok(linked.put())
    eventually(lambda: studio.imports)
    return linked


@pytest.mark.parametrize("with_ids", [True, False])
def test_an_import_is_followed_until_its_tasks_are_there(importing, studio, with_ids):
    if with_ids:  # longer than one sync waits
        importing.synced()
    assert len(studio.imports) == 1 and len(importing.session.ids(count=20)) == 8
    studio.finish_import(with_ids)
    eventually(lambda: importing.state()["open_tasks"] == 4)
    assert len(studio.imports) == 1 and not importing.state()["error"]

    ok(importing.session.post("/releases", annotator="ann"))
    studio.annotate(task := studio.open_tasks()[0], "food")
    eventually(lambda: len(studio.imports) == 2)
    assert importing.votes(task) == {"ada@example.com": "food"}
    studio.finish_import()
    assert len(set(studio.documents())) == 5


def test_a_failed_import_shows_without_its_message_and_frees_its_documents(importing, studio):
    (job,) = studio.imports.values()
    studio.faults["POST projects/1/import"] = lambda _: (400, b"{}")  # so that the next holds none either
    job |= {"status": "failed", "error": "the secret text"}
    error = eventually(lambda: importing.state()["error"])
    assert f"Import {job['id']} failed" in error and "secret" not in error
    eventually(lambda: len(importing.session.ids(count=20)) == 12)
