"""A session as it is stored: its settings and class keys, with the methods that they name."""

from functools import cached_property
from typing import Any, Self

from pydantic import Field

from querist.engine.methods import Recipe, resolve
from querist.sessions.classes import KeyedClasses, Names, Splits
from querist.sessions.documents import digest
from querist.sessions.settings import Choice, SessionSettings


class Definition(KeyedClasses, frozen=True):
    # The learner and features that stand in for the settings' own, so that a session keeps what an earlier
    # release picked for it.
    picked: dict[str, Choice] = Field(default_factory=dict)

    @classmethod
    def new(cls, settings: SessionSettings) -> Self:
        resolve(settings)
        return cls(settings=settings, keys=list(range(len(settings.classes))))

    def changed(
        self,
        changes: dict[str, Any],
        rename: Names,
        merge: Names,
        split: Splits | None = None,
        *,
        may_repeat: bool = True,
        seq: int = 0,
    ) -> Self:
        """Changing the strategy, `find`, the learner or the features drops `picked` for today's defaults.

        The picked encoder stays until `features` is given, so that the documents need no new encoding.
        """
        new, picked = (
            super().changed(changes, rename, merge, split, may_repeat=may_repeat, seq=seq),
            self.picked,
        )
        same_task = (new.settings.strategy, new.settings.find) == (self.settings.strategy, self.settings.find)
        if not same_task or changes.keys() & {"learner", "features"}:
            features = resolve(new.settings).choices["features"]
            kept = (
                "features" not in changes and picked.get("features", features).name == features.name == "auto"
            )
            picked = {name: each for name, each in picked.items() if kept and name == "features"}
        resolve(new.settings.model_copy(update=picked))  # refuses methods that do not work together
        return new._with(new._classes, picked=picked)

    @cached_property
    def effective(self) -> SessionSettings:
        """The settings, with the `picked` learner and features in place of their own."""
        return self.settings.model_copy(update=self.picked)

    @cached_property
    def recipe(self) -> Recipe:
        return resolve(self.effective)

    @cached_property
    def features(self) -> str:
        """A key that is equal for settings that give equal features."""
        return self.recipe.choices["features"].model_dump_json()

    @cached_property
    def model_basis(self) -> str:
        """A key that is equal for settings that give equal models from the same features and labels."""
        settings = self.settings.model_dump_json(include={"classes", "seed", "multi_label", "find"})
        learner = self.recipe.choices["learner"].model_dump_json()
        return digest(
            repr((settings, learner, self.features, self.keys, self.merged, *self.retired)).encode()
        )
