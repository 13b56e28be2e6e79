"""Follow the perturbed leader (Davy 2009, 7.5): a bandit picks a strategy each round.

A request of labels earns the gain in CEM that it brought, shared among its labels. Arms are compared
by their mean reward, since a sum would favour whichever was played first. All of it is read from the
label log; the memory only saves computing the CEM of a past model again.
"""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise

import numpy as np
from numpy.random import Generator

from querist.features.arrays import lottery
from querist.learners.model import decide
from querist.sessions.history import History
from querist.sessions.label_log import LabelLog
from querist.strategies.compose import ARM, RANDOM
from querist.strategies.measures import cem
from querist.strategies.pool import Memory, Plan, Policy, Pool, lowest

WINDOW = 100  # the latest requests of labels that count towards an arm's reward
SAMPLE = 2_000  # unlabelled documents that CEM is measured on


def _cem_at(history: History, seq: int) -> float:
    fit, rows = history.past(seq), history.table.rows
    rows = rows[~np.isin(rows, fit.training.rows)]
    tickets = lottery(history.seed, "cem", rows.max(initial=0) + 1)
    proba = history.table.apply(fit.proba, lowest(rows, tickets[rows], SAMPLE))
    multi_label = fit.training.multi_label
    return cem(decide(proba, multi_label), multi_label) if len(proba) else 0


def credit(label_log: LabelLog, score: Callable[[int], float]) -> dict[str, list[float]]:
    """Reason -> the reward of each of its labels; `score` judges the model after so many events."""
    rewards: dict[str, list[float]] = {}
    steps = [0, *label_log.steps[-WINDOW - 1 :]][-WINDOW - 1 :]
    for before, after in pairwise(steps):
        labels = [
            event for event in label_log.events[before:after] if event.kind == "label" and event.row >= 0
        ]
        for event in labels:
            if event.reason.startswith(ARM):
                rewards.setdefault(event.reason, []).append((score(after) - score(before)) / len(labels))
    return rewards


def perturbed_leader(rewards: Sequence[Sequence[float]], rng: Generator) -> int:
    """The arm whose mean reward leads after exponential noise, which shrinks as the arm is played."""
    plays = np.array([len(earned) for earned in rewards])
    noise = rng.exponential(size=len(rewards))
    if not plays.all():
        return int(np.argmax(noise * (plays == 0)))
    spread = np.concatenate(rewards).std() or 1
    return int(np.argmax([np.mean(earned) for earned in rewards] + noise * spread / np.sqrt(plays)))


def fpl(arms: Mapping[str, Policy]) -> Policy:
    def plan(pool: Pool, memory: Memory, rng: Generator) -> Plan:
        label_log = pool.history.label_log
        known, used = memory.get("cem", {}), dict[str, float]()

        def score(seq: int) -> float:
            if (key := str(seq)) not in used:
                used[key] = known[key] if key in known else _cem_at(pool.history, seq)
            return used[key]

        earned = credit(label_log, score)
        rewards = {arm: earned.get(ARM + arm, []) for arm in arms}
        chosen = list(arms)[perturbed_leader(list(rewards.values()), rng)]
        plays = Counter(label_log.reasons.get(row) for row in label_log.votes)
        summary = {
            arm: {"plays": plays[ARM + arm], "reward": float(np.mean(rewards[arm] or 0))} for arm in arms
        }
        planned = arms[chosen].plan(pool, {}, rng)
        stood_in = planned.reason == RANDOM != chosen
        reason = RANDOM if stood_in else ARM + chosen
        return Plan(planned.strategy, reason, {"arms": summary, "chosen": chosen, "cem": used})

    return Policy(plan)
