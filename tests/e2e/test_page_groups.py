"""From a file without classes to counts by theme, on the page."""

from playwright.sync_api import expect

from browser import as_csv, click, drop, logged, press, sign_in
from harness import CLASSES, corpus, ok

MARKUP = "<img src=x onerror=alert(1)>"


def test_a_file_without_labels_opens_on_its_groups(page, api):
    sign_in(page, api, "#/new")
    drop(page, "open-answers.csv", as_csv(corpus(60), "text"))
    expect(page.get_by_label("Session name")).to_have_value("open-answers")
    click(page, "Create and start labelling")
    expect(page.get_by_text("groups of 60 documents")).to_be_visible()
    ok(api.delete("/v1/sessions/open-answers"))


def test_groups_are_named_merged_and_dropped(page, open_session):
    session = open_session(corpus(150), "groups", classes=[])
    expect(page.get_by_text("3 groups of 150 documents")).to_be_visible()
    click(page, "More")
    expect(page.get_by_text("5 groups of 150 documents")).to_be_visible()
    first = page.get_by_role("listitem").filter(has=page.get_by_label("Name of group 1"))
    click(first, "More examples")
    expect(first.get_by_role("listitem").nth(9)).to_be_visible()
    for number, name in enumerate([MARKUP, "b", "B ", "c"], 1):
        page.get_by_label(f"Name of group {number}").fill(name)
    page.get_by_label("Keep group 5").uncheck()
    click(page, "Make classes")
    expect(page.get_by_role("group", name="Classes").get_by_role("button")).to_have_count(3)
    assert [each["name"] for each in session.status()["classes"]] == [MARKUP, "b", "c"]


def test_an_answer_of_none_becomes_a_class_and_classes_are_split_and_removed(page, open_session):
    session = open_session(corpus(90), classes=["one", "two"])
    page.get_by_role("button", name="Note").click()
    page.get_by_label("Note", exact=True).fill("about parking")
    page.keyboard.press("Enter")
    id = press(page, "n")
    assert logged(session, 1) == [(id, "skip", None)]
    click(page, "Groups", "link")
    expect(page.get_by_text("groups of 90 documents")).to_be_visible()
    page.get_by_role("combobox", name="Documents").select_option("unplaced")
    expect(page.get_by_text("1 group of 1 document")).to_be_visible()
    expect(page.get_by_text("about parking")).to_be_visible()
    page.get_by_label("Name of group 1").fill("parking")
    click(page, "Make classes")
    expect(page.get_by_role("button", name="parking")).to_be_visible()

    click(page, "Manage", "link")
    page.get_by_role("combobox", name="Split").select_option("one")
    page.get_by_label("Parts, one a line").fill("sport\nfood\n")
    click(page, "Split")
    click(page, "Split it")
    expect(page.get_by_text("Its labels come first")).to_be_visible()
    page.get_by_role("combobox", name="Remove").select_option("two")
    click(page, "Remove the class")
    click(page, "Remove it")
    expect(page.get_by_text("Removed.")).to_be_visible()
    assert [each["name"] for each in session.status()["classes"]] == ["sport", "food", "parking"]


def test_progress_charts_the_counts_with_their_intervals(page, open_session):
    session = open_session(corpus(200), "progress", audit_share=1)
    session.answer(1, 60)
    largest = max(ok(session.get("/quality"))["classes"], key=lambda each: each["rows"]["estimate"])
    bars = page.locator(".counts li")
    expect(bars).to_have_count(len(CLASSES))
    expect(bars.first).to_contain_text(f"{largest['name']}{largest['rows']['estimate']} (")
