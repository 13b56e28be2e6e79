"""Data of every released format still opens, and data of an unknown one is left alone."""

import json
import shutil
from pathlib import Path

import pytest

from deployment import Redis
from fixtures.make import ANNOTATOR_KEY, contents
from harness import Service, eventually, ok
from querist.errors import Invalid
from querist.runtime.private_redis import private_redis
from querist.store.layout import FORMAT
from querist.store.preflight import check_redis

FORMAT_1 = Path(__file__).parents[1] / "fixtures" / "format-1"


def known_fields(now, then):
    """`now` without the fields that replies have gained since."""
    if isinstance(then, list):
        return [known_fields(*pair) for pair in zip(now, then, strict=True)]
    if isinstance(then, dict) and ("id" in then or "session" in then):
        return {name: known_fields(now[name], value) for name, value in then.items()}
    return now


def check_opened(api, id):
    path = f"/v1/sessions/{id}"
    stored = json.loads((FORMAT_1 / "contents.json").read_text())
    assert known_fields(contents(api, id), stored) == stored
    eventually(lambda: ok(api.get(path))["ready"])
    (prediction,) = ok(api.post(f"{path}/predict", json={"texts": ["bread soup oven"]}))["predictions"]
    assert prediction["label"] == "food"
    assert ok(api.post(f"{path}/queries", json={"annotator": "ann", "wait": 30}))["fresh"]


def test_an_archive_of_format_1_opens(api):
    ok(api.post("/v1/archives?id=format-1", content=(FORMAT_1 / "topics.querist").read_bytes()))
    check_opened(api, "format-1")
    ok(api.delete("/v1/sessions/format-1"))


def test_a_data_folder_of_format_1_opens_without_its_derived_state(tmp_path):
    with Service(shutil.copytree(FORMAT_1 / "data", tmp_path / "data")) as service:
        check_opened(service.api, "topics")
        assert ok(service.client(ANNOTATOR_KEY).get("/v1/me"))["annotator"] == "ann"


def test_a_data_folder_of_an_unknown_format_is_left_alone(tmp_path):
    (tmp_path / "format").write_text("3\n")
    with pytest.raises(Invalid, match="format 3"), private_redis(tmp_path):
        pass
    assert [path.name for path in tmp_path.iterdir()] == ["format"]


@pytest.mark.parametrize("version", ["3", "two"])
def test_a_redis_of_an_unknown_format_is_left_alone(tmp_path, version):
    with Redis(tmp_path) as redis:
        redis.client.set(FORMAT, version)
        with pytest.raises(Invalid, match=f"format {version}"):
            check_redis(redis.url)
        assert redis.client.info()["rdb_changes_since_last_save"] == 1
