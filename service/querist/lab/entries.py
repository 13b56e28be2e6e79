"""What a simulation compares: strategies, each with the learner and features that the service gives it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from querist.engine.methods import Recipe, resolve
from querist.errors import Invalid
from querist.features.arrays import Mask
from querist.lab.selections import SELECTIONS, selection
from querist.sessions.settings import Choice, Class, SessionSettings

Chosen = str | Mapping[str, Any] | Choice
RANDOM = Choice(name="random")


@dataclass(frozen=True)
class Entry:
    """A strategy to compare, with its learner and features. The last two have every parameter set."""

    strategy: Choice
    learner: Choice
    features: Choice

    @classmethod
    def of(
        cls, strategy: Chosen, learner: Chosen = "auto", features: Chosen = "auto", *, find: bool = False
    ) -> "Entry":
        """What the service picks for these; with `find`, in a session that has that setting."""
        named = cls(*map(Choice.model_validate, (strategy, learner, features)))
        picked = resolve(named.settings(["no", "yes"], find="yes" if find else None)).choices
        name = named.features.name if named.features.name in SELECTIONS else picked["features"].name
        return cls(named.strategy, picked["learner"], Choice(name=name, **picked["features"].parameters))

    @property
    def features_key(self) -> str:
        return self.features.model_dump_json()

    @property
    def model(self) -> str:
        """A key that entries share if they have the same learner and features."""
        return self.learner.model_dump_json() + self.features_key

    def settings(self, classes: Sequence[str | Class], **options: Any) -> SessionSettings:
        features = self.features
        if features.name in SELECTIONS:
            features = Choice(name="terms", **features.parameters)
        methods = {"strategy": self.strategy, "learner": self.learner, "features": features}
        settings = SessionSettings.model_validate({"classes": classes, **methods, **options})
        if not settings.has_choice:
            raise Invalid(f"A simulation needs at least two classes, and the labels have {len(classes)}.")
        return settings

    def recipe(self, targets: Mask) -> Recipe:
        """The resolved methods. Only the lab's own term selections read the pool's `targets`."""
        recipe = resolve(self.settings(["no", "yes"]))
        if self.features.name in SELECTIONS:
            return replace(recipe, featurizer=selection(self.features, targets))
        return recipe


def title(choice: Choice) -> str:
    return " ".join([choice.name, *(f"{name}={value}" for name, value in choice.parameters.items())])


def with_baselines(strategies: Sequence[Chosen], learner: Chosen, features: Chosen) -> dict[str, Entry]:
    """The strategies by title, and random sampling with each learner and features among them."""
    named = [Entry.of(strategy, learner, features) for strategy in strategies]
    entries = {title(entry.strategy): entry for entry in named if entry.strategy != RANDOM}
    baselines: dict[str, Entry] = {}
    for entry in entries.values() or named:
        if all(entry.model != baseline.model for baseline in baselines.values()):
            name = f"random ({entry.learner.name})" if baselines else "random"
            baselines[name] = replace(entry, strategy=RANDOM)
    return baselines | entries
