"""The setting `find`: its learner, its ranking, its bounds and its stop."""

import numpy as np
import pytest
from scipy.stats import hypergeom

from querist.engine.methods import resolve
from querist.engine.round import run_round
from querist.engine.state import RoundState
from querist.features.matrix import Features, quantise
from querist.features.screening import EMBEDDING_SHARE, ScreeningTransform
from querist.features.table import FeatureTable
from querist.features.transform import Inputs
from querist.lab.prepare import prepare
from querist.lab.screening import run_search
from querist.lab.session import answer, rounds
from querist.learners import balanced
from querist.quality.search import recall
from querist.quality.search.screening import assess_search
from querist.sessions.label_log import Event
from querist.sessions.settings import SessionSettings
from querist.strategies import find
from synthetic import restarted


def pool(size=300, finds=20, hidden=0, seed=0):
    """Texts on ten topics, and which are finds. The `hidden` finds share no topic with the others."""
    rng = np.random.default_rng(seed)
    places = rng.permutation(size)
    topics = [
        "hidden" if place < hidden else "kept" if place < finds else f"t{place % 10}" for place in places
    ]
    words = rng.integers(15, size=(size, 2, 8))
    texts = [
        " ".join([*(f"{topic}x{word}" for word in own), *(f"w{word}" for word in shared)])
        for topic, (own, shared) in zip(topics, words, strict=True)
    ]
    return texts, places < finds


def session(texts, description="", **options):
    classes = [{"name": "relevant", "description": description}, "other"]
    settings = SessionSettings(**{"classes": classes, "find": "relevant"} | options)
    recipe = resolve(settings)
    prepared = prepare(settings, recipe.featurizer, Inputs(texts, {}))
    return RoundState.begin(settings, recipe, prepared.table, prepared.names, len(texts))


def both(relevant):
    return np.column_stack([relevant, ~relevant])


def say(state, rows, classes, annotator="ann", kind="label", reason=find.FIND):
    step = len(state.label_log)
    state.label_log.extend(Event(step, int(row), annotator, kind, classes, reason) for row in rows)


def assessed(state):
    return assess_search(state, len(state.label_log))


def read_down(unread=4, **options):
    """A pool of 200 whose newest row was read first, then its ten finds, then all but `unread` others."""
    state = session(["text"] * 200, **options)
    say(state, [199], (1,))
    say(state, range(10), (0,))
    say(state, range(10, 199 - unread), (1,))
    return state


def test_a_misleading_name_does_not_take_over_the_search():
    texts, relevant = pool()
    state = session([*texts, *(f"relevant r{n}" for n in range(40))])
    targets = both(np.append(relevant, np.zeros(40, bool)))
    answer(state, targets, np.array([np.flatnonzero(relevant)[0], 300, *np.flatnonzero(~relevant)[:10]]))
    assert (run_round(state, 8).rows > 300).sum() <= 1  # the newest document has a turn


def test_embeddings_count_for_less_in_a_pool_on_one_subject():
    rng, name = np.random.default_rng(0), "some/encoder"

    def share(shared):
        vectors = quantise(rng.normal(size=(200, 32)) + shared * rng.normal(size=32))[0]
        inputs = Inputs(["text"] * 200, {name: vectors})
        return np.square(ScreeningTransform.fit(inputs, rng).transform(inputs).dense).sum(axis=1).mean()

    assert share(0) == pytest.approx(EMBEDDING_SHARE, abs=0.02)
    assert share(2) < EMBEDDING_SHARE / 2


def test_find_picks_its_own_methods_unless_others_are_named():
    def picks(**options):
        recipe = resolve(SessionSettings(classes=["a", "b"], find="b", **options))
        return [choice.name for choice in recipe.choices.values()]

    assert picks() == picks(features={"name": "auto", "tokens": 256}) == ["find"] * 3
    assert picks(features="terms", strategy="random") == ["random", "find", "terms"]
    assert picks(learner="svm")[:2] == ["find", "svm"]


def test_the_learner_is_weighted_ridge_regression_with_the_description_as_a_find():
    texts, relevant = pool()
    state = session(texts, "keptx1 keptx2")
    answer(state, both(relevant), np.arange(80))
    fit, everything = state.fit, state.table.take(np.arange(300))
    rows = np.vstack([everything.sparse[:80].toarray(), fit.training.names.sparse[[0]].toarray()])
    own = np.append(relevant[:80], True)
    weights = balanced.OWN_WEIGHT * np.where(own, 1, balanced.REST_WEIGHT * own.sum() / (~own).sum())
    has, finds = rows[:80] > 0, relevant[:80]
    excess = (has[finds].sum(axis=0) + 1) / (has.sum(axis=0) * finds.mean() + 1)
    spread = rows * (1 + balanced.TELLING * np.log(excess).clip(0))
    dual = np.linalg.solve(spread @ rows.T + balanced.BIAS_VARIANCE + np.diag(1 / weights), 2.0 * own - 1)
    scores = fit.model.scores(everything)
    assert np.corrcoef(scores[:, 0], everything.sparse @ (spread.T @ dual))[0, 1] > 0.9999
    assert ((fit.proba(everything)[:, 0] > 0.5) == relevant).mean() > 0.98
    learner = state.recipe.learner
    for copy in learner.load(fit.model.arrays()), learner.expand(fit.model.compact(), fit.training):
        assert (copy.scores(everything) == scores).all()


@pytest.mark.parametrize(
    "options",
    [
        {"classes": ["a", "relevant"]},
        {"classes": ["a", "relevant", "c"]},
        {"classes": ["a", "relevant"], "multi_label": True},
    ],
)
def test_one_example_leads_to_the_others_wherever_its_class_stands(options):
    texts, relevant = pool()
    state = session(texts, **options)
    targets = np.column_stack([~relevant, relevant, np.zeros(300, bool)])[:, : len(options["classes"])]
    answer(state, targets, np.flatnonzero(relevant)[:1])
    assert relevant[np.concatenate(list(rounds(state, targets, 25, 4)))].sum() == 19


def test_it_starts_from_a_description_or_from_nothing():
    texts, relevant = pool()
    assert relevant[run_round(session(texts, "keptx1 keptx2 keptx3"), 5).rows].all()
    assert run_search(session(texts), relevant, 5, budget=80).to_recall


def test_exploring_reaches_a_cluster_unlike_the_finds(monkeypatch):
    """All other texts have some words of the finds, and it has those of rejected topics, so it ranks last."""
    texts, relevant = pool(400, 28, 8)
    rejected = " ".join(f"t{topic}x{word}" for topic in (3, 4) for word in range(5))
    texts = [
        f"{text} {rejected}" if "hidden" in text else f"{text} keptx{row % 15} keptx{row % 14}"
        for row, text in enumerate(texts)
    ]
    known = [
        [row for row, text in enumerate(texts) if text.startswith(topic)] for topic in ("kept", "t3", "t4")
    ]
    known = np.array(known[0][:1] + known[1][:5] + known[2][:5])
    exploring = run_search(session(texts), relevant, 5, known, budget=150).finds.sum()
    monkeypatch.setattr(find, "MOST_EXPLORING", 0)
    assert exploring == 28 > run_search(session(texts), relevant, 5, known, budget=150).finds.sum()


def test_the_shortlist_of_a_large_pool_ranks_as_the_whole_does(monkeypatch):
    texts, relevant = pool(2000, 40)
    state = session(texts)
    dense = np.random.default_rng(0).normal(size=(2000, 16)) / 10 + 0.2 * relevant[:, None]
    features = Features.of(dense, state.table.whole.sparse)
    table = FeatureTable(features[:0])
    table.add(np.arange(2000)[::-1], features[np.arange(2000)[::-1]])
    state = RoundState.begin(state.settings, state.recipe, table, None, 2000)
    answer(state, both(relevant), np.append(np.flatnonzero(relevant)[:3], np.flatnonzero(~relevant)[:9]))
    exact = run_round(state, 30).rows.tolist()
    monkeypatch.setattr(find, "EXACT_TERMS", 0)
    monkeypatch.setattr(find, "SHORTLIST", 64)
    everything = run_round(restarted(state), 3000).rows.tolist()
    assert everything[:30] == run_round(state, 30).rows.tolist() == exact
    assert len(set(everything)) == 1988


@pytest.mark.parametrize("seed", range(10))
def test_the_bound_is_that_of_the_hypergeometric_test(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    read, unread = rng.integers(1, 150), rng.integers(0, 60)
    finds = rng.random(read) < 0.5 * np.exp(-np.arange(read) / 20)
    starts = np.append(0, np.flatnonzero(finds) + 1)
    hits = finds.sum() - np.arange(len(starts))

    def ruled_out(missed):
        return (hypergeom.cdf(hits, read + unread - starts, hits + missed, read - starts) < 0.05).any()

    plain = next((missed for missed in range(unread) if ruled_out(missed + 1)), unread)
    assert plain <= recall.most_missed(finds, unread, 0.95) <= unread
    monkeypatch.setattr(recall, "STRICTER", ((1, 2), (1, 1)))
    assert recall.most_missed(finds, unread, 0.95) == plain


def test_the_estimate_follows_the_finds():
    rng = np.random.default_rng(0)
    at_random = rng.permutation(2000) < 400
    assert recall.likely_missed(at_random[:1000], 1000) == pytest.approx(at_random[1000:].sum(), rel=0.25)
    ranked = np.argsort(-rng.normal(size=2000) - 3 * (np.arange(2000) < 100)) < 100
    assert recall.likely_missed(ranked[:1000], 1000) <= 2 < recall.likely_missed(ranked[:50], 1950)


def test_the_stop_comes_with_the_recall_and_sooner_by_the_curve():
    texts, relevant = pool(300, 45, 8)
    stops = {}
    for bound in ("test", "curve"):
        state = session(texts, "keptx1 keptx2", find={"class": "relevant", "bound": bound})
        search = run_search(state, relevant, 10)
        progress, advice = assessed(state)
        assert search.recall_at_stop >= 0.95 and advice.advised
        assert 0.95 <= progress.recall.low <= progress.recall.estimate <= 1
        assert progress.curve[-1].model_dump() == {"read": 300 - progress.unread, "found": progress.found}
        stops[bound] = search.stop
    assert stops["curve"] < stops["test"] < 250


def test_no_find_no_stop_until_all_is_read():
    state = session(["text"] * 100)
    say(state, range(99, 0, -1), (1,))
    assert (assessed(state)[0].recall, assessed(state)[1].advised) == (None, False)
    say(state, [0], (1,))
    assert assessed(state)[1].advised


def test_labels_that_were_not_asked_for_are_no_evidence():
    assert assessed(read_down())[1].advised
    state = session(["text"] * 200)
    say(state, [199, *range(10)], (0,))
    say(state, range(10, 195), (1,), reason="")
    assert not assessed(state)[1].advised


def test_weak_labels_are_not_read():
    state = read_down(50)
    say(state, range(149, 199), (1,), "rule", "weak", "")
    assert (assessed(state)[0].unread, assessed(state)[1].advised) == (50, False)


def test_a_new_document_withdraws_the_stop_until_it_is_read():
    state = read_down()
    state.size += 1
    assert not assessed(state)[1].advised
    say(state, [200], (1,))
    assert assessed(state)[1].advised


def test_the_newest_document_is_asked_early():
    texts, relevant = pool()
    state = session([*texts, "w1 t3x1"], "keptx1 keptx2")
    assert 300 in np.concatenate(list(rounds(state, both(np.append(relevant, False)), 10, 1)))


def test_skips_that_alone_rule_out_the_recall_are_named_at_once():
    state = read_down(unread=180)
    say(state, [100, 101], (), kind="none")
    assert "skipped or have tied votes (2)" in assessed(state)[1].reason


def test_a_skipped_document_may_be_a_find():
    state = read_down()
    say(state, [196], (), kind="skip")
    assert not assessed(state)[1].advised and "skipped" in assessed(state)[1].reason
    say(state, [196], (1,))
    assert assessed(state)[1].advised


def test_with_overlap_it_waits_for_second_opinions_and_for_ties_to_be_decided():
    state = read_down(overlap=2)
    assert not assessed(state)[1].advised and "opinions" in assessed(state)[1].reason
    say(state, [199, *range(9, 190)], (1,), "bob")
    assert assessed(state)[0].found == 9
    assert not assessed(state)[1].advised and "tied" in assessed(state)[1].reason
    say(state, [9], (0,), "cy", "final", "")
    assert assessed(state)[1].advised


def test_the_correction_for_repeated_tests_keeps_early_stops_near_the_stated_risk():
    """The worst case: the last 20 of 200 finds come at random, and the test is tried after every label."""
    rng, early = np.random.default_rng(0), 0
    for _ in range(100):
        finds = np.append(np.ones(180, bool), rng.permutation(1000) < 20)
        moments = np.flatnonzero(finds)[185:190]  # just before a find, while the recall is under 95%
        early += any(
            recall.most_missed(finds[:read], len(finds) - read, 0.95) <= finds[:read].sum() / 19
            for read in moments
        )
    assert early <= 7


def test_a_machine_reads_nothing_and_its_labels_are_asked_like_the_others():
    texts, relevant = pool(300, 40, 20)
    state = session(texts)
    said = np.array(["kept" in text for text in texts])  # half of the finds
    say(state, np.flatnonzero(said), (0,), "import", "import", "")
    say(state, np.flatnonzero(~said), (1,), "import", "import", "")
    progress, advice = assessed(state)
    assert (progress.read, progress.unread, progress.recall, advice.advised) == (0, 300, None, False)
    assert "unverified label (300) count as unread" in advice.reason
    while not assessed(state)[1].advised:
        ranking = run_round(state, 10)
        answer(state, both(relevant), ranking.rows, ranking.reasons)
    assert assessed(state)[0].found >= 38 and assessed(state)[0].unread > 30


def test_a_batch_that_was_passed_over_may_hold_finds():
    state = read_down()
    state.unanswered = {196: 5, 197: 5}
    progress, advice = assessed(state)
    assert progress.recall.low == 10 / 12 and not advice.advised and "no answer (2)" in advice.reason
    assert set(run_round(state, 2).rows) == {196, 197}
    say(state, [196, 197], (1,))
    assert assessed(state)[1].advised


def test_queries_that_are_out_while_people_work_do_not_hold_the_stop():
    state = read_down()
    state.unanswered = {196: len(state.label_log), 197: len(state.label_log) - 2}
    assert assessed(state)[1].advised


@pytest.mark.parametrize("reason", [find.FIND, ""])
def test_a_discarded_answer_is_asked_again_before_any_stop(reason):
    state = session(["text"] * 400, find={"class": "relevant", "recall": 0.8})
    say(state, [398], (0,), "bob", reason=reason)
    say(state, [399, *range(30)], (0,))
    say(state, range(30, 380), (1,))
    assert assessed(state)[1].advised
    say(state, [398], (), "bob", "retract", "")
    assert assessed(state)[0].recall.low > 0.8 and not assessed(state)[1].advised
    assert run_round(state, 1).rows.tolist() == [398]


def test_labels_that_were_discarded_before_the_first_query_leave_no_trace():
    state = session(["text"] * 200)
    say(state, range(200), (1,), "bob", reason="")
    say(state, range(200), (), "bob", "retract", "")
    say(state, [199, *range(10)], (0,))
    say(state, range(10, 195), (1,))
    assert assessed(state)[1].advised


def test_second_opinions_that_were_passed_over_may_be_finds():
    state = read_down(overlap=2)
    say(state, [199, *range(13, 195)], (1,), "bob")
    assert assessed(state)[0].recall.low == 10 / 13


@pytest.mark.parametrize("seed", range(8))
def test_the_bound_holds_however_people_leave_skip_and_are_discarded(seed):
    """With a machine's labels, which miss a cluster of the finds, on a part of the pool."""
    rng = np.random.default_rng(seed)
    texts, relevant = pool(200, 30, 10, seed)
    state, held, kind = session(texts, "keptx1 keptx2"), {}, str(rng.choice(["import", "weak"]))
    for row in np.flatnonzero(rng.random(200) < rng.choice([0, 0.5, 1])):
        say(state, [row], (int("kept" not in texts[row]),), kind, kind, "")
    for turn in range(100):
        rows = run_round(state, 10, held).rows[len(held) :].tolist()
        state.unanswered |= {row: len(state.label_log) for row in rows if row not in state.unanswered}
        action = rng.choice(["answer", "leave", "skip", "discard"], p=[0.7, 0.15, 0.05, 0.1])
        if action == "leave" or turn == 1:
            held |= dict.fromkeys(rows, find.FIND)
            continue
        for row in rows:
            skip = action == "skip" and relevant[row]
            say(
                state,
                [row],
                () if skip else (int(not relevant[row]),),
                f"p{turn}",
                "skip" if skip else "label",
            )
            del state.unanswered[row]
        if action == "discard":
            gone = f"p{rng.integers(turn + 1)}"
            theirs = {event.row for event in state.label_log.events if event.annotator == gone}
            say(state, theirs, (), gone, "retract", "")
        if not rows:
            held = {}  # their leases end
        progress, advice = assessed(state)
        assert not progress.recall or progress.recall.low <= progress.found / 30
        if advice.advised or not (rows or state.unanswered):
            break
    assert advice.advised or state.label_log.skipped


def test_a_few_telling_words_outweigh_a_subject_that_the_finds_do_not_share(monkeypatch):
    """The finds are the reviews of any subject. The known ones are mostly on one subject."""
    texts, _ = pool(400, 0)
    on_subject = np.array([text.startswith("t1x") for text in texts])
    known = np.append(np.flatnonzero(on_subject)[:4], np.flatnonzero(~on_subject)[:4])
    relevant = np.isin(np.arange(400), known) | (np.arange(400) % 20 == 19)
    texts = [text + " review" * int(find) for text, find in zip(texts, relevant, strict=True)]

    def lead():
        state = session(texts)
        answer(state, both(relevant), np.union1d(known, np.arange(200, 300)[~relevant[200:300]]))
        scores = state.fit.model.scores(state.table.take(np.arange(100, 200)))[:, 0]
        return (scores[relevant[100:200]].mean() - scores.mean()) / scores.std()

    telling = lead()
    monkeypatch.setattr(balanced, "TELLING", 0)
    assert telling > lead() + 0.3
