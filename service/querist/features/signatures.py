"""Signature files (Faloutsos and Christodoulakis, 1984): which texts may contain a string.

A text's signature has a bit set for each of its runs of 3 and 4 bytes. A block of signatures is stored bit by
bit, so a search reads only the slices of its own runs.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

BLOCK = 1_024  # texts
SLICE_BYTES = BLOCK // 8
# Bits of a signature for each byte of the block's mean text: more lets fewer texts through in vain, and costs
# memory.
BITS_A_BYTE, FEWEST_BITS, MOST_BITS = 3, 256, 8_192


def runs(words: Sequence[str]) -> list[int]:
    """The hashes that every text with all these words has."""
    return sorted({each for word in words for part in _hashes(_bytes(word)) for each in part.tolist()})


def block_of(texts: Sequence[str]) -> bytes:
    """The signatures of BLOCK texts. Slice `hash % slices` has a bit for each text, the first one highest."""
    encoded = [_bytes(text) for text in texts]
    bits = int(np.clip(BITS_A_BYTE * sum(map(len, encoded)) // BLOCK, FEWEST_BITS, MOST_BITS))
    signatures = np.zeros((BLOCK, bits), np.bool_)
    for signature, text in zip(signatures, encoded, strict=True):
        for hashes in _hashes(text):
            signature[hashes % bits] = True
    return np.packbits(signatures.T, axis=1).tobytes()


def _bytes(text: str) -> bytes:
    return text.casefold().encode(errors="replace")


def _hashes(text: bytes) -> tuple[NDArray[Any], NDArray[Any]]:
    codes = np.frombuffer(text, np.uint8).astype(np.uint32)
    threes = codes[:-2] << 16 | codes[1:-1] << 8 | codes[2:]
    fours = threes[:-1] << 8 | codes[3:]
    return threes * np.uint32(0x9E3779B1) >> 8, fours * np.uint32(0x85EBCA6B) >> 8
