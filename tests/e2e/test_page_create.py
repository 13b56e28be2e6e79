"""Starting a session from a file, on the page."""

import csv
import io
from html import escape

import openpyxl
import pytest
from playwright.sync_api import expect

from browser import as_csv, click, drop, press, shown, sign_in
from harness import CLASSES, corpus, ok, unlabelled

MARKUP = '<img src="x" onerror="document.title=1"><script>document.title=1</script><b>bold</b> &amp; </div>'


def test_from_file_drop_to_download(page, api):
    documents = [
        *corpus(7),
        {"id": "__proto__", "text": escape(MARKUP), "label": "food", "<i>note</i>": MARKUP},
    ]
    truth = {each["id"]: each["label"] for each in documents}
    sign_in(page, api)
    assert "token" not in page.url
    click(page, "New session", "link")
    drop(page, "wrong.csv", "a,b\n1,2\n")
    expect(page.locator(".error")).to_contain_text("text")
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
    expect(page.get_by_text("Nothing is left to ask")).to_be_visible()
    kinds = [event["kind"] for event in ok(api.get("/v1/sessions/my-texts/events"))["events"]]
    assert kinds == ["skip", "label", "retract", "retract", *["label"] * 8]

    click(page, "See the results", "link")
    expect(page.get_by_text("You can stop")).to_be_visible()
    expect(page.locator(".downloads").first).to_contain_text("Your table")
    for kind, name, column in ("Your table", "table", "querist_label"), ("Labels", "labels", "label"):
        with page.expect_download() as download:
            page.get_by_role("group", name=kind).get_by_role("button", name="CSV").click()
        assert download.value.suggested_filename == f"my-texts-{name}.csv"
        rows = list(csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines()))
        assert {row["id"]: row[column] for row in rows if row["id"] != "blank"} == truth


def test_a_files_labels_propose_the_classes(page, api):
    sign_in(page, api, "#/new")
    drop(page, "earlier.jsonl", '{"text": "hail", "label": ["Cold", "Hard"]}')
    expect(page.get_by_label("several classes")).to_be_checked()
    drop(page, "seeded.csv", "text,label\nrain,Wet\nfog,wet\nsun,Dry\nwind,\n")
    expect(page.get_by_label("Name of class 2")).to_have_value("Dry")
    click(page, "Create and start labelling")
    expect(page.locator(".document .text")).to_have_text("wind")
    session = ok(api.get("/v1/sessions/seeded"))
    assert not session["multi_label"]
    assert ([each["name"] for each in session["classes"]], session["labelled"]) == (["Wet", "Dry"], 3)


def stored(api, session):
    return ok(api.get(f"/v1/sessions/{session}/documents"))["documents"]


def create(page):
    click(page, "Create and start labelling")
    page.locator(".labeller").wait_for()


def test_the_sheet_and_the_columns_are_picked_in_the_preview(page, api):
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["text"])
    book.active.append(["a note on the first sheet"])
    tickets = book.create_sheet("Tickets")
    for row in (
        ["Ref", "Gist", "Description", "Team"],
        ["t1", "Late", "No parcel", "post"],
        ["t2", "Bill", "Paid twice", "cash"],
    ):
        tickets.append(row)
    book.save(file)
    sign_in(page, api, "#/new")
    page.locator("[type=file]").set_input_files(
        {"name": "book.xlsx", "mimeType": "", "buffer": file.getvalue()}
    )
    page.get_by_role("combobox", name="Sheet").select_option(label="Tickets")
    expect(page.get_by_role("cell", name="Paid twice")).to_be_visible()
    for column, use in {"Description": "Text", "Gist": "Text", "Ref": "Id", "Team": "Label"}.items():
        page.get_by_label(f"Use of {column}").select_option(label=use)
    expect(page.get_by_text("2 documents · 2 labelled already")).to_be_visible()
    create(page)
    found = [(each["id"], each["text"].split(), each["label"]) for each in stored(api, "book")]
    assert found == [("t1", ["Late", "No", "parcel"], "post"), ("t2", ["Bill", "Paid", "twice"], "cash")]


@pytest.mark.parametrize(
    ("typed", "expected"), [(["Dry", "Wet"], ["Wet", "Dry"]), (["Rainy", "Dry"], ["Rainy", "Dry"])]
)
def test_retyped_class_names_never_swap_labels(page, api, typed, expected):
    sign_in(page, api, "#/new")
    drop(page, f"{typed[0]}.csv", "text,label\nrain,Wet\nfog,Wet\nsun,Dry\n")
    expect(page.get_by_label("Name of class 1")).to_have_value("Wet")
    for place, name in enumerate(typed, start=1):
        page.get_by_label(f"Name of class {place}").fill(name)
    click(page, "Create and start labelling")
    if "Rainy" in typed:
        expect(page.get_by_role("dialog")).to_contain_text("“Wet” becomes “Rainy”")
        click(page, "Rename")
    page.locator(".labeller").wait_for()
    assert [each["label"] for each in stored(api, typed[0])[1:]] == expected


def test_the_import_asks_who_made_the_labels(page, api):
    sign_in(page, api, "#/new")
    drop(page, "guessed.csv", as_csv(corpus(12), "id", "text", "label"))
    page.get_by_label("A rule or a model").check()
    create(page)
    shown(page)  # every document has a weak label, and is still open
    click(page, "Progress", "link")
    expect(page.get_by_role("row", name="A rule or a model 12 0")).to_be_visible()
    assert [each["weak"] for each in ok(api.get("/v1/sessions/guessed/quality"))["sources"]] == [True]


def test_a_search_goes_from_a_file_to_its_finds(page, api):
    documents = corpus(30)
    truth = {each["id"]: each["label"] == "space" for each in documents}
    known = [each | {"label": int(truth[each["id"]])} for each in documents[:10]]
    sign_in(page, api, "#/new")
    drop(page, "papers.csv", as_csv([*known, *unlabelled(documents[10:])], "id", "text", "label"))
    page.get_by_label("Find all of one kind").check()
    page.get_by_label("Describe what you are looking for").fill("rockets and planets")
    page.get_by_label("marks a find").select_option("1")
    page.get_by_label("People, with care").check()
    page.get_by_label("Share to find").select_option(label="90%")
    create(page)
    target = ok(api.get("/v1/sessions/papers"))["find"]
    assert (target["class"], target["recall"]) == ("Relevant", 0.9)
    read = [each["id"] for each in known]
    for _ in range(3):
        read.append(shown(page))
        page.keyboard.press("1" if truth[read[-1]] else "2")
    click(page, "Progress", "link")
    found = page.locator(".figure", has_text="In 13 documents read").locator(".value")
    expect(found).to_have_text(str(sum(truth[id] for id in read)))
    expect(page.get_by_role("img", name="Finds by number of documents read")).to_be_visible()
    expect(page.get_by_text("The newest model on new texts")).to_be_hidden()
