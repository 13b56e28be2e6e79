"""Answers that the service does not have yet."""

from playwright.sync_api import expect

from browser import click, logged, press, shown, sign_in, sign_out
from harness import corpus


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


def test_notes_wait_in_the_outbox_and_show_in_find_and_review(page, open_session):
    session = open_session(corpus(2))

    def write_note(text):
        press(page, "c")
        expect(page.get_by_role("textbox", name="Note")).to_be_focused()
        page.keyboard.type(f"{text}\n")

    write_note("<b>1 sure</b>")
    labelled = press(page, "1")
    shown(page)
    expect(page.get_by_role("textbox", name="Note")).to_be_hidden()
    click(page, "Undo")
    expect(page.get_by_role("textbox", name="Note")).to_have_value("<b>1 sure</b>")
    logged(session, 2)
    page.route("**/labels?*", lambda route: route.abort())
    press(page, "2")
    write_note("unreadable")
    skipped = press(page, "s")
    expect(page.get_by_text("2 answers not saved yet")).to_be_visible()
    page.on("dialog", lambda dialog: dialog.accept())
    page.reload()
    page.unroute("**/labels?*")
    assert logged(session, 4)[2:] == [(labelled, "label", "food"), (skipped, "skip", None)]
    assert [event["note"] for event in session.events()[2:]] == ["<b>1 sure</b>", "unreadable"]

    session.label({labelled: "space"}, "bob")
    click(page, "Find", "link")
    page.get_by_role("combobox", name="Status").select_option("skipped")
    expect(page.locator(".remark")).to_have_text(["admin: unreadable"])
    click(page, "Review", "link")
    expect(page.locator(".remark")).to_have_text(["admin: <b>1 sure</b>"])


def test_a_refused_label_is_reported_and_its_document_returns_with_its_note(page, open_session):
    session = open_session(corpus(1))
    shown(page)
    page.route("**/labels?*", lambda route: (session.patch(rename={"sport": "games"}), route.continue_()))
    press(page, "c")
    expect(page.get_by_role("textbox", name="Note")).to_be_focused()
    page.keyboard.type("a <long> thought\n")
    refused = press(page, "1")
    expect(page.get_by_text("Its note was: a <long> thought")).to_be_visible()
    expect(page.get_by_text("was not saved. Unknown class 'sport'")).to_be_visible()
    page.unroute("**/labels?*")
    expect(page.get_by_role("button", name="games")).to_be_visible()
    expect(page.get_by_role("textbox", name="Note")).to_have_value("a <long> thought")
    assert press(page, "1") == refused
    assert logged(session, 1) == [(refused, "label", "games")]
    assert session.events()[0]["note"] == "a <long> thought"


def test_unsent_answers_wait_for_their_owner(page, api, new_session):
    session = new_session(corpus(10))
    place = f"#/sessions/{session.id}"
    sign_in(page, api, place, role="annotator", annotator="ann")
    page.route("**/labels?*", lambda route: route.abort())
    kept = press(page, "1")
    expect(page.get_by_text("1 answer not saved yet")).to_be_visible()
    sign_out(page)
    expect(page.get_by_text("keeps 1 unsaved answer until ann signs in")).to_be_visible()
    page.unroute("**/labels?*")

    for others, grant in enumerate([{"role": "annotator", "annotator": "bob"}, {"role": "admin"}], start=1):
        sign_in(page, api, place, **grant)
        press(page, "2")
        assert [label for *_, label in logged(session, others)] == ["food"] * others
        sign_out(page)
    sign_in(page, api, role="annotator", annotator="ann")
    assert logged(session, 3)[-1] == (kept, "label", "sport")
    assert session.events()[-1]["annotator"] == "ann"
