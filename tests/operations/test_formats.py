"""Data of every released format still opens, and data of an unknown one is left alone."""

import json
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from deployment import Redis, on_disk
from fixtures.make import ANNOTATOR_KEY, contents
from harness import Service, eventually, ok
from querist.errors import Invalid
from querist.runtime.private_redis import private_redis
from querist.store.connection import Scripts
from querist.store.layout import FORMAT, Keys
from querist.store.preflight import check_redis
from querist.store.records import Entry

FIXTURES = Path(__file__).parents[1] / "fixtures"
FORMATS = ["format-1", "format-2"]


def known_fields(now, then):
    """`now` without the fields that replies have gained since."""
    if isinstance(then, list):
        return [known_fields(*pair) for pair in zip(now, then, strict=True)]
    if isinstance(then, dict) and ("id" in then or "session" in then):
        return {name: known_fields(now[name], value) for name, value in then.items()}
    return now


def check_opened(api, id, format):
    path, now = f"/v1/sessions/{id}", contents(api, id)
    stored = json.loads((FIXTURES / format / "contents.json").read_text())
    for event in stored["events"]:
        event["annotator"] = re.sub(r"^import \(\d+\)", "import", event["annotator"])
    for document in stored["pool"] + stored["voted"]:
        if document["id"] == "half":  # the first of its two imported labels was retracted
            document["votes"] = {"import": document["votes"].pop("import (2)")}
    further = now["events"][len(stored["events"]) :]
    assert {event["id"] for event in further} <= {"half"}
    del now["events"][len(stored["events"]) :]
    assert known_fields(now, stored) == stored
    eventually(lambda: ok(api.get(path))["ready"])
    (prediction,) = ok(api.post(f"{path}/predict", json={"texts": ["bread soup oven"]}))["predictions"]
    assert prediction["label"] == "food"
    assert ok(api.post(f"{path}/queries", json={"annotator": "ann", "wait": 30}))["fresh"]
    if format == "format-2":
        again = [{"id": "retracted", "label": "food"}, {"id": "half", "label": "games"}]
        assert ok(api.post(f"{path}/documents", json={"documents": again}))["unchanged"] == 2
        assert ok(api.post(f"{path}/predict", json={"texts": ["soup"], "model": 1}))["predictions"]
        queries = ok(api.post(f"{path}/queries", json={"annotator": "di", "count": 40}))["queries"]
        assert {"d0-9", "outvoted"} <= {each["id"] for each in queries if each["reason"] == "overlap"}


@pytest.mark.parametrize("format", FORMATS)
def test_an_older_archive_opens(api, format):
    ok(api.post(f"/v1/archives?id={format}", content=(FIXTURES / format / "topics.querist").read_bytes()))
    check_opened(api, format, format)
    ok(api.delete(f"/v1/sessions/{format}"))


@pytest.mark.parametrize("format", FORMATS)
def test_an_older_data_folder_opens_without_its_derived_state(tmp_path, format):
    with Service(shutil.copytree(FIXTURES / format / "data", tmp_path / "data")) as service:
        check_opened(service.api, "topics", format)
        assert ok(service.client(ANNOTATOR_KEY).get("/v1/me"))["annotator"] == "ann"


def test_an_upgrade_clears_the_disk_of_texts_that_were_sent_to_predict(tmp_path):
    folder = shutil.copytree(FIXTURES / "format-2" / "data", tmp_path / "data")
    with Redis(folder / "redis") as redis:
        redis.client.lpush("queue", "axolotl")  # as a task's message held them
        redis.client.rpop("queue")
    assert b"axolotl" in on_disk(folder)
    with Service(folder):
        eventually(lambda: b"axolotl" not in on_disk(folder), 30)


def test_an_upgrade_runs_once_and_keeps_a_write_that_was_half_applied(tmp_path):
    keys = Keys("topics")
    with Redis(shutil.copytree(FIXTURES / "format-2" / "data" / "redis", tmp_path / "redis")) as redis:
        row = redis.client.hget(keys.ids, "retracted").decode()
        items = [["retracted", row, "", 0, "1"], ["new", "pool", '{"id":"new","text":"x"}', 0, "2"]]
        start = json.dumps({"log": 0, "rows": 0, "tests": 0})
        batch = {"token": "add:1", "script": "add", "header": '["","label","weak",""]', "start": start}
        redis.client.hset(keys.batch, mapping=batch | {"progressed": 1})
        redis.client.rpush(keys.batch_parts, json.dumps(items))
        with ThreadPoolExecutor() as threads:
            list(threads.map(check_redis, [redis.url] * 3))
        log = redis.client.lrange(keys.log, 0, -1)
        redis.client.set(FORMAT, 2)  # as if the service had died before its last step
        check_redis(redis.url)
        assert Scripts(redis.client)("add", keys, "apply", "add:1") == [b"ok"]
        *same, last = redis.client.lrange(keys.log, 0, -1)
        assert same == log and Entry.parse(last)[2:5] == ("import", "import", "2")
        assert not redis.client.keys("*restoring*")


def test_a_data_folder_of_an_unknown_format_is_left_alone(tmp_path):
    (tmp_path / "format").write_text("4\n")
    with pytest.raises(Invalid, match="format 4"), private_redis(tmp_path):
        pass
    assert [path.name for path in tmp_path.iterdir()] == ["format"]


@pytest.mark.parametrize("version", ["4", "two"])
def test_a_redis_of_an_unknown_format_is_left_alone(tmp_path, version):
    with Redis(tmp_path) as redis:
        redis.client.set(FORMAT, version)
        with pytest.raises(Invalid, match=f"format {version}"):
            check_redis(redis.url)
        assert redis.client.info()["rdb_changes_since_last_save"] == 1
