"""A session's classes. The label log names them by keys, which survive renaming and merging."""

from functools import cached_property
from typing import Any, Self

from pydantic import BaseModel, Field, ValidationError

from querist.errors import Invalid
from querist.sessions.documents import Label
from querist.sessions.label_log import Classes
from querist.sessions.settings import Class, SessionSettings, fold


class KeyedClasses(BaseModel, frozen=True, validate_by_name=True, serialize_by_alias=True):
    settings: SessionSettings = Field(alias="spec")  # its name in stored data
    keys: list[int]  # one for each class of `settings`
    merged: dict[int, int] = {}  # key of a class that is gone -> key of the class that took it in

    @cached_property
    def _key_of(self) -> dict[str, int]:
        return {fold(name): key for name, key in zip(self.settings.class_names, self.keys, strict=True)}

    @cached_property
    def _position_of(self) -> dict[int, int]:
        positions = {key: position for position, key in enumerate(self.keys)}
        return positions | {old: positions[new] for old, new in self.merged.items()}

    def encode(self, label: Label) -> str:
        """The label as the log holds it: its class keys, ascending, between commas."""
        names = [label] if isinstance(label, str) else label
        if len(names) != 1 and not self.settings.multi_label:
            raise Invalid(f"{names} is not one class; a session takes lists only with multi_label: true.")
        return ",".join(map(str, sorted({self._key(name) for name in names})))

    def decode(self, stored: str) -> Classes:
        return tuple(sorted({self._position_of[int(key)] for key in stored.split(",") if key}))

    def name(self, classes: Classes) -> Label:
        names = [self.settings.classes[position].name for position in classes]
        return names if self.settings.multi_label else names[0]

    def changed(self, changes: dict[str, Any], rename: dict[str, str], merge: dict[str, str]) -> Self:
        """Renames, then merges, then applies the settings. What has been done already is passed over."""
        classes = dict(zip(self.keys, self.settings.classes, strict=True))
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

        listed = {fold(each.name): each for each in map(Class.model_validate, changes.get("classes", ()))}
        if listed:
            for key, each in classes.items():
                if fold(each.name) not in listed:
                    raise Invalid(f"`classes` leaves out {each.name!r}. List it, or `merge` it into another.")
                classes[key] = listed.pop(fold(each.name))
            classes |= dict(enumerate(listed.values(), start=max([*self.keys, *merged]) + 1))
        return self._with(classes, merged, changes)

    def _with(self, classes: dict[int, Class], merged: dict[int, int], changes: dict[str, Any]) -> Self:
        try:
            settings = SessionSettings.model_validate(
                {**dict(self.settings), **changes, "classes": list(classes.values())}
            )
        except ValidationError as error:
            first = error.errors()[0]
            raise Invalid(": ".join([*map(str, first["loc"]), first["msg"]])) from None
        return type(self)(settings=settings, keys=list(classes), merged=merged)

    def _key(self, name: str) -> int:
        if (key := self._key_of.get(fold(name))) is None:
            names = self.settings.class_names
            known = ", ".join(map(repr, names[:20])) + (", ..." if len(names) > 20 else "")
            raise Invalid(f"Unknown class {name[:200]!r}. Use one of {known}, or add it to the session.")
        return key
