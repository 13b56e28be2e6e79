"""Labelling a whole table on the page, from a file of machine-made labels to the download."""

import csv

from playwright.sync_api import expect

from browser import as_csv, click, drop, shown, sign_in
from harness import Session, corpus, ok


def downloaded(page, button):
    with page.expect_download() as download:
        button.click()
    with download.value.path().open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def with_mistakes(documents):
    return [each | {"label": "food"} if place % 8 == 0 else each for place, each in enumerate(documents)]


def test_a_file_of_machine_labels_is_checked_until_the_table_is_certified(page, api):
    documents = corpus(300)
    truth = {each["id"]: each["label"] for each in documents}
    sign_in(page, api)
    click(page, "New session", "link")
    drop(page, "machine.csv", as_csv(with_mistakes(documents), "id", "text", "label"))
    page.get_by_label("A rule or a model").check()
    expect(page.get_by_label("Label all my rows")).to_be_checked()
    page.get_by_label("Share of the rows that must be right").select_option("0.9")
    click(page, "Create and start labelling")

    session = Session.__new__(Session)
    session.api, session.path, session.truth = api, "/v1/sessions/machine", truth
    first = shown(page)
    assert session.ready()["finish"] == {"accuracy": 0.9, "confidence": 0.95}
    click(page, "Progress", "link")
    expect(page.locator(".headline")).to_contain_text("labels to go")
    expect(page.get_by_text("There is no model yet")).to_be_hidden()
    session.label({first: truth[first]})
    while not ok(session.get("/quality"))["stop"]["advised"]:
        session.answer(1, count=10)
    expect(page.locator(".headline")).to_contain_text("At least 9")
    expect(page.get_by_text("You can stop")).to_be_visible()
    rows = downloaded(page, page.get_by_role("group", name="Your table").get_by_role("button", name="CSV"))
    assert sum(row["querist_label"] == truth[row["id"]] for row in rows) >= 270
    assert sum(row["querist_source"] == "person" for row in rows) < 150

    click(page, "Model", "link")
    share = ok(session.get("/quality"))["table"]["accepted"][0]["share"]
    offer = page.get_by_role("row", name="At least 90% right")
    assert len(downloaded(page, offer.get_by_role("button", name="CSV"))) == round(share * 300)
    api.delete(session.path)


def test_an_import_that_leaves_nothing_to_ask_leads_on_to_checking_it(page, open_session):
    session = open_session([], "progress")
    ok(session.post("/documents", documents=with_mistakes(corpus(40))))
    session.ready()
    expect(page.get_by_text("Keep labelling")).to_be_hidden()
    click(page, "Check them until 95% are right")
    expect(page.locator(".document .tag")).to_be_visible()
    assert session.status()["finish"]["accuracy"] == 0.95
