"""Creating, changing and showing sessions."""

from typing import TYPE_CHECKING, Annotated, Any, Self

from pydantic import ConfigDict, Field, create_model, model_validator

from querist import limits
from querist.schemas.base import Reply
from querist.schemas.llm import LlmStatus
from querist.sessions.settings import SESSION_ID, Choice, Class, Name, SessionSettings, Strict, fold


class NewSession(SessionSettings):
    id: Annotated[str, Field(pattern=SESSION_ID)]


class Progress(Reply):
    stage: str
    done: int
    total: int


class Status(SessionSettings):
    model_config = ConfigDict(extra="ignore")

    id: str
    version: str = Field(description="New with each change of the settings; for `If-Match`")
    documents: int
    pool: int
    test: int
    labelled: int
    leased: int
    ready: bool
    progress: Progress | None
    error: str | None
    failing: list[str]
    stopped: bool
    methods: dict[str, Choice]
    encoders: list[dict[str, Any]] = Field(description="The `source`, `revision` and `tokens` of each in use")
    policy: dict[str, Any] | None
    llm_status: LlmStatus | None = None

    @property
    def cannot_learn(self) -> bool:
        """Whether its features or its rounds fail, so that waiting for it would not end."""
        return bool({"features", "round"}.intersection(self.failing))

    @property
    def uses_vectors(self) -> bool:
        return self.features.name == "vectors"


class SessionList(Reply):
    sessions: list[Status]


class ClassChange(Strict):
    rename: dict[Name, Name] = Field({}, description="Old names to new")
    merge: dict[Name, Name] = Field({}, description="Each class into another")
    split: dict[Name, Annotated[list[Class], Field(min_length=2, max_length=limits.CLASSES)]] = Field(
        {}, description="Each class into its parts. Its labels are asked again"
    )
    remove: list[Name] = Field([], max_length=limits.CLASSES, description="Their documents are asked again")
    classes: list[Class] = Field([], max_length=limits.CLASSES, description="All of them, old and new")

    @model_validator(mode="after")
    def _splits_or_removes(self) -> Self:
        names = [*map(fold, self.split), *set(map(fold, self.remove))]
        if len(set(names)) < len(names):
            raise ValueError("`split` and `remove` name a class twice")
        return self

    @property
    def splits(self) -> dict[str, list[Class]]:
        """A class that is removed has no parts."""
        return self.split | {name: [] for name in self.remove}

    @property
    def changes(self) -> dict[str, Any]:
        """The settings that the request gives."""
        return {
            name: value
            for name, value in self
            if name in self.model_fields_set & SessionSettings.model_fields.keys()
        }


if TYPE_CHECKING:
    SessionChange = ClassChange
else:
    SessionChange = create_model(
        "SessionChange",
        __base__=ClassChange,
        __doc__="A field that is left out stays as it is.",
        **{
            name: (field.annotation, field)
            for name, field in SessionSettings.model_fields.items()
            if name not in ("classes", "seed", "multi_label")
        },
    )
