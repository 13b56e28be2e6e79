"""Hashed terms of texts in any language. A term is a span of the normalised text."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, vstack

from querist.features.arrays import Arrays, Floats, Ids, Mask
from querist.features.columns import unit_rows
from querist.features.words import split_words

Hashes = NDArray[np.uint64]

READ = 8_000, 4_000  # characters at a text's start and end: more delay the first model of long texts
TERMS = 40_000  # the most frequent are kept; each adds 140 bytes to a model file
STRONGEST = 64  # terms a document; each costs 8 bytes of its row
STEM = 5  # characters: fewer join more forms of a word, and more unrelated words
PAIR_WEIGHT = 0.6  # beside a single word, since pairs are rarer and so overrated by idf
START = "\x02"  # stands before the first word, so that an opening word is a term of its own
_BASE = 0x9E3779B97F4A7C15
_ROW = np.uint64(0xD6E8FEB86659FD93)


def _ends(text: str, start: int, end: int) -> str:
    return text if len(text) <= start + end else f"{text[:start]} {text[len(text) - end :]}"


def normalise(text: str) -> str:
    """The text's words, each with a space on either side."""
    words = split_words(text)
    return " ".join(["", START, *words, ""]) if words else ""


@dataclass(frozen=True)
class Spans:
    """The terms of several normalised texts, laid end to end."""

    text: str
    rows: Ids
    starts: Ids
    ends: Ids
    hashes: Hashes
    pairs: Mask

    @classmethod
    def of(cls, texts: Sequence[str], read: tuple[int, int] = READ) -> Self:
        """Words, the stems of long words, and pairs of words."""
        texts = [normalise(_ends(text, *read)) for text in texts]
        text = "".join(texts)
        codes = np.frombuffer(text.encode("utf-32-le", "replace"), np.uint32)
        row = np.repeat(np.arange(len(texts)), [len(each) for each in texts])
        spaces = np.flatnonzero(codes == ord(" "))
        first, after = spaces[:-1] + 1, spaces[1:]
        words = (after > first) & (codes[first] != ord(START))
        long = after - first > STEM
        pairs = (after > first)[:-1] & (after > first)[1:]
        starts = np.concatenate([first[words], first[long], first[:-1][pairs]])
        ends = np.concatenate([after[words], first[long] + STEM, after[1:][pairs]])
        # A polynomial hash of every span at once, from running sums that wrap around.
        sums = np.cumsum(codes * np.full(len(codes), _BASE, np.uint64).cumprod())
        shift = np.full(len(codes), pow(_BASE, -1, 2**64), np.uint64).cumprod()
        hashes = (sums[ends - 1] - sums[starts - 1]) * shift[starts - 1]
        return cls(
            text, row[starts], starts, ends, hashes, np.arange(len(starts)) >= len(starts) - pairs.sum()
        )


@dataclass(frozen=True)
class Vocabulary:
    hashes: Hashes  # ascending
    weights: Floats
    read: tuple[int, int] = READ

    @classmethod
    def load(cls, arrays: Arrays) -> Self:
        start, end = map(int, arrays["read"])
        return cls(arrays["hashes"], arrays["weights"], (start, end))

    def arrays(self) -> Arrays:
        return {"hashes": self.hashes, "weights": self.weights, "read": np.array(self.read)}

    @classmethod
    def fit(cls, texts: Sequence[str], most: int = TERMS) -> Self:
        found, pairs = [], []
        for part in _chunks(texts):
            spans = Spans.of(part)
            _, once = np.unique(spans.hashes + spans.rows.astype(np.uint64) * _ROW, return_index=True)
            found.append(spans.hashes[once])
            pairs.append(spans.hashes[once[spans.pairs[once]]])
        hashes, documents = np.unique(np.concatenate(found), return_counts=True)
        kept = np.sort(np.argsort(-documents, kind="stable")[:most])
        kept = kept[documents[kept] >= (2 if len(texts) > 50 else 1)]
        weights = 1 + np.log((1 + len(texts)) / (1 + documents[kept]))
        weights[np.isin(hashes[kept], np.concatenate(pairs))] *= PAIR_WEIGHT
        return cls(hashes[kept], weights.astype(np.float32))

    def columns(self, hashes: Hashes) -> Ids:
        """The column of each term, or -1 if it is not in the vocabulary."""
        if not len(self.hashes):
            return np.full(len(hashes), -1)
        places = np.searchsorted(self.hashes, hashes) % len(self.hashes)
        return np.where(self.hashes[places] == hashes, places, -1)

    def weigh(self, texts: Sequence[str]) -> csr_array:
        """Sublinear tf-idf, in rows of unit length."""
        return self.weigh_with_coverage(texts)[0]

    def weigh_with_coverage(self, texts: Sequence[str]) -> tuple[csr_array, Floats]:
        """As `weigh`, with the share of each text's terms that are in the vocabulary."""
        rows, coverage = zip(*map(self._weighed, _chunks(texts)), strict=True)
        return unit_rows(vstack(rows, format="csr")), np.concatenate(coverage)

    def _weighed(self, texts: Sequence[str]) -> tuple[csr_array, Floats]:
        spans = Spans.of(texts, self.read)
        columns = self.columns(spans.hashes)
        known = columns >= 0
        places = spans.rows[known].astype(np.int32), columns[known].astype(np.int32)
        rows = csr_array((np.ones(known.sum(), np.float32), places), (len(texts), len(self.hashes)))
        rows.data = (1 + np.log(rows.data)) * self.weights[rows.indices]
        found, total = (np.bincount(each, minlength=len(texts)) for each in (places[0], spans.rows))
        return rows, found / np.maximum(total, 1)

    def terms(self, text: str) -> dict[str, int]:
        """The text's known terms, with their columns. A stem is shown with an asterisk."""
        spans = Spans.of([text], self.read)
        found = zip(spans.starts, spans.ends, self.columns(spans.hashes).tolist(), strict=True)
        return {
            spans.text[start:end] + ("" if spans.text[end] == " " else "*"): column
            for start, end, column in found
            if column >= 0 and spans.text[start] != START
        }


def strongest(terms: csr_array) -> csr_array:
    """Each row's heaviest terms, at unit length: a long document then costs a round no more than a short."""
    terms = terms.copy()
    for row in np.flatnonzero(np.diff(terms.indptr) > STRONGEST):
        values = terms.data[terms.indptr[row] : terms.indptr[row + 1]]
        values[np.argsort(-values, kind="stable")[STRONGEST:]] = 0
    terms.eliminate_zeros()
    return unit_rows(terms)


def _chunks(texts: Sequence[str]) -> list[Sequence[str]]:
    """The texts in one or more chunks, each small enough for the processor's cache."""
    return [texts[start : start + 256] for start in range(0, max(len(texts), 1), 256)]
