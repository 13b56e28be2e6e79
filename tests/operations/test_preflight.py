import subprocess
import sys

import pytest

from deployment import Redis
from harness import environment, free_port
from querist.errors import Invalid, Unavailable
from querist.runtime.settings import Settings
from querist.store.preflight import check_redis

NO_CONFIG = {"rename_command": ("CONFIG", "")}


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"appendonly": "no"}, "`appendonly` is no"),
        ({"appendfsync": "everysec"}, "`appendfsync` is everysec"),
        ({"no_appendfsync_on_rewrite": "yes"}, "`no-appendfsync-on-rewrite` is yes"),
        ({"maxmemory_policy": "allkeys-lru"}, "`maxmemory-policy` is allkeys-lru"),
        ({"appendonly": "no", **NO_CONFIG}, "`appendonly` is no"),
        ({"maxmemory_policy": "volatile-lru", **NO_CONFIG}, "`maxmemory-policy` is volatile-lru"),
    ],
)
def test_a_redis_that_could_lose_labels_is_refused_unless_that_is_accepted(tmp_path, options, named):
    with Redis(tmp_path, **options) as redis:
        with pytest.raises(Invalid, match=f"{named}.*QUERIST_ACCEPT_DATA_LOSS"):
            check_redis(Settings(redis_url=redis.url, accept_data_loss=False))
        assert not redis.client.dbsize()
        check_redis(Settings(redis_url=redis.url, accept_data_loss=True))
        assert redis.client.dbsize()


def test_without_config_what_cannot_be_checked_is_said(tmp_path, caplog):
    with Redis(tmp_path, **NO_CONFIG) as redis:
        check_redis(Settings(redis_url=redis.url))
    assert "appendfsync" in caplog.text


@pytest.mark.parametrize("command", ["serve", "api", "worker"])
def test_no_command_starts_on_such_a_redis(tmp_path, command):
    with Redis(tmp_path, appendfsync="everysec") as redis:
        env = environment(redis_url=redis.url, data_dir=tmp_path, port=free_port())
        run = [sys.executable, "-m", "querist", command]
        ended = subprocess.run(run, env=env, capture_output=True, text=True, timeout=120)
    assert ended.returncode and "`appendfsync` is everysec" in ended.stderr
    assert "Traceback" not in ended.stderr


@pytest.mark.parametrize(
    ("spoil", "kind", "cause"),
    [
        (lambda url: url.replace("word", "wrong"), Unavailable, "refuses the password"),
        (lambda url: url.split("?")[0], Unavailable, "certificate is not trusted"),
        (lambda url: url.replace("rediss", "https"), Invalid, "must begin with"),
        (lambda url: url + "&misspelt=1", Invalid, "cannot be read"),
    ],
)
def test_a_wrong_url_is_explained_without_its_password(redis, spoil, kind, cause):
    with pytest.raises(kind, match=cause) as caught:
        check_redis(Settings(redis_url=spoil(redis.url)))
    assert "p%40ss" not in str(caught.value)
