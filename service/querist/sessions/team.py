"""The people of a session: their votes at every point of the log, and how much each one's vote weighs.

The weights follow from the log alone, so every worker finds the same ones, and no model has a say in them.
"""

from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Sequence
from math import exp, log

import numpy as np
from scipy.sparse import csr_array, triu

from querist.features.arrays import Ids, Mask
from querist.sessions.ballots import Ballots, choices_among, codes_of
from querist.sessions.reliability import RULED_OUT, Prior, Reliability
from querist.sessions.timeline import Timeline
from querist.sessions.votes import IMPORT, NEWCOMER, Classes, Votes, Weights

# The reasons of second opinions: a random one or a gold question, one on a label that is in doubt, and one
# that the setting `check_annotators` asks for. Annotators are told only CHECK.
CHECK, DISPUTED, REQUESTED = CHECK_REASONS = "check", "disputed", "requested"
RECENT = 200  # answers within which someone counts as being at work
FEWEST_SHARED = 10  # documents with two opinions, before which all votes weigh the same
GROWTH = 0.1  # of the votes, between two fits of the weights: less follows people sooner, and slows a replay
LIGHTEST = 0.05  # weight; a vote never counts against its label
STRENGTHS = 5  # steps from no strength to full, so that the labels of people who are alike count alike
CLOSE_PAIRS = 100  # of classes, the most often confused; every round stores them
PEOPLE = 2**24  # a vote's key is its row times this, plus its person's number
# The log-odds that a first vote is sent to be checked as disputed, if it is right and if it is wrong.
SENT_MEANS, SENT_SPREADS = np.array([-4.0, -2.0]), np.array([2.0, 2.0])


class Team:
    def __init__(self, classes: int, multi_label: bool) -> None:
        self.choices = choices_among(classes, multi_label)
        self.numbers: dict[str, int] = {}  # by name. The verified import has one if it shares a document
        self.counts: Counter[str] = Counter()  # the pool documents that each person has a vote on
        self.deciders: set[str] = set()  # who has ever given a final decision
        self.shared: set[int] = set()  # rows with two opinions or more
        self.weights: Weights | None = None  # while all votes weigh the same
        # Answers, those among them to queries, and those among these to the second opinions of `check_share`.
        self.answers = self.queries = self.checks = 0
        self.recent: deque[tuple[str, bool]] = deque(maxlen=RECENT)  # who answered, and whether a check
        self._multi_label = multi_label
        self._votes = Timeline(classes)
        self._sent: set[int] = set()  # rows that were checked as disputed
        self._fitted_at = 0  # changes of votes and decisions
        self._changes = 0
        self._full = 1.0  # the strength of the best person's vote, before it is scaled

    @property
    def size(self) -> int:
        """The people who have a vote."""
        return len(self.counts) - (IMPORT in self.counts)

    def at_work(self) -> list[str]:
        """Those who gave the latest answers, the last one first."""
        return list(dict.fromkeys(name for name, _ in reversed(self.recent)))

    def votes_at(self, seq: int) -> tuple[Ids, Ids, Mask]:
        """The row, person and label of each vote, oldest first. A decider's own vote is left out."""
        keys, labels = self._votes.at(seq)
        return keys // PEOPLE, keys % PEOPLE, labels

    def answered(self, row: int, name: str, reason: str) -> None:
        """Takes note of someone's first answer on a row."""
        if reason != REQUESTED:
            self.answers += 1
            self.queries += bool(reason)
            self.checks += reason in CHECK_REASONS
        self.recent.append((name, reason in (CHECK, DISPUTED)))
        if reason == DISPUTED:
            self._sent.add(row)

    def update(self, row: int, votes: Votes, former: Iterable[str], now: int) -> None:
        """Follows a pool row's votes after an event. `former` are those who may have lost theirs by it."""
        cast = votes.ballot(self._multi_label) if votes.people else {}
        if votes.final:
            self.deciders.add(votes.final.annotator)
            self._changes += bool(cast)
            cast.pop(votes.final.annotator, None)
        for name in (*cast, *former, IMPORT):
            if name in cast or name in self.counts:
                key = row * PEOPLE + self.numbers.setdefault(name, len(self.numbers))
                self.counts[name] += (name in cast) - (key in self._votes)
                self._changes += self._votes.set(key, cast.get(name), now)
                if not self.counts[name]:
                    del self.counts[name]
        (self.shared.add if len(cast) + bool(votes.final) > 1 else self.shared.discard)(row)

    def strength(self, votes: Votes, label: Classes) -> float:
        """From 0 to 1: how much a model should learn from this label, beside one by the best person."""
        if not self.weights or votes.final or not votes.people:
            return 1.0
        support: defaultdict[Classes, float] = defaultdict(float)
        for name, vote in votes.ballot(self._multi_label).items():
            support[vote] += self.weights.people.get(name, self.weights.people[NEWCOMER])
        # With several classes, the label may be nobody's own.
        own = support.pop(label, None) or support.pop(max(support, key=support.__getitem__))
        steps = round(STRENGTHS * self._signal(own, list(support.values())) / self._full)
        return min(max(steps, 1), STRENGTHS) / STRENGTHS

    def is_due(self) -> bool:
        """Whether the weights are to be fitted again, or dropped."""
        if self.size < 2 or len(self.shared) < FEWEST_SHARED:
            return bool(self.weights)
        return not self.weights or self._changes > self._fitted_at * (1 + GROWTH)

    def weigh(self, seq: int, decided: Ids, decisions: Mask) -> None:
        """Fits the weights to the votes after `seq` events, and to the final decisions on these rows."""
        self._fitted_at = self._changes
        if self.size < 2 or len(self.shared) < FEWEST_SHARED:
            self.weights = None
            return
        rows, people, labels = self.votes_at(seq)
        ballots = Ballots.of(rows, people, codes_of(labels), self.choices, (decided, codes_of(decisions)))
        fit = Reliability.fit(ballots, self._prior(ballots, rows, decided, decisions))
        weights = np.maximum(fit.weights, LIGHTEST).round(2)
        found = {name: float(weights[ballots.columns[self.numbers[name]]]) for name in self.counts}
        self._full = self._signal(max(found.values()), [])
        found[NEWCOMER] = round(float(np.median(weights)), 2)
        self.weights = Weights(found, {} if self._multi_label else _closeness(rows, labels))

    def _prior(self, ballots: Ballots, rows: Ids, decided: Ids, decisions: Mask) -> Prior:
        """Disputed labels are no fair sample, so being sent for a check is itself evidence against one."""
        first = np.zeros(len(ballots.codes), np.bool_)
        first[ballots.cast[np.unique(rows, return_index=True)[1]]] = True
        sent = np.where(np.isin(ballots.rows, list(self._sent)), 1.0, -1.0)[ballots.document]
        design = np.column_stack([first, ~first]) * sent[:, None] * bool(self._sent)
        offset = np.log(ballots.breadth) + RULED_OUT * ballots.contradicted(decided, codes_of(decisions))
        return Prior(offset, design, SENT_MEANS, SENT_SPREADS)

    def _signal(self, own: float, others: Sequence[float]) -> float:
        """How far a label with this support is from a guess, towards certainty."""
        unvoted = max(self.choices - 1 - len(others), 0) * exp(-own)
        chance = 1 / (1 + sum(exp(each - own) for each in others) + unvoted)
        return (chance * self.choices - 1) / (self.choices - 1)


def _closeness(rows: Ids, labels: Mask) -> dict[str, float]:
    """See `Weights.closeness`. `labels` are single-label votes on these rows."""
    classes = labels.shape[1]
    counts = csr_array((np.ones(len(rows)), (rows, labels.argmax(axis=1))), shape=(rows.max() + 1, classes))
    pairs = triu(counts.T @ counts, k=1)
    usual = 1 + pairs.sum() / max(classes * (classes - 1) / 2, 1)
    closest = np.argsort(-pairs.data, kind="stable")[:CLOSE_PAIRS]
    found = {Weights.pair(pairs.row[at], pairs.col[at]): 1 + pairs.data[at] for at in closest}
    return {pair: round(log(count / usual), 2) for pair, count in (found | {"": 1}).items()}
