"""Retries, keys and downloads, against a scripted transport."""

import json
import random
import subprocess
import sys

import httpx
import pytest
import tenacity

from querist import Client, errors
from querist.client import uploads
from querist.client.transfer import lines
from querist.errors import QueristError
from querist.formats import ReadFile
from querist.sessions.documents import Document

ACCEPTED = httpx.Response(200, json={"accepted": 1})


def problem(status, **headers):
    return httpx.Response(status, json={"detail": f"problem {status}"}, headers=headers)


def scripted(*answers, url="http://127.0.0.1:1", **options):
    """A client that gets these answers in turn, the last for ever, and the requests that it makes."""
    requests = []

    def answer(request):
        requests.append(request)
        reply = answers[min(len(requests), len(answers)) - 1]
        if isinstance(reply, Exception):
            raise reply
        return reply

    return Client(url, transport=httpx.MockTransport(answer), **options), requests


@pytest.fixture(autouse=True)
def pauses(monkeypatch, tmp_path):
    """Stands in for the client's clock, and keeps it from any real key."""

    class Clock(list):
        sleep = list.append

        def monotonic(self):
            return sum(self)

    monkeypatch.delenv("QUERIST_API_KEY", raising=False)
    monkeypatch.setenv("QUERIST_DATA_DIR", str(tmp_path))
    monkeypatch.setattr(tenacity, "time", clock := Clock())
    monkeypatch.setattr(tenacity.nap, "time", clock)
    return clock


def test_tries_of_one_write_share_a_key_and_the_next_write_has_another(pauses):
    lost = httpx.ReadError("reset")
    client, requests = scripted(lost, problem(503), problem(429, **{"Retry-After": "7"}), ACCEPTED)
    assert client.session("s").label("ada", {"1": "pos"}) == 1
    client.session("s").label("ada", {"1": "neg"})
    *tries, later = [request.headers["Idempotency-Key"] for request in requests]
    assert len(tries) == 4 and len(set(tries)) == 1 and later not in tries
    assert pauses[0] <= pauses[1] and pauses[2] == 7


def test_retries_end_with_the_address_and_the_way_out(pauses):
    client, requests = scripted(httpx.ConnectError("refused"), retry_seconds=10)
    with pytest.raises(errors.Unavailable, match=r"127\.0\.0\.1:1.*querist serve"):
        client.sessions()
    assert 5 <= sum(pauses) <= 10 and len(requests) < 12


@pytest.mark.parametrize(
    ("status", "kind"), [(404, errors.NotFound), (422, errors.Invalid), (507, errors.Full)]
)
def test_a_refusal_is_raised_at_once(status, kind):
    client, requests = scripted(problem(status))
    with pytest.raises(kind, match=f"problem {status}"):
        client.session("s").delete()
    assert len(requests) == 1


def test_a_delete_whose_reply_was_lost_is_not_an_error():
    client, requests = scripted(httpx.ReadError("reset"), problem(404))
    client.session("s").delete()
    assert len(requests) == 2


def test_a_key_is_not_made_twice():
    client, requests = scripted(httpx.ConnectError("refused"), httpx.ReadError("reset"))
    with pytest.raises(errors.Unavailable):
        client.create_key("admin")
    assert len(requests) == 2


def test_a_retried_restore_sends_the_whole_file_again(tmp_path):
    (tmp_path / "a").write_bytes(b"archive")
    client, requests = scripted(problem(503), httpx.Response(201, json={"id": "s"}))
    assert client.restore(tmp_path / "a").id == "s"
    assert [request.content for request in requests] == [b"archive", b"archive"]


@pytest.mark.parametrize(
    "reply", [httpx.Response(200, text="<html>"), httpx.Response(302), httpx.Response(404)]
)
def test_another_program_at_the_address_is_a_clear_error(reply):
    with pytest.raises(errors.QueristError, match="Check the URL"):
        scripted(reply)[0].sessions()


@pytest.mark.parametrize(
    ("url", "sent"),
    [
        ("http://127.0.0.1:1", "Bearer local"),
        ("http://localhost:1", "Bearer local"),
        ("http://[::1]:1", "Bearer local"),
        ("https://querist.example", None),
        ("http://127.0.0.1.example", None),
    ],
)
def test_the_stored_key_goes_only_to_loopback(tmp_path, url, sent):
    (tmp_path / "api-key").write_text("local\n")
    client, requests = scripted(httpx.Response(200, json={"sessions": []}), url=url)
    client.sessions()
    assert requests[0].headers.get("Authorization") == sent


def test_a_broken_download_leaves_the_old_file(tmp_path):
    def pieces():
        yield b"half"
        raise httpx.ReadError("reset")

    path = tmp_path / "backup"
    path.write_bytes(b"old")
    with pytest.raises(errors.Unavailable, match="broke off"):
        scripted(httpx.Response(200, content=pieces()))[0].session("s").download("archive", path)
    assert path.read_bytes() == b"old" and list(tmp_path.iterdir()) == [path]


def test_lines_are_joined_across_pieces():
    assert list(lines([b"a\nb", b"c", b"\r\xe2\x80\xa8\nd"])) == [b"a", b"bc\r\xe2\x80\xa8", b"d"]


def test_the_check_ahead_refuses_what_the_whole_check_does():
    def refusal(check):
        try:
            check(["a", "b"], False, False)
        except QueristError as error:
            return str(error)
        return None

    usual = {"id": None, "text": "x", "label": None, "role": "pool", "metadata": None, "vector": None}
    others = {"id": ["1", "2"], "text": ["", "y"], "label": ["A", "c", ["a", "b"]], "role": ["test"]}
    others |= {"metadata": [{"n": 1}], "vector": [[1.0]], "confidence": [0.5]}
    assert set(others) == set(Document.model_fields)
    rng, outcomes = random.Random(0), set()
    for _ in range(500):
        rows = [
            {k: rng.choice(v) if rng.random() < 0.2 else usual.get(k) for k, v in others.items()}
            for _ in range(3)
        ]
        file = ReadFile([Document(**each) for each in rows], [1, 2, 3])
        assert refusal(file.check_ahead) == refusal(file.check)
        outcomes.add(refusal(file.check))
    assert len(outcomes) > 8


def test_repeated_rows_count_towards_a_chunks_size():
    file = ReadFile([Document(text=str(n // 4)) for n in range(6000)], list(range(6000)))
    assert [len(rows) for rows, _ in uploads.chunks(file)] == [500, 5000, 500]


def test_chunks_start_small_and_are_bounded_by_size(monkeypatch):
    documents = [Document(text=str(n)) for n in range(6000)]
    file, smaller = (ReadFile(documents[:size], list(range(size))) for size in (6000, 5000))
    assert [len(rows) for rows, _ in uploads.chunks(file)] == [500, 5000, 500]
    assert [len(rows) for rows, _ in uploads.chunks(smaller)] == [5000]
    monkeypatch.setattr(uploads, "CHUNK_BYTES", 1000)
    bodies = [body for _, body in uploads.chunks(file)]
    assert max(map(len, bodies)) < 1200
    assert [Document(**each) for body in bodies for each in json.loads(body)["documents"]] == documents


@pytest.mark.parametrize(
    ("code", "heavy"),
    [
        ("from querist import Client; import querist.formats", {"numpy", "scipy", "sklearn"}),
        ("import querist_api.server, querist_workers.rounds", {"scipy.stats", "scipy.optimize", "sklearn"}),
        ("import querist.cli", {"numpy", "httpx", "pydantic", "celery", "redis"}),
    ],
)
def test_imports_stay_light(code, heavy):
    loaded = subprocess.check_output(
        [sys.executable, "-c", f"{code}; import sys; print(*sys.modules)"], text=True
    )
    assert not heavy & set(loaded.split())
