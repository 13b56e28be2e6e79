"""A project's labelling config, and how its choices stand for the session's classes."""

from typing import Any, Self
from xml.etree.ElementTree import (
    Element,
    ParseError,
    SubElement,
    TreeBuilder,
    XMLParser,
    fromstring,
    tostring,
)

from querist.engine.definition import Definition
from querist.errors import Invalid
from querist.sessions.documents import Label
from querist.sessions.settings import fold
from querist.store.label_studio import ChoiceClass

MERGED = "Counts as: "  # the hint on a choice whose class was merged into another
RETIRED = "No longer a class"  # and on one whose class was split or removed
Choices = dict[str, ChoiceClass]  # by what annotations call them


class LabelConfig:
    """The `Choices` tag on a `Text` that has the most of the classes."""

    def __init__(self, xml: str, definition: Definition, known: Choices) -> None:
        self.definition, self._earlier, settings = definition, known, definition.settings
        self._names = dict(zip(definition.keys, settings.class_names, strict=True))
        self._keys = {fold(name): key for key, name in self._names.items()}
        try:
            self._root = fromstring(xml, XMLParser(target=TreeBuilder(insert_comments=True)))
        except ParseError as error:
            raise Invalid(f"The Label Studio project's labelling config is not XML: {error}.") from None
        fields = {
            text.get("name"): text.get("value", "")[1:]
            for text in self._root.iter("Text")
            if text.get("value", "").startswith("$") and text.get("valueType") != "url"
        }
        found = [
            (tag, self._match(tag, known))
            for tag in self._root.iter("Choices")
            if tag.get("toName") in fields
        ]
        if not found:
            raise Invalid(
                "The Label Studio project's labelling config has no <Choices> on a <Text>. "
                "Add them, or let Querist create a project."
            )
        self._tag, self.choices = max(found, key=lambda each: len(each[1]))
        self.field = fields[self._tag.get("toName")]  # of a task's data

    @classmethod
    def new(cls, definition: Definition) -> Self:
        kind = 'choice="multiple"' if definition.settings.multi_label else 'choice="single" required="true"'
        xml = f'<View><Text name="text" value="$text"/><Choices name="label" toName="text" {kind}/></View>'
        config = cls(xml, definition, {})
        config.follow_classes()
        return config

    @property
    def xml(self) -> str:
        return tostring(self._root, encoding="unicode")

    @property
    def known(self) -> Choices:
        """Also the choices that have left the config, as annotations may still have them."""
        return self._earlier | self.choices

    def check(self) -> None:
        """Refuses a project in which annotators could not give every label, or could give others."""
        offered = {self._current(mapped.key) for mapped in self.choices.values()}
        missing = [name for key, name in self._names.items() if key not in offered]
        unknown = [_id(choice) for choice in self._tag.iter("Choice") if _id(choice) not in self.choices]
        faults = [f"lacks the classes {missing[:20]}"] if missing else []
        if unknown:
            faults.append(f"has the choices {unknown[:20]}, which are not classes")
        if (self._tag.get("choice") == "multiple") != self.definition.settings.multi_label:
            faults.append(
                f'needs choice="{"multiple" if self.definition.settings.multi_label else "single"}"'
            )
        if faults:
            raise Invalid(
                f"The Label Studio project's labelling config {' and '.join(faults)}. "
                "Change it or the session, or let Querist create a project."
            )

    def follow_classes(self) -> bool:
        """Whether the config had to change. A choice keeps its id, because annotations refer to it."""
        before = self.xml
        for choice in self._tag.iter("Choice"):
            if (mapped := self.choices.get(id := _id(choice))) and self.definition.retired_as(mapped.key):
                choice.set("hint", RETIRED)
            elif mapped:
                name = self._names[self._current(mapped.key)]
                if name != mapped.shown and (mapped.key not in self._names or _merged_into(choice)):
                    choice.set("hint", MERGED + name)
                elif name != mapped.shown:
                    choice.attrib |= {"value": _literal(name), "alias": id}
                self.choices[id] = ChoiceClass(mapped.key, name)
        offered = {self._current(mapped.key) for mapped in self.choices.values()}
        for key, each in zip(self.definition.keys, self.definition.settings.classes, strict=True):
            if key not in offered:
                choice = SubElement(self._tag, "Choice", value=_literal(each.name))
                if _id(choice) in self.choices:  # a renamed class had this name
                    choice.set("alias", f"{_id(choice)} ({key})")
                if each.description:
                    choice.set("hint", each.description)
                self.choices[_id(choice)] = ChoiceClass(key, each.name)
        return self.xml != before

    def result(self, label: Label) -> list[dict[str, Any]]:
        """A label as Label Studio writes it."""
        offered = (_id(choice) for choice in self._tag.iter("Choice") if not _merged_into(choice))
        present = (
            id for id in offered if id in self.choices and self._current(self.choices[id].key) in self._names
        )
        ids = {self.choices[id].shown: id for id in present}
        chosen = [ids[name] for name in ([label] if isinstance(label, str) else label) if name in ids]
        names = {"from_name": self._tag.get("name"), "to_name": self._tag.get("toName")}
        return [names | {"type": "choices", "value": {"choices": chosen}}]

    def read(self, result: Any) -> str:
        """The class keys of an annotation's result. Label Studio checks none of this."""
        known = self.known
        try:
            parts = [part for part in result or () if part.get("from_name") == self._tag.get("name")]
            keys = {known[id].key for part in parts for id in part["value"]["choices"]}
        except KeyError as error:
            raise Invalid(f"{error!s:.200} is not a class.") from None
        except (AttributeError, TypeError):
            raise Invalid("Its result is not a list of choices.") from None
        if (
            count := len({self._current(key) for key in keys})
        ) != 1 and not self.definition.settings.multi_label:
            raise Invalid(f"It has {count} classes, and the session takes exactly one.")
        return ",".join(map(str, sorted(keys)))

    def _match(self, tag: Element, known: Choices) -> Choices:
        matched = {}
        for choice in tag.iter("Choice"):
            names = _merged_into(choice), choice.get("value", ""), _id(choice)
            key = next((self._keys[fold(name)] for name in names if fold(name) in self._keys), None)
            if _id(choice) in known:
                matched[_id(choice)] = known[_id(choice)]
            elif choice.get("hint") == RETIRED and (retired := self.definition.retired):
                key = max(retired, key=lambda each: fold(retired[each].name) == fold(names[1]))
                matched[_id(choice)] = ChoiceClass(key, retired[key].name)
            elif key is not None:
                matched[_id(choice)] = ChoiceClass(key, self._names[key])
        return matched

    def _current(self, key: int) -> int:
        return self.definition.merged.get(key, key)


def _id(choice: Element) -> str:
    return choice.get("alias") or choice.get("value", "")


def _merged_into(choice: Element) -> str:
    hint = choice.get("hint", "")
    return hint.removeprefix(MERGED) if hint.startswith(MERGED) else ""


def _literal(name: str) -> str:
    """Label Studio would read `$x` as a field of the task. The full-width sign matches the same class."""
    return name.replace("$", "\N{FULLWIDTH DOLLAR SIGN}")
