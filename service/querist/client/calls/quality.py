"""Quality figures, and labels to review."""

from querist.client.calls.base import SessionCalls
from querist.schemas.prisma import Prisma
from querist.schemas.quality import Doubted, QualityReport


class QualityCalls(SessionCalls):
    def quality(self) -> QualityReport:
        return QualityReport(**self._get("/quality"))

    def prisma(self) -> Prisma:
        """What became of a search's records. `download("prisma", path, "svg")` writes the flow diagram."""
        return Prisma(**self._get("/prisma"))

    def review(self, count: int | None = None, offset: int | None = None) -> list[Doubted]:
        """Ties, other disagreements, then the labels that the model most doubts, from place `offset` on."""
        return [Doubted(**each) for each in self._get("/review", count=count, offset=offset)["review"]]
