"""A session as it is stored: its settings and class keys, with the methods that they name."""

from functools import cached_property
from typing import Self

from querist.engine.methods import Recipe, resolve
from querist.sessions.classes import KeyedClasses
from querist.sessions.settings import SessionSettings


class Definition(KeyedClasses, frozen=True):
    @classmethod
    def new(cls, settings: SessionSettings) -> Self:
        resolve(settings)
        return cls(settings=settings, keys=list(range(len(settings.classes))))

    @cached_property
    def recipe(self) -> Recipe:
        return resolve(self.settings)

    @cached_property
    def features(self) -> str:
        """Equal for settings that give equal features."""
        return self.recipe.choices["features"].model_dump_json()
