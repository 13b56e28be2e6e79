"""What can be checked of the deployment files without a Docker engine."""

import json
import re
import subprocess
import tomllib
from pathlib import Path

import pytest
import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from deployment import program
from harness import eventually
from querist.runtime.private_redis import find_server
from querist.store.connection import connect
from querist.store.durability import DURABLE

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"
SECRETS = {
    "REDIS_PASSWORD": "one",
    "QUERIST_API_KEY": "two",
    "GRAFANA_PASSWORD": "three",
    "QUERIST_SECRET_KEY": "four",
}


def compose(secrets, output=("--format", "json")):
    if not (found := program("docker-compose")):
        pytest.skip("docker-compose is not installed")
    command = [found, "--env-file", "/dev/null", "--profile", "*", "config", *output]
    return subprocess.run(command, cwd=DEPLOY, env=secrets, capture_output=True, text=True)


def test_compose_publishes_little():
    resolved = compose(SECRETS)
    assert not resolved.returncode, resolved.stderr
    project = json.loads(resolved.stdout)
    services = project["services"]
    published = {(name, port["host_ip"]) for name, each in services.items() for port in each.get("ports", ())}
    assert published == {("api", "127.0.0.1"), ("grafana", "127.0.0.1")}
    mounts = [mount for each in services.values() for mount in each.get("volumes", ())]
    assert all(Path(mount["source"]).exists() for mount in mounts if mount["type"] == "bind")


@pytest.mark.parametrize(
    ("name", "recreated"), [("REDIS_MEMORY", {"redis"}), ("REDIS_PASSWORD", {"redis", "api", "worker"})]
)
def test_compose_recreates_the_containers_of_a_changed_setting(name, recreated):
    """It does so when a service's hash differs from its container's."""
    before, after = (compose(SECRETS | {name: value}, ("--hash", "*")).stdout for value in ("1gb", "2gb"))
    assert {line.split()[0] for line in set(after.splitlines()) - set(before.splitlines())} == recreated


def test_the_start_script_gives_a_durable_redis_the_settings_of_compose(tmp_path):
    service = json.loads(compose(SECRETS | {"REDIS_MEMORY": "3gb"}).stdout)["services"]["redis"]
    socket = tmp_path / "socket"
    command = ["sh", DEPLOY / "valkey" / "start.sh", find_server(), *service["command"][1:]]
    command += ["--port", "0", "--unixsocket", socket]
    with subprocess.Popen(command, cwd=tmp_path, env=service["environment"]) as server:
        try:
            eventually(socket.exists)
            found = connect(f"unix://:one@{socket}").config_get("*")
        finally:
            server.terminate()
    wanted = {"requirepass": "one", "maxmemory": str(3 * 2**30), "aof-use-rdb-preamble": "no", "save": ""}
    assert found.items() >= (DURABLE | wanted).items()


@pytest.mark.parametrize("missing", SECRETS)
def test_compose_has_no_default_password(missing):
    refused = compose({name: value for name, value in SECRETS.items() if name != missing})
    assert refused.returncode and missing in refused.stderr


def test_the_alerts_pass_their_tests_and_are_in_the_manual():
    folder = DEPLOY / "prometheus"
    subprocess.run(
        [program("promtool"), "check", "config", "--syntax-only", folder / "prometheus.yml"], check=True
    )
    subprocess.run([program("promtool"), "test", "rules", folder / "alerts.test.yml"], check=True)
    (group,) = yaml.safe_load((folder / "alerts.yml").read_text())["groups"]
    for rule in group["rules"]:
        assert f"alertname: {rule['alert']}\n" in (folder / "alerts.test.yml").read_text()
        assert f"`{rule['alert']}`" in (ROOT / "docs" / "operations.md").read_text()


def test_the_lock_satisfies_the_dependencies_and_names_no_index():
    lock = (DEPLOY / "requirements.lock").read_text()
    pinned = dict(re.findall(r"^([\w.-]+)==(\S+)", lock, re.MULTILINE))
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    for needed in map(Requirement, project["dependencies"]):
        version = pinned.get(canonicalize_name(needed.name))
        assert version and version in needed.specifier, f"{needed}: docs/deployment.md says how to lock again"
    assert "://" not in lock
