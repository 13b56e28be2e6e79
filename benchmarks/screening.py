"""Measures the setting `find`. docs/screening.md has the results and describes each part.

python benchmarks/screening.py reviews DATA/screening screening_peers.json [--asreview] [--cache FOLDER]
python benchmarks/screening.py needles DATA/raw [--no-encoders]
python benchmarks/screening.py pools
python benchmarks/screening.py orders
"""

import gzip
import json
import time
import zlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import click
import numpy as np
from numpy.random import Generator
from scipy.stats import gmean

from querist.engine.methods import resolve
from querist.engine.state import RoundState
from querist.features.arrays import Ids, Mask
from querist.features.encoder import load_encoder
from querist.features.transform import Inputs
from querist.lab.prepare import Prepared, encoders_for, prepare
from querist.lab.screening import run_search
from querist.lab.session import answer, rounds
from querist.quality.search.recall import likely_missed, most_missed
from querist.quality.search.screening import assess_search
from querist.sessions.settings import SessionSettings

FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
BATCH, RECALL = 10, 0.95
ENCODED: dict[str, dict[str, np.ndarray]] = {}  # by encoder, then by text
cache_option = click.option("--cache", type=FOLDER, help="Keeps embeddings between runs.")
no_encoders_option = click.option("--no-encoders", is_flag=True, help="Terms alone, as before encoding ends.")


@click.group()
def main() -> None:
    pass


def read(path: Path) -> list[dict[str, Any]]:
    with gzip.open(path) as file:
        return [json.loads(line) for line in file]


def settings_for(description: str = "", seed: int = 0) -> SessionSettings:
    classes = [{"name": "relevant", "description": description}, "irrelevant"]
    return SessionSettings.model_validate({"classes": classes, "find": "relevant", "seed": seed})


def encode_new(name: str, texts: Sequence[str]) -> np.ndarray:
    """The pools of `needles` share most of their texts."""
    known = ENCODED.setdefault(name, {})
    new = list({text for text in texts if text not in known})
    known.update(zip(new, load_encoder(name).encode(new), strict=True))
    return np.array([known[text] for text in texts])


def features(
    settings: SessionSettings, texts: Sequence[str], no_encoders: bool, cache: Path | None = None
) -> Prepared:
    featurizer, embeddings = resolve(settings).featurizer, {}
    for name in () if no_encoders else encoders_for(featurizer, Inputs(texts), settings.seed):
        file = cache and cache / f"screening-{zlib.crc32(json.dumps([name, texts]).encode())}.npy"
        embeddings[name] = np.load(file) if file and file.exists() else encode_new(name, texts)
        if file:
            np.save(file, embeddings[name])
    return prepare(settings, featurizer, Inputs(texts, embeddings))


def begin(settings: SessionSettings, prepared: Prepared) -> RoundState:
    return RoundState.begin(
        settings, resolve(settings), prepared.table, prepared.names, len(prepared.table.rows)
    )


def search(state: RoundState, relevant: Mask, known: Ids) -> dict[str, float]:
    """Documents read to the recall, and under each bound until the stop, with the recall there."""
    result = run_search(state, relevant, BATCH, known)
    assert result.to_recall and result.stop and state.settings.find
    find = state.settings.find.model_copy(update={"bound": "curve"})
    by_curve = replace(state, settings=state.settings.model_copy(update={"find": find}))
    stop = next(seq for seq in state.label_log.steps if assess_search(by_curve, seq)[1].advised)
    recalls = result.finds.cumsum() / result.relevant
    estimates = [(seq, assess_search(state, seq)[0].recall) for seq in state.label_log.steps[::3]]
    errors = [
        abs(recall.estimate - recalls[seq - 1])
        for seq, recall in estimates
        if recall and recalls[seq - 1] >= 0.8
    ]
    return {
        "read": result.to_recall,
        "test": result.stop,
        "test recall": recalls[result.stop - 1],
        "curve": stop,
        "curve recall": recalls[stop - 1],
        "estimate error": float(np.mean(errors)) if errors else np.nan,
    }


def asreview_counts(records: list[dict[str, Any]], relevant: Mask, known: Ids) -> tuple[int, int]:
    """ASReview's default model: the records read to the recall, and until buscarpy's test stops."""
    import asreview
    import pandas
    from asreview.models.models import get_ai_config
    from buscarpy import calculate_h0

    cycle = asreview.ActiveLearningCycle.from_meta(get_ai_config("elas_u4")["value"])
    table, order = cycle.transform(pandas.DataFrame(records)), known
    while len(order) < len(records):
        cycle.fit(table[order], relevant[order].astype(int))
        unread = np.setdiff1d(np.arange(len(records)), order)
        order = np.append(order, unread[cycle.rank(table[unread])[:BATCH]])
    finds = relevant[order].astype(int)
    reached = int((finds.cumsum() / finds.sum() >= RECALL).argmax()) + 1
    looks = range(len(known) + BATCH, len(order), BATCH)
    stops = (n for n in looks if (p := calculate_h0(finds[:n], len(order), RECALL)) is not None and p < 0.05)
    return reached, next(stops, len(order))


@main.command()
@click.argument("folder", type=FOLDER)
@click.argument("peers", type=click.File())
@click.option("--asreview", is_flag=True, help="Run ASReview too, in place of its counts in PEERS.")
@cache_option
@no_encoders_option
def reviews(folder: Path, peers: Any, asreview: bool, cache: Path | None, no_encoders: bool) -> None:
    """Systematic reviews, from each pair of starting records in PEERS."""
    ratios, runs = [], []
    print("review, records, finds | to recall: ours, ASReview | stop: test, curve, ASReview | lowest recalls")
    for name, peer in json.load(peers).items():
        records = read(folder / f"{name}.jsonl.gz")
        texts = [f"{record['title']}\n\n{record['abstract']}".strip() for record in records]
        relevant = np.array([record["label"] == "relevant" for record in records])
        rows = {record["id"]: row for row, record in enumerate(records)}
        starts = [np.array([rows[each] for each in pair]) for pair in peer["starts"]]
        prepared = features(settings_for(peer["topic"]), texts, no_encoders, cache)
        ours = [
            search(begin(settings_for(peer["topic"], seed), prepared), relevant, known)
            for seed, known in enumerate(starts)
        ]
        counts = list(zip(peer["asreview"], peer["asreview_stop"], strict=True))
        if asreview:
            counts = [asreview_counts(records, relevant, known) for known in starts]
        their_read, their_stop = np.mean(counts, axis=0)
        our_read, test, curve = (np.mean([run[key] for run in ours]) for key in ("read", "test", "curve"))
        ratios.append([our_read / their_read, test / their_stop, curve / their_stop])
        runs += ours
        print(
            f"{name:17}{len(texts):5}{relevant.sum():4} |"
            f"{our_read:5.0f}{their_read:5.0f} {ratios[-1][0]:.2f} |"
            f"{test:5.0f}{curve:5.0f}{their_stop:5.0f} |",
            *(f"{min(run[key] for run in ours):.3f}" for key in ("test recall", "curve recall")),
            flush=True,
        )
    print(
        "Over ASReview: {:.2f} to the recall; stops {:.2f} (test) and {:.2f} (curve)".format(*gmean(ratios))
    )
    print(_reached(runs))


def _reached(runs: list[dict[str, float]]) -> str:
    test, curve = (sum(run[f"{bound} recall"] >= RECALL for run in runs) for bound in ("test", "curve"))
    error = np.nanmean([run["estimate error"] for run in runs])
    return f"Recall reached in {test} (test) and {curve} (curve) of {len(runs)}; estimate off by {error:.3f}"


@main.command()
@click.argument("folder", type=FOLDER)
@click.option("--size", default=100_000, help="Film reviews.")
@click.option("--topic", "topics", multiple=True, default=["rec.sport.hockey", "sci.med", "sci.space"])
@cache_option
@no_encoders_option
def needles(folder: Path, size: int, topics: list[str], cache: Path | None, no_encoders: bool) -> None:
    """60 newsgroup posts on one topic among film reviews: one example, then 150 queries, one a round."""
    films = [each["text"] for each in read(folder / "imdb_100k.jsonl.gz")[:size]]
    posts = read(folder / "20ng.jsonl.gz")
    for topic in topics:
        texts = films + [post["text"] for post in posts if post["label"] == topic][:60]
        order = np.random.default_rng(0).permutation(len(texts))
        relevant, settings = order >= len(films), settings_for()
        state = begin(settings, features(settings, [texts[row] for row in order], no_encoders, cache))
        targets = np.column_stack([relevant, ~relevant])
        answer(state, targets, np.flatnonzero(relevant)[:1])
        found, times = 1, [time.process_time()]
        for rows in rounds(state, targets, 151, 1):
            found += relevant[rows].sum()
            times.append(time.process_time())
        median, slow = 1000 * np.quantile(np.diff(times), [0.5, 0.95])
        print(
            f"{topic}: {found} of 60; a round takes {median:.0f} ms of CPU, 95% under {slow:.0f}", flush=True
        )


def synthetic_pool(kind: str, rng: Generator, size: int = 1000, finds: int = 60) -> tuple[list[str], Mask]:
    """Texts on 20 topics, each with a few words of the finds. A sixth of the finds are of this `kind`."""

    def text(*vocabularies: str) -> str:
        words = zip(rng.choice(vocabularies, 40), 40 * rng.random(40) ** 2, strict=True)
        return " ".join(f"{vocabulary}x{int(word)}" for vocabulary, word in words)

    def other() -> str:
        return text("w", "w", *[f"t{rng.integers(20)}"] * 3, "t0", "find")

    odd = {
        "plain": lambda: text("w", "t0", "find"),
        "hidden cluster": lambda: text("w", "hidden"),  # shares no topic with the other finds
        "disguised cluster": lambda: text(
            "t7", "hidden"
        ),  # has none of their words, and those of a rejected topic
        "scattered": other,  # nothing gives them away
    }[kind]
    texts = [text("w", "t0", "find") for _ in range(finds - finds // 6)] + [odd() for _ in range(finds // 6)]
    texts += [other() for _ in range(size - finds)]
    order = rng.permutation(size)
    return [texts[row] for row in order], order < finds


@main.command()
@click.option("--runs", default=20)
def pools(runs: int) -> None:
    """Whole sessions on generated texts, from one usual find and ten rejected texts on topic 7."""
    for kind in ("plain", "hidden cluster", "disguised cluster", "scattered"):
        results = []
        for seed in range(runs):
            texts, relevant = synthetic_pool(kind, np.random.default_rng(seed))
            settings = settings_for(seed=seed)
            usual = [row for row, text in enumerate(texts) if relevant[row] and text.count("findx") > 10]
            rejected = [row for row, text in enumerate(texts) if "t7x" in text and not relevant[row]]
            known = np.array(usual[:1] + rejected[:10])
            results.append(search(begin(settings, features(settings, texts, True)), relevant, known))
        means = ", ".join(
            f"{key} {np.mean([run[key] for run in results]):.0f}" for key in ("read", "test", "curve")
        )
        print(f"{kind}: {means} of 1000. {_reached(results)}", flush=True)


@main.command()
@click.option("--runs", default=400)
def orders(runs: int, size: int = 3000) -> None:
    """The bounds alone, tried after every label. Some finds come first, and the others in random order."""
    rng = np.random.default_rng(0)
    for total, scattered in (19, 1), (39, 2), (60, 9), (200, 20), (400, 28), (400, 40), (19, 19), (400, 400):
        early = np.zeros(2)
        for _ in range(runs):
            scores = rng.normal(size=size) + 4 * (np.arange(size) < total - scattered)
            finds = np.argsort(-scores) < total
            # A bound is lowest just before a find, so those are the moments to try.
            moments = np.flatnonzero(finds)[: int(np.ceil(RECALL * total - 1e-9))][-8:]
            seen = [
                (finds[:read], size - read, finds[:read].sum() * (1 / RECALL - 1) + 1e-9) for read in moments
            ]
            test = any(most_missed(order, unread, 0.95) <= spare for order, unread, spare in seen)
            early += (
                test,
                test or any(likely_missed(order, unread, 0.95) <= spare for order, unread, spare in seen),
            )
        test_share, curve_share = early / runs
        print(
            f"{total} finds, {scattered} random: early in {test_share:.1%} (test), {curve_share:.1%} (curve)"
        )


if __name__ == "__main__":
    main()
