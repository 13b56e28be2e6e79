"""An endpoint as an encoder. Probe texts go with every batch, and show when its model has changed."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from hashlib import shake_128

import numpy as np
from more_itertools import chunked
from numpy.typing import NDArray

from querist.endpoints.credentials import plain_address
from querist.endpoints.embeddings import embed
from querist.endpoints.server import Server
from querist.errors import Unavailable
from querist.features.arrays import Floats
from querist.features.encoder_spec import ENDPOINT, EncoderSpec
from querist.features.matrix import quantise, unit

PROBES = "The parcel came two days late.", "Wie hoch ist der Berg?", "7 kg of red apples"
TOKENS = 512  # that are read of a text, unless the session says otherwise
CHARACTERS_PER_TOKEN = 4  # the server's tokenizer is unknown here
BATCH, AT_ONCE = 29, 5  # texts in a call, which makes 32 with the probes; calls side by side
# A fingerprint has the signs of random projections of the probes' vectors. Servers round differently from
# call to call, so some signs may differ: 16 of 256 is a cosine of about 0.98.
BITS, TOLERATED_BITS = 256, 16


def _outside_the_service(name: str) -> Server:
    raise Unavailable(
        f"The endpoint {name!r} is known only to the service that it is registered with. For a model file, "
        'give its address, as in `load_model(path, encoder="http://localhost:8080/v1")`.'
    )


class Directory:
    """Where this process looks endpoints up."""

    registered: Callable[[str], Server] = staticmethod(_outside_the_service)  # workers read Redis instead
    given: dict[str, Server] = {}  # noqa: RUF012  (to `load_model`: a file alone cannot name an address)

    @classmethod
    def server(cls, source: str) -> Server:
        return cls.given.get(source) or cls.registered(source.removeprefix(ENDPOINT))


class RemoteEncoder:
    """The spec's revision is the model's name. Its digest is the vectors' width and their fingerprint."""

    def __init__(self, spec: EncoderSpec) -> None:
        self.spec = spec
        width, _, fingerprint = spec.digest.partition("-")
        self.dimensions, self._fingerprint = int(width), int(fingerprint, 16)

    def encode(self, texts: Sequence[str]) -> NDArray[np.int8]:
        if not len(texts):
            return np.empty((0, self.dimensions), np.int8)
        server, reach = Directory.server(self.spec.source), CHARACTERS_PER_TOKEN * self.spec.tokens
        batches = chunked((self.spec.prefix + text[:reach] for text in texts), BATCH)
        with ThreadPoolExecutor(AT_ONCE) as threads:
            return np.vstack(list(threads.map(lambda batch: self.checked(server, batch), batches)))

    def checked(self, server: Server, texts: Sequence[str]) -> NDArray[np.int8]:
        """The texts' vectors, if the server still has the model that was pinned."""
        vectors, probes = np.split(embed(server, [*texts, *PROBES]), [len(texts)])
        differing = (_fingerprint(probes) ^ self._fingerprint).bit_count()
        if probes.shape[1] != self.dimensions or differing > TOLERATED_BITS:
            raise Unavailable(
                f"The model behind the endpoint {server.name!r} is not the one that the features were made "
                "with, or its vectors change from batch to batch. Put that one back, or register the new one "
                "under another name and use it in `features`."
            )
        return quantise(vectors)[0]


def pin_endpoint(source: str) -> EncoderSpec:
    server = Directory.server(source)
    probes = embed(server, PROBES)
    return EncoderSpec(source, server.model, f"{probes.shape[1]}-{_fingerprint(probes):x}", TOKENS)


def served_at(spec: EncoderSpec, url: str, key: str) -> EncoderSpec:
    """The same encoder at this address, for a process outside the service."""
    server = Server(spec.source.removeprefix(ENDPOINT), plain_address(url, "encoder"), spec.revision, key)
    RemoteEncoder(spec).checked(server, [])
    Directory.given[source := f"{spec.source}.{len(Directory.given)}"] = server
    return replace(spec, source=source)


def _fingerprint(probes: Floats) -> int:
    """Of the probes' differences, since some models give all texts nearly the same direction."""
    differences = np.diff(unit(probes), axis=0).ravel()
    coins = np.frombuffer(shake_128(b"querist").digest(BITS * len(differences) // 8), np.uint8)
    directions = np.unpackbits(coins).reshape(BITS, -1).astype(np.float32) - 0.5
    return int.from_bytes(np.packbits(directions @ differences > 0).tobytes())
