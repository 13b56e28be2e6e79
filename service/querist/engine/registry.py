"""Every strategy, learner and kind of features by name. The API, the docs and the tests read this."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import Enum
from functools import cached_property, wraps
from typing import Annotated, Any, Generic, TypeVar

from pydantic import BaseModel, Field, create_model

from querist.features.pca import pca
from querist.features.terms import dfg, terms
from querist.features.transform import Featurizer
from querist.features.vectors import vectors
from querist.learners.balanced import balanced
from querist.learners.bayes import bagged_naive_bayes, naive_bayes
from querist.learners.gaussian.learner import auto as gaussian
from querist.learners.linear import logistic, svm
from querist.learners.model import AnyLearner
from querist.learners.neighbours import knn
from querist.sessions.settings import Choice, Strict
from querist.strategies import classic, evidence
from querist.strategies.auto import auto, coverage
from querist.strategies.bandit import fpl
from querist.strategies.ers import MOST_CANDIDATES, ers
from querist.strategies.find import find
from querist.strategies.furthest import furthest_first
from querist.strategies.past import HISTORY_WINDOW, hkld, hus
from querist.strategies.pool import Policy, Strategy
from querist.strategies.rare import rarest
from querist.strategies.window import WINDOW

Built = TypeVar("Built")
THESIS = "Davy 2009"


class Ability(Enum):
    """What some learners offer and other methods need. The values complete "... needs"."""

    LEAVE_ONE_OUT = "leave-one-out predictions"
    LOOK_AHEAD = "a label's effect without refitting"  # `Model.posterior` or `Model.term_counts`
    TERM_COUNTS = "the counts of a naive Bayes model"
    MARGIN = "a margin"  # the scores are an SVM's decision values


@dataclass(frozen=True)
class Method(Generic[Built]):
    build: Callable[..., Built]  # its keyword parameters are the method's
    source: str
    summary: str
    defaults: Mapping[str, Any] = field(default_factory=dict)  # of parameters, overriding those of `build`

    def fields(self) -> dict[str, tuple[Any, Any]]:
        return {
            name: (each.annotation, each.default)
            for name, each in inspect.signature(self.build).parameters.items()
        }

    @cached_property
    def parameters(self) -> type[BaseModel]:
        fields: dict[str, Any] = {
            name: (kind, Field(self.defaults.get(name, default), validate_default=True))
            for name, (kind, default) in self.fields().items()
        }
        return create_model("Parameters", __base__=Strict, **fields)


@dataclass(frozen=True)
class FeaturesMethod(Method[Featurizer]):
    counts: str | None = None  # the weighting that gives counts, if these features can


@dataclass(frozen=True)
class LearnerMethod(Method[AnyLearner]):
    offers: tuple[Ability, ...] = ()
    needs_counts: bool = False  # features that are never negative


@dataclass(frozen=True)
class StrategyMethod(Method[Strategy | Policy]):
    needs_model: bool = True
    needs: Ability | None = None  # of the learner
    most_documents: int | None = None  # in the pool, unless a pre-filter picks its candidates
    window: int | None = None  # candidates that it ranks in a round, if it would be slow on a large pool
    default_window: int | None = None  # a window that applies only with the default learner

    def fields(self) -> dict[str, tuple[Any, Any]]:
        prefilter = Annotated[Choice | None, Field(description="The strategy that picks the candidates")]
        subset = Annotated[int, Field(ge=1, le=MOST_CANDIDATES, description="Candidates that it picks")]
        fields = super().fields() | {"prefilter": (prefilter, None), "subset": (subset, 100)}
        if "arms" in fields:  # users name them; `build` gets them built
            arms = Field(min_length=2, max_length=8, description="The strategies to choose from")
            fields["arms"] = Annotated[list[Choice], arms], None
        return fields


Source = Annotated[str, Field(min_length=1, max_length=1_000, pattern=r"^[^\x00]+$")]


def _auto_features(
    encoder: Annotated[
        Source | Annotated[list[Source], Field(min_length=1, max_length=3)] | None,
        Field(description="Repositories, folders or endpoint:NAME, cheapest first; else by language"),
    ] = None,
    tokens: Annotated[
        int | None,
        Field(ge=128, le=4_096, description="The most that are encoded of a text; by default, by pool size"),
    ] = None,
    prefix: Annotated[
        str | None, Field(max_length=200, description="Put before each text; by default, the encoder's own")
    ] = None,
) -> Featurizer:
    from querist.features.auto import auto as auto_features

    return auto_features(encoder, tokens, prefix)


@wraps(_auto_features)  # for its parameters
def _find_features(**encoding: Any) -> Featurizer:
    from querist.features.screening import screening

    return screening(_auto_features(**encoding))


_FURTHEST = {"name": "furthest-first", "spread": 1}  # a subset of the furthest, as in the thesis


def _ers(summary: str, section: str, prefilter: Any = None, window: int | None = WINDOW) -> StrategyMethod:
    return StrategyMethod(
        ers,
        f"{THESIS}, {section}",
        summary,
        {"prefilter": prefilter},
        needs=Ability.LOOK_AHEAD,
        most_documents=MOST_CANDIDATES,
        default_window=window,
    )


def _by_evidence(build: Callable[..., Strategy], summary: str, **defaults: Any) -> StrategyMethod:
    return StrategyMethod(build, "Sasaki, 2.2 and 3", summary, defaults, needs=Ability.TERM_COUNTS)


_UNCERTAIN_25 = {"prefilter": "uncertainty", "subset": 25}

STRATEGIES: dict[str, StrategyMethod] = {
    "auto": StrategyMethod(
        auto,
        "Querist",
        "Covers the pool first, then asks for the labels that remove most doubt",
        needs_model=False,
    ),
    "find": StrategyMethod(
        find, "Querist", "The likeliest documents of the class that `find` names", needs_model=False
    ),
    "coverage": StrategyMethod(
        lambda: coverage, "Querist", "Typical documents of the groups without a label", needs_model=False
    ),
    "rare-class": StrategyMethod(
        lambda: rarest, "Querist", "The likeliest documents of the class with the fewest labels"
    ),
    "random": StrategyMethod(
        lambda: classic.at_random, f"{THESIS}, 3.4.1", "Uniformly at random", needs_model=False
    ),
    "furthest-first": StrategyMethod(
        furthest_first, f"{THESIS}, 3.4.2", "Furthest from every labelled document", needs_model=False
    ),
    "uncertainty": StrategyMethod(
        lambda: classic.uncertainty, f"{THESIS}, 3.4.3", "Smallest gap between the top two classes"
    ),
    "entropy": StrategyMethod(
        lambda: classic.entropy, f"{THESIS}, 3.4.3", "Largest entropy of the predicted classes"
    ),
    "committee": StrategyMethod(
        classic.committee, f"{THESIS}, 3.4.4", "Most disagreement among bagged models", default_window=WINDOW
    ),
    "density": StrategyMethod(
        classic.density, f"{THESIS}, 3.4.5", "Uncertainty times similarity to the rest of the pool"
    ),
    "hus": StrategyMethod(
        hus, f"{THESIS}, 5.4.1", "Most uncertain over the last rounds", window=HISTORY_WINDOW
    ),
    "hkld": StrategyMethod(
        hkld, f"{THESIS}, 5.4.2", "Most disagreement among the last rounds' models", window=HISTORY_WINDOW
    ),
    "husf": StrategyMethod(hus, f"{THESIS}, 5.5.2", "`hus` among the most uncertain", _UNCERTAIN_25),
    "hkldf": StrategyMethod(hkld, f"{THESIS}, 5.5.3", "`hkld` among the most uncertain", _UNCERTAIN_25),
    "ers": _ers("Lowest expected error on the pool once the document is learnt", "7.3", window=None),
    "ers-rs": _ers("`ers` among a random subset", "7.4.1", "random"),
    "ers-us": _ers("`ers` among the most uncertain", "7.4.2", "uncertainty"),
    "ers-ff": _ers("`ers` among the furthest", "7.4.2", _FURTHEST, WINDOW // 2),
    "ers-fpl": _ers("`ers` among the picks of `fpl`", "7.5", "fpl", WINDOW // 2),
    "fpl": StrategyMethod(
        fpl,
        f"{THESIS}, 7.5",
        "A bandit picks one of several strategies each round",
        {"arms": ["random", "uncertainty", _FURTHEST]},
        needs_model=False,
    ),
    "conflicting-evidence": _by_evidence(
        lambda: evidence.conflicting_evidence,
        "Most evidence for the top two classes, among the most uncertain",
        prefilter="entropy",
        subset=10,
    ),
    "insufficient-evidence": _by_evidence(
        lambda: evidence.insufficient_evidence,
        "Least evidence for the top two classes, among the most uncertain",
        prefilter="entropy",
        subset=10,
    ),
    "effective-features": _by_evidence(
        evidence.effective_features,
        "Largest entropy among documents with a feature that no labelled one has, then conflicting evidence",
    ),
}

_COUNTING = Ability.TERM_COUNTS, Ability.LOOK_AHEAD

# Where a session names no learner, it gets the first that offers what its other methods need.
LEARNERS: dict[str, LearnerMethod] = {
    "auto": LearnerMethod(
        gaussian,
        "Querist",
        "A Gaussian process that also reads the class names",
        offers=(Ability.LEAVE_ONE_OUT, Ability.LOOK_AHEAD),
    ),
    "find": LearnerMethod(
        balanced, "Querist", "Ridge regression in which a few finds outweigh many other labels"
    ),
    "naive-bayes": LearnerMethod(
        naive_bayes, f"{THESIS}, 2.6", "Multinomial naive Bayes", offers=_COUNTING, needs_counts=True
    ),
    "bagged-naive-bayes": LearnerMethod(
        bagged_naive_bayes,
        f"{THESIS}, 7.6.1",
        "The mean of naive Bayes models on bootstrap samples",
        offers=_COUNTING,
        needs_counts=True,
    ),
    "knn": LearnerMethod(knn, f"{THESIS}, 6.4.1", "Nearest neighbours, weighted by inverse distance"),
    "svm": LearnerMethod(
        svm, f"{THESIS}, 6.4.8", "A linear support vector machine", offers=(Ability.MARGIN,)
    ),
    "logistic": LearnerMethod(logistic, "scikit-learn", "Logistic regression"),
}

FEATURES: dict[str, FeaturesMethod] = {
    "auto": FeaturesMethod(
        _auto_features, "Querist", "Sentence embeddings and terms, smoothed over neighbours"
    ),
    "find": FeaturesMethod(_find_features, "Querist", "All terms, beside sentence embeddings"),
    "terms": FeaturesMethod(terms, f"{THESIS}, 4.2", "A bag of words", counts="length"),
    "dfg": FeaturesMethod(dfg, f"{THESIS}, 6.3.1", "The terms that occur in most documents", counts="length"),
    "pca": FeaturesMethod(pca, f"{THESIS}, 6.3.2", "Principal components of the terms"),
    "vectors": FeaturesMethod(
        vectors, "Querist", "The documents' own vectors, dense or sparse", counts="counts"
    ),
}
