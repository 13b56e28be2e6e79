"""The words that tell each group from the others, and names made of them."""

from collections.abc import Sequence

import numpy as np

from querist.features.arrays import Ids
from querist.features.words import words
from querist.sessions.settings import fold

TERMS, IN_NAME = 8, 3
CHARACTERS = 2_000  # of a text that are read; more describe long texts better, and take longer
LONGEST_WORD = 40
# Among scikit-learn's English stop words, though a group may well be about them.
SUBJECTS = {"amount", "back", "bill", "call", "empty", "fire", "interest", "move", "name", "system", "top"}
STEM = 4  # a word of so many letters stands for the longer ones that begin with it


def telling_terms(texts: Sequence[str], groups: Ids, count: int) -> list[list[str]]:
    """For each of `count` groups, best first.

    A word scores by its part in the divergence of a group from the rest: its share of the group's documents,
    times the logarithm of how much higher that is than elsewhere. So words that all groups use drop out, in
    any language.
    """
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, CountVectorizer

    stop_words = ENGLISH_STOP_WORDS - SUBJECTS

    def candidates(text: str) -> set[str]:
        found = {
            word for word in words(text[:CHARACTERS]) if not word.isdigit() and len(word) <= LONGEST_WORD
        }
        return set(found - stop_words)

    if not any(bags := [candidates(text) for text in texts]):
        return [[] for _ in range(count)]
    counter = CountVectorizer(analyzer=list)
    uses, vocabulary = counter.fit_transform(bags), counter.get_feature_names_out()
    short = np.array([len(term) < 2 for term in vocabulary])  # half of a pair of characters, or an emoji
    everywhere, found = np.asarray(uses.sum(axis=0)).ravel(), []
    for group in range(count):
        inside, size = np.asarray(uses[groups == group].sum(axis=0)).ravel(), int((groups == group).sum())
        share, elsewhere = inside / max(size, 1), (everywhere - inside + 0.5) / (len(texts) - size + 1)
        scores = share * np.log(np.maximum(share / elsewhere, 1)) if count > 1 else share
        best = np.lexsort((short, -scores))[: 3 * TERMS]
        found.append(_distinct(vocabulary[best[scores[best] > 0]].tolist())[:TERMS])
    return found


def names_from(terms: Sequence[Sequence[str]]) -> list[str]:
    return unique([" ".join(each[:IN_NAME]) or f"group {number}" for number, each in enumerate(terms, 1)])


def unique(names: Sequence[str]) -> list[str]:
    """A name that comes again gets a number, so that each can be a class's."""
    taken: dict[str, str] = {}
    for name in names:
        numbered = (name if number == 1 else f"{name} {number}" for number in range(1, len(names) + 2))
        free = next(each for each in numbered if fold(each) not in taken)
        taken[fold(free)] = free
    return list(taken.values())


def _distinct(terms: list[str]) -> list[str]:
    """Without the later of two forms of a word, such as "cards" after "card"."""
    kept: list[str] = []
    for term in terms:
        pairs = (sorted((term, other), key=len) for other in kept)
        if not any(len(short) >= STEM and long.startswith(short) for short, long in pairs):
            kept.append(term)
    return kept
