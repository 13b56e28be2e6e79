"""A long download is divided among the bulk workers, and outlives one of them."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

from fake_endpoint import FakeEndpoint, Raw
from harness import Service, Session, corpus, eventually, ok, unlabelled


def test_both_bulk_workers_read_while_labelling_goes_on_and_one_may_die(tmp_path):
    with FakeEndpoint() as fake, Service(tmp_path, workers=2) as service:
        ok(service.api.put("/v1/endpoints/e", json={"url": fake.url, "model": "small"}))
        session = Session(service.api, "s", corpus(1_500), features={"name": "auto", "encoder": "endpoint:e"})
        session.answer(2, 8)  # too few for the doubtful rows to be encoded before the download asks
        late, waiting, gate = corpus(1_400, seed=1), [], threading.Event()
        for each in late[10::20]:
            each["text"] = f"strange{each['id']} unheard of"
        texts = [each["text"] for each in late]
        predicted = ok(session.post("/predict", texts=texts, fast=True, wait=30))["predictions"]
        sure = {text for text, each in zip(texts, predicted, strict=True) if not each["encoded"]}

        def only_the_doubtful(body):
            if not sure.isdisjoint(body["input"]):
                return Raw(401, "No")  # so the pool is never encoded
            waiting.extend(texts.index(text) for text in body["input"] if text.startswith("strange"))
            gate.wait(100)
            return None

        fake.fault = only_the_doubtful
        ok(session.post("/documents", documents=unlabelled(late)))
        eventually(lambda: session.status()["error"])
        with ThreadPoolExecutor() as thread:
            download = thread.submit(session.get, "/table", format="jsonl", fast=True, download="mine")
            eventually(lambda: waiting and max(waiting) - min(waiting) > 512)  # in two parts at once
            assert len(session.answer(2)) == 2 and not download.done()
            assert ok(session.get("/downloads/mine"))["stage"] == "writing"
            next(each for each in service.children() if "bulk" in each.cmdline()).kill()
            fake.fault = lambda body: None
            gate.set()
            rows = [json.loads(line) for line in download.result().text.splitlines()]
        assert len(rows) == 2_900 and all(row["querist_label"] for row in rows)
