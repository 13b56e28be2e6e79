"""Quality figures, and labels to review."""

from querist.client.calls.base import SessionCalls
from querist.schemas.quality import Doubted, QualityReport


class QualityCalls(SessionCalls):
    def quality(self) -> QualityReport:
        return QualityReport(**self._get("/quality"))

    def review(self, count: int | None = None) -> list[Doubted]:
        return [Doubted(**each) for each in self._get("/review", count=count)["review"]]
