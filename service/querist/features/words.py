"""Splits texts into words, in any script.

Stored models hold hashes of these words, so a change here changes their predictions.
"""

import re
import unicodedata
import zlib
from collections import Counter
from collections.abc import Sequence

import numpy as np
import regex
from scipy.sparse import csr_array
from Stemmer import Stemmer

from querist.features.stop_words import ENGLISH_STOP_WORDS

HASHES = 2**31 - 1
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_WORD = regex.compile(rf"(?V1)[[\p{{L}}\p{{M}}\p{{N}}]--[{_UNSPACED}]]{{2,}}|\p{{So}}")
_ASCII_WORD = re.compile(r"[a-z0-9]{2,}")  # the same, faster
_PAIR = regex.compile(rf"[{_UNSPACED}]{{1,2}}")
# For `re`, which is several times as fast as `regex` but knows no scripts: their blocks, and vowel signs.
_BLOCKS = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_MARKS = "\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0966-\u0dff"
_TOKEN = re.compile(rf"[^\W{_BLOCKS}]+(?:[{_MARKS}]+\w*)*|\S")


def lower(text: str) -> str:
    return unicodedata.normalize("NFKC", text).lower()


def split_words(text: str) -> list[str]:
    """Every word and sign, in order, for n-grams. In scripts without spaces a character is a word."""
    return _TOKEN.findall(lower(text))


def words(text: str) -> list[str]:
    """For a bag of words: no signs but emoji, no single letters, and without spaces, pairs of characters."""
    text = lower(text)
    if text.isascii():
        return _ASCII_WORD.findall(text)
    return [*_WORD.findall(text), *_PAIR.findall(text, overlapped=True)]


class TermHashes(dict[str, int]):
    """Word -> hash of its Porter stem, or -1 for an English stop word. For one thread."""

    def __init__(self, english: bool) -> None:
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
