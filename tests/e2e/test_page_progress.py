"""The Progress and Model tabs."""

from playwright.sync_api import expect

from browser import click
from harness import corpus, eventually, ok


def percent(share):
    return f"{int(share * 100 + 0.5)}%"


def test_progress_shows_the_estimates_and_what_stopping_lacks(page, open_session):
    session = open_session(corpus(80), "find", audit_share=0.5)
    asked = session.answer(4, count=10)
    session.label({id: "space" for id in asked if session.truth[id] == "food"}, "bob")
    session.poll()
    quality = eventually(lambda: (report := ok(session.get("/quality")))["confusions"] and report)
    click(page, "Progress", "link")
    for title, accuracy in (
        ("Your table", quality["table"]["accuracy"]),
        ("newest model on", quality["accuracy"]),
    ):
        expect(page.locator(".figure", has_text=title)).to_contain_text(
            f"95% interval: {percent(accuracy['low'])} to"
        )
    expect(page.locator(".plot polygon")).to_be_attached()
    expect(page.get_by_role("row", name="ann 40 0")).to_be_visible()
    recall = quality["classes"][0]["intervals"]["recall"]
    expect(page.get_by_role("row", name="sport").first).to_contain_text(percent(recall["high"]))
    expect(page.get_by_role("row", name="food and space")).to_be_visible()
    expect(page.locator(".points li")).to_have_text([each["message"] for each in quality["stop"]["missing"]])
    click(page, "Ask for 50 more audits")
    eventually(lambda: session.status()["extra_audits"] == 40)  # as many as are left


def test_a_version_is_saved_used_compared_and_deleted(page, open_session):
    session = open_session(corpus(60), "find")
    session.answer(2, count=10)
    session.poll()
    click(page, "Model", "link")
    expect(page.get_by_role("row", name="95% of the time")).to_be_visible()
    page.get_by_label("Name (optional)").fill("<b>first</b>")
    click(page, "Save a version")
    version, newest = (page.locator(".listed", has_text=text) for text in ("1: <b>first</b>", "newest"))
    click(version, "Use")
    expect(version).to_contain_text("In use")
    assert session.status()["serving"] == 1

    page.get_by_label("Text", exact=True).fill("rocket orbit planet")
    click(page, "Predict")
    expect(page.get_by_text("Version 1 says space")).to_be_visible()
    expect(page.get_by_role("columnheader", name="Unfamiliar")).to_be_visible()
    click(newest, "Compare")
    expect(page.get_by_text("They differ on 0% of")).to_be_visible()
    with page.expect_download() as download:
        click(version, "Download")
    assert download.value.path().read_bytes() == session.get("/model", model=1).content
    click(newest, "Use")
    click(version, "Delete")
    click(page, "Delete it")
    expect(version).to_be_hidden()
    assert ok(session.get("/models")) == {"models": [], "serving": "latest"}
