"""What the service answers; docs/http.md explains each field."""

from datetime import datetime
from typing import Any

from pydantic import BaseModel, ConfigDict

from querist.documents import Label
from querist.quality import report
from querist.spec import Choice, Class, Stop

Probabilities = dict[str, float]


class Reply(BaseModel):
    """Keeps the fields that a newer service adds."""

    model_config = ConfigDict(extra="allow", defer_build=True)


class Work(Reply):
    stage: str
    done: int
    total: int


class Status(Reply):
    id: str
    classes: list[Class]
    strategy: Choice
    learner: Choice
    features: Choice
    seed: int
    multi_label: bool
    instructions: str
    lease_seconds: float
    overlap: int
    audit_share: float | None
    extra_audits: int
    stop: Stop
    documents: int
    pool: int
    test: int
    labelled: int
    leased: int
    ready: bool
    progress: Work | None
    error: str | None
    failing: list[str]
    methods: dict[str, Choice]
    policy: dict[str, Any] | None
    stopped: bool

    @property
    def class_names(self) -> list[str]:
        return [each.name for each in self.classes]

    @property
    def uses_vectors(self) -> bool:
        return self.features.name == "vectors"


class Added(Reply):
    added: int = 0
    unchanged: int = 0
    empty: int = 0


class Labelled(Reply):
    id: str
    text: str
    label: Label | None
    metadata: dict[str, Any] | None = None


class StoredDocument(Labelled):
    role: str
    votes: dict[str, Label] | None = None  # only when asked for by id


class Query(Reply):
    id: str
    text: str
    suggestion: Label | None
    probabilities: Probabilities | None
    reason: str
    metadata: dict[str, Any] | None = None


class Queries(Reply):
    queries: list[Query]
    fresh: bool
    empty_because: str | None


class Term(Reply):
    term: str
    weight: float


class Neighbour(Labelled):
    similarity: float


class Explanation(Reply):
    terms: list[Term]
    neighbours: list[Neighbour]


class Prediction(Reply):
    id: str | None = None  # of a pool document
    label: Label
    probabilities: Probabilities
    explanation: Explanation | None = None


class Predictions(Reply):
    predictions: list[Prediction]
    fresh: bool


class PastPrediction(Reply):
    labels: int
    label: Label
    probabilities: Probabilities


class Event(Reply):
    cursor: int
    id: str
    annotator: str
    kind: str
    label: Label | None = None
    reason: str | None = None
    time: datetime


class Annotator(Reply):
    name: str
    labels: int
    skips: int
    agreement: float | None


class Agreement(Reply):
    documents: int
    observed: float | None
    alpha: float | None


class Team(Reply):
    annotators: list[Annotator]
    agreement: Agreement
    classes: dict[str, int]


class CurvePoint(Reply):
    labels: int
    accuracy: report.Accuracy | None
    test_accuracy: float | None


class Quality(Reply, report.Quality):
    curve: list[CurvePoint]


class Doubt(Labelled):
    suggestion: Label
    doubt: float
    reason: str


class Access(Reply):
    role: str
    annotator: str | None = None
    sessions: list[str] | None = None


class Key(Access):
    id: str
    name: str | None = None
    key: str | None = None  # only when it is made


class SignedIn(Access):
    key: str
