"""Follow the perturbed leader (Davy 2009, 7.5): a bandit picks a strategy each round.

Each request of labels earns the model's gain from it, which is shared among its labels' arms. Arms are
compared by their mean reward, since a sum would favour whichever was played first. The rewards follow from
the label log; the policy's memory only caches past gains.
"""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise
from typing import Annotated, Literal

import numpy as np
from numpy.random import Generator
from pydantic import Field

from querist.features.arrays import lottery
from querist.learners.model import decide
from querist.sessions.label_log import LabelLog
from querist.strategies.compose import ARM, RANDOM
from querist.strategies.measures import cem
from querist.strategies.pool import Memory, Plan, Policy, Pool, lowest

WINDOW = 100  # the latest requests of labels that count towards an arm's reward: fewer adapt sooner
SAMPLE = 2_000  # unlabelled documents that CEM is measured on: fewer are quicker, and noisier


def _cem_gain(pool: Pool, before: int, after: int) -> float:
    """The gain in the balance of the predictions on unlabelled documents."""
    history, rows = pool.history, pool.history.table.rows

    def cem_at(seq: int) -> float:
        fit = history.past(seq)
        if (known := pool.cache.get("cem")) and known[:2] == (fit, len(rows)):
            return float(known[2])
        tickets = lottery(history.seed, "cem", rows.max(initial=0) + 1)
        tickets[fit.training.rows] = np.inf
        if not (count := min(SAMPLE, len(rows) - len(fit.training.rows))):
            return 0
        proba, multi_label = (
            history.table.apply(fit.proba, lowest(rows, tickets[rows], count)),
            fit.training.multi_label,
        )
        value = cem(decide(proba, multi_label), multi_label)
        pool.cache["cem"] = fit, len(rows), value
        return value

    return -cem_at(before) + cem_at(after)


def _held_out_gain(pool: Pool, before: int, after: int) -> float:
    """The gain in the earlier labels' leave-one-out probability. New labels are hard, and do not count."""
    fits = pool.history.at(before), pool.history.at(after)
    _, *places = np.intersect1d(fits[0].training.rows, fits[1].training.rows, return_indices=True)
    errors = []
    for fit, kept in zip(fits, places, strict=True):
        held_out = fit.model.held_out()
        assert held_out is not None  # the registry pairs this reward with learners that have it
        errors.append(np.abs(fit.training.targets[kept] - held_out[kept]).sum(dtype=np.float64))
    return float(errors[0] - errors[1])


def credit(label_log: LabelLog, gain: Callable[[int, int], float]) -> dict[str, list[float]]:
    """Each label's reward, by its query's reason. `gain` compares the models at two points of the log."""
    rewards: dict[str, list[float]] = {}
    steps = [0, *label_log.steps[-WINDOW - 1 :]][-WINDOW - 1 :]
    for before, after in pairwise(steps):
        labels = [
            event for event in label_log.events[before:after] if event.kind == "label" and event.row >= 0
        ]
        for event in labels:
            if event.reason.startswith(ARM):
                rewards.setdefault(event.reason, []).append(gain(before, after) / len(labels))
    return rewards


def perturbed_leader(rewards: Sequence[Sequence[float]], rng: Generator) -> int:
    """The arm whose mean reward leads after exponential noise, which shrinks as the arm is played."""
    plays = np.array([len(earned) for earned in rewards])
    noise = rng.exponential(size=len(rewards))
    if not plays.all():
        return int(np.argmax(noise * (plays == 0)))
    spread = np.concatenate(rewards).std() or 1
    return int(np.argmax([np.mean(earned) for earned in rewards] + noise * spread / np.sqrt(plays)))


def fpl(
    arms: Mapping[str, Policy],
    reward: Annotated[
        Literal["cem", "leave-one-out"],
        Field(description="What an arm must raise. Only the default learner has leave-one-out"),
    ] = "cem",
) -> Policy:
    def plan(pool: Pool, memory: Memory, rng: Generator) -> Plan:
        label_log = pool.history.label_log
        known, used = memory.get("gains", {}), dict[str, float]()
        measure = _cem_gain if reward == "cem" else _held_out_gain

        def gain(before: int, after: int) -> float:
            if (key := str(after)) not in used:
                used[key] = known[key] if key in known else measure(pool, before, after)
            return used[key]

        earned = credit(label_log, gain)
        rewards = {arm: earned.get(ARM + arm, []) for arm in arms}
        chosen = list(arms)[perturbed_leader(list(rewards.values()), rng)]
        plays = Counter(label_log.reasons.get(row) for row in label_log.votes)
        summary = {
            arm: {"plays": plays[ARM + arm], "reward": float(np.mean(rewards[arm] or 0))} for arm in arms
        }
        planned = arms[chosen].plan(pool, {}, rng)
        fell_back = planned.reason == RANDOM != chosen  # the arm has no model yet, so it earns nothing
        reason = RANDOM if fell_back else ARM + chosen
        return Plan(planned.strategy, reason, {"arms": summary, "chosen": chosen, "gains": used})

    return Policy(plan)
