"""A session's classes. The label log names them by keys, which survive renaming and merging.

A class that is split or removed retires its key. So a part that keeps the old name is still a new class.
"""

from collections.abc import Mapping, Sequence
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from itertools import count
from typing import Any, Self

from pydantic import BaseModel, Field, ValidationError

from querist.errors import Invalid
from querist.faults import describe
from querist.sessions.documents import Label
from querist.sessions.settings import Class, SessionSettings, fold
from querist.sessions.votes import Classes, Outdated

Names = dict[str, str]
Splits = Mapping[str, Sequence[Class]]  # a class's name -> its parts; none if it is removed


class Retired(BaseModel, frozen=True):
    name: str
    parts: list[int]  # keys; none if it was removed


class KeyedClasses(BaseModel, frozen=True, validate_by_name=True, serialize_by_alias=True):
    settings: SessionSettings = Field(alias="spec")  # its name in stored data
    keys: list[int]  # one for each class of `settings`
    merged: dict[int, int] = {}  # key of a class that is gone -> key of the class that took it in
    former: dict[str, int] = {}  # folded name that was renamed or merged away -> its key
    retired: dict[int, Retired] = {}  # by key, the classes that were split or removed
    added: dict[int, int] = {}  # key of a class that was added after some answers -> the log's length then
    last_change: tuple[Names, Names] = {}, {}  # the latest `rename` and `merge`

    @cached_property
    def _key_of(self) -> dict[str, int]:
        return {fold(name): key for name, key in zip(self.settings.class_names, self.keys, strict=True)}

    @cached_property
    def _position_of(self) -> dict[int, int]:
        positions = {key: position for position, key in enumerate(self.keys)}
        return positions | {old: positions[new] for old, new in self.merged.items() if new in positions}

    @cached_property
    def added_at(self) -> dict[int, int]:
        """`added`, by the class's position."""
        return {self._position_of[key]: seq for key, seq in self.added.items() if key in self.keys}

    @property
    def every_key(self) -> set[int]:
        return {*self.keys, *self.merged, *self.retired}

    @property
    def is_consistent(self) -> bool:
        """Whether each class has one key, and every other key leads to those or was removed."""
        known, listed = self.every_key, [*self.keys, *self.merged, *self.retired]
        leads_to = {key: [to] for key, to in self.merged.items()}
        leads_to |= {key: each.parts for key, each in self.retired.items()}
        try:
            reached = set(TopologicalSorter(leads_to).static_order())
        except CycleError:
            return False
        paired = len(self.keys) == len(self.settings.classes) and len(listed) == len(known)
        direct = self.merged.keys().isdisjoint(self.merged.values())
        return paired and direct and reached <= known and min(known, default=0) >= 0

    def retired_as(self, key: int) -> Retired | None:
        return self.retired.get(self.merged.get(key, key))

    def successors(self, key: int) -> Classes:
        """The present classes that a key may stand for. None if it, or a part of it, was removed."""
        if not (retired := self.retired_as(key)):
            return (self._position_of[key],)
        parts = [self.successors(part) for part in retired.parts]
        return tuple(sorted({position for part in parts for position in part})) if all(parts) else ()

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
        """A stored label, without the classes that are retired."""
        keys = (int(key) for key in stored.split(",") if key)
        return tuple(sorted({self._position_of[key] for key in keys if not self.retired_as(key)}))

    def read(self, stored: str) -> Classes | Outdated:
        """A stored label is outdated if one of its classes was split, or all of them were removed."""
        classes = self.decode(stored)
        keys = [int(key) for key in stored.split(",") if key] if self.retired else []
        kept = [key for key in keys if not (retired := self.retired_as(key)) or retired.parts]
        if keys and (not kept or any(map(self.retired_as, kept))):
            return Outdated(tuple(map(self.successors, kept or keys)))
        return classes

    def logged_name(self, stored: str) -> Label:
        """A stored label by its classes' present names, and the last names of those that are retired."""
        retired = (self.retired_as(int(key)) for key in stored.split(",") if key)
        names = [self.settings.classes[position].name for position in self.decode(stored)]
        names += dict.fromkeys(each.name for each in retired if each)
        return names if self.settings.multi_label else names[0]

    def position(self, name: str) -> int:
        return self._position_of[self._key(name)]

    def name(self, classes: Classes) -> Label:
        names = [self.settings.classes[position].name for position in classes]
        return names if self.settings.multi_label else names[0]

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
        """Rename, merge, split, then apply the other changes. What has been done already is passed over.

        A swap of two names looks the same done or undone, so if the request `may_repeat` an earlier one,
        the latest `rename` and `merge` are not applied again. `seq` is the log's length.
        """
        result, listed = self, changes.get("classes", ())
        if not (may_repeat and self._repeats(rename, merge, bool(listed))) and (rename or merge):
            result = self._renamed(rename)._merged(merge)
        present, retired = result._split(split or {}, may_repeat)
        classes = _listed(present, listed, max([*result.every_key, *present], default=-1) + 1)
        added = self.added | dict.fromkeys(classes.keys() - present.keys() if seq else (), seq)
        # Once a class is added, the same request can be meant for that new class.
        latest = (rename, merge) if rename or merge or len(classes) > len(self.keys) else self.last_change
        return result._with(classes, changes, last_change=latest, retired=retired, added=added)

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

    def _split(self, split: Splits, may_repeat: bool) -> tuple[dict[int, Class], dict[int, Retired]]:
        """The classes, with each one's parts in its place, and all that are retired then.

        A part may be one of the other classes.
        """
        due = {
            self._key(old): parts
            for old, parts in split.items()
            if not self._was_split(old, parts, may_repeat)
        }
        keys = {name: key for name, key in self._key_of.items() if key not in due}
        unused = count(max(self.every_key, default=-1) + 1)
        classes, retired = {}, dict(self.retired)
        for key, each in self._classes.items():
            if key not in due:
                classes[key] = each
                continue
            if len({fold(part.name) for part in due[key]}) == 1:
                raise Invalid(f"Split {each.name!r} into two or more classes, or else `rename` it.")
            for part in due[key]:
                if fold(part.name) not in keys:
                    keys[fold(part.name)] = next(unused)
                    classes[keys[fold(part.name)]] = part
            retired[key] = Retired(name=each.name, parts=sorted({keys[fold(part.name)] for part in due[key]}))
        return classes, retired

    def _was_split(self, old: str, parts: Sequence[Class], may_repeat: bool) -> bool:
        """Whether an earlier change did just this. A class that is there again can still be removed."""
        if fold(old) in self._key_of and not (
            may_repeat and fold(old) in (fold(each.name) for each in parts)
        ):
            return False
        keys = {self._key_of.get(fold(part.name)) for part in parts}
        return any(fold(each.name) == fold(old) and set(each.parts) == keys for each in self.retired.values())

    def _with(self, classes: dict[int, Class], changes: dict[str, Any] | None = None, **fields: Any) -> Self:
        fields = {name: getattr(self, name) for name in type(self).model_fields} | fields
        settings = dict(self.settings)
        if find := self.settings.find:  # it follows its class
            key = self._key(find.class_)
            if sought := classes.get(fields["merged"].get(key, key)):
                settings["find"] = find.model_copy(update={"class_": sought.name})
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
            remedy = f"Use one of {known}, or add it to the session" if names else "Add it to the session"
            raise Invalid(f"Unknown class {name[:200]!r}. {remedy}.")
        return key


def _listed(present: dict[int, Class], given: Sequence[Class], unused: int) -> dict[int, Class]:
    """The classes as a change lists them. The present ones keep their keys, and others get unused ones."""
    classes, listed = dict(present), {fold(each.name): each for each in map(Class.model_validate, given)}
    for key, each in present.items() if listed else ():
        if fold(each.name) not in listed:
            raise Invalid(f"`classes` leaves out {each.name!r}. List it, `remove` it or `merge` it.")
        classes[key] = listed.pop(fold(each.name))
    return classes | dict(enumerate(listed.values(), start=unused))
