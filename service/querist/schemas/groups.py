"""Groups of similar documents, and the classes that are made of them."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from querist import limits
from querist.schemas.base import Reply
from querist.sessions.settings import Class, Name, Strict, fold

GroupId = Annotated[str, Field(pattern=r"^[0-9a-f]{8}-[1-9][0-9]{0,3}$")]
SOURCE = "groups"  # the name of membership among the weak sources


class GroupRequest(Strict):
    count: int | None = Field(None, ge=1, le=limits.GROUPS, description="By default Querist picks it")
    label: Name | None = Field(None, description="Only the documents that have, or are predicted, this class")
    unplaced: bool = Field(False, description='Only the "none of these" answers and the novel texts')
    wait: float = Field(
        limits.WAIT_SECONDS,
        ge=0,
        le=limits.WAIT_SECONDS,
        description="Seconds to wait for the final features",
    )

    @model_validator(mode="after")
    def _has_one_scope(self) -> Self:
        if self.label and self.unplaced:
            raise ValueError("give `label` or `unplaced`, not both")
        return self


class Example(Reply):
    id: str
    text: str = Field(description="Its start")
    notes: dict[str, str] = Field(default_factory=dict, description="By annotator")


class Group(Reply):
    id: str
    name: str
    description: str = Field("", description="By the language model")
    terms: list[str]
    size: int
    examples: list[Example] = Field(description="The most typical first")


class Groups(Reply):
    groups: list[Group] = Field(description="The largest first")
    provisional: bool = Field(False, description="The session is not ready, so later groups will be better")
    waiting: int = Field(0, description="Documents that have no features yet, and so no group")
    unnamed_because: str | None = Field(None, description="Why the language model did not name them all")


class ClassOfGroups(Strict):
    name: Name = Field(description="A new class, or one that exists")
    description: str = Field("", max_length=2_000)
    groups: list[GroupId] = Field(min_length=1, max_length=limits.GROUPS)


class ClassesOfGroups(Strict):
    classes: list[ClassOfGroups] = Field(min_length=1, max_length=limits.GROUPS)
    split: Name | None = Field(None, description="A class that these replace")

    @model_validator(mode="after")
    def _makes_sense(self) -> Self:
        ids = [id for each in self.classes for id in each.groups]
        if len(set(ids)) < len(ids):
            raise ValueError("a group is named twice; it can be in one class only")
        if self.split and len(self.distinct) < 2:
            raise ValueError("`split` needs at least two classes")
        return self

    @property
    def distinct(self) -> list[Class]:
        """Entries of one name are one class."""
        found: dict[str, Class] = {}
        for each in self.classes:
            found.setdefault(fold(each.name), Class(name=each.name, description=each.description))
        return list(found.values())
