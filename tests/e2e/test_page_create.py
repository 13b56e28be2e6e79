"""Starting a session from a file, on the page."""

import csv

from playwright.sync_api import expect

from browser import as_csv, click, drop, press, shown, sign_in
from harness import CLASSES, corpus, ok

MARKUP = '<img src="x" onerror="document.title=1"><script>document.title=1</script><b>bold</b> &amp; </div>'


def test_from_file_drop_to_download(page, api):
    documents = [*corpus(7), {"id": "__proto__", "text": MARKUP, "label": "food", "<i>note</i>": MARKUP}]
    truth = {each["id"]: each["label"] for each in documents}
    sign_in(page, api)
    assert "token" not in page.url
    click(page, "New session", "link")
    drop(page, "wrong.csv", "a,b\n1,2\n")
    expect(page.get_by_text("no text column")).to_be_visible()
    drop(page, "my texts.csv", as_csv([*documents, {"id": "blank"}], "id", "text", "<i>note</i>"))
    expect(page.get_by_text("8 documents · 1 row without text")).to_be_visible()
    page.get_by_label("Name of class 1").focus()
    page.keyboard.type("\n".join(CLASSES))
    click(page, "Create and start labelling")

    skipped = press(page, "s")
    mistaken = shown(page)
    page.keyboard.press(str((CLASSES.index(truth[mistaken]) + 1) % 3 + 1))
    assert shown(page) not in (skipped, mistaken)
    page.keyboard.press("u")
    assert shown(page) == mistaken
    page.keyboard.press("u")
    assert shown(page) == skipped
    seen = []
    for _ in documents:
        seen.append(shown(page))
        if seen[-1] == "__proto__":
            assert page.locator(".document .text").text_content() == MARKUP
            assert page.locator(".document dl").text_content() == f"<i>note</i>{MARKUP}"
            assert page.locator(".document :is(img, script, b, i)").count() == 0
        page.keyboard.press(str(CLASSES.index(truth[seen[-1]]) + 1))
    assert sorted(seen) == sorted(truth)
    expect(page.get_by_text("All done")).to_be_visible()
    kinds = [event["kind"] for event in ok(api.get("/v1/sessions/my-texts/events"))["events"]]
    assert kinds == ["skip", "label", "retract", "retract", *["label"] * 8]

    click(page, "See the results", "link")
    expect(page.get_by_text("You can stop")).to_be_visible()
    for kind in "Labels", "Predictions":
        with page.expect_download() as download:
            page.get_by_role("group", name=kind).get_by_role("button", name="CSV").click()
        assert download.value.suggested_filename == f"my-texts-{kind.lower()}.csv"
        rows = list(csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines()))
        assert {row["id"] for row in rows} == set(truth)
        assert kind != "Labels" or {row["id"]: row["label"] for row in rows} == truth


def test_a_files_labels_propose_the_classes(page, api):
    sign_in(page, api, "#/new")
    drop(page, "seeded.csv", "text,label\nrain,Wet\nfog,wet\nsun,Dry\nwind,\n")
    expect(page.get_by_label("Name of class 2")).to_have_value("Dry")
    click(page, "Create and start labelling")
    expect(page.locator(".document .text")).to_have_text("wind")
    session = ok(api.get("/v1/sessions/seeded"))
    assert ([each["name"] for each in session["classes"]], session["labelled"]) == (["Wet", "Dry"], 3)
