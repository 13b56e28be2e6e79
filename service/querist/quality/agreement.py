"""How well annotators agree. Multi-label votes agree when they name the same set of classes."""

from collections import Counter
from collections.abc import Mapping
from statistics import fmean

from querist.schemas.quality import Agreement, Annotator
from querist.sessions.label_log import Classes


def agreement(votes: Mapping[int, Mapping[str, Classes]]) -> Agreement:
    support: dict[str, list[float]] = {name: [] for cast in votes.values() for name in cast}
    shared = [cast for cast in votes.values() if len(cast) > 1]
    totals: Counter[frozenset[int]] = Counter()
    for cast in shared:
        counts = Counter(map(frozenset, cast.values()))
        totals += counts
        for name, label in cast.items():
            support[name].append((counts[frozenset(label)] - 1) / (len(cast) - 1))

    observed = alpha = None
    if n := totals.total():
        observed = sum(map(sum, support.values())) / n
        chance = sum(count * (count - 1) for count in totals.values()) / (n * (n - 1))
        alpha = (observed - chance) / (1 - chance) if len(totals) > 1 else None
    annotators = {
        name: Annotator(documents=len(shares), agreement=fmean(shares) if shares else None)
        for name, shares in sorted(support.items())
    }
    return Agreement(documents=len(shared), observed=observed, alpha=alpha, annotators=annotators)
