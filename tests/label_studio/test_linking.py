import gzip
import json

import httpx
import pytest
from click.testing import CliRunner

from fake_label_studio import PERSONAL_TOKEN, TOKEN
from harness import CLASSES, eventually, ok, refusal
from querist.cli import main


def config(names=CLASSES, kind="single", text="Text"):
    choices = "".join(f'<Choice value="{name}"/>' for name in names)
    return (
        f'<View><!-- ours --><{text} name="text" value="$body"/>'
        f'<Choices name="label" toName="text" choice="{kind}">{choices}</Choices></View>'
    )


def traces(service, linked):
    redis = service.redis
    return redis.keys(f"*{{{linked.session.id}}}:label-studio*"), redis.zscore(
        "querist:label-studio", linked.session.id
    )


def test_an_existing_project_is_used_as_it_is(link, studio):
    project = {"id": 1, "label_config": config(["Food", "SPORT", "space"])}
    studio.project = dict(project)
    linked = link().connect(project=1)
    task = studio.open_tasks()[0]
    assert set(task["data"]) == {"body", "doc_id"}
    studio.annotate(task, "SPORT")
    assert linked.synced().votes(task) == {"ada@example.com": "sport"}
    assert studio.project == project


def test_what_cannot_work_is_refused_with_the_cause_and_stores_nothing(link, studio, service):
    linked = link()
    for wrong, cause in (
        (config(["food", "sport"]), "lacks the classes ['space']"),
        (config([*CLASSES, "music"]), "has the choices ['music']"),
        (config(kind="multiple"), 'needs choice="single"'),
        (config(text="HyperText"), "no <Choices> on a <Text>"),
    ):
        studio.project = {"id": 1, "label_config": wrong}
        refusal(linked.put(project=1), 422, cause)
    refusal(linked.put(project=2), 422, "404", "project's number")
    for settings, cause in (
        ({"token": "secret"}, "valid token"),
        ({"token": "a.wrong.secret"}, "valid token"),
        ({"token": "a\nsecret"}, "not a token"),
        ({"url": studio.url.replace("//", "//me:secret@")}, "no user, password"),
        ({"url": "secret"}, "must be like"),
    ):
        refusal(reply := linked.put(**settings), 422, cause)
        assert "secret" not in reply.text
    for outcome, cause in (
        ((307, b""), "Redirects"),
        ((200, b"<html>"), "as Label Studio"),
        (None, "not answer"),
    ):
        studio.faults["POST projects"] = lambda _, outcome=outcome: outcome
        refusal(linked.put(), 422, cause)
    assert not any("elsewhere" in call for call in studio.calls)
    refusal(linked.session.get("/label-studio"), 404, "not connected")
    assert traces(service, linked) == ([], None)


def test_only_an_admin_connects_and_the_token_is_never_shown(link, studio, service):
    linked = link()
    writer = service.client(ok(service.api.post("/v1/keys", json={"role": "writer"}))["key"])
    refusal(writer.put(linked.path, json={"url": studio.url, "token": TOKEN}), 403)
    assert studio.calls == []
    assert TOKEN not in linked.put().text + json.dumps(ok(writer.get(linked.path)))
    assert TOKEN.encode() not in gzip.decompress(linked.session.get("/archive").content)
    refusal(writer.delete(linked.path), 403)


def test_connecting_again_keeps_the_project_and_may_change_the_kind_of_token(link, studio):
    linked = link().connect().connect(token=PERSONAL_TOKEN, queue=6)
    assert (studio.calls.count("POST projects"), len(studio.webhooks), len(studio.tasks)) == (1, 1, 6)
    refusal(linked.put(project=2), 409, "Disconnect")

    def expire(act):
        studio.access = "second"
        return act()

    studio.faults["GET projects/1"] = expire
    assert linked.synced().state()["error"] is None


def test_the_webhook_needs_its_secret_and_brings_the_poll_forward(link, studio, service):
    linked = link()
    ok(linked.put(poll_seconds=3600))
    eventually(lambda: linked.state()["last_sync"])
    (webhook,) = studio.webhooks.values()
    studio.annotate(studio.open_tasks()[0], "food")
    for headers in ({}, service.api.headers):
        refusal(httpx.post(webhook["url"], headers=headers, trust_env=False), 401)
    ok(httpx.post(webhook["url"], headers=webhook["headers"], trust_env=False))
    eventually(lambda: linked.state()["labels"], 30)


def test_a_refused_webhook_leaves_polling(link, studio):
    studio.faults["POST webhooks"] = lambda _: (403, b'{"detail": "A reserved network address"}')
    state = link().connect().state()
    assert (state["webhook"], state["error"], state["open_tasks"]) == (False, None, 4)
    assert "reserved network" in state["webhook_error"]


@pytest.mark.parametrize("alive", [True, False])
def test_disconnecting_frees_the_documents_and_leaves_no_key(link, studio, service, alive):
    linked = link()
    ok(linked.put(poll_seconds=3600))
    eventually(lambda: linked.state()["last_sync"])
    studio.annotate(studio.open_tasks()[0], "food")
    if not alive:
        studio.faults["GET projects/1"] = lambda _: None
    ok(service.api.delete(linked.path))
    assert (len(studio.tasks), len(studio.webhooks)) == ((1, 0) if alive else (4, 1))
    assert len(linked.session.ids(count=20)) == 12 - alive
    assert traces(service, linked) == ([], None)


def test_deleting_the_session_leaves_no_key(link, service):
    linked = link().connect()
    ok(service.api.delete(linked.session.path))
    assert traces(service, linked) == ([], None)


def test_the_commands(link, studio, service):
    id = link().session.id

    def run(*arguments, token=None, typed=None):
        env = {"QUERIST_URL": service.url, "QUERIST_API_KEY": service.key, "LABEL_STUDIO_API_KEY": token}
        return CliRunner().invoke(main, ["label-studio", *arguments], env=env, input=typed)

    assert f"{studio.url}/projects/1" in run("connect", id, studio.url, token=TOKEN).stdout
    asked = run("connect", id, studio.url, "--no-webhook", "--json", typed=TOKEN + "\n")
    assert (json.loads(asked.stdout)["webhook"], studio.webhooks) == (False, {})
    assert TOKEN not in asked.output
    eventually(lambda: "open tasks  10" in run("status", id).stdout)
    assert run("disconnect", id).exit_code == 0
    assert run("status", id).exit_code == 4


@pytest.mark.parametrize(("arguments", "typed", "deleted"), [([], "y\ny\n", True), (["--yes"], "", False)])
def test_deleting_a_session_offers_to_delete_its_tasks(service, link, studio, arguments, typed, deleted):
    linked = link().connect()
    studio.annotate(studio.open_tasks()[0], "food")
    studio.add(
        {"data": {"doc_id": "lost", "text": "sent once"}, "meta": {"querist_session": linked.session.id}}
    )
    foreign = studio.add({"data": {"doc_id": "theirs", "text": "of another source"}})
    before = set(linked.synced().studio.tasks)
    env = {"QUERIST_URL": service.url, "QUERIST_API_KEY": service.key}
    result = CliRunner().invoke(main, ["delete", linked.session.id, *arguments], typed, env)
    refusal(linked.session.get(), 404)
    assert ("texts are still in" in result.stdout) != deleted
    assert set(studio.tasks) == {foreign} and not studio.webhooks if deleted else before <= set(studio.tasks)


def test_a_session_stays_whole_if_its_tasks_cannot_be_deleted(link, studio):
    linked = link().connect()
    first, second, *_ = studio.open_tasks()
    studio.annotate(first, "food")
    eventually(lambda: linked.votes(first))
    studio.faults[f"DELETE tasks/{second['id']}"] = lambda _: (500, b"")
    refusal(linked.session.api.delete(f"{linked.session.path}?label_studio=delete"), 422, "answered 500")
    assert first["id"] not in studio.tasks and linked.synced().votes(first)
