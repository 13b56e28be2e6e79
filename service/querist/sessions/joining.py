"""Grouping references into papers."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from querist.sessions.references import Reference, compare

# How many of the references that share a key a new one is compared with. More finds a few more duplicates
# of very common titles, and takes longer.
COMPARED = 10


class Papers(NamedTuple):
    """References go by their index."""

    heads: list[int]  # for each reference, the one that is screened in its place, or itself
    doubts: list[tuple[int, int]]  # pairs of heads that may be one paper, the later first


def join(references: Sequence[Reference], known: Sequence[int] = ()) -> Papers:
    """The first references are stored already, under the heads `known`, and stay as they are.

    A paper never gets two DOIs. Its head is its first reference that has an abstract, or else its first.
    """
    heads = [*known, *range(len(known), len(references))]
    dois: dict[int, set[str]] = defaultdict(set)  # by head
    for head, reference in zip(heads, references, strict=True):
        if reference.doi:
            dois[head].add(reference.doi)

    def head_of(index: int) -> int:
        while heads[index] != index:
            index = heads[index]
        return index

    def rank(head: int) -> tuple[bool, bool, int]:
        return head >= len(known), not references[head].abstract, head

    doubts = []
    for new, earlier in _candidates(references, len(known)):
        if (one := head_of(new)) == (other := head_of(earlier)):
            continue
        if (likeness := compare(references[new], references[earlier])) == "different":
            continue
        kept, joined = sorted((one, other), key=rank)
        two_dois = dois[kept] and dois[joined] and not dois[joined] <= dois[kept]
        if likeness == "doubtful" or joined < len(known) or two_dois:
            doubts.append((one, other))
        else:
            heads[joined] = kept
            dois[kept] |= dois.pop(joined, set())
    pairs = {(max(pair), min(pair)) for each in doubts if len(pair := set(map(head_of, each))) == 2}
    return Papers(list(map(head_of, range(len(heads)))), sorted(pairs))


def _candidates(references: Sequence[Reference], known: int) -> Iterator[tuple[int, int]]:
    """Each new reference with the earlier ones that share a key. Pairs that share an identifier go first."""
    holders: dict[tuple[str, ...], list[int]] = defaultdict(list)
    by_words: list[tuple[int, set[int]]] = []
    for index, reference in enumerate(references):
        alike: set[int] = set()
        for key in reference.keys():  # noqa: SIM118  (no dictionary)
            earlier = holders[key][-COMPARED:] if index >= known else []
            if key[0] in ("doi", "pmid"):
                yield from ((index, each) for each in earlier)
            else:
                alike.update(earlier)
            holders[key].append(index)
        if alike:
            by_words.append((index, alike))
    for index, alike in by_words:
        yield from ((index, each) for each in sorted(alike))
