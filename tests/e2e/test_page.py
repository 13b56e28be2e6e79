"""The web page in a real browser, against the real service."""

import csv
import io
import re

import pytest
from playwright.sync_api import expect

from browser import chromium, shown, sign_in
from harness import CLASSES, corpus, eventually, ok, refusal

MARKUP = '<img src="x" onerror="document.title=1"><script>document.title=1</script><b>bold</b> &amp; </div>'
WATCH_POLICY = "addEventListener('securitypolicyviolation', (event) => violated(event.violatedDirective))"
expect.set_options(timeout=60_000)  # only ends a hang


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def page(browser, service):
    """Fails the test on a script error, a breach of the security policy or an outside request."""
    faults = []
    with browser.new_context() as context:
        context.set_default_timeout(60_000)
        context.expose_function("violated", lambda directive: faults.append(directive))
        context.add_init_script(WATCH_POLICY)
        context.on("weberror", lambda event: faults.append(event.error))
        context.on("request", lambda sent: sent.url.startswith(f"{service.url}/") or faults.append(sent.url))
        yield context.new_page()
    assert not faults


@pytest.fixture
def open_session(page, api, new_session):
    def open_it(documents, tab="label", **settings):
        session = new_session(documents, **settings)
        sign_in(page, api, f"#/sessions/{session.id}/{tab}")
        return session

    return open_it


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


def press(page, key):
    """Answers the document on screen, and returns its id."""
    id = shown(page)
    page.keyboard.press(key)
    return id


def click(page, name, role="button"):
    page.get_by_role(role, name=name, exact=True).click()


def logged(session, size):
    events = eventually(lambda: len(events := session.events()) >= size and events)
    return [(event["id"], event["kind"], event["label"]) for event in events]


def test_from_file_drop_to_download(page, api):
    documents = [*corpus(7), {"id": "__proto__", "text": MARKUP, "label": "food", "<i>note</i>": MARKUP}]
    truth = {each["id"]: each["label"] for each in documents}
    sign_in(page, api)
    assert "token" not in page.url
    click(page, "New session", "link")
    drop(page, "wrong.csv", "a,b\n1,2\n")
    expect(page.get_by_text("no text column")).to_be_visible()
    drop(page, "my texts.csv", as_csv([*documents, {"id": "blank"}], "id", "text", "<i>note</i>"))
    expect(page.get_by_text("8 documents · 1 row without text")).to_be_visible()
    page.get_by_label("Name of class 1").focus()
    page.keyboard.type("\n".join(CLASSES))
    click(page, "Create and start labelling")

    skipped = press(page, "s")
    mistaken = shown(page)
    page.keyboard.press(str((CLASSES.index(truth[mistaken]) + 1) % 3 + 1))
    assert shown(page) not in (skipped, mistaken)
    page.keyboard.press("u")
    assert shown(page) == mistaken
    page.keyboard.press("u")
    assert shown(page) == skipped
    seen = []
    for _ in documents:
        seen.append(shown(page))
        if seen[-1] == "__proto__":
            assert page.locator(".sheet .text").text_content() == MARKUP
            assert page.locator(".sheet dl").text_content() == f"<i>note</i>{MARKUP}"
            assert page.locator(".sheet :is(img, script, b, i)").count() == 0
        page.keyboard.press(str(CLASSES.index(truth[seen[-1]]) + 1))
    assert sorted(seen) == sorted(truth)
    expect(page.get_by_text("All done")).to_be_visible()
    kinds = [event["kind"] for event in ok(api.get("/v1/sessions/my-texts/events"))["events"]]
    assert kinds == ["skip", "label", "retract", "retract", *["label"] * 8]

    click(page, "See the results", "link")
    expect(page.get_by_text("You can stop")).to_be_visible()
    for kind in "Labels", "Predictions":
        with page.expect_download() as download:
            page.get_by_role("group", name=kind).get_by_role("button", name="CSV").click()
        assert download.value.suggested_filename == f"my-texts-{kind.lower()}.csv"
        rows = list(csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines()))
        assert {row["id"] for row in rows} == set(truth)
        assert kind != "Labels" or {row["id"]: row["label"] for row in rows} == truth


def test_a_files_labels_propose_the_classes(page, api):
    sign_in(page, api, "#/new")
    drop(page, "seeded.csv", "text,label\nrain,Wet\nfog,wet\nsun,Dry\nwind,\n")
    expect(page.get_by_label("Name of class 2")).to_have_value("Dry")
    click(page, "Create and start labelling")
    expect(page.locator(".sheet .text")).to_have_text("wind")
    session = ok(api.get("/v1/sessions/seeded"))
    assert ([each["name"] for each in session["classes"]], session["labelled"]) == (["Wet", "Dry"], 3)


def test_a_double_or_held_key_labels_no_unseen_document(page, open_session):
    session = open_session(corpus(10))
    first = shown(page)
    page.evaluate(
        """() => new Promise((done) => {
            const press = (key) => document.body.dispatchEvent(
                new KeyboardEvent("keydown", { key, bubbles: true }));
            const observer = new MutationObserver(() => { observer.disconnect(); press("3"); done(); });
            observer.observe(document.querySelector(".sheet"), { childList: true });
            press("1");
            press("2");
        })"""
    )
    second = shown(page)
    page.keyboard.down("2")
    third = shown(page)
    page.keyboard.down("2")  # the key repeats
    page.keyboard.press("s")
    assert logged(session, 3) == [(first, "label", "sport"), (second, "label", "food"), (third, "skip", None)]


def test_labels_outlive_an_outage_and_a_reload(page, open_session):
    session = open_session(corpus(10))
    shown(page)
    keys, warnings = [], []
    page.route(
        "**/labels?*", lambda route: (keys.append(route.request.headers["idempotency-key"]), route.abort())
    )
    first, spare = press(page, "1"), press(page, "2")
    expect(page.get_by_text("2 answers not saved yet")).to_be_visible()
    page.on("dialog", lambda dialog: (warnings.append(dialog.type), dialog.accept()))
    page.reload()
    expect(page.get_by_text("2 answers not saved yet")).to_be_visible()
    assert warnings == ["beforeunload"]
    assert len(keys) > len(set(keys)) == 1
    assert not session.events()

    page.unroute("**/labels?*")
    assert shown(page) not in (first, spare)
    assert logged(session, 2) == [(first, "label", "sport"), (spare, "label", "food")]
    expect(page.get_by_text("not saved yet")).to_be_hidden()


def test_a_refused_label_is_reported_and_its_document_returns(page, open_session):
    session = open_session(corpus(1))
    shown(page)
    page.route("**/labels?*", lambda route: (session.patch(rename={"sport": "games"}), route.continue_()))
    refused = press(page, "1")
    expect(page.get_by_text("was not saved. Unknown class 'sport'")).to_be_visible()
    page.unroute("**/labels?*")
    expect(page.get_by_role("button", name="games")).to_be_visible()
    assert press(page, "1") == refused
    assert logged(session, 1) == [(refused, "label", "games")]


def test_leaving_releases_the_leases(page, open_session):
    session = open_session(corpus(10))
    for leave in lambda: click(page, "Find", "link"), lambda: page.goto("about:blank"):
        click(page, "Label", "link")
        shown(page)
        assert session.status()["leased"] == 2
        leave()
        eventually(lambda: session.status()["leased"] == 0)


def test_many_classes_are_searched_and_several_toggled(page, open_session):
    classes = ["__proto__", "<b>bold</b>", *(f"topic {letter}" for letter in "abcdefghijk")]
    session = open_session(corpus(5), classes=classes, multi_label=True)
    first = press(page, "1")
    page.get_by_role("button", name="<b>bold</b>").click()
    page.keyboard.type("33/Topic k\n\n")
    second = press(page, "Enter")
    expected = [(first, "label", ["__proto__", "<b>bold</b>", "topic k"]), (second, "label", [])]
    assert logged(session, 2) == expected


def test_suggestions_can_be_accepted_or_hidden(page, open_session):
    session = open_session(corpus(30), tab="find")
    session.answer(1, count=15)
    session.poll()
    click(page, "Label", "link")
    shown(page)
    suggested = page.locator(".suggested bdi").text_content()
    page.keyboard.press("h")
    expect(page.locator(".suggested")).to_have_count(0)
    expect(page.get_by_text("Suggested:")).to_be_hidden()
    assert "%" not in page.locator(".choices").text_content()
    page.keyboard.type("\nh")  # hidden, so there is nothing to accept
    page.locator(".suggested").wait_for()
    assert len(session.events()) == 15
    accepted = press(page, "Enter")
    assert logged(session, 16)[-1] == (accepted, "label", suggested)


def test_a_keyword_seeds_a_class(page, open_session):
    session = open_session([*corpus(10), {"id": "rare", "text": "A Zeppelin"}], tab="find")
    page.get_by_label("Keywords").fill("zeppelin")
    click(page, "Search")
    page.get_by_label("Class", exact=True).select_option("space")
    click(page, "Save")
    assert logged(session, 1) == [("rare", "label", "space")]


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


def test_an_outvoted_correction_says_so(page, open_session):
    session = open_session([{"id": "a/b?", "text": "soup"}], tab="find")
    for name in "first", "second":
        session.label({"a/b?": "food"}, name)
    click(page, "Search")
    page.get_by_label("Class", exact=True).select_option("space")
    click(page, "Save")
    expect(page.get_by_text("the majority still says food")).to_be_visible()


def test_managing_documents_and_classes(page, open_session):
    session = open_session([])
    click(page, "Add a file", "link")
    drop(page, "more.txt", "one text\nanother text\n")
    click(page, "Add the file")
    expect(page.get_by_text("Added 2 documents")).to_be_visible()
    page.get_by_label("Name of class 1").fill("__proto__")
    page.get_by_label("Name of class 4").fill("music")
    click(page, "Save classes")
    page.get_by_role("combobox", name="Merge").select_option("__proto__")
    page.get_by_role("combobox", name="Into").select_option("music")
    page.on("dialog", lambda dialog: dialog.accept())
    click(page, "Merge")
    expect(page.get_by_text("Merged.")).to_be_visible()
    assert [each["name"] for each in session.status()["classes"]] == ["food", "space", "music"]


def test_an_invited_annotator_labels_under_their_own_name(page, open_session):
    session = open_session(corpus(2), tab="manage")
    page.get_by_label("Annotator's name").fill("second")
    click(page, "Make a link")
    link = page.get_by_label("Sign-in link for").input_value()
    click(page, "Sign out")
    expect(page.get_by_label("API key")).to_be_visible()
    page.goto(link)
    refused = []
    page.on("response", lambda reply: reply.status == 403 and refused.append(reply.url))
    page.get_by_role("link", name=session.id).click()
    expect(page.get_by_role("navigation").get_by_role("link")).to_have_text(["Label", "Find", "Progress"])
    press(page, "1")
    press(page, "s")
    expect(page.get_by_text("Only skipped documents are left")).to_be_visible()
    assert {event["annotator"] for event in session.events()} == {"second"}
    click(page, "Progress", "link")
    expect(page.get_by_text("Estimated accuracy")).to_be_visible()
    assert not refused
    page.goto(link)
    expect(page.get_by_text("was used already")).to_be_visible()


def test_a_pasted_key_works_until_it_is_revoked(page, service):
    issued = ok(service.api.post("/v1/keys", json={"role": "writer"}))
    page.goto(service.url)
    for key, expected in ("wrong", "unknown, or was revoked"), (issued["key"], "New session"):
        page.get_by_label("API key").fill(key)
        click(page, "Sign in")
        expect(page.get_by_text(expected)).to_be_visible()
    ok(service.api.delete(f"/v1/keys/{issued['id']}"))
    click(page, "New session", "link")
    expect(page.get_by_label("API key")).to_be_visible()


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


def test_the_files_need_no_key_and_a_preview_does(service):
    anyone = service.client(None)
    for path in "/", "/page/main.js":
        policy = anyone.get(path).raise_for_status().headers["content-security-policy"]
        assert policy.startswith("default-src 'none'")
        assert not re.search(r"unsafe|\*", policy)
    refusal(anyone.get("/page/missing.js"), 404)
    refusal(anyone.post("/v1/previews", content=b"a text"), 401)
