"""The answers that stand on one document, and the rules that say which label they give it.

Every answer has a source, and a source is of one kind: a person, the verified import, the unverified
import, or a rule or model that gives weak labels. `Votes.apply` says what an event does to the answers,
and `Votes.verdict` what they add up to:

1. A final decision outranks all votes.
2. Next comes the majority of people, among whom the verified import has one vote, the oldest. Once their
   reliability is known, each vote counts by its person's weight.
3. The unverified import counts only while there is neither, and nobody says that no class fits. A weak
   label never counts.
4. A label whose class has been split or removed is outdated, and counts for nothing here.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

Classes = tuple[int, ...]  # positions in the session's class list
IMPORT = "import"  # the name of both sources whose labels come with their documents
WEAK_IMPORT = "weak"  # the source of weak labels that come with their documents, unless it is named
NEWCOMER = ""  # where people are listed by name, stands for all others
NEWEST = 1.15  # the newest vote's weight is raised so much, to break ties between people who are about alike

Origin = Literal["final", "person", "verified", "import", "weak"]  # of a label, highest rank first
HUMAN: tuple[Origin, ...] = "final", "person", "verified"

UploadKind = Literal["verified", "import", "weak"]  # the events of an upload
Retraction = Literal["retract", "retract-import", "retract-weak", "retract-final"]
# "label" is a person's vote, and "none" a skip which says that no class fits. "reopen" follows a change of
# classes: it names an outdated label, if there is one, and ends the document's skips.
EventKind = Literal["label", "skip", "none", "final", "delete", "reopen"] | UploadKind | Retraction
Action = Literal["label", "skip", "retract", "delete", "reopen"]
LABEL_KINDS: tuple[EventKind, ...] = "label", "final", "verified", "import", "weak"  # they carry classes
ORIGINS: dict[EventKind, Origin] = {  # of the label that an event gives or takes back
    "label": "person",
    "skip": "person",
    "none": "person",
    "retract": "person",
    "final": "final",
    "retract-final": "final",
    "verified": "verified",
    "import": "import",
    "retract-import": "import",
    "weak": "weak",
    "retract-weak": "weak",
}


def action_of(kind: EventKind) -> Action:
    """What an event does, whatever its origin."""
    if kind == "skip" or kind == "delete" or kind == "reopen":
        return kind
    return "label" if kind in LABEL_KINDS else "skip" if kind == "none" else "retract"


def majority(votes: Sequence[Classes], multi_label: bool) -> tuple[Classes, bool]:
    """The label that most votes give, oldest vote first, and whether the newest had to break a tie."""
    if len(votes) == 1:
        return votes[0], False
    if multi_label:
        lead = {c: 2 * n - len(votes) for c, n in Counter(c for vote in votes for c in vote).items()}
        kept = (c for c in sorted(lead) if lead[c] > 0 or (lead[c] == 0 and c in votes[-1]))
        return tuple(kept), 0 in lead.values()
    (winner, most), *others = Counter(reversed(votes)).most_common(2)
    return winner, bool(others) and others[0][1] == most


@dataclass(frozen=True)
class Weights:
    """What votes add to the log-odds of a label, as `Team` finds them."""

    people: dict[str, float]  # for a vote's own label, by name
    # For another class, by `pair`: how much more often than usual people confuse the two. "" has the rest.
    closeness: dict[str, float]

    @staticmethod
    def pair(one: int, other: int) -> str:
        return f"{min(one, other)} {max(one, other)}"

    def majority(self, votes: dict[str, Classes], multi_label: bool) -> Classes:
        """The label with the most weight behind it. `votes` are by name, oldest first."""
        labels, weights = [*votes.values()], [self.people.get(name, self.people[NEWCOMER]) for name in votes]
        cast = list(zip(labels, [*weights[:-1], weights[-1] * NEWEST], strict=True))
        if multi_label:
            named = sorted({c for vote in labels for c in vote})
            return tuple(c for c in named if sum(each if c in vote else -each for vote, each in cast) > 0)

        def support(label: Classes) -> float:
            own = sum(weight for vote, weight in cast if vote == label)
            # Among three labels or more, the one that lies between the others explains them best.
            pairs = [self.pair(*vote, *label) for vote in labels if vote != label and len(set(labels)) > 2]
            return own + sum(self.closeness.get(each, self.closeness[""]) for each in pairs)

        return max(reversed(labels), key=support)


class Verdict(NamedTuple):
    """A document's label."""

    classes: Classes
    origin: Origin
    tied: bool = False  # people are evenly split, whatever their weights
    disputed: bool = False  # the answers differ. No further vote settles that: it takes a final decision


@dataclass(frozen=True, slots=True)
class Outdated:
    """A label with a class that has since been split or removed."""

    choices: tuple[Classes, ...]  # for each of its classes, the present ones that it may stand for


class Decision(NamedTuple):
    annotator: str
    classes: Classes


@dataclass(slots=True)
class Votes:
    """One document's standing answers, oldest first. An import has several labels if its rows disagreed."""

    people: dict[str, Classes] = field(default_factory=dict)
    verified: tuple[Classes, ...] = ()
    imports: tuple[Classes, ...] = ()  # unverified
    weak: dict[str, Classes] = field(default_factory=dict)  # by source
    final: Decision | None = None
    skips: frozenset[str] = frozenset()  # people who passed it over, and have no vote on it
    none_fits: frozenset[str] = frozenset()  # those of `skips` who answered "none of these"
    _outdated: dict[tuple[Origin, str], Outdated] = field(default_factory=dict)
    _reopened: bool = False  # since the latest of those
    retracted: frozenset[tuple[UploadKind, str, Classes]] = frozenset()  # what no upload may bring back
    _confidence: dict[tuple[str, Classes], float] = field(default_factory=dict)  # by source and label
    _notes: dict[tuple[Origin, str], str] = field(default_factory=dict)

    def verdict(self, multi_label: bool, weights: Weights | None = None) -> Verdict | None:
        if self.final:
            return Verdict(self.final.classes, "final")
        origin: Origin
        if self.people:
            origin, votes = "person", tuple(self.ballot(multi_label).values())
        elif self.verified:
            origin, votes = "verified", self.verified
        elif self.imports and not self.none_fits:
            origin, votes = "import", self.imports
        else:
            return None
        classes, tied = majority(votes, multi_label)
        if weights and self.people and len(set(votes)) > 1:
            classes = weights.majority(self.ballot(multi_label), multi_label)
        disputed = len({*votes, *self.verified}) > 1 or bool(self.none_fits)
        return Verdict(classes, origin, tied, disputed)

    def ballot(self, multi_label: bool) -> dict[str, Classes]:
        """People's votes, oldest first. The verified import has one, however often it was repeated."""
        return ({IMPORT: majority(self.verified, multi_label)[0]} if self.verified else {}) | self.people

    def weak_majority(self, multi_label: bool) -> Verdict | None:
        """What most sources say, for exports. Of tied sources, the last by name decides."""
        if not self.weak or self.none_fits:
            return None
        classes, tied = majority([self.weak[source] for source in sorted(self.weak)], multi_label)
        return Verdict(classes, "weak", tied)

    def apply(
        self,
        kind: EventKind,
        name: str,
        classes: Classes | Outdated = (),
        confidence: float | None = None,
        note: str | None = None,
    ) -> None:
        """Take in one event about this document, other than its deletion.

        A note and a confidence last as long as the answer that they came with.
        """
        if kind == "reopen":
            self.skips = self.none_fits = frozenset()
            self._reopened = True
            return
        origin = ORIGINS[kind]
        self._end_outdated(kind, name)
        if isinstance(classes, Outdated):
            self._take_outdated(origin, name, classes, note)
            return
        before = self._answer(origin, name)
        match kind:
            case "label" | "retract" if (
                kind == "retract" or self.people.get(name) != classes
            ):  # or it is a repeat
                self.people.pop(name, None)
                self.people |= {name: classes} if kind == "label" else {}
                if name in self.skips:
                    self.skips, self.none_fits = self.skips - {name}, self.none_fits - {name}
            case "skip" | "none" if name not in self.people:  # a skip takes no label back
                self.skips |= {name}
                self.none_fits = self.none_fits | {name} if kind == "none" else self.none_fits - {name}
            case "final" | "retract-final":
                if self.final and self.final.annotator != name:
                    self._notes.pop(("final", self.final.annotator), None)
                self.final = Decision(name, classes) if kind == "final" else None
            case "verified":
                self.verified += (classes,)
            case "import" if confidence is None or classes not in self.imports:  # else only that is news
                self.imports += (classes,)
            case "retract-import":  # verified labels may return as neither kind, the others only as verified
                self.retracted |= {("verified", name, each) for each in self.verified}
                self.retracted |= {("import", name, each) for each in self.verified + self.imports}
                self.verified = self.imports = ()
            case "weak":
                self.weak[name] = classes
            case "retract-weak" if name in self.weak:
                self.retracted |= {("weak", name, self.weak.pop(name))}
        if self._answer(origin, name) != before:
            self._notes.pop((origin, name), None)
        if self._confidence and origin in ("weak", "import"):
            self._confidence = {key: value for key, value in self._confidence.items() if self._stands(*key)}
        if note:
            self._notes[origin, name] = note
        if confidence is not None:
            self._confidence[name, classes] = confidence

    def _take_outdated(self, origin: Origin, name: str, label: Outdated, note: str | None) -> None:
        """It replaces its source's earlier answer as any label would, but does not stand itself."""
        if origin == "weak":
            self.weak.pop(name, None)
            return
        if origin in ("person", "final"):
            self.apply("retract" if origin == "person" else "retract-final", name, note=note)
        self._outdated[origin, name], self._reopened = label, False

    def _end_outdated(self, kind: EventKind, name: str) -> None:
        """An outdated label goes when its source replaces it, or anyone answers the reopened document."""
        if not self._outdated or action_of(kind) == "skip":
            return
        origin = ORIGINS[kind]
        if self._reopened and kind in LABEL_KINDS and origin in HUMAN:
            self._outdated = {}
        elif origin == "person":
            self._outdated.pop((origin, name), None)
        elif origin == "final" or kind == "retract-import":
            ended = ("final",) if origin == "final" else ("verified", "import")
            self._outdated = {key: label for key, label in self._outdated.items() if key[0] not in ended}

    @property
    def outdated(self) -> tuple[Origin, Outdated] | None:
        """The outdated label of the highest rank, unless the document's label would outrank it anyway."""
        if not self._outdated or self.final:
            return None
        labels = {origin: label for (origin, _), label in self._outdated.items()}
        origins = HUMAN if self.people or self.verified else (*HUMAN, "import")
        return next(((origin, labels[origin]) for origin in origins if origin in labels), None)

    def news_in(
        self, kind: UploadKind, name: str, labels: Sequence[Classes], confidence: float | None = None
    ) -> list[Classes]:
        """Those of an upload's labels for this document that its source has not given before."""
        given = Counter(
            {"verified": self.verified, "import": self.imports, "weak": [self.weak.get(name)]}[kind]
        )
        news = []
        for label in labels:
            if given[label]:
                given[label] -= 1
                news += [label] * (confidence not in (None, self.confidence(name, label)))
            elif (kind, name, label) not in self.retracted:
                news.append(label)
        return news

    def is_contradicted_by(self, label: Classes) -> bool:
        """Whether the document has labels, weak ones aside, and this is none of them."""
        labels = {*self.people.values(), *self.verified, *self.imports}
        labels |= {self.final.classes} if self.final else set()
        return bool(labels) and label not in labels

    def confidence(self, source: str, label: Classes) -> float | None:
        """What a weak source or the unverified import said of its own label."""
        return self._confidence.get((source, label))

    @property
    def notes(self) -> dict[str, str]:
        """By annotator. Of someone's notes on a vote and on a decision, the later."""
        return {name: note for (_, name), note in self._notes.items()}

    @property
    def human(self) -> dict[str, Classes]:
        """The votes that people gave, in person or through the verified import, by name."""
        return _numbered(self.verified) | self.people

    @property
    def shown(self) -> dict[str, Classes]:
        """People's votes and an import's, even where it has no say, by name."""
        return _numbered(self.verified or self.imports) | self.people

    def own(self, annotator: str | None) -> "Votes":
        """What an annotator may see of these: their own answer. More would bias audits and agreement."""
        return Votes(
            people={name: vote for name, vote in self.people.items() if name == annotator},
            skips=self.skips & {annotator},
            none_fits=self.none_fits & {annotator},
            _notes={key: note for key, note in self._notes.items() if key == ("person", annotator)},
        )

    def _answer(self, origin: Origin, name: str) -> object:
        """What a note by that source would be about."""
        if origin == "person":
            return self.people.get(name), name in self.skips, name in self.none_fits
        return self.final if origin == "final" else self.weak.get(name)

    def _stands(self, source: str, label: Classes) -> bool:
        return label in self.imports if source == IMPORT else self.weak.get(source) == label


def _numbered(labels: Sequence[Classes]) -> dict[str, Classes]:
    """An import's labels as users see them: "import", "import (2)" and so on."""
    return {f"{IMPORT} ({n})" if n > 1 else IMPORT: label for n, label in enumerate(labels, 1)}


def is_reserved(name: str) -> bool:
    """Whether a person or a weak source of this name would be taken for an import."""
    return name == IMPORT or name.startswith(f"{IMPORT} (")
