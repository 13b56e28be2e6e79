"""What every strategy in the registry promises."""

import json

import numpy as np
import pytest

from querist.engine.registry import STRATEGIES
from querist.engine.round import run_round
from querist.lab.session import answer, rounds
from synthetic import restarted, study_of, topic_texts

COMPOSED = [
    {"name": "furthest-first", "prefilter": "uncertainty", "subset": 20},
    {"name": "hus", "delay": 0, "prefilter": {"name": "fpl", "arms": ["density", "ers-rs"]}},
    {"name": "hkldf", "delay": 0},
    {"name": "auto", "prefilter": "random", "subset": 30},
    {"name": "ers", "loss": "zero-one", "prefilter": "auto", "subset": 10, "sample": 20, "classes": 2},
]
every_strategy = pytest.mark.parametrize("strategy", [*STRATEGIES, *COMPOSED], ids=str)
SINGLE, MULTI = topic_texts(70), topic_texts(70, multi_label=True)


def begin(strategy, data=SINGLE, labelled=0, **settings):
    return study_of(*data, labelled, strategy=strategy, audit_share=0, **settings)


@every_strategy
@pytest.mark.parametrize("data", [SINGLE, MULTI], ids=["single", "multi"])
def test_rankings_are_distinct_repeatable_and_keep_their_front(strategy, data):
    state = begin(strategy, data, multi_label=data is MULTI)
    for _ in rounds(state, data[1], 12, 3):
        pass
    everything = run_round(state, 10_000).rows.tolist()
    assert sorted(everything) == sorted(set(range(70)) - set(state.label_log.votes))
    json.dumps(state.memory, allow_nan=False)
    for count in (1, 30):
        cold = restarted(state)
        assert run_round(cold, count).rows.tolist() == everything[:count]
        assert cold.memory == state.memory


@every_strategy
@pytest.mark.parametrize("texts", [[""], ["same", "same", "", "the", "other"]], ids=len)
def test_a_tiny_pool_is_labelled_to_its_end(strategy, texts):
    targets = np.arange(len(texts))[:, None] % 2 == np.arange(3)
    state = begin(strategy, (texts, targets))
    assert sorted(np.concatenate(list(rounds(state, targets, 99, 1)))) == list(range(len(texts)))


@every_strategy
def test_leased_documents_are_not_ranked_again(strategy):
    state = begin(strategy, labelled=6)
    first = run_round(state, 3)
    later = run_round(state, 61, dict(zip(first.rows.tolist(), first.reasons, strict=True)))
    assert len(set(later.rows.tolist())) == 64


@pytest.mark.parametrize("strategy", [name for name, method in STRATEGIES.items() if method.needs_model])
def test_queries_are_random_until_two_classes_have_labels(strategy):
    state = begin(strategy)
    answer(state, SINGLE[1], np.array([0, 3]))
    assert run_round(state, 2).reasons == ["random"] * 2
    answer(state, SINGLE[1], np.array([1]))
    assert run_round(state, 1).reasons[0].startswith((strategy, "fpl:"))


@pytest.mark.parametrize("strategy", ["ers-us", {"name": "hus", "delay": 0}])
def test_a_large_pool_is_ranked_a_window_at_a_time(strategy, monkeypatch):
    monkeypatch.setattr("querist.strategies.window.affordable", lambda *_: 20)
    state = begin(strategy, labelled=6)
    everything = run_round(state, 10_000).rows.tolist()
    assert sorted(everything) == list(range(6, 70))
    assert [run_round(state, count).rows.tolist() for count in (5, 30)] == [everything[:5], everything[:30]]
