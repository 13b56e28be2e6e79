import re

import pytest
from click.testing import CliRunner

from harness import CLASSES, corpus, ok, refusal
from querist.cli import main

OPEN = {"healthz", "readyz", "sign_in", "get_sign_in_help"}
# Admins may call everything, and nobody else may call what is not listed here.
EVERY_KEY = {"get_own_key", "sign_out", "list_sessions", "get_session", "list_methods"}
ANNOTATOR = EVERY_KEY | {"get_quality", "lease_queries", "add_labels", "release_leases", "find_documents"}
WRITER = ANNOTATOR | {
    *("create_session", "change_session", "add_documents", "get_document", "delete_document", "get_history"),
    *("export_labels", "list_events", "get_team", "get_review", "preview_file"),
    *(
        "find_groups",
        "make_classes",
        "list_duplicates",
        "decide_pair",
        "list_layouts",
        "export_table",
        "get_download",
        "get_prisma",
    ),
    *("predict", "export_predictions", "export_model", "get_label_studio"),
    *("save_model", "list_models", "get_model", "delete_model", "compare_models", "get_drift"),
}
ALLOWED = {
    "writer": WRITER,
    "annotator": ANNOTATOR,
    "monitor": EVERY_KEY | {"get_quality", "metrics"},
    "predictor": EVERY_KEY | {"predict", "list_layouts"},
}
KEY_MANAGEMENT = {"delete_endpoint", "list_keys", "revoke_key", "list_sign_in_links", "withdraw_sign_in_link"}


@pytest.fixture
def keyed(service):
    def make(role, **fields):
        named = {"annotator": "ann"} if role == "annotator" else {}
        return service.client(ok(service.api.post("/v1/keys", json={"role": role} | named | fields))["key"])

    return make


@pytest.fixture(scope="module")
def routes(service):
    paths = ok(service.client(None).get("/openapi.json"))["paths"]
    return {call["operationId"]: (method, path) for path in paths for method, call in paths[path].items()}


def walk(client, routes):
    """Calls each route without a body, on things that do not exist, so that nothing changes."""
    statuses = {
        name: client.request(method, re.sub(r"{\w+}", "absent", path)).status_code
        for name, (method, path) in routes.items()
    }
    assert max(statuses.values()) < 500
    return statuses


def answered(statuses, status):
    return {name for name in statuses if statuses[name] == status}


@pytest.mark.parametrize("key", [None, "unknown"])
def test_only_the_open_routes_answer_without_a_key(service, routes, key):
    assert answered(walk(service.client(key), routes), 401) == set(routes) - OPEN


@pytest.mark.parametrize("role", ["admin", *ALLOWED])
def test_each_role_reaches_its_routes_and_no_others(keyed, routes, role):
    statuses = walk(keyed(role), routes)
    assert set(routes) - answered(statuses, 403) == OPEN | ALLOWED.get(role, set(routes))
    assert not answered(statuses, 401)


def test_a_key_for_one_session_reaches_no_other_and_makes_no_keys(keyed, routes, new_session):
    own, other = new_session(), new_session()
    client = keyed("admin", sessions=[own.id])
    elsewhere = {name for name, (_, path) in routes.items() if "{session}" in path}
    assert answered(walk(client, routes), 403) == elsewhere | KEY_MANAGEMENT
    assert [session["id"] for session in ok(client.get("/v1/sessions"))["sessions"]] == [own.id]
    metrics = client.get("/metrics").text
    assert f'"{own.id}"' in metrics and f'"{other.id}"' not in metrics
    for reply in (
        client.post("/v1/keys", json={"role": "admin"}),
        client.post("/v1/sign-in-links", json={"role": "admin"}),
        client.post("/v1/sessions", json={"id": "another", "classes": CLASSES}),
        client.post("/v1/archives?id=another", content=client.get(f"{own.path}/archive").content),
    ):
        refusal(reply, 403)


def test_an_annotator_cannot_act_as_another(keyed, new_session):
    session, ann = new_session(corpus(3)), keyed("annotator")
    labels = {"labels": [{"id": "d0-0", "label": "food"}]}
    for path, body in (("queries", {}), ("releases", {}), ("labels", labels)):
        refusal(ann.post(f"{session.path}/{path}", json={"annotator": "bob"} | body), 403, "'ann'", "'bob'")
        ok(ann.post(f"{session.path}/{path}", json={"annotator": "ann"} | body))
    assert [event["annotator"] for event in session.events()] == ["ann"]


def test_a_predictor_predicts_but_neither_reads_nor_adds_documents(service, keyed, new_session, tmp_path):
    session, predictor = new_session(corpus(20)), keyed("predictor")
    session.answer(1, count=9)
    path, asked = f"{session.path}/predict", {"texts": ["garlic soup"], "precision": 0.9, "wait": 30}
    assert ok(predictor.post(path, json=asked)) == ok(session.post("/predict", **asked))
    for option in ("explain", "keep"):
        refusal(predictor.post(path, json=asked | {option: True}), 403, "writer")

    def querist(key, *arguments):
        env = {"QUERIST_URL": service.url, "QUERIST_API_KEY": key}
        result = CliRunner().invoke(main, list(map(str, arguments)), env=env)
        assert result.exit_code == 0, result.output
        return result.stdout.strip()

    (tmp_path / "in.csv").write_text("text\ngarlic soup recipe\n")
    key = querist(service.key, "keys", "create", "--role", "predictor", "--session", session.id)
    querist(key, "predict", session.id, "--file", tmp_path / "in.csv", "-o", tmp_path / "out.csv")
    assert '"food","model"' in (tmp_path / "out.csv").read_text()


def test_an_annotator_cannot_look_up_the_suggestion_that_an_audit_hides(keyed, new_session):
    session, ann = new_session(corpus(60), audit_share=0.5), keyed("annotator")
    labelled = session.answer(2, count=6)
    queries = session.poll(count=12)["queries"]
    audits = {query["id"] for query in queries if query["reason"] == "audit"}

    def listed(client):
        pages = (ok(client.get(f"{session.path}/documents?predicted={name}&limit=100")) for name in CLASSES)
        return {each["id"] for page in pages for each in page["documents"]}

    assert audits and listed(session.api) == set(session.truth)
    assert listed(ann) == set(session.truth) - set(labelled) - audits
    ok(session.post("/releases", annotator="ann"))
    assert not listed(ann) & audits


def test_only_an_admin_names_a_model_to_load(keyed, new_session, tmp_path):
    session, writer, features = new_session(), keyed("writer"), {"name": "auto", "encoder": str(tmp_path)}
    refusal(writer.post("/v1/sessions", json={"id": "x", "classes": CLASSES, "features": features}), 403)
    refusal(writer.patch(session.path, json={"features": features}), 403, "admin")
    assert ok(session.patch(features=features))["features"] == features


def test_a_revoked_key_stops_at_once(service, api):
    issued = ok(api.post("/v1/keys", json={"role": "monitor", "name": "brief"}))
    client, listed = service.client(issued["key"]), api.get("/v1/keys").text
    assert issued["id"] in listed and issued["key"] not in listed
    ok(client.get("/v1/me"))
    ok(api.delete(f"/v1/keys/{issued['id']}"))
    refusal(client.get("/v1/me"), 401, "revoked")
    refusal(service.client(issued["id"]).get("/v1/me"), 401)


def test_a_sign_in_link_works_once(service, api):
    link = ok(api.post("/v1/sign-in-links", json={"role": "annotator", "annotator": "cy"}))["url"]
    body, stranger = {"token": link.split("#token=")[1]}, service.client(None)
    refusal(service.client(body["token"]).get("/v1/me"), 401)
    key = ok(stranger.post("/v1/sign-in", json=body))["key"]
    assert ok(service.client(key).get("/v1/me"))["annotator"] == "cy"
    refusal(stranger.post("/v1/sign-in", json=body), 401, "used already")
