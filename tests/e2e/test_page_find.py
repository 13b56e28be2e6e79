"""The Find and Review tabs."""

from playwright.sync_api import expect

from browser import click, logged, sign_in
from harness import corpus, ok


def test_a_keyword_seeds_a_class(page, open_session):
    session = open_session([*corpus(10), {"id": "rare", "text": "A Zeppelin"}], tab="find")
    page.get_by_label("Keywords").fill("zeppelin")
    click(page, "Search")
    expect(page.locator(".passage")).to_have_text(["A Zeppelin"])
    page.get_by_label("Class", exact=True).select_option("space")
    click(page, "Save")
    assert logged(session, 1) == [("rare", "label", "space")]


def test_an_outvoted_correction_says_so(page, open_session):
    session = open_session([{"id": "a/b?", "text": "soup"}], tab="find")
    for name in "first", "second":
        session.label({"a/b?": "food"}, name)
    click(page, "Search")
    page.get_by_label("Class", exact=True).select_option("space")
    click(page, "Save")
    expect(page.get_by_text("the majority still says food")).to_be_visible()
    click(page, "Make yours final")
    expect(page.get_by_text("Decided by admin: space")).to_be_visible()


def test_saved_is_said_only_of_what_the_service_has(page, open_session):
    session = open_session([{"id": "a", "text": "soup"}], tab="find")
    click(page, "Search")
    status = page.locator(".entry .outcome")

    def save(name):
        page.get_by_label("Class", exact=True).select_option(name)
        expect(status).to_be_empty()
        click(page, "Save")

    page.route("**/labels?*", lambda route: route.abort())
    save("space")
    save("food")
    expect(page.get_by_text("2 answers not saved yet")).to_be_visible()
    expect(status).to_have_text("Sending…")
    page.unroute("**/labels?*")
    expect(status).to_have_text("Saved.")
    assert logged(session, 2)[-1] == ("a", "label", "food")
    page.route("**/labels?*", lambda route: route.fulfill(status=422, json={"detail": "No."}))
    save("sport")
    expect(status).to_have_text("This answer was refused.")
    ok(session.patch(rename={"sport": "games"}))
    for name in "Class", "Predicted as":
        expect(page.get_by_role("combobox", name=name, exact=True)).to_contain_text("games")


def test_filters_and_more_like_this(page, open_session):
    documents = corpus(30)
    session = open_session(documents, tab="progress")
    texts = {each["id"]: each["text"] for each in documents}
    ids = list(texts)
    session.label({id: session.truth[id] for id in ids[:15]})
    session.label({id: session.truth[id] for id in ids[15:17]}, "bob")
    ok(session.post("/labels", annotator="ann", labels=[{"id": ids[20], "skip": True}]))
    session.poll()
    click(page, "Find", "link")
    listed = page.locator(".entry .passage")

    def check(name, choice, wanted):
        page.get_by_role("combobox", name=name).select_option(label=choice)
        expect(listed).to_have_text([texts[id] for id in wanted])
        page.get_by_role("combobox", name=name).select_option("")

    check("Answered by", "bob", ids[15:17])
    check("Labelled as", "food", [id for id in ids[:17] if session.truth[id] == "food"])
    check("Status", "Skipped", [ids[20]])
    check("Status", "Not labelled", ids[17:])
    check(
        "Predicted as",
        "space",
        [each["id"] for each in ok(session.get("/documents", predicted="space"))["documents"]],
    )
    expect(listed).to_have_count(20)
    click(page, "Show more")
    expect(listed).to_have_count(30)
    page.get_by_role("combobox", name="Status").select_option("unlabelled")
    expect(listed).to_have_count(13)
    click(page.locator(".entry").last, "More like this")
    nearest = ok(session.get("/documents", like=ids[-1], limit=20))["documents"]
    expect(listed).to_have_text([each["text"] for each in nearest])


def test_an_annotator_finds_no_answer_of_others(page, api, new_session):
    session = new_session([{"id": "a", "text": "soup"}])
    session.label({"a": "food"}, "bob")
    sign_in(page, api, f"#/sessions/{session.id}/find", role="annotator", annotator="ann")
    expect(page.get_by_label("Class", exact=True)).to_have_value("")
    assert "bob" not in page.locator("main").text_content()
    for name in "space", "sport":
        page.get_by_label("Class", exact=True).select_option(name)
        click(page, "Save")
        expect(page.locator(".vote")).to_have_text([f"{name}: ann"])


def test_the_ticked_ones_of_many_classes_are_in_view(page, open_session):
    classes = [f"topic {number}" for number in range(77)]
    session = open_session([{"id": "a", "text": "soup"}], "manage", classes=classes, multi_label=True)
    session.label({"a": ["topic 76"]})
    click(page, "Find", "link")
    expect(page.locator(".entry :checked")).to_be_in_viewport()


def test_review_shows_the_votes_and_settles_every_disagreement(page, open_session):
    session = open_session(corpus(25), tab="progress")
    for name, label in {"ann": "food", "bob": "food", "cleo": "sport"}.items():
        session.label(dict.fromkeys(session.truth, label), name)
    session.poll()
    click(page, "Review", "link")
    expect(page.get_by_text("25 disagreements")).to_be_visible()
    first = page.locator(".entry").first
    expect(first.locator(".vote")).to_have_text(["food: ann, bob", "sport: cleo"])
    first.get_by_label("Class").select_option("space")
    click(first, "Decide")
    expect(first).to_contain_text("Settled.")
    settled = f"/documents/{session.events()[-1]['id']}"
    assert ok(session.get(settled))["label"] == "space"
    expect(page.get_by_text("24 disagreements")).to_be_visible()
    click(page, "Show more")
    expect(page.locator(".entry")).to_have_count(25)
    expect(page.get_by_role("button", name="Show more")).to_be_hidden()
    click(first, "Withdraw the decision")
    expect(first).to_contain_text("Withdrawn")
    expect(first.get_by_label("Class")).to_have_value("food")
    assert ok(session.get(settled))["label"] == "food"
    session.label(dict.fromkeys(list(session.truth)[:5], "food"), "cleo")
    expect(page.get_by_text("20 disagreements")).to_be_visible()
