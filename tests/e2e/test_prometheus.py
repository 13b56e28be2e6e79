"""A real Prometheus, with the shipped configuration, scrapes the service."""

import json
import math
import re
import subprocess
from pathlib import Path

import httpx
import pytest
import yaml

from deployment import program
from harness import Session, corpus, eventually, free_port, ok

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"


@pytest.fixture(scope="module")
def prometheus(service, tmp_path_factory):
    folder, address = tmp_path_factory.mktemp("prometheus"), f"127.0.0.1:{free_port()}"
    (folder / "key").write_text(ok(service.api.post("/v1/keys", json={"role": "monitor"}))["key"])
    config = yaml.safe_load((DEPLOY / "prometheus" / "prometheus.yml").read_text())
    config["global"] = {"scrape_interval": "1s", "evaluation_interval": "1s"}
    config["rule_files"] = [str(DEPLOY / "prometheus" / name) for name in config["rule_files"]]
    (job,) = config["scrape_configs"]
    job["authorization"]["credentials_file"] = str(folder / "key")
    job["static_configs"] = [{"targets": [service.url.removeprefix("http://")]}]
    (folder / "prometheus.yml").write_text(yaml.safe_dump(config))
    options = "--config.file=prometheus.yml", "--storage.tsdb.path=data", f"--web.listen-address={address}"
    process = subprocess.Popen([program("prometheus"), *options], cwd=folder)
    client = httpx.Client(base_url=f"http://{address}/api/v1", trust_env=False, timeout=60)
    try:
        eventually(lambda: values(client, 'up{job="querist"} == 1'))
        yield client
    finally:
        process.terminate()
        process.wait()


@pytest.fixture(scope="module")
def session(service):
    """One with something to show on every panel."""
    strategy = {"name": "fpl", "arms": ["uncertainty", "entropy"]}
    made = Session(service.api, "watched", corpus(1000), strategy=strategy, audit_share=0.5)
    ok(made.post("/documents", documents=[each | {"role": "test"} for each in corpus(30, seed=1)]))
    made.ready()
    made.answer(12, count=8)
    yield made
    service.api.delete(made.path)


def values(prometheus, query):
    try:
        reply = prometheus.get("/query", params={"query": query})
    except httpx.TransportError:
        return []
    assert reply.status_code != 400, reply.text
    found = [float(each["value"][1]) for each in reply.json()["data"]["result"]] if reply.is_success else []
    return [value for value in found if not math.isnan(value)]


def test_every_dashboard_query_returns_data(prometheus, session):
    dashboard = json.loads((DEPLOY / "grafana" / "querist.json").read_text())
    queries = {target["expr"] for panel in dashboard["panels"] for target in panel.get("targets", ())}
    assert len(queries) > 20

    def all_have_data():
        session.label({id: session.truth[id] for id in session.ids(wait=0)})
        ok(session.get("/quality"))
        ok(session.post("/predict", texts=["bread soup oven"], precision=0.5))
        for query in list(queries):
            if values(prometheus, query.replace("$session", session.id).replace("$__rate_interval", "1m")):
                queries.remove(query)
        return not queries

    try:
        eventually(all_have_data)
    finally:
        assert not queries


def test_the_alerts_read_series_that_exist_and_none_fires(prometheus, session):
    ok(session.get("/quality"))
    session.poll(wait=0)
    rules = (DEPLOY / "prometheus" / "alerts.yml").read_text()
    for name in set(re.findall(r"querist_\w+", rules)):
        eventually(lambda name=name: values(prometheus, name))
    (group,) = ok(prometheus.get("/rules"))["data"]["groups"]
    assert {(rule["health"], rule["state"] == "firing") for rule in group["rules"]} == {("ok", False)}


def test_the_metrics_follow_the_conventions_and_are_in_the_manual(api, session):
    text = api.get("/metrics").text
    subprocess.run([program("promtool"), "check", "metrics"], input=text, text=True, check=True)
    manual = (ROOT / "docs" / "operations.md").read_text()
    assert not [name for name in re.findall(r"# HELP querist_(\w+)", text) if f"`{name}`" not in manual]
