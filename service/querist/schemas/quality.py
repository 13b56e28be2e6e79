"""The quality figures, as the API and the client show them."""

from typing import Literal

from pydantic import ConfigDict, Field

from querist.schemas.base import Reply
from querist.schemas.screening import FindProgress
from querist.sessions.documents import Label

ReviewReason = Literal["tie", "disagreement", "doubted", "changed"]


class Figures(Reply):
    model_config = ConfigDict(allow_inf_nan=False)


class Accuracy(Figures):
    """On unseen documents like the pool's, with a 95% interval. Multi-label: the whole set is right."""

    estimate: float
    low: float
    high: float


class Interval(Figures):
    """With 95% confidence."""

    low: float
    high: float


class ClassIntervals(Figures):
    precision: Interval
    recall: Interval
    prevalence: Interval


class RowCount(Figures):
    """With a 95% interval."""

    estimate: int
    low: int
    high: int


class ClassScores(Figures):
    """A score is null where it is undefined, or cannot be estimated yet."""

    name: str
    labels: int
    precision: float | None = None
    recall: float | None = None
    prevalence: float | None = None
    intervals: ClassIntervals | None = None
    rows: RowCount | None = Field(None, description="Those of the table that truly have it, repeats included")


class HeldOutScores(Figures):
    """Measured on the labelled test documents."""

    documents: int
    accuracy: float
    macro_f1: float
    micro_f1: float
    classes: list[ClassScores]


class Source(Figures):
    """An import, a rule or a model whose labels are not a person's."""

    name: str
    weak: bool
    labels: int
    checked: int = Field(description="Its labels that an audit has compared with a person's")
    accuracy: Accuracy | None = Field(description="How often it is right, on the documents that it labelled")


class People(Figures):
    """How far people's labels can be taken for the truth."""

    annotators: int
    accuracy: Accuracy | None = Field(description="Of their labels; null while those are taken to be right")
    note: str


class Confusion(Figures):
    classes: tuple[str, str]
    people: int = Field(description="Documents on which annotators are split between the two")
    model: int = Field(description="Documents labelled as one, which the model unaided takes for the other")


class Automation(Figures):
    """The share of the pool that the model could label alone, and be right at least this often."""

    precision: float
    share: float


class TableQuality(Figures):
    """About the table as it is downloaded."""

    accuracy: Accuracy | None = Field(description="The share of its rows that are right")
    rows: int = Field(description="Those of pool documents, with their repeats")
    unchecked: int = Field(description="Documents that no person has labelled or skipped")
    unencoded: int = Field(0, description="Documents that the model has yet to read, as the figures assume")
    model: int | Literal["latest"] | None = Field(description="Behind the labels that no person gave")
    accepted: list[Automation] = Field(default_factory=list, description="The rows that meet each precision")


class FinishProgress(Figures):
    phase: Literal["learning", "checking", "done"]
    guaranteed: float = Field(description="The share of the table that is right at the least, so far")
    remaining: int | None = Field(description="About how many more labels it takes; null if none would do")


class Missing(Figures):
    """Something that has to change before stopping is advised."""

    kind: Literal[
        "labels",
        "audits",
        "imports",
        "overlap",
        "new_documents",
        "class",
        "improving",
        "target",
        "skipped",
        "changed",
        "checks",
        "noise",
    ]
    message: str


class Gain(Figures):
    """The accuracy that twice the labels are likely to add."""

    estimate: float
    high: float = Field(description="About nine times in ten they add no more")


class Advice(Figures):
    advised: bool
    reason: str
    missing: list[Missing] = Field(default_factory=list)
    gain: Gain | None = None

    @property
    def enough_documents(self) -> bool:
        """No new document needs a label, though those that have one may wait for another annotator."""
        kinds = {each.kind for each in self.missing}
        return self.advised or (bool(kinds) and kinds <= {"overlap", "checks"})


class Quality(Figures):
    labels: int = Field(description="Labelled pool documents")
    audits: int = Field(0, description="Audit queries that were labelled")
    skipped_audits: int = 0
    accuracy: Accuracy | None = None
    classes: list[ClassScores] = Field(default_factory=list)
    people: People | None = None
    sources: list[Source] = Field(default_factory=list)
    confusions: list[Confusion] = Field(default_factory=list, description="The most frequent first")
    automation: list[Automation] = Field(default_factory=list)
    test: HeldOutScores | None = None
    cem: float | None = Field(None, description="Entropy of the predicted class shares, from 0 to 1")
    confidence: float | None = Field(None, description="The model's mean probability for its predictions")
    stability: float | None = Field(None, description="Share of predictions unchanged since half the labels")
    find: FindProgress | None = Field(None, description="Only with the setting `find`")
    table: TableQuality | None = Field(None, description="A saved version has none")
    finish: FinishProgress | None = Field(None, description="Only with the setting `finish`")
    stop: Advice


class Annotator(Figures):
    documents: int = Field(description="Those that someone else labelled too")
    agreement: float | None = Field(description="Share of the others' votes on them that are the same")


class Agreement(Figures):
    documents: int = Field(description="Those with two votes or more")
    observed: float | None
    alpha: float | None = Field(description="Krippendorff's alpha, nominal")
    annotators: dict[str, Annotator]


class CurvePoint(Figures):
    labels: int
    accuracy: Accuracy | None
    test_accuracy: float | None
    cem: float | None
    stability: float | None


class QualityReport(Quality):
    model: Literal["latest"] = Field("latest", description="The model that all figures but `table` are about")
    curve: list[CurvePoint]


class Doubted(Figures):
    id: str
    text: str
    label: Label
    suggestion: Label
    doubt: float
    reason: ReviewReason
    votes: dict[str, Label] = Field(default_factory=dict, description="By annotator")
    notes: dict[str, str] = Field(default_factory=dict, description="By annotator")
    none_of_these: list[str] = Field(default_factory=list, description="Who says that no class fits")


class Review(Figures):
    review: list[Doubted]
    total: int = Field(0, description="Disagreements and labels that the model disputes, on all pages")
    disagreements: int = Field(0, description="Those among them on which people differ, ties included")
