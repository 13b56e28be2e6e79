"""A session's settings as stored. The log names classes by keys, which survive renaming and merging."""

from functools import cached_property
from typing import Any

from pydantic import BaseModel, ValidationError

from querist.documents import Label
from querist.errors import Invalid
from querist.ledger import Classes
from querist.methods import Recipe, resolve
from querist.spec import Class, Spec, fold


class Definition(BaseModel, frozen=True):
    spec: Spec
    keys: list[int]  # one for each class of `spec`
    merged: dict[int, int] = {}  # key of a class that is gone -> key of the class that took it in

    @classmethod
    def new(cls, spec: Spec) -> "Definition":
        resolve(spec)
        return cls(spec=spec, keys=list(range(len(spec.classes))))

    @cached_property
    def recipe(self) -> Recipe:
        return resolve(self.spec)

    @cached_property
    def features(self) -> str:
        """Equal for settings that give equal features."""
        return self.recipe.choices["features"].model_dump_json()

    @cached_property
    def _key_of(self) -> dict[str, int]:
        return {fold(name): key for name, key in zip(self.spec.class_names, self.keys, strict=True)}

    @cached_property
    def _position_of(self) -> dict[int, int]:
        positions = {key: position for position, key in enumerate(self.keys)}
        return positions | {old: positions[new] for old, new in self.merged.items()}

    def encode(self, label: Label) -> str:
        """The label as the log holds it: its class keys, ascending, between commas."""
        names = [label] if isinstance(label, str) else label
        if len(names) != 1 and not self.spec.multi_label:
            raise Invalid(f"{names} is not one class; a session takes lists only with multi_label: true.")
        return ",".join(map(str, sorted({self._key(name) for name in names})))

    def decode(self, stored: str) -> Classes:
        return tuple(sorted({self._position_of[int(key)] for key in stored.split(",") if key}))

    def name(self, classes: Classes) -> Label:
        names = [self.spec.classes[position].name for position in classes]
        return names if self.spec.multi_label else names[0]

    def changed(
        self, settings: dict[str, Any], rename: dict[str, str], merge: dict[str, str]
    ) -> "Definition":
        """Renames, then merges, then applies the settings. What has been done already is passed over."""
        classes = dict(zip(self.keys, self.spec.classes, strict=True))
        for old, new in rename.items():
            if fold(old) in self._key_of or fold(new) not in self._key_of:
                key = self._key(old)
                classes[key] = Class(name=new, description=classes[key].description)
        renamed = self._with(classes, self.merged, {})

        merged = self.merged
        for old, into in merge.items():
            if fold(into) in map(fold, merge):
                raise Invalid(f"Class {into!r} cannot both take a class in and be merged away.")
            target = renamed._key(into)
            if fold(old) in renamed._key_of or target not in self.merged.values():
                gone = renamed._key(old)
                classes.pop(gone, None)
                merged = {key: target if to == gone else to for key, to in merged.items()} | {gone: target}

        listed = {fold(each.name): each for each in map(Class.model_validate, settings.get("classes", ()))}
        if listed:
            for key, each in classes.items():
                if fold(each.name) not in listed:
                    raise Invalid(f"`classes` leaves out {each.name!r}. List it, or `merge` it into another.")
                classes[key] = listed.pop(fold(each.name))
            classes |= dict(enumerate(listed.values(), start=max([*self.keys, *merged]) + 1))
        return self._with(classes, merged, settings)

    def _with(
        self, classes: dict[int, Class], merged: dict[int, int], settings: dict[str, Any]
    ) -> "Definition":
        try:
            spec = Spec.model_validate({**dict(self.spec), **settings, "classes": list(classes.values())})
        except ValidationError as error:
            first = error.errors()[0]
            raise Invalid(": ".join([*map(str, first["loc"]), first["msg"]])) from None
        resolve(spec)
        return Definition(spec=spec, keys=list(classes), merged=merged)

    def _key(self, name: str) -> int:
        if (key := self._key_of.get(fold(name))) is None:
            names = self.spec.class_names
            known = ", ".join(map(repr, names[:20])) + (", ..." if len(names) > 20 else "")
            raise Invalid(f"Unknown class {name[:200]!r}. Use one of {known}, or add it to the session.")
        return key
