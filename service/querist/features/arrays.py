"""Array types, their stored form, and randomness that depends only on the seed."""

import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

Ids = NDArray[np.int64]  # rows: a pool document's place in order of arrival
Mask = NDArray[np.bool_]
Floats = NDArray[np.floating[Any]]
Arrays = dict[str, NDArray[Any]]

NO_IDS: Ids = np.empty(0, np.int64)


def pack(arrays: Arrays) -> bytes:
    return safetensors.numpy.save({name: np.asarray(array, order="C") for name, array in arrays.items()})


def unpack(buffer: bytes) -> Arrays:
    return safetensors.numpy.load(buffer)


def nest(prefix: str, arrays: Arrays) -> Arrays:
    """Prefix the arrays' names, so that several objects can share one safetensors file."""
    return {f"{prefix}.{name}": array for name, array in arrays.items()}


def unnest(prefix: str, arrays: Arrays) -> Arrays:
    """The arrays that `nest` gave this prefix, under their own names."""
    prefix += "."
    return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}


def generator(seed: int, purpose: str, *counters: int) -> np.random.Generator:
    """A separate random generator for each use, so that no draw depends on an earlier one."""
    return np.random.default_rng([seed, zlib.crc32(purpose.encode()), *counters])


def lottery(seed: int, purpose: str, size: int) -> Floats:
    """A uniform random number for each row, which stays the same when the pool grows."""
    return generator(seed, purpose).random(size)


def grown(buffer: NDArray[Any], length: int, fill: int = 0) -> NDArray[Any]:
    """`buffer`, or a roomier copy if it is shorter than `length`; appending stays linear overall."""
    if len(buffer) >= length:
        return buffer
    larger = np.zeros((max(length, len(buffer) * 3 // 2), *buffer.shape[1:]), buffer.dtype)
    larger[: len(buffer)] = buffer
    if fill:
        larger[len(buffer) :] = fill
    return larger


def held_bytes(root: object, but: object = None) -> int:
    """The size of the arrays that `root` holds in attributes and containers. Shared ones count once."""
    seen, waiting, total = {id(but)}, [root], 0
    while waiting:
        if id(each := waiting.pop()) in seen:
            continue
        seen.add(id(each))
        if isinstance(each, np.ndarray):
            if isinstance(each.base, np.ndarray):
                waiting.append(each.base)
            else:
                total += each.nbytes
        elif isinstance(each, list | tuple):
            waiting += each
        elif isinstance(each, dict) or hasattr(each, "__dict__"):
            waiting += (each if isinstance(each, dict) else vars(each)).values()
    return total


def pack_names(names: Sequence[str]) -> NDArray[np.uint8]:
    return np.frombuffer("\0".join(names).encode(), np.uint8)


def unpack_names(packed: NDArray[np.uint8]) -> tuple[str, ...]:
    return tuple(filter(None, packed.tobytes().decode().split("\0")))
