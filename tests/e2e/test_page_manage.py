"""The Manage tab."""

from playwright.sync_api import expect

from browser import click, drop
from harness import corpus, ok


def test_managing_documents_and_classes(page, open_session):
    session = open_session([])
    click(page, "Add a file", "link")
    drop(page, "more.txt", "one text\nanother text\n")
    click(page, "Add the file")
    expect(page.get_by_text("Added 2 documents")).to_be_visible()
    page.get_by_label("Name of class 1").fill("__proto__")
    page.get_by_label("Name of class 4").fill("music")
    click(page, "Save classes")
    click(page, "Rename")
    page.get_by_role("combobox", name="Merge").select_option("__proto__")
    page.get_by_role("combobox", name="Into").select_option("music")
    click(page, "Merge")
    click(page, "Merge them")
    expect(page.get_by_text("Merged.")).to_be_visible()
    assert [each["name"] for each in session.status()["classes"]] == ["food", "space", "music"]


def test_an_older_tab_does_not_save_over_newer_settings(page, open_session):
    session = open_session([], tab="manage", instructions="first")
    instructions = page.get_by_label("Instructions")
    expect(instructions).to_have_value("first")
    ok(session.patch(instructions="second"))
    expect(instructions).to_have_value("second")  # an untouched form follows
    page.get_by_label("Annotators per document").fill("2")
    ok(session.patch(instructions="third"))
    click(page, "Save settings")
    expect(page.get_by_text("someone changed this after you began")).to_be_visible()
    assert (session.status()["instructions"], session.status()["overlap"]) == ("third", 1)

    click(page, "Load their changes")
    expect(instructions).to_have_value("third")
    instructions.fill("fourth")
    ok(session.patch(extra_audits=1))  # not in this form, so no conflict
    click(page, "Save settings")
    expect(page.get_by_text("Saved.", exact=True)).to_be_visible()
    assert session.status()["instructions"] == "fourth"


def test_people_and_versions_follow_others_and_refusals_are_plain(page, open_session):
    session = open_session(corpus(20), tab="manage")
    page.get_by_label("Invite by name").fill(" ")
    click(page, "Make a link")
    expect(page.locator(".outcome .error")).to_have_text("The annotator cannot be empty.")
    session.label(session.truth, "bob")
    expect(page.locator(".listed", has_text="bob")).to_contain_text("20 labels")

    click(page, "Model", "link")
    page.get_by_label("As it was before").fill("2999-01-01T00:00")
    click(page, "Save a version")
    expect(page.get_by_text("That time is in the future")).to_be_visible()
    session.label({next(iter(session.truth)): "food"})
    ok(session.post("/models", seq=20))
    expect(page.locator(".listed", has_text="Version 1")).to_contain_text("As it was before")


def test_names_typed_in_another_order_change_no_label(page, open_session):
    session = open_session([{"id": "a", "text": "soup"}], tab="manage")
    session.label({"a": "food"})
    page.get_by_label("Name of class 1").fill("food")
    page.get_by_label("Name of class 2").fill("sport")
    click(page, "Save classes")
    expect(page.get_by_text("Saved.", exact=True)).to_be_visible()
    assert ok(session.get("/documents/a"))["label"] == "food"
