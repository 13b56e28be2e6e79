"""Texts to counts of hashed word stems."""

import re
import unicodedata
import zlib
from collections import Counter
from collections.abc import Sequence

import numpy as np
import regex
from scipy.sparse import csr_array
from Stemmer import Stemmer

HASHES = 2**31 - 1
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_WORD = regex.compile(rf"(?V1)[[\p{{L}}\p{{M}}\p{{N}}]--[{_UNSPACED}]]{{2,}}|\p{{So}}")
_ASCII_WORD = re.compile(r"[a-z0-9]{2,}")  # the same, faster
_PAIR = regex.compile(rf"[{_UNSPACED}]{{1,2}}")


def words(text: str) -> list[str]:
    """Words and symbols such as emoji; in scripts that have no spaces, overlapping pairs of characters."""
    if text.isascii():
        return _ASCII_WORD.findall(text.lower())
    text = unicodedata.normalize("NFKC", text).lower()
    return [*_WORD.findall(text), *_PAIR.findall(text, overlapped=True)]


class TermHashes(dict[str, int]):
    """Word -> hash of its Porter stem, or -1 for an English stop word. For one thread."""

    def __init__(self, english: bool) -> None:
        from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

        super().__init__(dict.fromkeys(ENGLISH_STOP_WORDS if english else (), -1))
        self._stem = Stemmer("porter", 0).stemWord if english else str

    def __missing__(self, word: str) -> int:
        self[word] = zlib.crc32(self._stem(word).encode()) % HASHES
        return self[word]


def count_terms(texts: Sequence[str], english: bool) -> csr_array:
    """(texts, HASHES) counts."""
    hashes = TermHashes(english)
    indices: list[int] = []
    counts: list[int] = []
    ends = [0]
    for text in texts:
        terms = Counter(map(hashes.__getitem__, words(text)))
        del terms[-1]
        indices += terms
        counts += terms.values()
        ends.append(len(indices))
    return csr_array((np.array(counts, np.float64), indices, ends), shape=(len(texts), HASHES))
