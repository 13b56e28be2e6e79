"""The Find and Review tabs."""

from playwright.sync_api import expect

from browser import click, logged
from harness import corpus, ok


def test_a_keyword_seeds_a_class(page, open_session):
    session = open_session([*corpus(10), {"id": "rare", "text": "A Zeppelin"}], tab="find")
    page.get_by_label("Keywords").fill("zeppelin")
    click(page, "Search")
    page.get_by_label("Class", exact=True).select_option("space")
    click(page, "Save")
    assert logged(session, 1) == [("rare", "label", "space")]


def test_an_outvoted_correction_says_so(page, open_session):
    session = open_session([{"id": "a/b?", "text": "soup"}], tab="find")
    for name in "first", "second":
        session.label({"a/b?": "food"}, name)
    click(page, "Search")
    page.get_by_label("Class", exact=True).select_option("space")
    click(page, "Save")
    expect(page.get_by_text("the majority still says food")).to_be_visible()


def test_saved_is_said_only_of_what_the_service_has(page, open_session):
    session = open_session([{"id": "a", "text": "soup"}], tab="find")
    click(page, "Search")
    status = page.locator(".entry .outcome")

    def save(name):
        page.get_by_label("Class", exact=True).select_option(name)
        expect(status).to_be_empty()
        click(page, "Save")

    page.route("**/labels?*", lambda route: route.abort())
    save("space")
    save("food")
    expect(page.get_by_text("2 answers not saved yet")).to_be_visible()
    expect(status).to_have_text("Sending…")
    page.unroute("**/labels?*")
    expect(status).to_have_text("Saved.")
    assert logged(session, 2)[-1] == ("a", "label", "food")
    ok(session.patch(rename={"sport": "games"}))
    save("sport")
    expect(status).to_have_text("This answer was refused.")
