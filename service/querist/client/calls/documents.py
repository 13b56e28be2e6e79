"""Finding, reading and deleting documents."""

from collections.abc import Iterator

from querist.client.calls.base import PAGE, SessionCalls
from querist.client.connection import segment
from querist.schemas.documents import PastPrediction, StoredDocument


class DocumentCalls(SessionCalls):
    def documents(self, search: str | None = None, **filters: str | bool | None) -> Iterator[StoredDocument]:
        """The pool's documents that contain every word of `search`, and pass the filters.

        Those are `labelled`, `skipped`, `label`, `annotator`, `predicted`, `group` and `like`, as in the API.
        """
        after = None
        while True:
            page = self._get("/documents", search=search, after=after, limit=PAGE, **filters)
            yield from (StoredDocument(**each) for each in page["documents"])
            if (after := page["next"]) is None:
                return

    def document(self, id: str) -> StoredDocument:
        return StoredDocument(**self._get(f"/documents/{segment(id)}"))

    def delete_document(self, id: str) -> None:
        self._connection.call("DELETE", f"{self._path}/documents/{segment(id)}")

    def history(self, id: str) -> list[PastPrediction]:
        reply = self._get(f"/documents/{segment(id)}/history")
        return [PastPrediction(**each) for each in reply["history"]]
