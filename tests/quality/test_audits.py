from dataclasses import replace

import numpy as np
import pytest

from quality.world import World
from querist.engine.round import run_round
from querist.features.arrays import lottery
from querist.quality.evidence.audits import AUDIT, due_audits, with_audits


def audited(world):
    return [event.reason == AUDIT for event in world.state.label_log.events]


def test_default_schedule_spares_the_first_labels_and_ends_at_a_tenth():
    so_far = np.cumsum(audited(World(size=1000).label(600, batch=50)))
    assert so_far[[39, 99, 199, 399, 599]].tolist() == [0, 23, 40, 84, 104]


def test_a_pool_of_imported_labels_gets_a_hundred_audits_without_suggestions():
    world = World()
    world.log(range(600), "import", annotator="import")
    ranking = run_round(world.state, 10)
    assert ranking.reasons == [AUDIT] * 10
    assert np.isnan(ranking.proba).all()
    assert sum(audited(world.label(200, batch=40))) == 100
    world.state.settings = world.settings.model_copy(update={"extra_audits": 7})
    assert run_round(world.state, 10).reasons == [AUDIT] * 7


@pytest.mark.parametrize(("size", "kind"), [(600, "verified"), (20, "import")])
def test_verified_and_tiny_imports_are_not_audited_unasked(size, kind):
    world = World(size)
    world.log(range(size), kind, annotator="import")
    assert not len(run_round(world.state, 32).rows)


def test_leased_rows_are_neither_chosen_nor_audited():
    state = World(size=60, audit_share=0.5).state
    assert sorted(run_round(state, 60, leased=np.arange(50)).rows) == list(range(50, 60))


def test_other_strategies_have_audits_only_when_asked():
    assert not any(audited(World(strategy="uncertainty").label(100)))
    asked = World(strategy="uncertainty", audit_share=0.25).label(100)
    assert audited(asked) == [False, False, False, True] * 25


def test_extra_audits_come_next_and_open_ones_count():
    state = World(extra_audits=3).state
    places, rows = due_audits(state, {}, 5)
    assert places.tolist() == [0, 1, 2]
    places, rest = due_audits(state, {int(rows[0]): AUDIT}, 5)
    assert places.tolist() == [0, 1]
    assert rest.tolist() == rows[1:].tolist()


def test_a_longer_ranking_begins_as_a_shorter_one_though_the_strategy_picks_a_later_audit():
    state = World(audit_share=0.25).state
    chosen = due_audits(state, {}, 80)[1]
    short, long = (list(with_audits(state, {}, chosen, "chosen", count).items()) for count in (3, 20))
    assert short == long[:3] == [(row, "chosen") for row in chosen[:3]]
    assert [reason for _, reason in long] == ["chosen", "chosen", "chosen", AUDIT] * 5


def test_audits_do_not_depend_on_the_batch_size():
    assert audited(World().label(120, batch=3)) == audited(World().label(120, batch=60))


@pytest.mark.parametrize("seed", range(5))
def test_audits_are_the_first_free_tickets_whatever_is_cached(seed):
    world = World(size=40, seed=seed, audit_share=0.7)
    state, label_log, rng = world.state, world.state.label_log, world.rng
    for _ in range(120):
        pending = {int(row): AUDIT for row in rng.choice(state.size, 2) if row not in label_log.votes}
        places, rows = due_audits(state, pending, 6)
        taken = {*label_log.votes, *label_log.skipped, *label_log.deleted, *pending}
        free = [row for row in np.argsort(lottery(seed, AUDIT, state.size)) if row not in taken]
        assert rows.tolist() == free[: len(places)]
        assert places.tolist() == due_audits(replace(state, cache={}), pending, 6)[0].tolist()

        world.log(rows[:1], rng.choice(["label", "skip"]), [AUDIT] * len(rows[:1]))
        if (row := rng.integers(state.size)) not in label_log.deleted:
            world.log([row], rng.choice(["label", "retract", "retract", "delete"]), ["uncertain"])
        if rng.random() < 0.1:
            world.add(*world.draw(10))
