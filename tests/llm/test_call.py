"""One call for a label: its prompt, the servers' dialects, the reading of the reply, and the faults."""

import json
import math
import time
from dataclasses import replace
from email.utils import formatdate

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fake_endpoint import FakeEndpoint, Raw, completion, labelled
from harness import CLASSES, free_port
from querist.endpoints import chat as chatting
from querist.endpoints.chat import ChatReply, chat
from querist.endpoints.server import CallFailed
from querist.engine.llm import prompt
from querist.sessions.settings import SessionSettings

SINGLE, MULTI = SessionSettings(classes=CLASSES), SessionSettings(classes=CLASSES, multi_label=True)


def ask(server, session=SINGLE):
    messages = prompt.messages(session, "bread soup", [])
    return prompt.read(session, chat(server, messages, prompt.answer_schema(session)))


def test_the_document_comes_last_after_the_task_and_the_examples():
    classes = [{"name": "sport", "description": "Games"}, "food"]
    session = SessionSettings(classes=classes, instructions="Mind the irony.")
    task, *turns = prompt.messages(session, "the text", [("nearest", "food"), ("far " * 999, "sport")])
    assert all(part in task["content"] for part in ("Mind the irony.", '"sport": Games', '"food"', "JSON"))
    assert [turn["role"] for turn in turns] == ["user", "assistant"] * 2 + ["user"]
    assert [turn["content"] for turn in turns[2:]] == ["nearest", '{"label":"food"}', "the text"]
    assert len(turns[0]["content"]) < 700


@pytest.mark.parametrize(
    ("session", "text", "reading"),
    [
        (SINGLE, '{"label": " FOOD", "confidence": 0.7}', ("labelled", "food", 0.7)),
        (SINGLE, 'Sure:\n```json\n{"label": "food"}\n```', ("labelled", "food", None)),
        (SINGLE, '<think>{"label": "sport"}?</think>{"label": "food"}', ("labelled", "food", None)),
        (SINGLE, "Food\n", ("labelled", "food", None)),
        (SINGLE, '{"label": "food", "confidence": NaN}', ("labelled", "food", None)),
        (SINGLE, '{"label": "food", "confidence": 95}', ("labelled", "food", None)),
        (SINGLE, '{"label": "drink", "confidence": 1}', ("no_class", None, None)),
        (SINGLE, '{"label": ["food", "sport"]}', ("no_class", None, None)),
        (SINGLE, '{"label": "foo', ("no_class", None, None)),
        (SINGLE, "It is not food.", ("no_class", None, None)),
        (MULTI, '{"label": ["space", "sport", "sport"]}', ("labelled", ["sport", "space"], None)),
        (MULTI, '{"label": []}', ("labelled", [], None)),
        (MULTI, '{"label": ["food", "drink"]}', ("no_class", None, None)),
        (MULTI, '{"label": null}', ("no_class", None, None)),
    ],
)
def test_replies_are_read_as_classes_or_not_at_all(session, text, reading):
    assert prompt.read(session, ChatReply(text)) == reading


_values = st.recursive(
    st.sampled_from(CLASSES) | st.text(max_size=5) | st.floats() | st.none() | st.booleans(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.just("label"), inner),
    max_leaves=4,
)


@settings(max_examples=100, derandomize=True, deadline=None)
@given(_values, _values, st.sampled_from([SINGLE, MULTI]))
def test_whatever_is_answered_only_a_class_results(label, confidence, session):
    text = json.dumps({"label": label, "confidence": confidence})
    _, label, confidence = prompt.read(session, ChatReply(text, tokens=[(each, -0.1) for each in text]))
    assert label in [None, *CLASSES] or (session.multi_label and set(label) <= set(CLASSES))
    assert confidence is None or 0 <= confidence <= 1


def test_the_confidence_is_that_of_the_labels_own_tokens(fake, server):
    logprobs = {"spa": math.log(0.5), "ce": math.log(0.8)}
    answer = '{"label": "space", "confidence": 0.99}'
    fake.answer = lambda _: completion(answer, lambda token: logprobs.get(token, -3))
    assert ask(server) == ("labelled", "space", pytest.approx(0.4))


def test_options_that_a_server_refuses_are_dropped_once(fake, server):
    def strict(body):
        wrong = [name for name in ("max_tokens", "temperature", "logprobs") if name in body]
        wrong += ["response_format"] * (body["response_format"]["type"] == "json_schema")
        return wrong and Raw(400, {"error": {"message": f"Unsupported parameter: '{wrong[0]}'"}})

    fake.fault = strict
    assert ask(server).label == ask(server).label == "food"
    assert len(fake.requests) == 4 + 2
    assert (
        fake.requests[0]["response_format"]["json_schema"]["schema"]["properties"]["label"]["enum"] == CLASSES
    )
    assert fake.requests[-1].keys() == {"model", "messages", "response_format", "max_completion_tokens"}


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (Raw(404), "wrong_address"),
        (Raw(200, "<html>Welcome</html>"), "wrong_address"),
        (Raw(429), "rate_limited"),
        (Raw(503), "overloaded"),
        (Raw(500, "bread soup"), "server_error"),
        (Raw(400, {"error": {"code": "context_length_exceeded"}}), "too_long"),
        (Raw(400, {"error": {"message": "the request exceeds the available context size"}}), "too_long"),
        (Raw(422, {"input": "bread soup at a low temperature"}), "rejected"),
    ],
)
def test_each_fault_has_a_cause_and_quotes_nothing(fake, server, reply, cause):
    fake.fault = lambda _: reply
    with pytest.raises(CallFailed) as failure:
        ask(server)
    assert failure.value.cause == cause and "soup" not in str(failure.value)
    fake.fault = lambda _: None
    assert ask(server).label == "food" and fake.requests[-1]["temperature"] == 0


def test_a_wrong_key_a_dead_server_and_a_silent_one(fake, server, monkeypatch):
    monkeypatch.setattr(chatting, "CHAT_SECONDS", 0.2)
    fake.seconds = 1
    dead = replace(server, url=f"http://127.0.0.1:{free_port()}/v1")
    for target, cause in (
        (replace(server, key="sk-old"), "wrong_key"),
        (dead, "unreachable"),
        (server, "timeout"),
    ):
        with pytest.raises(CallFailed) as failure:
            ask(target)
        assert failure.value.cause == cause and "sk-" not in f"{failure.value} {target}"


def test_a_refusal_is_no_label(fake, server):
    fake.answer = lambda _: completion(None, refusal="I cannot help with food.")
    assert ask(server) == ("refused", None, None)


@pytest.mark.parametrize(("header", "seconds"), [("90", 90), (None, 90), ("soon", 0), ("-1", 0), ("nan", 0)])
def test_retry_after_is_read_as_seconds_or_a_date(fake, server, header, seconds):
    fake.fault = lambda _: Raw(
        429, "", [("Retry-After", header or formatdate(time.time() + 90, usegmt=True))]
    )
    with pytest.raises(CallFailed) as failure:
        ask(server)
    assert failure.value.pause == pytest.approx(seconds, abs=20 if header is None else 0)


def test_texts_go_to_the_named_host_alone(fake, server, monkeypatch):
    with FakeEndpoint(lambda _: labelled("food")) as other:
        monkeypatch.setenv("HTTP_PROXY", other.url.removesuffix("/v1"))
        monkeypatch.delenv("NO_PROXY", raising=False)
        monkeypatch.delenv("no_proxy", raising=False)
        monkeypatch.setenv("OPENAI_API_KEY", "sk-of-the-machine")
        monkeypatch.setenv("OPENAI_ORG_ID", "org-of-the-machine")
        fake.key, fake.fault = None, lambda _: Raw(307, "", [("Location", f"{other.url}/chat/completions")])
        with pytest.raises(CallFailed, match="redirects are not followed"):
            ask(replace(server, key=""))
    assert not other.requests and "of-the-machine" not in str(fake.headers)
