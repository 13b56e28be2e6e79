"""The name of an encoder. It holds everything that changes the encoder's vectors."""

from dataclasses import dataclass
from typing import Self
from urllib.parse import parse_qsl, urlencode

PASSAGE = 128  # tokens that are encoded together; attention makes a longer passage dearer for each token
POOLED, OPENING, ENDING = "pooled", "opening", "ending"


@dataclass(frozen=True)
class EncoderSpec:
    """Written as `source@revision?digest=...&tokens=128&views=pooled,opening&prefix=...`."""

    source: str  # a Hugging Face repository, or a folder
    revision: str = ""  # the repository's commit
    digest: str = ""  # of the model's files. Only names from format 1 have none
    tokens: int = PASSAGE  # the most that are read of a text
    views: tuple[str, ...] = (POOLED,)
    prefix: str = ""  # put before each passage

    @classmethod
    def parse(cls, name: str) -> Self:
        place, pinned, query = name.rpartition("?digest=")
        if not pinned:
            return cls(name)
        options = dict(parse_qsl(f"digest={query}", keep_blank_values=True))
        source, _, revision = place.rpartition("@")
        views = tuple(options["views"].split(","))
        return cls(source, revision, options["digest"], int(options["tokens"]), views, options["prefix"])

    def __str__(self) -> str:
        if not self.digest:
            return self.source
        options = {"digest": self.digest, "tokens": self.tokens, "views": ",".join(self.views)}
        return f"{self.source}@{self.revision}?{urlencode(options | {'prefix': self.prefix}, safe=',:')}"
