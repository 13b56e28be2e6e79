import json
import random

import pytest

from harness import refusal
from querist import limits
from querist_api import json_bodies


def test_punctuation_in_strings_is_not_counted(monkeypatch):
    monkeypatch.setattr(json_bodies, "PIECE_BYTES", 7)
    rng = random.Random(0)
    for _ in range(200):
        texts = ["".join(rng.choices('\\"{[,: a', k=rng.randrange(12))) for _ in range(4)]
        body = json.dumps({texts[0]: texts[1:]}, separators=",:").encode()
        assert b"".join(json_bodies._outside_strings(body)) == b"{:[,,]}"


def test_the_largest_request_of_labels_is_read():
    label = {"id": "{,}", "label": ["a", "b"], "final": True, "skip": False, "retract": False}
    body = {"annotator": "ann", "labels": [label] * limits.LABELS_PER_REQUEST}
    assert json_bodies.parse_large(json.dumps(body).encode()) == body


@pytest.mark.parametrize(
    "labels",
    [
        b"[" + b"{}," * 1_000_000 + b"{}]",
        b"[" + b"0," * 5_000_000 + b"0]",
        json.dumps([dict.fromkeys(range(20_000))]).encode(),
    ],
    ids=["objects", "numbers", "fields"],
)
def test_a_body_of_too_many_values_is_refused_before_it_is_built(new_session, api, labels):
    refusal(api.post(f"{new_session().path}/labels", content=b'{"labels":' + labels + b"}"), 413, "more")
