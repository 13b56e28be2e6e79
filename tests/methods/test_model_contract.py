"""What every learner in the registry promises, with and without weak labels, on a warm and a cold worker."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from querist.engine.registry import LEARNERS, STRATEGIES, Ability
from querist.engine.round import run_round
from querist.engine.state import RoundState
from querist.features.arrays import pack, unpack
from querist.features.matrix import Features
from querist.lab.session import answer, rounds
from querist.learners.gaussian import iterative
from querist.learners.model import Model, decide
from querist.learners.splits import SplitModel
from querist.learners.weak import WeakModel
from querist.quality.evidence.heldout import held_out, refit, unseen
from querist.sessions.label_log import Event
from querist.strategies import find
from synthetic import restarted, study_of, table_of, topic_texts

every_learner = pytest.mark.parametrize("learner", LEARNERS)
weak_or_not = pytest.mark.parametrize("weak", [False, True], ids=["people", "weak"])
single_and_multi = pytest.mark.parametrize("multi_label", [False, True], ids=["single", "multi"])


def log(state, kind, rows, targets=None, source="simulation"):
    step = len(state.label_log)
    state.label_log.extend(
        Event(
            step, row, source, kind, () if targets is None else tuple(np.flatnonzero(targets[row]).tolist())
        )
        for row in map(int, rows)
    )


@cache
def warm(learner, weak, multi_label=False):
    """A session that has had some rounds, a correction and a retraction."""
    texts, targets = topic_texts(90, multi_label=multi_label)
    state = study_of(texts, targets, 9, learner=learner, multi_label=multi_label, audit_share=0)
    log(state, "weak", range(60 * weak), targets, "rule")
    list(rounds(state, targets, len(state.label_log) + 8, 4))
    log(state, "label", [1], ~targets if multi_label else np.roll(targets, 1, axis=1))
    run_round(state, 1)
    log(state, "retract", [2])
    return state


@every_learner
@weak_or_not
@single_and_multi
def test_a_cold_worker_and_a_stored_model_agree_with_a_warm_worker(learner, weak, multi_label):
    state = warm(learner, weak, multi_label)
    fit, built, features, cold = state.fit, state.recipe.learner, state.table.whole, restarted(state)
    loaded = built.load(unpack(pack(fit.model.arrays())))
    expanded = built.expand(unpack(pack(fit.model.compact())), fit.training)
    for copy in loaded, expanded, cold.fit.model:
        assert copy.probabilities(copy.scores(features)) == pytest.approx(fit.proba(features), abs=1e-3)
        assert copy.calibrated == fit.model.calibrated
    assert run_round(cold, 10).rows.tolist() == run_round(state, 10).rows.tolist()


@every_learner
@weak_or_not
def test_a_model_offers_what_the_registry_says_and_weak_labels_take_nothing_away(learner, weak):
    fit, plain, offers = warm(learner, weak).fit, warm(learner, False).fit.model, LEARNERS[learner].offers
    model = fit.model
    assert bool(model.term_counts()) == (Ability.TERM_COUNTS in offers)
    assert bool(model.term_counts() or model.posterior()) == (Ability.LOOK_AHEAD in offers)
    assert (model.base.held_out() is not None) == (Ability.LEAVE_ONE_OUT in offers)
    assert model.calibrated == (learner == "auto")
    assert bool(model.refitted(fit.training)) == bool(plain.refitted(fit.training))


@pytest.mark.parametrize("wrapper", [WeakModel, SplitModel])
def test_a_wrapper_forwards_every_optional_method(wrapper):
    general = {"probabilities", "unseen"}  # written in terms of the others
    assert {name for name in vars(Model) if not name.startswith("_")} - set(vars(wrapper)) == general


@every_learner
@weak_or_not
def test_a_learner_works_with_each_strategy_whose_needs_it_meets(learner, weak):
    targets = topic_texts(40)[1]
    for strategy in "committee", "ers-us", "conflicting-evidence":
        if STRATEGIES[strategy].needs in (None, *LEARNERS[learner].offers):
            state = study_of(*topic_texts(40), 9, learner=learner, strategy=strategy, audit_share=0)
            log(state, "weak", range(30 * weak), targets, "rule")
            ranking = run_round(state, 5)
            assert (len(set(ranking.rows)), set(ranking.reasons)) == (5, {strategy})


@every_learner
@weak_or_not
def test_unseen_scores_know_nothing_of_a_rows_own_answers(learner, weak):
    texts = [f"own{row} own{row} own{row} shared{row // 2}" for row in range(240)]
    noise = np.eye(3, dtype=bool)[np.random.default_rng(0).integers(3, size=240)]  # which no text predicts
    state = study_of(texts, noise, 120, learner=learner)
    log(state, "weak", range(240 * weak), noise, "oracle")
    rows = np.random.default_rng(0).permutation(240)
    scores = unseen(state, state.fit, rows)
    right = (decide(scores, False) == noise[rows]).all(axis=1)
    assert max(right[rows < 120].mean(), right[rows >= 120].mean()) < 0.55
    if weak or learner == "auto":
        expected = held_out(state, state.fit, rows[rows < 120])[0]
        assert state.fit.model.probabilities(scores[rows < 120]) == pytest.approx(expected, abs=1e-4)


def test_unseen_scores_use_the_sources_held_out_predictions():
    state = warm("auto", True)
    fit, table = state.fit, state.table
    rows = np.setdiff1d(np.arange(90), fit.training.rows)
    changed = ~np.isclose(unseen(state, fit, rows), fit.model.scores(table.take(rows)), atol=1e-4).all(axis=1)
    assert changed.tolist() == (rows < 60).tolist()


@weak_or_not
def test_find_scores_only_a_shortlist_of_a_large_pool_in_full(weak, monkeypatch):
    texts, targets = topic_texts(600, 2)
    state = study_of(texts, targets, find="c1", learner="find")
    dense = np.random.default_rng(0).normal(size=(600, 8)) / 10 + 0.2 * targets[:, 1:]
    table = table_of(Features.of(dense, state.table.whole.sparse))
    state = RoundState.begin(state.settings, state.recipe, table, None, 600)
    answer(state, targets, np.arange(12))
    log(state, "weak", range(100 * weak), targets, "rule")
    monkeypatch.setattr(find, "EXACT_TERMS", 0)
    monkeypatch.setattr(find, "SHORTLIST", 32)
    model, scored = state.fit.model, []
    scores = type(model).scores

    def counting(self, features):
        scored.append(len(features) * (self is model))
        return scores(self, features)

    monkeypatch.setattr(type(model), "scores", counting)
    assert targets[run_round(state, 10).rows, 1].mean() >= 0.8
    assert 0 < max(scored) < 100


def test_past_the_exact_limit_a_cold_worker_fits_the_same_model_and_solutions_stay_rare(monkeypatch):
    monkeypatch.setattr("querist.learners.gaussian.learner.EXACT_UP_TO", 100)
    texts, targets = topic_texts(900)
    state, rng = study_of(texts, targets, 700, audit_share=0), np.random.default_rng(0)
    solve, solved = iterative.Solution.of, []
    monkeypatch.setattr(iterative.Solution, "of", lambda *given: solved.append(1) or solve(*given))
    solves = 0
    for kind in ["label", "retract", "label", "delete", "label", "retract", "label", "label"]:
        rows = np.setdiff1d(rng.choice(900, 1 if kind == "delete" else 25), list(state.label_log.deleted))
        log(state, kind, rows, np.roll(targets, 1, axis=1) if kind == "label" else None)
        before = len(solved)
        fit = state.fit
        solves += len(solved) - before
        refit(state, fit, np.arange(5, len(fit.training.rows)))  # as the quality figures do
        kept = np.setdiff1d(np.arange(900), list(state.label_log.deleted))  # all that a cold worker has
        table = type(state.table)(state.table.whole[:0])
        table.add(kept, state.table.take(kept))
        cold = restarted(replace(state, table=table))
        assert np.array_equal(cold.fit.model.scores(table.whole), fit.model.scores(table.whole))
        assert run_round(cold, 10).rows.tolist() == run_round(state, 10).rows.tolist()
    assert solves <= 4  # the first, two checkpoints and the deletion
