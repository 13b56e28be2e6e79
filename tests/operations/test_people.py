"""Who has access to a session, and how that ends."""

import asyncio
import json
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
from click.testing import CliRunner
from fastapi.testclient import TestClient

from harness import CLASSES, KEY, corpus, eventually, ok, refusal
from querist import Client, errors
from querist.cli import access
from querist.runtime.settings import Settings
from querist.store import api_keys
from querist.store.connection import Scripts, connect_async
from querist.store.layout import API_KEYS, SIGN_IN, Keys
from querist_api.access import TRUSTED_SECONDS
from querist_api.app import create_app
from querist_api.middleware import StreamFailed
from querist_api.services import Services
from querist_api.streams import stream


@pytest.fixture
def admin(service):
    with Client(service.url, service.key) as client:
        yield client


def token(invitation):
    return invitation.url.partition("#token=")[2]


def end_access(service, session, annotator):
    class Store:
        redis = connect_async(f"unix://{service.data_dir}/redis/socket")
        script = Scripts(redis)

    async def end():
        async with Store.redis:
            return await api_keys.end_access(Store, session, annotator)

    return asyncio.run(end())


def test_access_lists_the_keys_and_open_invitations_of_one_session(service, admin, new_session):
    own, other = new_session().id, new_session().id
    both = admin.create_key("annotator", annotator="ann", sessions=[own, other])
    elsewhere = admin.create_key("writer", sessions=[other])
    waiting, used = (admin.invite("annotator", annotator=name, sessions=[own]) for name in ("bob", "cy"))
    signed_in = admin.sign_in(token(used))

    found = admin.access(own)
    keys, invitations = ({each.id: each for each in listed} for listed in (found.keys, found.invitations))
    assert not keys[both.id].from_link and keys[signed_in.id].from_link and elsewhere.id not in keys
    assert invitations[waiting.id].annotator == "bob" and used.id not in invitations
    assert (
        timedelta(hours=23)
        < invitations[waiting.id].expires - datetime.now(UTC)
        <= timedelta(hours=24, seconds=1)
    )
    assert token(waiting) not in found.model_dump_json() and both.key not in found.model_dump_json()

    limited = service.client(admin.create_key("admin", sessions=[own]).key)
    assert f'"{other}"' not in limited.get(f"/v1/sessions/{own}/access").raise_for_status().text


def test_a_withdrawn_invitation_signs_nobody_in(admin):
    invitation = admin.invite("monitor")
    assert invitation.id in [each.id for each in admin.invitations()]
    admin.withdraw_invitation(invitation.id)
    with pytest.raises(errors.Unauthorized, match="withdrawn"):
        admin.sign_in(token(invitation))
    with pytest.raises(errors.NotFound):
        admin.withdraw_invitation(invitation.id)


def test_a_link_for_someone_else_stays_unused_if_the_caller_names_themselves(api, admin):
    body = {"token": token(admin.invite("annotator", annotator="bob"))}
    assert api.post("/v1/sign-in", json=body | {"annotator": "ann"}).status_code == 409
    assert ok(api.post("/v1/sign-in", json=body | {"annotator": "bob"}))["annotator"] == "bob"


def test_signing_out_revokes_the_key_of_a_link_and_no_other(service, admin):
    linked, pasted = admin.sign_in(token(admin.invite("monitor"))), admin.create_key("monitor")
    for key, status in ((linked, 401), (pasted, 200)):
        with Client(service.url, key.key) as client:
            client.sign_out()
        assert service.client(key.key).get("/v1/me").status_code == status


@pytest.mark.parametrize("name", ["dee", 'Zoë "日本" / \\'])
def test_ending_access_closes_every_way_into_that_session_and_no_other(service, admin, new_session, name):
    own, other = new_session(), new_session()
    reaches = [own.id], [own.id, other.id], None
    keys = [admin.create_key("annotator", annotator=name, sessions=each) for each in reaches]
    links = [admin.invite("annotator", annotator=name, sessions=each) for each in reaches]
    colleague = admin.create_key("annotator", annotator="eve", sessions=[own.id])

    assert end_access(service, own.id, name) == (3, 3)
    assert end_access(service, own.id, name) == (0, 0)

    found = admin.access(own.id)
    assert name not in {each.annotator for each in found.keys + found.invitations}
    assert 0 < service.redis.ttl(SIGN_IN + links[1].id) <= 86_400
    refusal(service.client(keys[0].key).get(own.path), 401)
    with pytest.raises(errors.Unauthorized):
        admin.sign_in(token(links[0]))
    for key in (*keys[1:], *(admin.sign_in(token(link)) for link in links[1:])):
        client = service.client(key.key)
        refusal(client.get(own.path), 403)
        ok(client.get(other.path))
        assert own.id not in [session["id"] for session in ok(client.get("/v1/sessions"))["sessions"]]
    ok(service.client(colleague.key).get(own.path))


def test_a_key_for_a_session_does_not_reach_a_later_one_of_that_name(service, admin, api, new_session):
    other, body, path = new_session(), {"id": "hr", "classes": CLASSES}, "/v1/sessions/hr"
    early = service.client(admin.create_key("writer", sessions=["hr"]).key)  # before the session exists
    old = {
        "role": "writer",
        "name": "",
        "annotator": None,
        "sessions": ["hr", other.id],
    }  # as format 1 has it
    service.redis.hset(API_KEYS, api_keys.key_id("format-1"), json.dumps(old))
    unlimited, link = service.client(admin.create_key("monitor").key), admin.invite("admin", sessions=["hr"])
    ok(early.post("/v1/sessions", json=body))
    ok(service.client("format-1").get(path))

    ok(api.delete(path))
    ok(api.post("/v1/sessions", json=body))

    refusal(early.get(path), 401)
    refusal(service.client("format-1").get(path), 403)
    ok(service.client("format-1").get(other.path))
    with pytest.raises(errors.Unauthorized):
        admin.sign_in(token(link))
    ok(unlimited.get(path))
    ok(api.delete(path))


@pytest.mark.parametrize(
    ("address", "start", "local_only"),
    [
        (None, "http://127.0.0.1:", True),
        ("http://localhost:8000/", "http://localhost:8000/#", True),
        ("http://[::1]:8000", "http://[::1]:8000/#", True),
        ("http://0.0.0.0:8000", "http://0.0.0.0:8000/#", True),
        ("https://me:secret@labels.example/team/?a#b", "https://labels.example/team/#token=", False),
    ],
)
def test_an_invitation_says_when_only_this_machine_can_open_it(api, address, start, local_only):
    link = ok(api.post("/v1/sign-in-links", json={"role": "monitor", "address": address}))
    assert link["url"].startswith(start) and link["local_only"] == local_only


def test_only_this_machine_is_told_the_command(service):
    stranger = service.client(None)
    assert ok(stranger.get("/v1/sign-in"))["command"].endswith(f" link --url {service.url}")
    for headers in ({"Host": "labels.example"}, {"X-Forwarded-For": "192.0.2.1"}):
        assert ok(stranger.get("/v1/sign-in", headers=headers))["command"] is None


def test_the_commands_list_and_withdraw(service, new_session):
    def run(command, *arguments):
        environment = {"QUERIST_URL": service.url, "QUERIST_API_KEY": service.key}
        result = CliRunner().invoke(command, arguments, env=environment, catch_exceptions=False)
        assert result.exit_code == 0
        return result

    session = new_session().id
    made = run(access.link, "--annotator", "flo", "--session", session)
    assert len(made.stdout.split()) == 1 and "Only this machine" in made.stderr
    (line,) = [line for line in run(access.access, session).stdout.splitlines() if "flo" in line]
    assert line.split()[0] in run(access.invitations, "list").stdout
    run(access.invitations, "withdraw", line.split()[0])
    assert "flo" not in run(access.access, session).stdout


@pytest.mark.parametrize("fields", [{"name": "wes"}, {}])
def test_removal_reaches_a_key_that_names_no_annotator(service, admin, new_session, fields):
    session = new_session()
    keys = [admin.create_key("writer", sessions=[session.id], **each) for each in (fields, {"name": "other"})]
    assert admin.session(session.id).remove_annotator(fields.get("name", "writer"), labels="keep").keys >= 1
    assert [service.client(each.key).get(session.path).status_code for each in keys] == [401, 200]


@pytest.mark.parametrize(("everywhere", "status"), [(False, 401), (True, 403)])
def test_open_long_polls_get_nothing_once_access_has_ended(service, admin, new_session, everywhere, status):
    session = new_session()
    key = admin.create_key("writer", annotator="gone", sessions=None if everywhere else [session.id])
    client, poll = service.client(key.key), {"annotator": "gone", "count": 50, "wait": 30}
    with ThreadPoolExecutor() as threads:
        events = threads.submit(client.get, f"{session.path}/events?wait=30")
        queries = threads.submit(client.post, f"{session.path}/queries", json=poll)
        eventually(lambda: service.redis.exists(Keys(session.id).demand))  # which a poll for many sets
        admin.session(session.id).remove_annotator("gone", labels="keep")
        ok(session.post("/documents", documents=corpus(5)))
        refusal(queries.result(), status)
        refusal(events.result(), status)
    assert session.status()["leased"] == 0


def test_a_body_that_ends_after_its_key_was_revoked_is_not_stored(service, admin, new_session):
    session, key = new_session(), admin.create_key("writer")

    def slowly():
        yield b'{"documents": '
        time.sleep(2 * TRUSTED_SECONDS)
        admin.revoke_key(key.id)
        time.sleep(2 * TRUSTED_SECONDS)
        yield b'[{"text": "late"}]}'

    refusal(service.client(key.key).post(f"{session.path}/documents", content=slowly()), 401, "revoked")
    assert session.status()["documents"] == 0


@pytest.mark.parametrize("begun", [False, True])
def test_a_slow_reply_stops_when_its_key_is_revoked(service, admin, begun):
    key = admin.create_key("writer")
    app = create_app(
        Services.connect(Settings(redis_url=f"unix://{service.data_dir}/redis/socket", api_key=KEY))
    )
    sent = []

    @app.get("/v1/slow")
    async def slow():
        async def pieces():
            if begun:
                yield b"first"
            admin.revoke_key(key.id)
            await asyncio.sleep(2 * TRUSTED_SECONDS)
            yield b"second"
            sent.append("all")

        return await stream("file", "text/plain", pieces())

    app.router.routes.insert(0, app.router.routes.pop())
    with TestClient(app, headers={"Authorization": f"Bearer {key.key}"}) as client:
        if begun:
            with pytest.raises(StreamFailed):
                client.get("/v1/slow")
        else:
            refusal(client.get("/v1/slow"), 401, "revoked")
    assert not sent
