"""A session's classes. The label log names them by keys, which survive renaming and merging."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self

from pydantic import BaseModel, Field, ValidationError

from querist.errors import Invalid
from querist.faults import describe
from querist.sessions.documents import Label
from querist.sessions.label_log import Classes
from querist.sessions.settings import Class, SessionSettings, fold

Names = dict[str, str]


class KeyedClasses(BaseModel, frozen=True, validate_by_name=True, serialize_by_alias=True):
    settings: SessionSettings = Field(alias="spec")  # its name in stored data
    keys: list[int]  # one for each class of `settings`
    merged: dict[int, int] = {}  # key of a class that is gone -> key of the class that took it in
    former: dict[str, int] = {}  # folded name that was renamed or merged away -> its key
    last_change: tuple[Names, Names] = {}, {}  # the latest `rename` and `merge`

    @cached_property
    def _key_of(self) -> dict[str, int]:
        return {fold(name): key for name, key in zip(self.settings.class_names, self.keys, strict=True)}

    @cached_property
    def _position_of(self) -> dict[int, int]:
        positions = {key: position for position, key in enumerate(self.keys)}
        return positions | {old: positions[new] for old, new in self.merged.items()}

    @cached_property
    def former_names(self) -> Names:
        """The class that each folded name now stands for, of the names that no class has any more."""
        return {
            name: self.settings.classes[self._position_of[key]].name
            for name, key in self.former.items()
            if name not in self._key_of and key in self._position_of
        }

    def encode(self, label: Label) -> str:
        """The label as the log holds it: its class keys, ascending, between commas."""
        names = [label] if isinstance(label, str) else label
        if len(names) != 1 and not self.settings.multi_label:
            raise Invalid(f"{names} is not one class; a session takes lists only with multi_label: true.")
        return ",".join(map(str, sorted({self._key(name) for name in names})))

    def decode(self, stored: str) -> Classes:
        return tuple(sorted({self._position_of[int(key)] for key in stored.split(",") if key}))

    def position(self, name: str) -> int:
        return self._position_of[self._key(name)]

    def name(self, classes: Classes) -> Label:
        names = [self.settings.classes[position].name for position in classes]
        return names if self.settings.multi_label else names[0]

    def changed(
        self, changes: dict[str, Any], rename: Names, merge: Names, *, may_repeat: bool = True
    ) -> Self:
        """Rename, then merge, then apply the other changes. What has been done already is passed over.

        A swap of two names looks the same done or undone, so if the request `may_repeat` an earlier one,
        the latest `rename` and `merge` are not applied again.
        """
        result, listed = self, changes.get("classes", ())
        if not (may_repeat and self._repeats(rename, merge, bool(listed))) and (rename or merge):
            result = self._renamed(rename)._merged(merge)
        classes = result._listed(listed)
        # Once a class is added, the same request can be meant for that new class.
        latest = (rename, merge) if rename or merge or len(classes) > len(self.keys) else self.last_change
        return result._with(classes, changes, last_change=latest)

    def _repeats(self, rename: Names, merge: Names, lists_classes: bool) -> bool:
        """Whether this is the latest change, and the classes are still as it would leave them."""
        gone = {*map(fold, rename), *map(fold, merge)} - set(map(fold, rename.values()))
        return (rename, merge) == self.last_change and (lists_classes or gone.isdisjoint(self._key_of))

    @property
    def _classes(self) -> dict[int, Class]:
        return dict(zip(self.keys, self.settings.classes, strict=True))

    def _became(self, old: str, new: str) -> bool:
        """Whether an earlier change has turned the class `old` into `new`."""
        if fold(old) in self._key_of or fold(old) not in self.former:
            return False
        key = self.former[fold(old)]
        return self.merged.get(key, key) == self._key_of.get(fold(new))

    def _renamed(self, rename: Names) -> Self:
        classes, former = self._classes, dict(self.former)
        for old, new in rename.items():
            if not self._became(old, new):
                key = former[fold(old)] = self._key(old)
                classes[key] = Class(name=new, description=classes[key].description)
        return self._with(classes, former=former)

    def _merged(self, merge: Names) -> Self:
        classes, former, merged = self._classes, dict(self.former), self.merged
        for old, into in merge.items():
            if fold(into) in map(fold, merge):
                raise Invalid(f"Class {into!r} cannot both take a class in and be merged away.")
            target = self._key(into)
            if not self._became(old, into):
                gone = former[fold(old)] = self._key(old)
                classes.pop(gone, None)
                merged = {key: target if to == gone else to for key, to in merged.items()} | {gone: target}
        return self._with(classes, former=former, merged=merged)

    def _listed(self, given: Sequence[Class]) -> dict[int, Class]:
        """The classes as a change lists them: the present ones keep their keys."""
        classes, listed = self._classes, {fold(each.name): each for each in map(Class.model_validate, given)}
        for key, each in classes.items() if listed else ():
            if fold(each.name) not in listed:
                raise Invalid(f"`classes` leaves out {each.name!r}. List it, or `merge` it into another.")
            classes[key] = listed.pop(fold(each.name))
        return classes | dict(enumerate(listed.values(), start=max([*self.keys, *self.merged]) + 1))

    def _with(self, classes: dict[int, Class], changes: dict[str, Any] | None = None, **fields: Any) -> Self:
        fields = {name: getattr(self, name) for name in type(self).model_fields} | fields
        settings = dict(self.settings)
        if find := self.settings.find:  # it follows its class
            key = self._key(find.class_)
            settings["find"] = find.model_copy(
                update={"class_": classes[fields["merged"].get(key, key)].name}
            )
        try:
            fields["settings"] = SessionSettings(
                **settings | (changes or {}) | {"classes": [*classes.values()]}
            )
        except ValidationError as error:
            raise Invalid(describe(error.errors())) from None
        return type(self)(**fields | {"keys": list(classes)})

    def _key(self, name: str) -> int:
        if (key := self._key_of.get(fold(name))) is None:
            names = self.settings.class_names
            known = ", ".join(map(repr, names[:20])) + (", ..." if len(names) > 20 else "")
            raise Invalid(f"Unknown class {name[:200]!r}. Use one of {known}, or add it to the session.")
        return key
