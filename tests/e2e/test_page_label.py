"""The Label tab."""

from playwright.sync_api import expect

from browser import click, logged, press, shown
from harness import CLASSES, corpus, eventually, ok


def test_a_double_or_held_key_labels_no_unseen_document(page, open_session):
    session = open_session(corpus(10))
    first = shown(page)
    page.evaluate(
        """() => new Promise((done) => {
            const press = (key) => document.body.dispatchEvent(
                new KeyboardEvent("keydown", { key, bubbles: true }));
            const observer = new MutationObserver(() => { observer.disconnect(); press("3"); done(); });
            observer.observe(document.querySelector(".document"), { childList: true });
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


def test_leaving_releases_the_leases(page, open_session):
    session = open_session(corpus(10))
    for leave in lambda: click(page, "Find", "link"), lambda: page.goto("about:blank"):
        click(page, "Label", "link")
        eventually(lambda: session.status()["leased"] == 2)
        leave()
        eventually(lambda: session.status()["leased"] == 0)
        expect(page.locator(".labeller")).to_have_count(0)


def test_a_late_release_leaves_the_leases_of_the_next_visit(page, open_session):
    session = open_session(corpus(10))
    shown(page)
    page.evaluate(
        """() => {
            const [send, gate] = [fetch, new Promise((open) => (window.letThrough = open))];
            window.fetch = (url, options) => url.includes("/releases")
                ? (window.released = gate.then(() => send(url, { ...options, signal: null })))
                : send(url, options);
        }"""
    )
    for tab, labellers in ("Find", 0), ("Label", 1):
        click(page, tab, "link")
        expect(page.locator(".labeller")).to_have_count(labellers)
    assert page.evaluate("async () => (letThrough(), (await released).ok)")
    shown(page)
    assert session.status()["leased"] == 2


def test_many_classes_are_searched_and_several_toggled(page, open_session):
    classes = ["__proto__", "<b>bold</b>", *(f"topic {letter}" for letter in "abcdefghijk")]
    session = open_session(corpus(5), classes=classes, multi_label=True)
    first = press(page, "1")
    page.get_by_role("button", name="<b>bold</b>").click()
    page.keyboard.type("33/Topic k\n\n")
    second = press(page, "n")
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


def skip_until(page, wanted):
    while shown(page) and not wanted.count():
        page.keyboard.press("s")


def class_names(page):
    return page.locator(".choice bdi").all_text_contents()


def test_the_search_puts_an_exact_name_first_and_gives_the_keys_back(page, open_session):
    classes = [*(f"lost_card_{number}" for number in range(10)), "card_lost_twice", "card_lost"]
    session = open_session(corpus(5), classes=classes)
    first = shown(page)
    page.keyboard.type("/card lost")
    assert class_names(page)[:3] == ["card_lost", "card_lost_twice", "lost_card_0"]
    page.keyboard.press("Enter")
    second = press(page, "2")
    third = shown(page)
    page.keyboard.type("/card lost")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expected = {first: "card_lost", second: "lost_card_1", third: "card_lost_twice"}
    assert {id: label for id, _, label in logged(session, 3)} == expected


def test_the_likeliest_of_many_classes_come_first_except_on_audits(page, open_session):
    classes = [*(f"topic {number}" for number in range(74)), *CLASSES]
    session = open_session(corpus(40), "find", classes=classes, audit_share=0)
    session.label(dict(list(session.truth.items())[:15]))
    session.poll()
    click(page, "Label", "link")
    shown(page)
    likeliest = class_names(page)[:3]
    assert set(likeliest[:2]) < set(CLASSES)
    assert likeliest[0] == page.locator(".suggestion bdi").text_content()
    by_letter, by_digit = press(page, "w"), press(page, "1")
    assert logged(session, 17)[-2:] == [(by_letter, "label", likeliest[1]), (by_digit, "label", "topic 0")]

    ok(session.patch(audit_share=1))
    skip_until(page, page.get_by_text("Random audit"))
    assert class_names(page) == classes


def test_enter_never_stores_no_class(page, open_session):
    session = open_session(corpus(40), "find", multi_label=True, audit_share=0)
    session.answer(1, count=30)
    session.poll()
    click(page, "Label", "link")
    shown(page)
    page.keyboard.type("h\nh")  # nothing is suggested, and nothing selected
    skip_until(page, page.locator(".suggested"))
    suggested = page.locator(".suggested bdi").all_text_contents()
    accepted, without = press(page, "Enter"), press(page, "n")
    eventually(lambda: session.events()[-1]["id"] == without)
    labels = [(id, label) for id, kind, label in logged(session, 32)[30:] if kind == "label"]
    assert labels == [(accepted, suggested), (without, [])]


def burst(page, *keys):
    """Presses keys with no pause, even on a busy machine. Each is a character, and perhaps its position."""
    events = [{"key": key[0], "code": key[2:] or f"Key{key.upper()}", "bubbles": True} for key in keys]
    page.evaluate(
        "(all) => all.forEach((each) => document.body.dispatchEvent(new KeyboardEvent('keydown', each)))",
        events,
    )


def test_typing_is_no_shortcut_and_other_alphabets_have_shortcuts(page, open_session):
    session = open_session(corpus(10))
    first = shown(page)
    burst(page, *"sus", "1 Digit1")
    expect(page.get_by_text("That looked like typing")).to_be_visible()
    assert shown(page) == first

    ok(session.patch(classes=[*CLASSES, "surcharge", *(f"topic {number}" for number in range(73))]))
    expect(page.get_by_label("Find a class")).to_be_visible()
    page.reload()
    first = shown(page)
    burst(page, *"su")
    page.keyboard.type("rcharge")
    expect(page.get_by_label("Find a class")).to_have_value("surcharge")
    assert not session.events()
    page.keyboard.press("Enter")
    second = shown(page)
    burst(page, "س KeyS")
    third = shown(page)
    burst(page, "٢ Digit2")
    expected = [(first, "label", "surcharge"), (second, "skip", None), (third, "label", "food")]
    assert logged(session, 3) == expected


def test_a_rejected_or_renamed_suggestion_is_not_stored(page, open_session):
    session = open_session(corpus(40), "find", multi_label=True, audit_share=0)
    session.answer(1, count=30)
    session.poll()
    click(page, "Label", "link")
    skip_until(page, page.locator(".suggested"))
    id, before = shown(page), len(session.events())
    suggested = page.locator(".suggested bdi").all_text_contents()
    ok(session.patch(rename={name: f"new {name}" for name in CLASSES}))
    expect(page.locator(".suggestion bdi")).to_have_text(", ".join(f"new {name}" for name in suggested))
    click(page, "Adjust")
    for name in suggested:
        page.keyboard.press(str(CLASSES.index(name) + 1))
    page.keyboard.press("Enter")
    expect(page.get_by_text("No class is selected")).to_be_visible()
    click(page, "Adjust")
    assert press(page, "Enter") == id
    assert logged(session, before + 1)[-1] == (id, "label", [f"new {name}" for name in suggested])
