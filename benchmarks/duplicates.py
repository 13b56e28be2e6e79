"""Joining references into papers: agreement with bib-dedupe on real exports, and speed on generated ones.

PYTHONPATH=tests python benchmarks/duplicates.py agreement FOLDER [--peer PYTHON]
PYTHONPATH=tests python benchmarks/duplicates.py speed [--records 50000] [--peer PYTHON]
FOLDER holds exports of one search. PYTHON is an interpreter that has bib-dedupe. `speed` starts a service.
"""

import argparse
import json
import random
import string
import subprocess
import tempfile
import time
from collections import defaultdict
from dataclasses import replace
from itertools import accumulate
from pathlib import Path

from harness import Service, Session, ok
from querist.formats import read_bytes, read_file
from querist.sessions.joining import join
from querist.sessions.references import Reference

PEER = """
import json, sys, time
import pandas
from bib_dedupe.bib_dedupe import block, cluster, match, prep
records, started = pandas.DataFrame(json.load(open(sys.argv[1]))), time.perf_counter()
groups = cluster(match(block(prep(records, verbosity_level=0), verbosity_level=0), verbosity_level=0))
json.dump([groups, time.perf_counter() - started], open(sys.argv[1], "w"))
"""


def stored(file):
    pairs = zip(file.documents, file.placements, strict=True)
    return [{"text": each.text, "metadata": each.metadata or {}, "placement": at} for each, at in pairs]


def peer_heads(python, documents):
    """Each record's paper according to bib-dedupe, which gets every field that it can use; and its time."""

    def record(index, document):
        reference, fields = Reference.of(document), document["metadata"]
        return {
            **{"ID": str(index), "ENTRYTYPE": "article", "title": reference.title, "doi": reference.doi},
            **{"author": reference.authors.replace("; ", " and "), "year": str(reference.year or "")},
            **{name: fields.get(name, "") for name in ("journal", "volume", "number")},
            "pages": "--".join(fields[name] for name in ("start_page", "end_page") if name in fields),
            "abstract": reference.abstract,
        }

    with tempfile.NamedTemporaryFile("w") as file:
        json.dump([record(*each) for each in enumerate(documents)], file)
        file.flush()
        subprocess.run([python, "-c", PEER, file.name], check=True, capture_output=True)
        groups, seconds = json.loads(Path(file.name).read_text())
    heads = {int(id): int(group[0]) for group in groups for id in group}
    return [heads.get(index, index) for index in range(len(documents))], seconds


def agreeing(one, other):
    """The share of records whose paper has exactly the same records under both groupings."""

    def companions(heads):
        groups = defaultdict(set)
        for index, head in enumerate(heads):
            groups[head].add(index)
        return [groups[head] for head in heads]

    return sum(a == b for a, b in zip(companions(one), companions(other), strict=True)) / len(one)


def agreement(folder, peer):
    files = {path.name: stored(read_file(path)) for path in sorted(Path(folder).iterdir())}
    documents = [each for file in files.values() for each in file]
    theirs = peer_heads(peer, documents)[0] if peer else None
    print(f"{len(documents)} records" + (f", {len(set(theirs))} papers for bib-dedupe" if peer else ""))
    print("| DOIs removed from | Papers | Doubtful pairs | Joins of different DOIs | Agreement |")
    dois = [Reference.of(each).doi for each in documents]
    for title, stripped in {"none": [], **{name: [name] for name in files}, "all": list(files)}.items():
        references = [
            replace(Reference.of(each), doi="", pmid="") if name in stripped else Reference.of(each)
            for name, file in files.items()
            for each in file
        ]
        heads, doubts = join(references)
        with_doi = {pair for pair in zip(heads, dois, strict=True) if pair[1]}
        mixed = len(with_doi) - len(dict(with_doi))
        share = f"{agreeing(heads, theirs):.1%}" if peer else ""
        print(f"| {title} | {len(set(heads))} | {len(doubts)} | {mixed} | {share} |")


def generated(records, seed=0):
    """Three databases' RIS files, which overlap and differ in style, and the number of papers in them."""
    rng = random.Random(seed)
    words = ["".join(rng.choices(string.ascii_lowercase, k=rng.randint(3, 11))) for _ in range(20_000)]
    weights = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))
    files, papers = [[], [], []], 0

    def drawn(count):
        return rng.choices(words, cum_weights=weights, k=count)

    while (left := records - sum(map(len, files))) > 0:
        papers += 1
        title = " ".join(drawn(rng.randint(6, 14))) + rng.choice(
            ["", "", "", ": a randomised controlled trial"]
        )
        abstract, authors, year = " ".join(drawn(180)), drawn(rng.randint(1, 6)), rng.randint(2000, 2025)
        for database in rng.sample(range(3), min(left, rng.randint(1, 3))):
            fields = [("TY", "JOUR"), ("TI", [title, title.upper(), f"{title}."][database]), ("PY", year)]
            fields += [("AU", name.title() + [", Ann", " A", ", A."][database]) for name in authors]
            fields += [("AB", abstract + ["", " (c) The Publisher.", ""][database]), ("DB", database)]
            fields += [("DO", f"10.5555/{papers}")] * (rng.random() < 0.7)
            files[database].append("".join(f"{tag}  - {value}\n" for tag, value in [*fields, ("ER", "")]))
    return ["\n".join(file).encode() for file in files], papers


def speed(records, peer):
    files, papers = generated(records)
    documents = [each for file in files for each in stored(read_bytes(file))]
    started = time.process_time()
    heads, doubts = join(list(map(Reference.of, documents)))
    print(f"{records:,} records of {papers:,} papers")
    print(f"Joining: {time.process_time() - started:.1f} s, {len(set(heads)):,} papers, {len(doubts)} doubts")
    with tempfile.TemporaryDirectory() as folder, Service(Path(folder)) as service:
        session, started = Session(service.api, "review"), time.perf_counter()
        for number, file in enumerate(files):
            ok(service.api.post(f"{session.path}/documents?filename={number}.ris", content=file))
        seconds, (api,) = time.perf_counter() - started, service.children("querist_api")
        used = sum(api.cpu_times()[:4])  # with its readers, and its start
        print(
            f"Three uploads: {seconds:.1f} s ({used:.1f} s of API CPU), {session.status()['pool']:,} papers"
        )
    if peer:
        heads, seconds = peer_heads(peer, documents)
        print(f"bib-dedupe: {seconds:.1f} s, {len(set(heads)):,} papers")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["agreement", "speed"])
    parser.add_argument("folder", nargs="?")
    parser.add_argument("--records", type=int, default=50_000)
    parser.add_argument("--peer")
    given = parser.parse_args()
    agreement(given.folder, given.peer) if given.what == "agreement" else speed(given.records, given.peer)
