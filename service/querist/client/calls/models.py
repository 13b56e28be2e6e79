"""Saved versions of the model."""

from datetime import datetime
from pathlib import Path

from querist.client.calls.base import SessionCalls
from querist.client.connection import segment
from querist.client.transfer import Location, Progress, unwatched
from querist.schemas.models import LATEST, Comparison, ModelName, Version, Versions


class ModelCalls(SessionCalls):
    def save_model(
        self, name: str | None = None, *, seq: int | None = None, before: datetime | None = None
    ) -> Version:
        """Save the newest model, or that of an earlier event or time. A time without a zone is local."""
        return Version(**self._post("/models", name=name, seq=seq, before=before and before.astimezone()))

    def models(self) -> list[Version]:
        return Versions(**self._get("/models")).models

    def compare_models(self, first: ModelName, second: ModelName = LATEST) -> Comparison:
        return Comparison(**self._get(f"/models/{segment(str(first))}/compare/{segment(str(second))}"))

    def download_model(
        self, path: Location, model: ModelName | None = None, progress: Progress = unwatched
    ) -> Path:
        """Write a file for `querist.load_model`: by default, of the model that is served."""
        return self.download("model", path, progress=progress, model=model)

    def delete_model(self, version: int) -> None:
        self._connection.call("DELETE", f"{self._path}/models/{segment(str(version))}")
