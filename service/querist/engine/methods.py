"""Checks the methods that a session names, fills in the rest, and builds them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from querist.engine.registry import FEATURES, LEARNERS, STRATEGIES, Ability, Method
from querist.errors import Invalid
from querist.faults import reason
from querist.features.transform import Featurizer
from querist.learners.model import AnyLearner
from querist.learners.splits import with_splits
from querist.learners.weak import with_weak_labels
from querist.sessions.settings import AUTO, Choice, SessionSettings
from querist.strategies.compose import always, once_learnt, prefiltered
from querist.strategies.pool import Policy
from querist.strategies.window import windowed

FIND = Choice(name="find")
MOST_NESTED = 3  # levels of pre-filters and arms below a strategy


@dataclass(frozen=True)
class Recipe:
    featurizer: Featurizer
    learner: AnyLearner
    policy: Policy
    choices: dict[str, Choice]  # "strategy", "learner" and "features" as picked, with every parameter


def resolve(settings: SessionSettings) -> Recipe:
    """Build the session's methods. Any that it leaves at `auto` is picked to suit the others."""
    strategy = _complete_strategy(FIND if settings.find and settings.strategy == AUTO else settings.strategy)
    if sum(part.name == "fpl" for part, _ in _parts(strategy)) > 1:
        raise Invalid(f"Strategy {strategy.name!r} holds 'fpl' twice. Give one bandit all the arms.")
    learner = _suit_learner(strategy, settings.learner, bool(settings.find))
    features = suit_features(learner, settings.features)
    if learner == FIND and features.name == AUTO.name:
        features = Choice(name=FIND.name, **features.parameters)
    learner, features = _complete("learner", LEARNERS, learner), _complete("features", FEATURES, features)
    _check_needs(_needs(strategy) | _other_needs(strategy, settings), learner)
    return Recipe(
        FEATURES[features.name].build(**features.parameters),
        with_weak_labels(with_splits(LEARNERS[learner.name].build(**learner.parameters))),
        _policy(strategy, learner),
        {"strategy": strategy, "learner": learner, "features": features},
    )


def strategy_names(strategy: Choice) -> list[str]:
    """Of the strategy, its arms and its pre-filters."""
    return [part.name for part, _ in _parts(_complete_strategy(strategy))]


def check_size(settings: SessionSettings, pool_size: int) -> None:
    for part, filtered in _parts(_complete_strategy(settings.strategy)):
        most = STRATEGIES[part.name].most_documents
        if most and not filtered and pool_size > most:
            raise Invalid(
                f"Strategy {part.name!r} without a pre-filter tries every document in every round, so it "
                f"takes pools of up to {most:,} documents, not {pool_size:,}. Use 'ers-us', "
                "which tries the 100 most uncertain."
            )


def catalogue() -> dict[str, list[dict[str, Any]]]:
    kinds: dict[str, Mapping[str, Method[Any]]]
    kinds = {"strategies": STRATEGIES, "learners": LEARNERS, "features": FEATURES}
    return {
        kind: [
            {
                "name": name,
                "summary": method.summary,
                "source": method.source,
                "parameters": method.parameters.model_json_schema(),
            }
            for name, method in methods.items()
        ]
        for kind, methods in kinds.items()
    }


def _complete(kind: str, methods: Mapping[str, Method[Any]], choice: Choice) -> Choice:
    """`choice` with its parameters checked and filled in."""
    if choice.name not in methods:
        raise Invalid(f"Unknown {kind} {choice.name!r}. Choose from: {', '.join(methods)}.")
    model = methods[choice.name].parameters
    try:
        return Choice(name=choice.name, **model.model_validate(choice.parameters).model_dump())
    except ValidationError as error:
        fault = error.errors()[0]
        name = fault["loc"][0]
        if name not in model.model_fields:
            known = ", ".join(model.model_fields) or "none"
            problem = f"has no parameter {name!r}. Its parameters: {known}"
        else:
            problem = f"cannot have {name} = {fault['input']!r:.100}: {reason(fault)}"
        raise Invalid(f"The {kind} {choice.name!r} {problem}.") from None


def _complete_strategy(choice: Choice, level: int = 0) -> Choice:
    if level > MOST_NESTED:
        raise Invalid(f"Strategy {choice.name!r} is nested too deep: use at most {MOST_NESTED} levels.")
    parameters = _complete("strategy", STRATEGIES, choice).parameters

    def nested(part: dict[str, Any]) -> dict[str, Any]:
        return _complete_strategy(Choice(**part), level + 1).model_dump()

    if parameters["prefilter"]:
        parameters["prefilter"] = nested(parameters["prefilter"])
    elif "subset" in choice.parameters and choice.parameters.get("prefilter", True):
        raise Invalid(f"Strategy {choice.name!r} has a subset but no pre-filter. Add a `prefilter`.")
    if "arms" in parameters:
        parameters["arms"] = [nested(arm) for arm in parameters["arms"]]
        names = [arm["name"] for arm in parameters["arms"]]
        if len(set(names)) < len(names):
            raise Invalid(f"The arms {names} name a strategy twice. Name each once.")
    return Choice(name=choice.name, **parameters)


def _parts(strategy: Choice, filtered: bool = False) -> Iterator[tuple[Choice, bool]]:
    """The strategy, its arms and its pre-filters, each with whether it sees only a subset."""
    prefilter = strategy.parameters["prefilter"]
    yield strategy, filtered or bool(prefilter)
    for arm in strategy.parameters.get("arms", ()):
        yield from _parts(Choice(**arm), filtered or bool(prefilter))
    if prefilter:
        yield from _parts(Choice(**prefilter), filtered)


def _needs(strategy: Choice) -> dict[str, Ability]:
    """What the strategy and its parts need of the learner, by who needs it."""
    parts = {part.name: STRATEGIES[part.name].needs for part, _ in _parts(strategy)}
    return {f"Strategy {name!r}": ability for name, ability in parts.items() if ability}


def _other_needs(strategy: Choice, settings: SessionSettings) -> dict[str, Ability]:
    """The same for the bandit's reward and the stopping rule, which do not sway the pick of a learner."""
    needs = {}
    if any(part.parameters.get("reward") == "leave-one-out" for part, _ in _parts(strategy)):
        needs["The reward 'leave-one-out'"] = Ability.LEAVE_ONE_OUT
    if settings.stop.rule == "empty-margin":
        needs["The stopping rule 'empty-margin'"] = Ability.MARGIN
    return needs


def _check_needs(needs: dict[str, Ability], learner: Choice) -> None:
    for needer, ability in needs.items():
        able = [name for name, method in LEARNERS.items() if ability in method.offers]
        if learner.name not in able:
            raise Invalid(
                f"{needer} needs {ability.value}, which learner {learner.name!r} does not offer. "
                f"Use learner {' or '.join(map(repr, able))}."
            )


def _suit_learner(strategy: Choice, learner: Choice, finding: bool) -> Choice:
    if learner != AUTO:
        return learner
    needed = set(_needs(strategy).values())
    names = [FIND.name, *LEARNERS] if finding else LEARNERS
    return Choice(name=next(name for name in names if needed.issubset(LEARNERS[name].offers)))


def suit_features(learner: Choice, features: Choice) -> Choice:
    method = LEARNERS.get(learner.name)
    if not (method and method.needs_counts and features.name in FEATURES):
        return features
    if features == AUTO:
        features = Choice(name="terms")
    counting = {name: each.counts for name, each in FEATURES.items() if each.counts}
    weighting = features.parameters.get("weighting", counting.get(features.name))
    if features.name not in counting or weighting in ("standard", "raw"):
        raise Invalid(
            f"Learner {learner.name!r} needs counts, and features {features.model_dump()} may be negative. "
            f"Use {', '.join(counting)} with their default weighting, or a strategy and learner that do "
            "without naive Bayes."
        )
    return Choice(name=features.name, **features.parameters | {"weighting": weighting})


def _policy(strategy: Choice, learner: Choice) -> Policy:
    method, parameters = STRATEGIES[strategy.name], strategy.parameters
    prefilter, subset = parameters.pop("prefilter"), parameters.pop("subset")
    if "arms" in parameters:
        parameters["arms"] = {arm["name"]: _policy(Choice(**arm), learner) for arm in parameters["arms"]}
    built = method.build(**parameters)
    policy = built if isinstance(built, Policy) else always(built, strategy.name)
    if prefilter:
        policy = prefiltered(_policy(Choice(**prefilter), learner), policy, subset)
    if window := method.window or (learner.name == AUTO.name and method.default_window):
        policy = windowed(policy, window)
    return once_learnt(policy) if method.needs_model else policy
