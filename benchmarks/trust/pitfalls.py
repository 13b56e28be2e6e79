"""Sessions in which a model looks better, or more settled, than it is."""

from dataclasses import replace

import numpy as np

from label_saving.tasks import Sessions, thinned
from querist.features.table import FeatureTable
from querist.features.transform import Inputs
from querist.lab.session import answer
from querist.learners.model import decide
from saving import row
from trust.runs import ask, begin, checks, covers, import_labels, now, pool_accuracy, pool_predictions, tally

RARE = ("agnews", "Sports"), ("agnews", "Business"), ("trec6", "NUM"), ("r8", "crude"), ("sms_spam", "spam")
# Task, and the class that comes late.
LATE = ("agnews", "Sports"), ("agnews", "Business"), ("r8", "crude"), ("trec6", "LOC")


def imports(tasks: dict[str, Sessions], seeds: int) -> None:
    """The whole pool has the labels of a model that saw 20 documents: a learner can copy its mistakes."""
    header = ["import is right", "said", "covered", "model is right", "said", "covered", "stops"]
    row("After 100 audits", header)
    for name, sessions in tasks.items():
        truth, runs = sessions.truth, []
        for seed in range(seeds):
            made = pool_predictions(ask(begin(sessions, seed), truth, 20))
            import_labels(state := begin(sessions, seed), made, np.arange(len(made)))
            before = now(state)
            assert not before.accuracy
            assert not before.stop.advised
            quality = now(ask(state, truth, 100))
            judged = (
                ((made == truth).all(axis=1).mean(), quality.sources[0].accuracy),
                (pool_accuracy(state, truth), quality.accuracy),
            )
            figures = [each for true, said in judged for each in (true, said.estimate, covers(said, true))]
            runs.append([*figures, quality.stop.advised])
        row(name, [f"{mean:.1%}" for mean in np.mean(runs, axis=0)])


def picked(tasks: dict[str, Sessions], seeds: int) -> None:
    """After 50 queries someone labels by hand the 500 documents of which the model is surest."""
    row("500 easy labels", ["stops", "covered"])
    stops, covered = [], []
    for sessions in tasks.values():
        for seed in range(seeds):
            state = ask(begin(sessions, seed), sessions.truth, 50)
            rest = np.setdiff1d(np.arange(state.size), state.fit.training.rows)
            answer(
                state,
                sessions.truth,
                rest[np.argsort(-state.table.apply(state.fit.proba, rest).max(axis=1))[:500]],
            )
            quality = now(state)
            stops.append(quality.stop.advised)
            covered.append(covers(quality.accuracy, pool_accuracy(state, sessions.truth)))
    row("all", [tally(stops), tally(covered)])


def rare(tasks: dict[str, Sessions], seeds: int) -> None:
    """One class is thinned to 2% of the pool, against the rest."""
    thin = {
        f"{name}: {kept}": Sessions(thinned(tasks[name].task, kept, 0.02))
        for name, kept in RARE
        if name in tasks
    }
    minority(thin, seeds)


def minority(tasks: dict[str, Sessions], seeds: int) -> None:
    """The share of the smallest class that is labelled or rightly predicted when stopping is advised."""
    row("Smallest class", ["stops by 800 labels", "median stop", "mean share found", "least"])
    for name, sessions in tasks.items():
        place, stops, found = sessions.truth.sum(axis=0).argmin(), [], []
        for seed in range(seeds):
            state = begin(sessions, seed)
            if stop := next((n for n, each in checks(state, sessions.truth, 800) if each.stop.advised), None):
                said = decide(state.table.apply(state.fit.proba, np.arange(state.size)), False)
                said[state.fit.training.rows] = state.fit.training.targets
                stops.append(stop)
                found.append(said[sessions.truth[:, place], place].mean())
        cells = (
            [f"{np.median(stops):.0f}", f"{np.mean(found):.0%}", f"{min(found):.0%}"] if stops else [""] * 3
        )
        row(name, [f"{len(stops)} of {seeds}", *cells])


def arrivals(tasks: dict[str, Sessions], seeds: int) -> None:
    """After 300 labels, 100 documents arrive. The features stay as they were fitted before."""
    row("Noticed as unlike", ["of a class that was absent", "like the others", "of another corpus"])
    for name, late in LATE:
        if name not in tasks:
            continue
        task = tasks[name].task
        place = task.classes.index(late)
        absent, usual = task.pool[task.targets[task.pool, place]], task.pool[~task.targets[task.pool, place]]
        others = [each for each in task.classes if each != late]
        early = replace(
            task, classes=others, targets=np.delete(task.targets, place, axis=1), pool=usual[100:]
        )
        sessions = Sessions(early)
        alike = (
            each.task
            for each in tasks.values()
            if each.prepared.space.encoders == sessions.prepared.space.encoders
        )
        foreign = next((each for each in alike if each is not task), None)
        kinds = [task.inputs.take(absent[:100]), task.inputs.take(usual[:100])]
        kinds += [foreign.inputs.take(foreign.pool[:100])] if foreign else []
        noticed = [[_notices(sessions, seed, inputs) for seed in range(seeds)] for inputs in kinds]
        row(f"{name}: {late}", [tally(each) for each in noticed])


def _notices(sessions: Sessions, seed: int, inputs: Inputs) -> bool:
    whole, new = sessions.prepared.table.whole, sessions.prepared.space.transform(inputs)
    table = FeatureTable(whole[:0])
    table.add(np.arange(len(whole)), whole)
    state = ask(begin(sessions, seed, table), sessions.truth, 300)
    table.add(state.size + np.arange(len(new)), new)
    state.size += len(new)
    return "new_documents" in [each.kind for each in now(state).stop.missing]
