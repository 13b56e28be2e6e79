"""What a user says about a session. The API, the lab and the model file share it."""

import unicodedata
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, GetCoreSchemaHandler, StringConstraints, model_validator

from querist import limits

SESSION_ID = r"^[A-Za-z0-9_-]{1,64}$"
ENDPOINT_NAME = r"^[A-Za-z0-9_-][A-Za-z0-9_.-]{0,63}$"
Name = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=limits.NAME_CHARACTERS)
]


def fold(name: str) -> str:
    """Names that differ only by case, outer spaces or Unicode form are one name."""
    return unicodedata.normalize("NFKC", name).strip().casefold()


class Strict(BaseModel):
    """Refuses unknown fields, so that a misspelt option is not ignored."""

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False)

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: GetCoreSchemaHandler) -> Any:
        """Lists stop at their first bad item: an error for each of a million would take seconds."""
        parts: list[Any] = [schema := handler(source)]
        while parts:
            if isinstance(part := parts.pop(), dict):
                if part.get("type") == "list" and "items_schema" in part:
                    part["fail_fast"] = True
                parts += part.values()
            elif isinstance(part, list | tuple):
                parts += part
        return schema


class Named(Strict):
    """May be written as its name alone."""

    name: Name

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: Any) -> Any:
        return {"name": value} if isinstance(value, str | int) else value

    @classmethod
    def __get_pydantic_json_schema__(cls, schema: Any, handler: Any) -> Any:
        described = handler(schema)
        if handler.mode == "validation":
            target = handler.resolve_ref_schema(described)
            whole = dict(target)
            target.clear()
            target["anyOf"] = [whole["properties"]["name"], whole]
        return described


class Class(Named):
    description: str = Field("", max_length=2_000)


class Choice(Named):
    """A strategy, learner or kind of features, with its parameters beside the name."""

    model_config = ConfigDict(extra="allow")

    @property
    def parameters(self) -> dict[str, Any]:
        return dict(self.model_extra or {})


AUTO = Choice(name="auto")


class Stop(Strict):
    """When to advise stopping."""

    rule: Literal["stability", "empty-margin", "falling-confidence", "none"] = "stability"
    budget: int | None = Field(None, ge=1, le=10**9, description="Labelled documents")
    target_accuracy: float | None = Field(None, gt=0, le=1)
    automatic: bool = Field(False, description="Serve no more queries once stopping is advised")


class Find(Strict):
    """Find the documents of one class, until a share of them is found."""

    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    class_: Name = Field(alias="class")
    recall: float = Field(0.95, ge=0.5, lt=1, description="The share to find")
    confidence: float = Field(0.95, ge=0.5, lt=1, description="That the recall is reached at the stop")
    bound: Literal["test", "curve"] = Field(
        "test", description="Of the recall: the hypergeometric test, or a fitted curve, which assumes more"
    )

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: Any) -> Any:
        return {"class": value} if isinstance(value, str) else value


class Finish(Strict):
    """Label the table to a guaranteed accuracy, with the fewest labels."""

    accuracy: float = Field(0.95, ge=0.5, le=1, description="The share of the table's rows that are right")
    confidence: float = Field(0.95, ge=0.5, lt=1, description="That the accuracy is reached at the stop")


class Llm(Strict):
    """A language model that labels documents, as a weak source."""

    endpoint: str = Field(pattern=ENDPOINT_NAME)
    budget: int = Field(ge=0, le=10**9, description="The most documents that it is sent, in all")
    concurrency: int = Field(4, ge=1, le=64, description="Calls at a time")

    @property
    def source(self) -> str:
        return f"llm:{self.endpoint}"


class SessionSettings(Strict):
    classes: list[Class] = Field(max_length=limits.CLASSES, description="There may be none yet")
    strategy: Choice = AUTO
    learner: Choice = AUTO
    features: Choice = AUTO
    seed: int = Field(0, ge=0, lt=2**63)
    multi_label: bool = False
    instructions: str = Field("", max_length=20_000)
    lease_seconds: float = Field(600, gt=0, le=30 * 86_400)
    overlap: int = Field(1, ge=1, le=20, description="Annotators a document")
    audit_share: float | None = Field(
        None, ge=0, le=1, description="Share of queries drawn at random; by default only `auto` has any"
    )
    extra_audits: int = Field(0, ge=0, le=10**6, description="Audits asked for on top of that share")
    check_share: float | None = Field(
        None, ge=0, le=1, description="Share of queries that are second opinions; by default it adapts"
    )
    check_annotators: list[Name] = Field(
        [], max_length=100, description="Every label of these people gets a second opinion"
    )
    stop: Stop = Stop()
    find: Find | None = None
    finish: Finish | None = None
    llm: Llm | None = None
    serving: Annotated[int, Field(ge=1, lt=2**31)] | Literal["latest"] = Field(
        "latest", description="The saved version behind `predict` and the downloads"
    )

    @model_validator(mode="after")
    def _classes_make_sense(self) -> Self:
        seen: set[str] = set()
        for name in self.class_names:
            if fold(name) in seen:
                raise ValueError(f"class {name!r} is named twice (case and outer spaces do not count)")
            seen.add(fold(name))
        if self.find and fold(self.find.class_) not in seen:
            raise ValueError(f"`find` names the class {self.find.class_!r}, which is not among the classes")
        if self.find and self.finish:
            raise ValueError("a session has one goal: set `find` or `finish`, and the other to null")
        return self

    @property
    def class_names(self) -> list[str]:
        return [each.name for each in self.classes]

    @property
    def has_choice(self) -> bool:
        """Whether there is more than one label to give."""
        return len(self.classes) + self.multi_label > 1

    @property
    def sought(self) -> int | None:
        """The position of the class that `find` names."""
        return [*map(fold, self.class_names)].index(fold(self.find.class_)) if self.find else None
