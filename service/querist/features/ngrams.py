"""Hashed terms of texts in any language. A term is a span of the normalised text."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from querist.arrays import Floats, Ids

Hashes = NDArray[np.uint64]

CHARACTERS = 4_000  # of a text that are read
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"  # a character is a word
_MARKS = "\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0966-\u0dff"  # vowel signs, which \w omits
_WORD = re.compile(rf"[^\W{_UNSPACED}]+(?:[{_MARKS}]+\w*)*|\S")
_BASE = 0x9E3779B97F4A7C15


def normalise(text: str) -> str:
    """Lower-case words and signs, each between spaces, after a mark for the start."""
    words = _WORD.findall(unicodedata.normalize("NFKC", text[:CHARACTERS]).lower())
    return " ".join([" \x02", *words, ""]) if words else ""


@dataclass(frozen=True)
class Spans:
    """Stretches of several normalised texts, laid end to end."""

    text: str
    rows: Ids
    starts: Ids
    hashes: Hashes
    ends: Ids

    @classmethod
    def of(cls, texts: Sequence[str]) -> Self:
        """Words and pairs of words."""
        texts = [normalise(text) for text in texts]
        text = "".join(texts)
        codes = np.frombuffer(text.encode("utf-32-le", "replace"), np.uint32)
        row = np.repeat(np.arange(len(texts)), [len(each) for each in texts])
        spaces = np.flatnonzero(codes == ord(" "))
        starts, ends = np.r_[spaces[:-1], spaces[:-2]], np.r_[spaces[1:], spaces[2:]]
        inside = row[starts] == row[ends]
        starts, ends = starts[inside], ends[inside] + 1
        # A polynomial hash of every span at once, from running sums that wrap around.
        sums = np.r_[np.uint64(0), np.cumsum(codes * np.full(len(codes), _BASE, np.uint64).cumprod())]
        shift = np.full(len(codes), pow(_BASE, -1, 2**64), np.uint64).cumprod()
        return cls(text, row[starts], starts, (sums[ends] - sums[starts]) * shift[starts], ends)


@dataclass(frozen=True)
class Vocabulary:
    hashes: Hashes  # ascending
    idf: Floats

    @classmethod
    def fit(cls, texts: Sequence[str], size: int) -> Self:
        spans = Spans.of(texts)
        hashes, columns = np.unique(spans.hashes, return_inverse=True)
        counts = csr_array((np.ones(len(columns)), (spans.rows, columns)), (len(texts), len(hashes)))
        documents = np.bincount(counts.indices, minlength=len(hashes))
        kept = np.sort(np.argsort(-documents, kind="stable")[:size])
        kept = kept[documents[kept] >= (2 if len(texts) > 50 else 1)]
        return cls(hashes[kept], (1 + np.log((1 + len(texts)) / (1 + documents[kept]))).astype(np.float32))

    def columns(self, hashes: Hashes) -> Ids:
        """-1 for unknown terms."""
        if not len(self.hashes):
            return np.full(len(hashes), -1)
        places = np.searchsorted(self.hashes, hashes) % len(self.hashes)
        return np.where(self.hashes[places] == hashes, places, -1)

    def weigh(self, texts: Sequence[str]) -> csr_array:
        """Sublinear tf-idf, in rows of unit length."""
        spans = Spans.of(texts)
        columns = self.columns(spans.hashes)
        known = columns >= 0
        places = spans.rows[known].astype(np.int32), columns[known].astype(np.int32)
        rows = csr_array((np.ones(known.sum(), np.float32), places), (len(texts), len(self.hashes)))
        rows.data = (1 + np.log(rows.data)) * self.idf[rows.indices]
        rows.data /= np.repeat(np.sqrt(rows.power(2).sum(axis=1)), np.diff(rows.indptr))
        return rows

    def terms(self, text: str) -> dict[str, int]:
        spans = Spans.of([text])
        found = zip(spans.starts, spans.ends, self.columns(spans.hashes).tolist(), strict=True)
        return {spans.text[a:b].strip(): c for a, b, c in found if c >= 0 and "\x02" not in spans.text[a:b]}
