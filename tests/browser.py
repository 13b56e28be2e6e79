"""Drives the web page in the Chromium or Firefox on PATH."""

import csv
import io
import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from harness import eventually, ok

OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@contextmanager
def chromium():
    path = shutil.which("chromium")
    assert path, "Install Chromium; `./run e2e` does."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=OFFLINE)


@contextmanager
def firefox():
    """An ordinary Firefox, through WebDriver BiDi."""
    path = shutil.which("firefox-esr") or shutil.which("firefox")
    assert path, "Install Firefox."
    with sync_playwright() as playwright:
        yield playwright.firefox.launch(channel="moz-firefox", executable_path=path)


def sign_in(page, api, place="#/", **grant):
    page.goto(ok(api.post("/v1/sign-in-links", json={"role": "admin"} | grant))["url"])
    page.get_by_role("button", name="Sign out").wait_for()
    page.goto(f"{api.base_url}".rstrip("/") + f"/{place}")


def shown(page):
    """The id of the document on screen, once the page takes answers for it."""
    return page.locator(".document[aria-busy=false] .id").text_content()


def press(page, key):
    """Answers the document on screen, and returns its id."""
    id = shown(page)
    page.keyboard.press(key)
    return id


def click(page, name, role="button"):
    page.get_by_role(role, name=name, exact=True).click()


def drop(page, name, content):
    transfer = page.evaluate_handle(
        """([name, content]) => {
            const transfer = new DataTransfer();
            transfer.items.add(new File([content], name));
            return transfer;
        }""",
        [name, content],
    )
    page.locator(".drop").dispatch_event("drop", {"dataTransfer": transfer})


def as_csv(documents, *columns):
    file = io.StringIO()
    csv.writer(file).writerows([columns, *([each.get(name) for name in columns] for each in documents)])
    return file.getvalue()


def logged(session, size):
    events = eventually(lambda: len(events := session.events()) >= size and events)
    return [(event["id"], event["kind"], event["label"]) for event in events]


def sign_out(page):
    click(page, "Sign out")
    click(page.get_by_role("dialog"), "Sign out")
    page.get_by_role("heading", name="Sign in", exact=True).wait_for()
