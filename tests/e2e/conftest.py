"""Fixtures for the tests of the web page."""

import os

import pytest
from playwright.sync_api import expect

from browser import chromium, firefox, sign_in

WATCH_POLICY = "addEventListener('securitypolicyviolation', (event) => violated(event.violatedDirective))"
BROWSERS = {"chromium": chromium, "firefox": firefox}
LOCAL = "http://127.0.0.1:"
PATIENCE = int(os.environ.get("PAGE_TEST_SECONDS", 60)) * 1000  # only ends a hang
expect.set_options(timeout=PATIENCE)


@pytest.fixture(scope="module")
def browser():
    with BROWSERS[os.environ.get("PAGE_TEST_BROWSER", "chromium")]() as running:
        yield running


@pytest.fixture
def page(browser):
    """Fails the test on a script error, a breach of the security policy or an outside request."""
    faults = []
    with browser.new_context() as context:
        context.set_default_timeout(PATIENCE)
        context.expose_function("violated", lambda directive: faults.append(directive))
        context.add_init_script(WATCH_POLICY)
        context.on("weberror", lambda event: faults.append(event.error))
        context.on("request", lambda sent: sent.url.startswith(LOCAL) or faults.append(sent.url))
        yield context.new_page()
    assert not faults


@pytest.fixture
def open_session(page, api, new_session):
    def open_it(documents, tab="label", **settings):
        session = new_session(documents, **settings)
        sign_in(page, api, f"#/sessions/{session.id}/{tab}")
        return session

    return open_it
