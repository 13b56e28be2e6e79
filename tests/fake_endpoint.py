"""An OpenAI-compatible server on loopback, whose answers and faults a test decides."""

import json
import re
import threading
import time
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

import numpy as np


class Raw(NamedTuple):
    """A reply as it is, in place of a completion."""

    status: int
    body: object = ""
    headers: tuple = ()


def completion(content, logprobs=None, **message):
    """`logprobs` gives each token's log-probability from its text."""
    choice = {"index": 0, "message": {"role": "assistant", "content": content, **message}}
    if logprobs:
        tokens = re.findall(r"\w{1,3}|\W", content)
        choice["logprobs"] = {"content": [{"token": each, "logprob": logprobs(each)} for each in tokens]}
    return Raw(200, {"choices": [choice], "usage": {"prompt_tokens": 100, "completion_tokens": 10}})


def labelled(label, confidence=0.9):
    return completion(json.dumps({"label": label, "confidence": confidence}))


def bag_of_words(text, seed=0, width=48):
    words = text.split() or [""]
    return sum(np.random.default_rng([seed, zlib.crc32(word.encode())]).normal(size=width) for word in words)


class FakeEndpoint(ThreadingHTTPServer):
    """`answer(text)` replies to a chat and `embed(text)` gives a vector, unless `fault(body)` replies."""

    request_queue_size = 256

    def __init__(self, answer=None, key=None, seconds=0, port=0):
        super().__init__(("127.0.0.1", port), _Handler)
        self.answer, self.key, self.seconds = answer, key, seconds
        self.embed, self.fault = bag_of_words, lambda body: None
        self.requests, self.times, self.headers = [], [], []
        self.paid = []  # the documents that got a completion
        self.url = f"http://127.0.0.1:{self.server_port}/v1"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """A caller that was killed leaves a broken pipe."""

    def reply(self, path, headers, body):
        self.requests.append(body)
        self.times.append(time.monotonic())
        self.headers.append(dict(headers))
        if self.key and headers["Authorization"] != f"Bearer {self.key}":
            return Raw(401, {"error": {"message": f"Incorrect API key: {headers['Authorization']}"}})
        if fault := self.fault(body):
            return fault
        time.sleep(self.seconds)
        if path == "/v1/embeddings":
            data = [{"index": i, "embedding": list(self.embed(text))} for i, text in enumerate(body["input"])]
            return Raw(200, {"data": data[::-1]})
        if path != "/v1/chat/completions":
            return Raw(404)
        self.paid.append(text := body["messages"][-1]["content"])
        return self.answer(text)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        reply = self.server.reply(self.path, self.headers, body)
        content = (reply.body if isinstance(reply.body, str) else json.dumps(reply.body)).encode()
        self.send_response(reply.status)
        for name, value in (*reply.headers, ("Content-Type", "application/json")):
            self.send_header(name, value)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass
