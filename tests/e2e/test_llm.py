"""A language model, end to end: a real llama.cpp server, the commands, the page, and a worker's crash."""

import subprocess
import sys
import threading
from collections import Counter
from pathlib import Path

import httpx
import pytest
from playwright.sync_api import expect

from browser import click
from fake_endpoint import FakeEndpoint, labelled
from harness import Service, Session, corpus, eventually, free_port, ok

LLAMA = Path(__file__).parents[2] / ".tools/llama"
KEY = "sk-for-the-local-server"


@pytest.fixture
def llama():
    """The address of SmolLM2-135M, which is a poor labeller."""
    url = f"http://127.0.0.1:{(port := free_port())}"
    options = (
        f"--host 127.0.0.1 --port {port} --api-key {KEY} --poll 0 -c 2048 -np 1 --embeddings --pooling last"
    )
    command = [LLAMA / "bin/llama-server", "-m", LLAMA / "smollm2.gguf", *options.split()]

    def is_up():
        assert server.poll() is None
        try:
            return httpx.get(f"{url}/health", trust_env=False).is_success
        except httpx.TransportError:
            return False

    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            eventually(is_up)
            yield f"{url}/v1"
        finally:
            server.kill()


def stopped(session, seconds=90):
    return eventually(
        lambda: (status := session.status()["llm_status"])["state"] == "stopped" and status, seconds
    )


def test_a_real_server_labels_until_it_proves_poor_and_gives_embeddings(service, llama, new_session):
    def querist(*arguments):
        env = service.env | {"QUERIST_URL": service.url, "QUERIST_ENDPOINT_KEY": KEY}
        return subprocess.run(
            [sys.executable, "-m", "querist", *arguments], env=env, check=True, capture_output=True, text=True
        ).stdout

    # The classes' names say nothing, so only people's labels can tell them apart.
    names, documents = {"sport": "red", "food": "green", "space": "blue"}, corpus(60)
    vague = [{"id": f"v{number}", "text": f"story {number}"} for number in range(200)]
    session = new_session(documents + vague, classes=list(names.values()))
    session.label({each["id"]: names[each["label"]] for each in documents})
    assert "127.0.0.1" in querist("endpoints", "add", "llama", llama, "--model", "smollm2")
    querist("llm", "start", session.id, "llama", "--budget", "200", "--concurrency", "1")
    status = stopped(session, 600)
    assert (status["cause"], status["failures"]) == ("no_better", {})
    assert status["labels"] == status["spent"] < 100 and status["prompt_tokens"] > 100 * status["calls"]
    assert len({each["confidence"] for each in session.events()}) > 20  # from log-probabilities
    assert "no better" in querist("status", session.id)

    embedded = new_session(documents[:30], features={"name": "auto", "encoder": "endpoint:llama"})
    embedded.label(embedded.truth)
    (prediction,) = ok(embedded.post("/predict", texts=["garlic soup recipe"], wait=30))["predictions"]
    assert prediction["label"] == "food" and embedded.status()["encoders"][0]["revision"] == "smollm2"


def test_one_form_previews_starts_and_ends_it(page, open_session):
    session = open_session(corpus(40), tab="manage")
    with FakeEndpoint(lambda _: labelled("food"), KEY) as fake:
        card = page.locator(".card", has_text="Language model")
        for label, value in (
            ("Endpoint name", "local"),
            ("Address", fake.url),
            ("Model", "m"),
            ("API key", "old"),
        ):
            card.get_by_label(label).fill(value)
        expect(card).to_contain_text(f"will be sent to 127.0.0.1:{fake.server_port}")
        card.get_by_label("Most documents to send").fill("15")
        click(page, "Preview ten rows")
        expect(card).to_contain_text("refuses the key")
        card.get_by_label("API key").fill(KEY)
        click(page, "Preview ten rows")
        expect(card).to_contain_text("15 documents would take about 1,500 tokens in and 150 out")
        expect(card.locator("tbody tr")).to_have_count(10)
        click(page, "Start labelling")
        expect(card).to_contain_text("Stopped. The budget of 15 is spent.")
        expect(card).to_contain_text("15 labels, for 1,650 tokens")
        click(page, "Turn off")
        expect(card).to_contain_text("None is labelling")
    assert session.status()["llm"] is None and len(fake.paid) == 15


def test_a_crash_repeats_only_the_calls_in_flight_and_never_passes_the_budget(tmp_path):
    documents, crashed = (
        [{"id": str(number), "text": f"story w{number}"} for number in range(60)],
        threading.Event(),
    )

    def answer(text):
        if len(fake.paid) > 10:
            crashed.wait(60)
        return labelled(["food", "sport", "space"][len(fake.paid) % 3])

    with (
        (tmp_path / "log").open("w") as log,
        Service(tmp_path / "data", workers=2, log=log, log_level="DEBUG") as service,
        FakeEndpoint(answer, KEY) as fake,
    ):
        ok(service.api.put("/v1/endpoints/local", json={"url": fake.url, "model": "m", "api_key": KEY}))
        session = Session(service.api, "crash", documents, llm={"endpoint": "local", "budget": 62})
        eventually(
            lambda: (
                (status := session.status()["llm_status"])["spent"] == status["calls"] + 4 > 10
                and len(fake.paid) == status["spent"]
            )
        )
        for worker in service.children("rounds"):
            worker.kill()
        crashed.set()
        status = stopped(session)
        assert status["spent"] == len(fake.paid) == 62
        assert len(session.events()) == status["labels"] == 58
        assert sum(times - 1 for times in Counter(fake.paid).values()) <= 4
    assert not any(KEY.encode() in file.read_bytes() for file in tmp_path.rglob("*") if file.is_file())
