"""The page on a phone, and for assistive technology."""

import pytest
from playwright.sync_api import expect

from browser import click, press, shown


def test_every_tab_fits_a_phone(page, open_session):
    page.set_viewport_size({"width": 360, "height": 740})
    session = open_session([{"id": "x" * 500, "text": "نص " * 3000 + "y" * 500}], classes=["z" * 200, "b"])
    press(page, "1")
    page.keyboard.press("u")
    shown(page)
    assert page.locator(".text").evaluate("(text) => getComputedStyle(text).direction") == "rtl"
    session.label({"x" * 500: "b"})
    for tab, landmark in ("Label", ".text"), ("Progress", ".bar"), ("Manage", ".drop"):
        click(page, tab, "link")
        page.locator(landmark).first.wait_for()
        assert page.evaluate("document.documentElement.scrollWidth") == 360


@pytest.mark.parametrize("size", [(360, 640), (1280, 720)])
def test_text_choices_and_buttons_share_one_screen(page, open_session, size):
    page.set_viewport_size({"width": size[0], "height": size[1]})
    classes = [f"topic {number}" for number in range(77)]
    open_session([{"id": "long", "text": "word " * 2000}], classes=classes, instructions="Read it. " * 100)
    shown(page)
    for name in "topic 0", "topic 3", "Skip", "Undo":
        expect(page.get_by_role("button", name=name, exact=True)).to_be_in_viewport(ratio=0.99)
    expect(page.locator(".text")).to_be_in_viewport(ratio=0.99)
    assert page.locator(".text").bounding_box()["height"] > 90
