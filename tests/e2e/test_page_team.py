"""Progress names a careless annotator, and offers to have their labels checked or discarded."""

from playwright.sync_api import expect

from browser import click
from harness import CLASSES, corpus, eventually, ok

CARELESS = "<b>sam</b>"


def test_a_careless_person_is_named_checked_and_discarded(page, open_session):
    session = open_session(corpus(200), "progress")
    truth = list(session.truth.items())
    session.label(dict(truth[:60]))
    expect(page.get_by_text("the figures measure agreement with that person")).to_be_visible()
    session.label(dict(truth[30:90]), "bob")
    session.label({id: CLASSES[n % 3] for n, (id, _) in enumerate(truth[50:120])}, CARELESS)
    notice = page.locator(".notice", has_text=CARELESS)
    expect(notice).to_contain_text("far less than the others. Nobody else has seen 30 labels.")
    expect(page.get_by_role("row", name=f"{CARELESS} 70 0")).to_contain_text("–")

    page.get_by_label("Second opinions").select_option("0.35")
    eventually(lambda: session.status()["check_share"] == 0.35)
    click(notice, "Have their labels checked")
    expect(notice).to_contain_text("30 labels to go")
    assert set(session.answer(1, 10)) <= set(dict(truth[90:120]))
    expect(notice).to_contain_text("20 labels to go")
    click(page, "Label", "link")
    expect(page.locator(".tag", has_text="Second opinion")).to_be_visible()

    click(page, "Progress", "link")
    click(notice, "Discard them")
    click(page.get_by_role("dialog"), "Discard")
    expect(notice).to_be_hidden()
    assert CARELESS not in [each["name"] for each in ok(session.get("/annotators"))["annotators"]]
