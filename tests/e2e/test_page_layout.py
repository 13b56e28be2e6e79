"""The page on a phone, and for assistive technology."""

import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from browser import click, drop, press, shown, sign_out
from harness import corpus

TABS = {
    "Find": ".entry",
    "Label": ".document[aria-busy=false]",
    "Groups": ".group",
    "Review": ".vote",
    "Progress": ".bar",
    "Model": ".listed",
    "Manage": ".listed .danger",
}  # and what shows that each has loaded
AXE = Path(__file__).parents[2] / ".tools/axe/node_modules/axe-core/axe.min.js"
JARGON = re.compile(r"[`{}]|--[a-z]|\b(leases?|leased|CEM|null|undefined|NaN|object)\b|[a-z]_[a-z]|/v1/")


def test_every_tab_fits_a_phone(page, open_session):
    page.set_viewport_size({"width": 360, "height": 740})
    session = open_session(
        [{"id": "x" * 500, "text": "PayPal " + "نص " * 3000 + "y" * 500}], classes=["z" * 200, "b"]
    )
    press(page, "1")
    page.keyboard.press("u")
    shown(page)
    assert page.locator(".text .line").evaluate("(text) => getComputedStyle(text).direction") == "rtl"
    session.label({"x" * 500: "b"})
    session.label({"x" * 500: "z" * 200}, "y" * 200)
    for tab, landmark in TABS.items():
        click(page, tab, "link")
        page.locator(landmark).first.wait_for()
        assert page.evaluate("document.documentElement.scrollWidth") <= 360


@pytest.mark.parametrize("size", [(360, 640), (1280, 720)])
def test_text_choices_and_buttons_share_one_screen(page, open_session, size):
    page.set_viewport_size({"width": size[0], "height": size[1]})
    classes = [f"topic {number}" for number in range(77)]
    open_session([{"id": "long", "text": "word " * 2000}], classes=classes, instructions="Read it. " * 100)
    shown(page)
    text, search = page.locator(".text"), page.get_by_label("Find a class")

    def check_buttons(*names):
        for name in names:
            expect(page.get_by_role("button", name=name, exact=True)).to_be_in_viewport(ratio=0.99)
        page.get_by_role("button", name="Skip").click(trial=True)  # nothing covers it

    check_buttons("topic 0", "topic 1", "Skip", "Undo", "Show the whole text")
    expect(text).to_be_in_viewport(ratio=0.99)
    assert text.bounding_box()["height"] > 180
    page.keyboard.press("PageDown")
    assert text.evaluate("(text) => text.scrollTop") > 100
    place = search.bounding_box()
    search.fill("topic 76")
    assert search.bounding_box() == place

    page.route("**/v1/**", lambda route: route.abort())
    expect(page.get_by_text("Querist cannot be reached")).to_be_in_viewport()
    check_buttons("Skip", "Undo")
    click(page, "Show the whole text")
    assert text.evaluate("(text) => text.scrollHeight - text.clientHeight") == 0


def test_every_view_is_accessible_and_in_plain_words(page, open_session):
    session = open_session(corpus(40), "manage", audit_share=0.5, instructions="Pick the topic.")
    session.label(dict.fromkeys(session.answer(2, count=10)[:5], "food"), "bob")
    session.poll()
    page.evaluate(AXE.read_text())
    faults = []

    def check(view, landmark):
        page.locator(landmark).first.wait_for()
        command = "".join(page.locator(".command").all_inner_texts())  # that one is meant for a shell
        words = page.locator("body").inner_text().replace(command, "")
        faults.extend((view, found.group()) for found in JARGON.finditer(words))
        for scheme in "light", "dark":
            page.evaluate("(scheme) => { document.documentElement.style.colorScheme = scheme; }", scheme)
            for rule in page.evaluate("axe.run()")["violations"]:
                faults.append((view, scheme, rule["id"], [node["target"] for node in rule["nodes"]]))

    for tab, landmark in TABS.items():
        click(page, tab, "link")
        check(tab, landmark)
    click(page, "Delete this session")
    check("dialog", "dialog")
    click(page, "Cancel")
    click(page, "Querist", "link")
    check("sessions", ".tiles")
    click(page, "New session", "link")
    drop(page, "texts.csv", "text,label\nrain,Wet\nsun,Dry\n")
    check("new", ".preview td")
    drop(page, "numbers.csv", "a,b\n1,2\n")
    check("refused file", ".error")
    sign_out(page)
    check("sign-in", ".narrow")
    assert not faults
