"""Screening references, and the Progress of a search."""

from playwright.sync_api import expect

from browser import click, press, shown
from harness import corpus, eventually, ok

CITATION = {"authors": "Ames, A.; Bell, B.; <b>Cho</b>, C.; Diaz, D.", "year": "2020///", "keywords": "Orbit"}


def references(count):
    return [
        each
        | {
            "text": f"Paper {number}\n\n{each['text']}",
            "metadata": CITATION | {"doi": f"https://example.org/10.1000/a<{number}>#?"},
        }
        for number, each in enumerate(corpus(count))
    ]


def test_a_reference_shows_its_title_authors_year_and_doi(page, open_session):
    open_session(references(1), find="space")
    shown(page)
    expect(page.get_by_role("heading", name="Paper 0")).to_be_visible()
    expect(page.locator(".citation bdi")).to_have_text(["Ames, A.; Bell, B.; <b>Cho</b>, C. et al.", "2020"])
    link = page.get_by_role("link", name="doi:10.1000/a<0>#?")
    expect(link).to_have_attribute("href", "https://doi.org/10.1000/a%3C0%3E%23%3F")
    expect(page.locator(".metadata dt")).to_have_text(["keywords"])


def test_progress_leads_with_the_bound_on_recall(page, open_session):
    session = open_session(references(60), "find", find="space")
    session.answer(3, 10)
    recall = ok(session.get("/quality"))["find"]["recall"]
    assert recall["estimate"] > recall["low"] + 0.02
    click(page, "Progress", "link")
    expect(page.locator(".figure .value").first).to_have_text(f"At least {int(100 * recall['low'] + 1e-9)}%")


def test_an_exclusion_takes_a_reason(page, open_session):
    session = open_session(references(6), find="space")
    shown(page)
    click(page, "Reason")
    page.keyboard.type("Wrong <i>design</i>\n")
    press(page, "1")
    assert eventually(session.events)[0]["note"] == "Wrong <i>design</i>"
    expect(page.locator("#reasons option")).to_have_attribute("value", "Wrong <i>design</i>")
    click(page, "Progress", "link")
    steps = page.get_by_role("list", name="Flow of records").get_by_role("listitem")
    expect(steps.nth(2)).to_have_text("Screened: 1Excluded: 1Wrong <i>design</i>: 1")
    expect(page.locator(".methods")).to_contain_text("It had not been met with 5 records unread.")
    with page.expect_download() as download:
        click(page, "Download the flow diagram")
    assert download.value.path().read_bytes() == session.get("/prisma", format="svg").content
