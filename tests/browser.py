"""Drives the web page in the Chromium on PATH."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from harness import ok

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


def sign_in(page, api, place="#/", **grant):
    page.goto(ok(api.post("/v1/sign-in-links", json={"role": "admin"} | grant))["url"])
    page.get_by_role("button", name="Sign out").wait_for()
    page.goto(f"{api.base_url}".rstrip("/") + f"/{place}")


def shown(page):
    """The id of the document on screen, once the page takes answers for it."""
    return page.locator(".sheet[aria-busy=false] .id").text_content()
