"""The name of an encoder. It holds everything that changes the encoder's vectors."""

from dataclasses import dataclass
from typing import Self
from urllib.parse import parse_qsl, urlencode

import numpy as np
from numpy.typing import NDArray

ENDPOINT = "endpoint:"  # + a name: the source of an encoder that a server runs
PASSAGE = 128  # tokens that are encoded together; attention makes a longer passage dearer for each token
# The views: the publisher's own vector, the first words, the mean of a middle layer, and the last passage.
POOLED, OPENING, MIDDLE, ENDING = "pooled", "opening", "middle", "ending"
# Their relative widths. A dimension costs Redis a byte, and half of the middle layer's do nearly as well.
WIDTHS = {POOLED: 2, OPENING: 2, MIDDLE: 1, ENDING: 2}


@dataclass(frozen=True)
class EncoderSpec:
    """Written as `source@revision?digest=...&tokens=128&views=pooled,opening&prefix=...`."""

    source: str  # a Hugging Face repository, a folder, or an endpoint
    revision: str = ""  # the repository's commit
    digest: str = ""  # of the model's files. Only names from format 1 have none
    tokens: int = PASSAGE  # the most that are read of a text
    views: tuple[str, ...] = (POOLED,)
    prefix: str = ""  # put before each passage
    floats: str = ""  # the parts of the graph that are not in 8 bits: a key of bert.FLOAT_PARTS
    output: str = ""  # of an ONNX file that pools its token states itself

    @classmethod
    def parse(cls, name: str) -> Self:
        place, pinned, query = name.rpartition("?digest=")
        if not pinned:
            return cls(name)
        options = dict(parse_qsl(f"digest={query}", keep_blank_values=True))
        source, _, revision = place.partition("@") if place.startswith(ENDPOINT) else place.rpartition("@")
        views = tuple(options["views"].split(","))
        rare = options.get("floats", ""), options.get("output", "")
        return cls(
            source, revision, options["digest"], int(options["tokens"]), views, options["prefix"], *rare
        )

    @property
    def remote(self) -> bool:
        return self.source.startswith(ENDPOINT)

    def split(self, embeddings: NDArray[np.int8]) -> dict[str, NDArray[np.int8]]:
        """The columns of each view."""
        ends = np.cumsum([WIDTHS[view] for view in self.views])
        return dict(
            zip(self.views, np.hsplit(embeddings, ends[:-1] * embeddings.shape[1] // ends[-1]), strict=True)
        )

    def __str__(self) -> str:
        if not self.digest:
            return self.source
        options = {"digest": self.digest, "tokens": self.tokens, "views": ",".join(self.views)}
        options["prefix"] = self.prefix
        options |= {name: value for name in ("floats", "output") if (value := getattr(self, name))}
        return f"{self.source}@{self.revision}?{urlencode(options, safe=',:')}"
