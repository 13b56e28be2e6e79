import asyncio
import subprocess
import sys
from tempfile import TemporaryDirectory

import pytest
from celery import Celery

from deployment import PASSWORD, Redis
from harness import environment, free_port
from querist.errors import Invalid, Unavailable
from querist.runtime.settings import Settings
from querist.store.connection import RedisError, Scripts, celery_settings, connect, connect_async, explain
from querist.store.durability import NotDurable
from querist.store.layout import FORMAT, Keys
from querist.store.preflight import check_redis
from querist.store.watchdog import Watchdog

NO_CONFIG = {"rename_command": ("CONFIG", "")}


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"appendonly": "no"}, "`appendonly` is no"),
        ({"appendfsync": "everysec"}, "`appendfsync` is everysec"),
        ({"no_appendfsync_on_rewrite": "yes"}, "`no-appendfsync-on-rewrite` is yes"),
        ({"maxmemory_policy": "allkeys-lru"}, "`maxmemory-policy` is allkeys-lru"),
        ({"appendfsync": "everysec", **NO_CONFIG}, "`appendfsync` is hidden"),
        ({"user": ("default", "on", f">{PASSWORD}", "~*", "+@all", "-config")}, "`appendfsync` is hidden"),
    ],
)
def test_a_redis_that_could_lose_labels_is_refused_unless_that_is_accepted(tmp_path, options, named):
    with Redis(tmp_path, **options) as redis:
        with pytest.raises(Invalid, match=f"{named}.*QUERIST_ACCEPT_DATA_LOSS"):
            check_redis(Settings(redis_url=redis.url, accept_data_loss=False).redis())
        assert not redis.client.dbsize()
        check_redis(Settings(redis_url=redis.url, accept_data_loss=True).redis())
        assert redis.client.dbsize()


def test_an_acl_that_allows_only_config_get_is_enough(tmp_path):
    user = "default", "on", f">{PASSWORD}", "~*", "+@all", "-config", "+config|get"
    with Redis(tmp_path, user=user) as redis:
        check_redis(redis.url)
        assert redis.client.keys() == [FORMAT.encode()]


@pytest.mark.parametrize("options", [{"appendonly": "no"}, {"appendfsync": "everysec", **NO_CONFIG}])
def test_a_redis_that_comes_back_unsafe_takes_no_write(tmp_path, options):
    async def write_async():
        async with connect_async(redis.url) as client:
            await client.set("label", 2)

    with Redis(tmp_path) as redis:
        client = connect(redis.url)
        client.set("label", 1)
    with redis.with_options(**options):
        for write in (lambda: client.set("label", 2), lambda: asyncio.run(write_async())) * 2:
            with pytest.raises(NotDurable) as caught:
                write()
            assert isinstance(told := explain(caught.value), Unavailable) and "must be" in str(told)
        assert redis.client.get("label") != b"2"


def test_settings_made_unsafe_on_a_running_redis_stop_writes_until_they_are_put_right(tmp_path):
    with Redis(tmp_path) as redis:
        watchdog, script = Watchdog(redis.url, None), Scripts(connect(redis.url))
        watchdog.check()
        script("sign_in", Keys(""), "token", "key", "now")
        redis.client.config_set("appendfsync", "no")
        watchdog.check()
        with pytest.raises(RedisError) as caught:
            script("sign_in", Keys(""), "token", "key", "now")
        assert isinstance(told := explain(caught.value), Unavailable) and "`appendfsync` is no" in str(told)
        redis.client.config_set("appendfsync", "always")
        watchdog.check()
        script("sign_in", Keys(""), "token", "key", "now")


EVERY_OPTION = (
    "db=3&socket_timeout=4&socket_connect_timeout=2&socket_keepalive=true&health_check_interval=9&timeout=3"
    "&retry_on_timeout=true&max_connections=20&client_name=q&protocol=3&decode_responses=true&encoding=latin-1"
)


def check_celery_reaches(url, database):
    """The store and the broker both use that database."""
    check_redis(url)
    app, client = Celery(set_as_current=False), connect(url)
    app.conf.update(celery_settings(Settings(redis_url=url, accept_data_loss=True).redis()))
    with app:
        app.send_task("task", queue="queue", ignore_result=True)
    assert f"db{database}" in client.info("keyspace")
    assert client.llen("queue") == 1
    client.flushdb()


def test_options_that_redis_py_accepts_also_serve_celery(redis, tmp_path):
    check_celery_reaches(f"{redis.url}&ssl_check_hostname=true&ssl_min_version=771&{EVERY_OPTION}", 3)
    check_celery_reaches(redis.url.split("/0?")[0] + "/4?ssl_cert_reqs=none&ssl_check_hostname=false", 4)
    user = ("someone", "on", ">a:b#c", "~*", "&*", "+@all")
    with TemporaryDirectory() as short, Redis(tmp_path, unixsocket=f"{short}/a b", user=user) as plain:
        check_celery_reaches(f"{plain.url}?{EVERY_OPTION}", 3)
        check_celery_reaches(f"redis://{plain.url.split('@')[1]}?username=someone&password=a:b%23c", 0)
        check_celery_reaches(f"unix://:p%40ss%2Fword@{short}/a%20b?db=2&socket_timeout=4", 2)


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
        check_redis(Settings(redis_url=spoil(redis.url)).redis())
    assert "p%40ss" not in str(caught.value)
