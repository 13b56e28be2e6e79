"""The papers' corpora, from the `raw` folder of the data."""

import csv
import gzip
import json
from collections import Counter
from functools import cache
from pathlib import Path
from typing import Any

from querist.lab.corpus import Corpus
from querist.sessions.documents import Document

NEWSGROUPS = {
    "AR": ("alt.atheism", "talk.religion.misc"),
    "GX": ("comp.graphics", "comp.windows.x"),
    "WH": ("comp.os.ms-windows.misc", "comp.sys.ibm.pc.hardware"),
    "BC": ("rec.sport.baseball", "sci.crypt"),
}
OTHER_NEWSGROUPS = {  # share no group with the above
    "politics": ("talk.politics.guns", "talk.politics.misc"),
    "hardware": ("comp.sys.mac.hardware", "sci.electronics"),
    "vehicles": ("rec.autos", "rec.motorcycles"),
    "far apart": ("rec.sport.hockey", "sci.med"),
}


@cache
def records(data: Path, name: str) -> list[dict[str, Any]]:
    folder = data / "raw" if (data / "raw").is_dir() else data
    with gzip.open(next(folder.glob(f"{name}.*.gz")), "rt", encoding="utf-8") as file:
        return list(csv.DictReader(file) if ".csv" in file.name else map(json.loads, file))


def newsgroups(data: Path, problem: str) -> Corpus:
    groups = (NEWSGROUPS | OTHER_NEWSGROUPS)[problem]
    posts = (post for post in records(data, "20ng") if post["label"] in groups)
    return Corpus.of([Document(text=post["text"], label=post["label"]) for post in posts])


def r10(data: Path) -> Corpus:
    """The ten commonest topics of Reuters-21578, in the ModApte split."""
    stories = records(data, "reuters")
    sizes = Counter(topic for story in stories if story["split"] == "train" for topic in story["labels"])
    topics = dict(sizes.most_common(10))
    return Corpus.of(
        [
            Document(
                text=story["text"],
                label=[topic for topic in story["labels"] if topic in topics],
                role="test" if story["split"] == "test" else "pool",
            )
            for story in stories
        ]
    )


def numeric(data: Path, name: str) -> Corpus:
    """Spambase or Internet Advertisements, less the rows with missing values."""
    rows = [[*row.values()] for row in records(data, name) if all(row.values())]
    return Corpus.of([Document(vector=list(map(float, values)), label=label) for *values, label in rows])
