import json

import numpy as np
import pytest

from querist.engine.round import run_round
from querist.lab.session import answer, rounds
from querist.sessions.label_log import Event, LabelLog
from querist.strategies import bandit
from synthetic import restarted, study_of, topic_texts


@pytest.mark.parametrize("offset", [-5, 0, 5])
@pytest.mark.parametrize("best", [0, 2])
def test_the_best_arm_wins_whatever_the_rewards_level(best, offset):
    shares = []
    for seed in range(5):
        rng, rewards = np.random.default_rng(seed), [[], [], []]
        for _ in range(150):
            arm = bandit.perturbed_leader(rewards, rng)
            rewards[arm].append(offset + 0.01 * (rng.normal() + 1.5 * (arm == best)))
        shares.append(len(rewards[best]) / 150)
    assert np.mean(shares) > 0.75


def test_a_request_shares_its_gain_and_only_arms_earn():
    label_log = LabelLog(2, False)
    requests = [["", ""], ["fpl:a"], ["fpl:a", "fpl:b", "audit", "fpl:b"], ["audit"]]
    for reasons in requests:
        step = len(label_log)
        label_log.extend(
            Event(step, step + n, "ann", "label", (n % 2,), reason) for n, reason in enumerate(reasons)
        )
    assert bandit.credit(label_log, lambda before, after: {3: 2, 7: 4}[after]) == {
        "fpl:a": [2, 1],
        "fpl:b": [1, 1],
    }


@pytest.mark.parametrize("skewed", [False, True])
def test_the_memory_is_a_function_of_the_log(skewed, monkeypatch):
    monkeypatch.setattr(bandit, "WINDOW", 6)
    texts, targets = topic_texts(200, 10 if skewed else 2)
    targets = np.column_stack([targets[:, 0], ~targets[:, 0]])
    state = study_of(
        texts, targets, 4, strategy={"name": "ers-fpl", "subset": 10}, learner="bagged-naive-bayes"
    )
    for _ in rounds(state, targets, 28, 2):
        state.memory = json.loads(json.dumps(state.memory))
    ranking, memory, cold = run_round(state, 2), state.memory, restarted(state)
    assert ranking.reasons == [f"fpl:{memory['chosen']}"] * 2
    assert sum(arm["plays"] for arm in memory["arms"].values()) == 24
    assert all(arm["plays"] for arm in memory["arms"].values())
    assert any(arm["reward"] for arm in memory["arms"].values())
    assert len(memory["gains"]) == 6
    for again in (state, cold):
        assert run_round(again, 2).rows.tolist() == ranking.rows.tolist()
        assert again.memory == memory


def test_a_right_label_earns_more_leave_one_out_gain_than_a_wrong_one():
    texts, targets = topic_texts(200, 2, signal=0.3)
    rewards = []
    for given in targets, ~targets:
        state = study_of(texts, targets, 30, strategy={"name": "fpl", "reward": "leave-one-out"})
        answer(state, given, np.arange(30, 35), ["fpl:random"] * 5)
        run_round(state, 1)
        rewards.append(state.memory["arms"]["random"]["reward"])
    assert rewards[0] > 0 > rewards[1]
