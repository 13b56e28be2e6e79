"""Signing in and out, and inviting and removing people, on the page."""

import re
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest
from playwright.sync_api import expect

from browser import click, logged, press, sign_in, sign_out
from fake_label_studio import TOKEN, FakeLabelStudio
from harness import corpus, eventually, ok, refusal


def test_an_invited_annotator_labels_under_their_own_name(page, open_session):
    session = open_session(corpus(2), tab="manage")
    page.get_by_label("Invite by name").fill("second")
    click(page, "Make a link")
    link = page.get_by_label("Sign-in link for").input_value()
    expect(page.get_by_text("Only this computer can open this link")).to_be_visible()
    sign_out(page)
    page.goto(link)
    refused = []
    page.on("response", lambda reply: reply.status == 403 and refused.append(reply.url))
    page.get_by_role("link", name=session.id).click()
    expect(page.get_by_role("navigation").get_by_role("link")).to_have_text(["Label", "Find", "Progress"])
    press(page, "1")
    press(page, "s")
    expect(page.get_by_text("Only skipped documents are left")).to_be_visible()
    click(page, "Find them", "link")
    expect(page.locator(".entry")).to_have_count(1)
    assert {event["annotator"] for event in session.events()} == {"second"}
    click(page, "Progress", "link")
    expect(page.get_by_text("The newest model on new texts")).to_be_visible()
    assert not refused
    page.goto(link)
    expect(page.get_by_text("was used already")).to_be_visible()


def test_an_invitation_to_a_second_session_keeps_the_first(page, service, new_session):
    first, second = new_session(corpus(3)), new_session(corpus(3))
    for session, role in (first, "annotator"), (second, "writer"):
        grant = {"role": role, "annotator": "ann", "sessions": [session.id]}
        page.goto(ok(service.api.post("/v1/sign-in-links", json=grant))["url"])
        page.get_by_role("link", name=session.id).wait_for()
    page.reload()
    for session, tabs in (first, 3), (second, 7):
        page.get_by_role("link", name=session.id).click()
        expect(page.get_by_role("navigation").get_by_role("link")).to_have_count(tabs)
        answered = press(page, "1")
        assert logged(session, 1) == [(answered, "label", "sport")]
        click(page, "Querist", "link")
    ok(service.api.delete(f"{second.path}/annotators/ann", params={"labels": "keep"}))
    expect(page.get_by_text("access to one of your sessions has ended")).to_be_visible()
    expect(page.locator(".tiles h2")).to_have_text([first.id])


def test_a_pasted_key_works_until_it_is_revoked(page, service):
    issued = ok(service.api.post("/v1/keys", json={"role": "writer"}))
    page.goto(service.url)
    for key, expected in ("wrong", "unknown, or was revoked"), (issued["key"], "New session"):
        page.get_by_label("API key").fill(key)
        click(page, "Sign in")
        expect(page.get_by_text(expected)).to_be_visible()
    ok(service.api.delete(f"/v1/keys/{issued['id']}"))
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()


def test_the_files_need_no_key_and_a_preview_does(service):
    anyone = service.client(None)
    for path in "/", "/page/main.js":
        policy = anyone.get(path).raise_for_status().headers["content-security-policy"]
        assert policy.startswith("default-src 'none'")
        assert not re.search(r"unsafe|\*", policy)
    refusal(anyone.get("/page/missing.js"), 404)
    refusal(anyone.post("/v1/previews", content=b"a text"), 401)


def stored_key(page):
    return page.evaluate("localStorage.getItem('querist.key')")


def test_a_link_asks_before_it_replaces_a_sign_in_and_signing_out_ends_its_key(page, service):
    sign_in(page, service.api)
    first = stored_key(page)
    link = ok(service.api.post("/v1/sign-in-links", json={"role": "annotator", "annotator": "bob"}))["url"]
    page.goto(link)
    expect(page.get_by_text("You are signed in as admin")).to_be_visible()
    click(page, "Stay signed in")
    expect(page.get_by_role("link", name="New session")).to_be_visible()
    assert stored_key(page) == first

    page.goto(link)  # it was not spent
    click(page, "Use the link")
    expect(page.get_by_role("banner")).to_contain_text("bob")
    refusal(service.client(first).get("/v1/me"), 401)
    second = service.client(stored_key(page))
    ok(second.get("/v1/me"))
    sign_out(page)
    refusal(second.get("/v1/me"), 401)
    expect(page.locator(".command")).to_have_text(ok(second.get("/v1/sign-in"))["command"])


def hold(page, path):
    """Keeps back the page's next call to `path`. The function returned waits for it, and lets it through."""
    held = []
    page.route(f"**/v1/{path}?*", lambda route: route.continue_() if held else held.append(route))

    def release():
        eventually(lambda: page.title() and held)  # Playwright delivers events only during its own calls
        held[0].continue_()

    return release


def test_a_link_signs_in_though_the_address_changes_before_the_service_answers(page, service):
    page.goto(service.url)
    page.get_by_role("heading", name="Sign in").wait_for()
    release = hold(page, "sign-in")
    page.goto(ok(service.api.post("/v1/sign-in-links", json={"role": "admin"}))["url"])
    click(page, "Querist", "link")
    release()
    expect(page.get_by_role("link", name="New session")).to_be_visible()


def test_a_link_signs_in_while_the_last_sign_out_is_on_its_way(page, service):
    sign_in(page, service.api)
    first = service.client(stored_key(page))
    release_out, release_in = hold(page, "sign-out"), hold(page, "sign-in")
    click(page, "Sign out")
    click(page.get_by_role("dialog"), "Sign out")
    page.wait_for_function("() => !localStorage.getItem('querist.key')")
    page.goto(
        ok(service.api.post("/v1/sign-in-links", json={"role": "annotator", "annotator": "bob"}))["url"]
    )
    release_out()
    eventually(lambda: first.get("/v1/me").status_code == 401)
    release_in()
    expect(page.get_by_role("banner")).to_contain_text("bob")
    expect(page.get_by_role("heading", name="Sessions", exact=True)).to_be_visible()


@pytest.mark.parametrize(
    ("answer", "left"), [("Remove, and keep 2 labels", 2), ("Remove, and discard them", 0)]
)
def test_a_removed_person_cannot_come_back(page, service, open_session, answer, left):
    session = open_session(corpus(2), tab="find")
    permissions = {"role": "annotator", "annotator": "a/b", "sessions": [session.id]}
    key = ok(service.api.post("/v1/keys", json=permissions))["key"]
    token = ok(service.api.post("/v1/sign-in-links", json=permissions))["url"].partition("#token=")[2]
    session.label(session.truth, "a/b")
    click(page, "Manage", "link")
    person = page.locator(".listed", has_text="a/b")
    expect(person).to_contain_text("Has access as annotator · 2 labels")
    expect(person).to_contain_text("Invited")
    click(person, "Remove")
    click(page, answer)
    expect(person.get_by_text("Has access")).to_be_hidden()
    assert session.status()["labelled"] == left
    refusal(service.client(key).get(session.path), 401)
    refusal(service.client(None).post("/v1/sign-in", json={"token": token}), 401)


def test_remove_ends_any_holders_access_or_says_that_it_could_not(page, service, open_session):
    session = open_session(corpus(2), tab="find")
    grants = {"..": {"role": "annotator", "annotator": ".."}, "wes": {"role": "writer", "name": "wes"}}
    keys = {
        name: ok(service.api.post("/v1/keys", json=grant | {"sessions": [session.id]}))["key"]
        for name, grant in grants.items()
    }
    session.label(session.truth, "keyless")
    click(page, "Manage", "link")

    def remove(name, answer):
        click(page.locator(".listed", has=page.get_by_text(name, exact=True)), "Remove")
        click(page.get_by_role("dialog"), answer)

    remove("keyless", "Remove, and keep 2 labels")
    expect(page.get_by_text("No key was in their name")).to_contain_text("wes")
    for name, key in keys.items():
        remove(name, "Remove")
        expect(page.locator(".listed", has=page.get_by_text(name, exact=True))).to_be_hidden()
        expect(page.get_by_text("Working…")).to_be_hidden()
        refusal(service.client(key).get(session.path), 401)
    assert session.status()["labelled"] == 2


def test_a_predictor_can_only_try_texts(page, api, new_session):
    session = new_session(corpus(20))
    session.answer(1, count=9)
    refused = []
    page.on("response", lambda reply: reply.status == 403 and refused.append(reply.url))
    sign_in(page, api, f"#/sessions/{session.id}", role="predictor")
    expect(page.get_by_role("navigation").get_by_role("link")).to_have_text(["Predict"])
    page.get_by_label("Text").fill("garlic soup recipe")
    click(page, "Predict")
    expect(page.get_by_text("The newest model says")).to_contain_text("food")
    assert not refused


def test_deleting_a_linked_session_offers_to_delete_its_tasks(page, open_session):
    session = open_session(corpus(3), tab="manage")
    with FakeLabelStudio() as studio:
        ok(session.api.put(f"{session.path}/label-studio", json={"url": studio.url, "token": TOKEN}))
        eventually(lambda: len(studio.tasks) == 3)
        click(page, "Delete this session")
        click(page, "Delete it and those tasks")
        eventually(lambda: session.get().status_code == 404)
        assert not studio.tasks


@pytest.fixture
def proxy(service):
    """The address of a reverse proxy that serves Querist under a path, and nothing outside it."""
    upstream, prefix = service.client(None), "/team/querist"

    class Forward(BaseHTTPRequestHandler):
        def forward(self):
            if not self.path.startswith(f"{prefix}/"):
                return self.send_error(404)
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            headers = {name: value for name, value in self.headers.items() if name.lower() != "host"}
            reply = upstream.request(
                self.command, self.path.removeprefix(prefix), content=body, headers=headers
            )
            self.send_response(reply.status_code)
            self.send_header("content-type", reply.headers.get("content-type", ""))
            self.end_headers()
            return self.wfile.write(reply.content)

        do_GET = do_POST = forward

    with ThreadingHTTPServer(("127.0.0.1", 0), Forward) as server:
        Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}{prefix}/"
        server.shutdown()


def test_the_page_and_its_links_work_behind_a_proxy_under_a_path(page, service, new_session, proxy):
    session = new_session(corpus(3))
    page.goto(f"{proxy}#/sessions/{session.id}/manage")
    page.get_by_label("API key").fill(service.key)
    click(page, "Sign in")
    page.get_by_label("Invite by name").fill("far")
    click(page, "Make a link")
    link = page.get_by_label("Sign-in link for").input_value()
    assert link.startswith(f"{proxy}#token=")
    page.goto(link)
    click(page, "Use the link")
    page.get_by_role("link", name=session.id).click()
    answered = press(page, "1")
    assert logged(session, 1) == [(answered, "label", "sport")]
    assert session.events()[0]["annotator"] == "far"
