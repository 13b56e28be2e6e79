"""The Progress and Model tabs."""

from playwright.sync_api import expect

from browser import click, logged
from harness import corpus, eventually, ok


def test_progress_plots_the_curve_and_mends_a_label(page, open_session):
    session = open_session(
        [*corpus(80), {"id": "odd", "text": "soup bread", "label": "food"}], "find", audit_share=0.5
    )
    session.label({"odd": "space"}, "admin")
    session.answer(5, count=10)
    session.poll()
    click(page, "Progress", "link")
    accuracy = ok(session.get("/quality"))["accuracy"]
    expect(page.get_by_text(f"95% interval: {int(accuracy['low'] * 100 + 0.5)}% to")).to_be_visible()
    expect(page.locator(".plot polygon")).to_be_attached()
    expect(page.get_by_role("row", name="ann 50 0")).to_be_visible()
    odd = page.locator(".entry", has=page.get_by_text("soup bread", exact=True))
    odd.get_by_label("Class").select_option("food")
    odd.get_by_role("button").click()
    assert logged(session, 52)[-1] == ("odd", "label", "food")
    click(page, "Ask for 20 more audits")
    eventually(lambda: session.status()["extra_audits"] == 20)
