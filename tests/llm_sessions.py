"""Steps that the tests of a session's language model share."""

import random

from fake_endpoint import labelled
from harness import CLASSES, TOPICS, corpus, eventually, ok

SECRET = "sk-not-to-be-seen-0123456789"


def by_topic(text):
    return labelled(max(TOPICS, key=lambda name: sum(word in TOPICS[name].split() for word in text.split())))


def distinct(size, seed=0):
    return [each | {"text": f"{each['text']} n{seed}x{n}"} for n, each in enumerate(corpus(size, seed))]


def opaque(size):
    """Documents whose words say nothing of their labels, so that the session's model stays in doubt."""
    rng = random.Random(0)
    return [each | {"label": rng.choice(CLASSES)} for each in distinct(size)]


def knows(fake, documents):
    truth = {each["text"]: each["label"] for each in documents}
    fake.answer = lambda text: labelled(truth[text])


def until(session, state, cause=None):
    def reached():
        status = session.status()["llm_status"]
        return status["state"] == state and cause in (None, status["cause"]) and status

    return eventually(reached)


def start(session, endpoint, budget, **more):
    ok(session.patch(llm={"endpoint": endpoint, "budget": budget, **more}))


def weak_labels(session):
    return [each for each in session.events() if each["origin"] == "weak"]
