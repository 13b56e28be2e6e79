"""Figures, tables and votes when people make mistakes. docs/labels.md has the results.

python benchmarks/annotators.py DATA team [--tasks r8,agnews] [--team noisy] [--pool 4000] [--seeds 10]
python benchmarks/annotators.py DATA finish [--accuracy 0.95] ...
python benchmarks/annotators.py DATA crowd    # needs the `peers` group

`team` and `finish` simulate people from the corpora's own labels. `crowd` uses real raters' votes.
"""

import argparse
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from platformdirs import user_cache_path
from threadpoolctl import threadpool_limits

from label_saving.tasks import Sessions, Task
from querist.engine.state import RoundState
from querist.features.arrays import Floats, Ids
from querist.lab.finishing import true_accuracy
from querist.lab.team import turns
from querist.quality.assess import assess, with_table
from querist.quality.evidence.noise import measured_noise
from querist.quality.labels.people import accuracies, far_worse
from querist.quality.predictions.acceptance import log_odds
from querist.quality.predictions.automation import acceptance_of
from querist.quality.table.finish import Finishing
from querist.sessions.label_log import Event
from querist.sessions.settings import Finish
from replication.corpora import records
from trust.runs import begin, covers, pool_accuracy

TEAMS = {  # each person's share of wrong answers
    "noisy": {"a": 0.125, "b": 0.125, "c": 0.125, "careless": 0.5},
    "fair": {"a": 0.05, "b": 0.05, "c": 0.05},
    "careful": {"a": 0.02, "b": 0.02, "c": 0.02, "d": 0.02},
    "flawless": {"a": 0.0, "b": 0.0},
}
ANSWERS, BATCH, PRECISION = 800, 10, 0.95
STALLED = 400  # answers after which a session that is told that its people are too noisy gives up
Figures = dict[str, float]


def team(sessions: Sessions, seed: int, options: argparse.Namespace) -> Figures:
    state, errors = begin(sessions, seed), TEAMS[options.team]
    state.settings = state.settings.model_copy(update={"check_share": options.check_share})
    log = state.label_log
    next(_ for _ in turns(state, sessions.truth, errors, BATCH, rng(seed)) if len(log) >= ANSWERS)
    table, noise = state.labelled(len(log)), measured_noise(state, len(log))
    assert table
    quality = with_table(assess(state, len(log)), table)
    assert quality.accuracy and quality.table and quality.table.accuracy
    model, right = pool_accuracy(state, sessions.truth), true_accuracy(state, sessions.truth)
    figures = {
        "checks": log.team.checks / len(log),
        "model": model,
        "estimate": quality.accuracy.estimate,
        "covered": covers(quality.accuracy, model),
        "width": quality.accuracy.high - quality.accuracy.low,
        "table": right,
        "table's estimate": quality.table.accuracy.estimate,
        "table covered": covers(quality.table.accuracy, right),
        "stop": quality.stop.advised,
    }
    if noise:
        found, worse = accuracies(log.team, noise), far_worse(log.team, noise)
        figures |= {
            "person within 10": np.mean([abs(1 - errors[n] - a.estimate) <= 0.1 for n, a in found.items()]),
            "person covered": np.mean([covers(a, 1 - errors[n]) for n, a in found.items()]),
            "named rightly": worse == [name for name in errors if name == "careless"],
        }
    return figures | accepted(sessions, state)


def accepted(sessions: Sessions, state: RoundState) -> Figures:
    """Of the test texts, at PRECISION."""
    proba, task = state.fit.proba(sessions.test), sessions.task
    passed = acceptance_of(state, state.fit).accepts(log_odds(proba, False), PRECISION)
    right = task.targets[task.test, proba.argmax(axis=1)][passed]
    return {"accepted": passed.mean(), "precision met": not len(right) or right.mean() >= PRECISION}


def finish(sessions: Sessions, seed: int, options: argparse.Namespace) -> Figures:
    state, target, stalled = begin(sessions, seed), Finish(accuracy=options.accuracy), 0
    state.settings = state.settings.model_copy(update={"finish": target, "check_share": options.check_share})
    for ranking in turns(state, sessions.truth, TEAMS[options.team], 2 * BATCH, rng(seed)):
        table = state.labelled(len(state.label_log))
        noisy = table and len(state.label_log) % 100 == 0 and Finishing(table, target).too_noisy
        stalled = stalled + 100 if noisy else stalled * bool(len(state.label_log) % 100)
        if ranking.finished or stalled > STALLED:
            break
    right, log = true_accuracy(state, sessions.truth), state.label_log
    return {
        "answers": len(log),
        "checks": log.team.checks / len(log),
        "stopped": ranking.finished,
        "false stops": ranking.finished and right < target.accuracy,
        "table": right,
    }


def rng(seed: int) -> np.random.Generator:
    return np.random.default_rng([seed, 1])


def crowd(options: argparse.Namespace) -> Iterator[Figures]:
    """Three of each text's eight votes, against the label of three or more of the other five."""
    rows = records(options.data / "crowd", "stance_votes")
    classes = sorted({vote for row in rows for vote in row["votes"].values()})
    texts = [row | {"split": "pool", "label": classes[0]} for row in rows]
    sessions = Sessions(Task.of(texts, options.embeddings / "crowd-stance.npy", classes))
    raters = np.unique([list(row["votes"]) for row in rows], return_inverse=True)[1].reshape(len(rows), -1)
    votes = np.array([[classes.index(vote) for vote in row["votes"].values()] for row in rows])
    for seed in range(options.seeds):
        # Half the draws keep three raters of each batch, and half choose three for each text.
        tickets = rng(seed).random(raters.shape) if seed % 2 else rng(seed).random(raters.size)[raters]
        who, said = (np.take_along_axis(each, np.argsort(tickets), axis=1) for each in (raters, votes))
        others = np.eye(len(classes))[said[:, 3:]].sum(axis=1)
        found = consensus(begin(sessions, seed), who[:, :3], said[:, :3])
        clear = others.max(axis=1) >= 3
        yield {name: (labels == others.argmax(axis=1))[clear].mean() for name, labels in found.items()}


def consensus(state: RoundState, who: Ids, said: Ids) -> dict[str, Ids]:
    """Each method's labels. CROWDLAB gets held-out probabilities from the session's own model."""
    import pandas as pd
    from cleanlab.multiannotator import get_label_quality_multiannotator
    from crowdkit.aggregation import DawidSkene

    log, rows = state.label_log, np.arange(len(who))
    table = pd.DataFrame({"task": rows.repeat(3), "worker": who.ravel(), "label": said.ravel()})
    log.extend(Event(0, row, str(name), "label", (label,)) for row, name, label in table.to_numpy().tolist())
    proba: Any = state.fit.model.held_out()
    wide = table.pivot(index="task", columns="worker", values="label")
    crowdlab = get_label_quality_multiannotator(
        wide, proba.astype(float), verbose=False, return_annotator_stats=False, return_detailed_quality=False
    )
    noise = measured_noise(state, len(log))
    assert noise
    chances: Floats = np.zeros(proba.shape)
    np.add.at(chances, noise.fit.ballots.document, noise.fit.chances[:, None] * noise.labels)
    return {
        "Querist": log.human.at(len(log))[1].argmax(axis=1),
        "majority": np.where(said[:, 0] == said[:, 1], said[:, 0], said[:, 2]),
        **{
            f"Dawid-Skene, {n} steps": DawidSkene(n_iter=n).fit_predict(table)[rows].to_numpy()
            for n in (1, 100)
        },
        "CROWDLAB": crowdlab["label_quality"]["consensus_label"].to_numpy(),
        "Querist's likeliest label, with its model": chances.argmax(axis=1),
    }


def show(title: str, runs: Iterator[Figures]) -> None:
    columns = defaultdict(list)
    for figures in runs:
        for name, value in figures.items():
            columns[name].append(value)
    print(f"{title}:", ", ".join(f"{name} {np.mean(each):.3f}" for name, each in columns.items()), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("part", choices=["team", "finish", "crowd"])
    parser.add_argument("--tasks", default="r8,sms_spam,agnews")
    parser.add_argument("--team", choices=TEAMS, default="noisy")
    parser.add_argument("--pool", type=int, default=4000)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--accuracy", type=float, default=0.95)
    parser.add_argument("--check-share", type=float)
    parser.add_argument("--embeddings", type=Path, default=user_cache_path("querist") / "benchmarks")
    options = parser.parse_args()
    if options.part == "crowd":
        show("crowd", crowd(options))
        return
    run = team if options.part == "team" else finish
    for name in options.tasks.split(","):
        task = Task.of(records(options.data / "tasks", name), options.embeddings / f"{name}.npy")
        sessions = Sessions(replace(task, pool=task.pool[: options.pool]))
        show(name, (run(sessions, seed, options) for seed in range(options.seeds)))


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
