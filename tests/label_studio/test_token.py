"""The token is stored encrypted, under a secret that Redis does not hold."""

import json

from deployment import on_disk
from fake_label_studio import TOKEN
from harness import eventually, ok
from querist.endpoints.credentials import encrypt
from querist.store.layout import LINKED, Keys


def store_instead(service, linked, **fields):
    """Between two syncs. A field that is None is left out."""
    ok(linked.put(poll_seconds=3_600))
    key = Keys(linked.session.id).label_studio
    eventually(
        lambda: (
            linked.state()["open_tasks"]
            and not service.redis.hexists(Keys(linked.session.id).work_leases, "sync")
        )
    )
    stored = json.loads(service.redis.get(key)) | fields | {"poll_seconds": 0.1}
    service.redis.set(
        key, json.dumps({k: v for k, v in stored.items() if v is not None}, separators=(",", ":"))
    )
    service.redis.zadd(LINKED, {linked.session.id: 0})


def test_a_new_token_never_reaches_the_disk_and_one_stored_in_clear_leaves_it(link, service):
    linked = link().connect()
    secret = (service.data_dir / "secret-key").read_bytes().strip()
    assert TOKEN.encode() not in on_disk(service.data_dir) and secret not in on_disk(service.data_dir)

    store_instead(service, linked, token=TOKEN, encrypted_token=None)  # as format 1 has it
    assert not linked.synced().state()["error"]
    eventually(lambda: TOKEN.encode() not in on_disk(service.data_dir))


def test_under_another_secret_the_sync_says_so_and_connecting_again_cures_it(link, service, studio):
    linked = link()
    store_instead(service, linked, encrypted_token=encrypt(TOKEN, "that of another host", studio.url))
    assert "QUERIST_SECRET_KEY" in eventually(lambda: linked.state()["error"])
    assert not linked.connect().state()["error"]


def test_the_token_does_not_follow_a_changed_address(link, service, studio):
    linked = link()
    store_instead(service, linked, url=f"{studio.url}/elsewhere")
    assert "cannot be read" in eventually(lambda: linked.state()["error"])
    assert not any("elsewhere" in call for call in studio.calls)
    ok(service.api.delete(linked.path))
