"""How well annotators agree. Multi-label votes agree when they name the same set of classes."""

from collections import Counter
from collections.abc import Mapping
from itertools import combinations
from statistics import fmean

from querist.schemas import labels
from querist.schemas.quality import Agreement, Annotator
from querist.sessions.settings import SessionSettings
from querist.sessions.votes import HUMAN, IMPORT, Classes, Origin, Votes, Weights

CONFUSIONS = 20  # pairs of classes that are reported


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


def confusions(votes: Mapping[int, Mapping[str, Classes]]) -> Counter[tuple[int, int]]:
    """For each pair of classes, the documents on which one person chose either in place of the other."""
    counts: Counter[tuple[int, int]] = Counter()
    for cast in votes.values():
        counts.update(
            {
                (min(a, b), max(a, b))
                for one, other in combinations(set(map(frozenset, cast.values())), 2)
                for a in one - other
                for b in other - one
            }
        )
    return counts


def team(settings: SessionSettings, documents: Mapping[int, Votes], weights: Weights | None) -> labels.Team:
    """Who has answered how much. Agreement is among people and verified imports, not machine-made labels."""
    given: Counter[tuple[str, Origin]] = Counter()
    skips: Counter[tuple[str, Origin]] = Counter()
    alone: Counter[tuple[str, Origin]] = Counter()
    classes: Counter[int] = Counter()
    human = {}
    for row, votes in documents.items():
        deciders = [votes.final.annotator] if votes.final else []
        given.update((name, "person") for name in {*votes.people, *deciders})
        if votes.verified:
            given[IMPORT, "verified"] += 1
        if votes.imports:
            given[IMPORT, "import"] += 1
        given.update((name, "weak") for name in votes.weak)
        skips.update((name, "person") for name in votes.skips)
        if verdict := votes.verdict(settings.multi_label, weights):
            classes.update(verdict.classes)
        if len(votes.people) == 1 and not votes.verified and not votes.final:
            alone.update((name, "person") for name in votes.people)
        if cast := votes.human:
            human[row] = cast

    agreed, names = agreement(human), settings.class_names
    shares = {name: each.agreement for name, each in agreed.annotators.items()}
    pairs = sorted(confusions(human).items(), key=lambda pair: (-pair[1], pair[0]))[:CONFUSIONS]
    return labels.Team(
        annotators=[
            labels.Annotator(
                name=name,
                origin=origin,
                labels=given[name, origin],
                skips=skips[name, origin],
                unchecked=alone[name, origin],
                agreement=shares.get(name) if origin in HUMAN else None,
            )
            for name, origin in sorted({*given, *skips})
        ],
        agreement=labels.TeamAgreement.model_validate(agreed.model_dump()),
        classes={name: classes[position] for position, name in enumerate(names)},
        confusions=[labels.Confusion(classes=(names[a], names[b]), count=count) for (a, b), count in pairs],
    )
