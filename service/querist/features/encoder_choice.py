"""Picks and pins a pool's encoders, by its languages, the length of its texts and its size."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from querist.errors import Invalid
from querist.features.encoder import DEFAULT_ENCODER, FORMAT_1_REVISION
from querist.features.encoder_check import floats_needed, pooled_output, publishers_prefix
from querist.features.encoder_files import SAFETENSORS, EncoderFiles, loading
from querist.features.encoder_spec import ENDING, ENDPOINT, MIDDLE, OPENING, PASSAGE, POOLED, EncoderSpec
from querist.features.remote_encoder import pin_endpoint, served_at

QUICK = "sentence-transformers/all-MiniLM-L6-v2"
ENGLISH = "intfloat/e5-small-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
REVISIONS = {
    QUICK: "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    ENGLISH: "ffb93f3bd4047442299a41ebb6fa998a38507c52",
    MULTILINGUAL: "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
    DEFAULT_ENCODER: FORMAT_1_REVISION,
}
# The start of the SHA-256 of their weights, by which a copy in any folder is known. They run in 8 bits.
DEFAULT_WEIGHTS = {"53aa51172d142c89": QUICK, "45bfa60070649aae": ENGLISH, "eaa086f0ffee582a": MULTILINGUAL}

SAMPLE = 400  # texts whose language is identified
# Shares of texts in other languages. English corpora measure up to 0.015, and others from 0.8.
MIXED_FROM, FOREIGN_FROM = 0.05, 0.6
LONG_BYTES = 600  # of UTF-8: about one passage
LONG_SHARE = 0.05  # with more long texts than this, the ending of each text gets a view of its own
POOL_TOKENS = 2**20  # texts are read past their first passage only if the whole pool stays within this
MOST_TOKENS = 4 * PASSAGE


def choose_encoders(
    texts: Sequence[str],
    size: int,
    recorded: Sequence[str] = (),
    named: Sequence[str] = (),
    tokens: int | None = None,
    prefix: str | None = None,
) -> tuple[str, ...]:
    """The encoders' full names with revisions, cheapest first, for a pool of `size` sampled by `texts`.

    The encoders are the `named` ones, or else the defaults. Any that were `recorded` keep their revision.
    """
    texts = texts[:: max(1, len(texts) // SAMPLE)]
    long = sum(len(text.encode(errors="replace")) > LONG_BYTES for text in texts) > LONG_SHARE * len(texts)
    earlier = {spec.source: spec for spec in map(EncoderSpec.parse, recorded) if spec.digest}
    # What was needed once stays, or a pool near a threshold would be encoded again at each refit.
    long = long or any(ENDING in spec.views for spec in earlier.values())
    affordable = [each for each in (MOST_TOKENS, 2 * PASSAGE) if long and each * size <= POOL_TOKENS]
    read = tokens or max(affordable, default=PASSAGE)
    sources = named or _by_language(max(foreign_share(texts), MIXED_FROM * (MULTILINGUAL in earlier)))
    names = []
    for place, source in enumerate(sources, 1):
        spec = (named and earlier.get(_split(source)[0])) or _pin(source)
        # Only the last encoder gives further views, which cost memory for each document.
        views = [view for view in spec.views if view != ENDING] + [ENDING] * (long or read > PASSAGE)
        if spec.remote:  # it gives one vector, and reads as far whatever the pool's size
            spec = replace(spec, tokens=tokens or spec.tokens)
        else:
            spec = replace(spec, tokens=read, views=tuple(views) if place == len(sources) else (POOLED,))
        names.append(str(spec if prefix is None else replace(spec, prefix=prefix)))
    return tuple(names)


def download_defaults(*, multilingual: bool = True) -> None:
    """Fills the Hugging Face cache, for an image or a machine that will be offline."""
    for source in REVISIONS:  # with format 1's encoder, which its sessions and model files still name
        if multilingual or source != MULTILINGUAL:
            _files(source)


def foreign_share(texts: Sequence[str]) -> float:
    """The share of texts that are clearly not English: short or garbled ones count as English."""
    from py3langid import rank  # type: ignore[import-untyped]

    def is_foreign(text: str) -> bool:
        start = text[:400].lower().encode(errors="replace")
        scores = dict(rank(start))
        return bool(max(scores.values()) - scores["en"] > max(10, 0.4 * len(start)))  # log-likelihoods

    return sum(map(is_foreign, texts)) / max(len(texts), 1)


def _by_language(foreign: float) -> tuple[str, ...]:
    if foreign < MIXED_FROM:
        return QUICK, ENGLISH
    return (MULTILINGUAL, ENGLISH) if foreign < FOREIGN_FROM else (MULTILINGUAL,)


def _split(source: str) -> tuple[str, str]:
    """The folder or repository, and the revision if one follows an `@` or is known."""
    repository, _, revision = source.partition("@")
    return (source, "") if Path(source).is_dir() else (repository, revision or REVISIONS.get(source, ""))


def _files(named: str) -> EncoderFiles:
    source, revision = _split(named)
    with loading(source):
        return (_files_at if re.fullmatch("[0-9a-f]{40}", revision) else EncoderFiles.find)(source, revision)


_files_at = cache(EncoderFiles.find)  # a commit never changes, so its digest is computed once


def _pin(named: str) -> EncoderSpec:
    if named.startswith(ENDPOINT):
        return pin_endpoint(named)
    (source, _), files = _split(named), _files(named)
    with loading(source):
        default = DEFAULT_WEIGHTS.get(files.weights_digest[:16])
        prefix = publishers_prefix(default or (source if files.revision else ""), files)
        spec = EncoderSpec(source, files.revision, files.digest, prefix=prefix)
        if files.weights != SAFETENSORS:
            return replace(spec, output=pooled_output(files))
        if not any(module["type"].endswith("Dense") for module in files.settings("modules.json")):
            spec = replace(spec, views=(POOLED, OPENING, MIDDLE))
        return spec if default else replace(spec, floats=floats_needed(spec, files))


def relocate(names: Sequence[str], places: Sequence[str]) -> tuple[str, ...]:
    """The same encoders, each read from the folder or repository among `places` that has its files."""
    specs = [EncoderSpec.parse(name) for name in names]
    remote = (number for number, spec in enumerate(specs) if spec.remote)
    for place in places:
        if place.startswith(("http://", "https://")):  # the addresses of the endpoints, in their order
            if (number := next(remote, None)) is None:
                raise Invalid("`encoder` has more addresses than the model has endpoints.")
            specs[number] = served_at(specs[number], place, os.environ.get("QUERIST_ENDPOINT_KEY", ""))
            continue
        if len(specs) == 1 and not specs[0].digest:
            return (place,)
        found = _files(place)
        if found.digest not in [spec.digest for spec in specs]:
            raise Invalid(
                f"The files of {place!r} are not those of the model's encoders: "
                f"{', '.join(f'{spec.source} {spec.revision}'.strip() for spec in specs) or 'it has none'}."
            )
        specs = [
            replace(spec, source=_split(place)[0], revision=found.revision)
            if spec.digest == found.digest
            else spec
            for spec in specs
        ]
    return tuple(map(str, specs))
