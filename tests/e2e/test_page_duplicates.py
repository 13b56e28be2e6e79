"""Rows in doubt and duplicate references, on the Manage tab."""

from playwright.sync_api import expect

from browser import click, drop
from harness import ok

REFERENCES = """title,abstract,authors,year,doi,database
Hedges and songbird numbers,We counted nests.,"Ash, J",2020,10.5555/a,First
Hedges and songbird numbers.,We counted nests.,Ash J,2020,10.5555/a,Second
Moth traps in city parks,Light traps ran.,"Elm, K",2021,10.5555/b,First
Moth traps in city parks,Light traps ran.,"Elm, K",2021,10.5555/preprint,Second
"""


def test_manage_asks_about_rows_in_doubt_and_shows_the_notes(page, open_session):
    session = open_session([], tab="manage")
    ok(session.api.post(session.path + "/documents", content="text,week,label\nGood,1,food\nFine,1,\n"))
    drop(page, "week2.csv", "text,week,label\nGood,2,sport\nPoor,2,\n")
    expect(page.get_by_text("already has the text of 1 row")).to_be_visible()
    click(page, "Add the file")
    expect(page.get_by_text("Say first whether those rows are new.")).to_be_visible()
    page.get_by_label("They are the same rows").check()
    expect(page.get_by_text("1 new; 1 with a new label; 1 updated")).to_be_visible()
    click(page, "Add the file")
    expect(page.get_by_text("Added 1 document; 1 with a new label")).to_be_visible()
    expect(page.locator(".outcome").get_by_text("contradicts earlier labels")).to_be_visible()


def test_joins_are_listed_and_undone_and_doubts_are_settled(page, open_session):
    session = open_session([], tab="manage")
    drop(page, "search.csv", REFERENCES)
    expect(page.get_by_text("3 documents · 1 duplicate")).to_be_visible()
    click(page, "Add the file")
    expect(page.get_by_text("4 records, with 1 duplicate.")).to_be_visible()
    page.get_by_text("1 paper with several records").click()
    click(page, "Not the same paper")
    expect(page.get_by_text("4 records, with 0 duplicates.")).to_be_visible()
    click(page, "Same paper")
    expect(page.get_by_text("Are these the same paper?")).to_be_hidden()
    click(page, "Find", "link")
    expect(page.get_by_text("3 documents.")).to_be_visible()
    assert session.status()["documents"] == 3
