"""Adding documents."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, TypedDict, Unpack

from querist.client import uploads
from querist.client.calls.base import SessionCalls
from querist.client.transfer import Location, Progress, unwatched
from querist.errors import QueristError
from querist.schemas.uploads import Added

if TYPE_CHECKING:
    from querist.formats import ReadFile


class FileOptions(TypedDict, total=False):
    text_column: str | None
    id_column: str | None
    label_column: str | None
    ignore_labels: bool
    encoding: str | None


class UploadCalls(SessionCalls):
    def add(self, documents: Iterable[uploads.NewDocument], progress: Progress = unwatched) -> Added:
        """Checks them all, then sends chunks. After an interruption, the same call adds what is missing."""
        from querist.formats import ReadFile

        listed = uploads.as_documents(documents)
        return self.add_file(ReadFile(listed, list(range(1, len(listed) + 1))), progress)

    def upload(self, path: Location, progress: Progress = unwatched, **options: Unpack[FileOptions]) -> Added:
        """Reads a file of any size and adds its documents."""
        from querist.formats import ReadOptions, read_file

        status = self.status()
        how = ReadOptions(multi_label=status.multi_label, vectors=status.uses_vectors, **options)
        return self.add_file(read_file(path, how), progress)

    def add_file(self, file: "ReadFile", progress: Progress = unwatched) -> Added:
        """Adds a file that `querist.formats` has read."""
        status = self.status()
        uploads.check(file, status.class_names, status.multi_label)
        total, sent = Added(empty=file.empty), 0
        for count, body in uploads.chunks(file.documents):
            try:
                reply = Added(**self._connection.call("POST", self._path + "/documents", content=body))
            except QueristError as error:
                raise uploads.explained(error, file.rows, sent) from None
            total.added += reply.added
            total.unchanged += reply.unchanged
            total.empty += reply.empty
            sent += count
            progress(sent, len(file.documents))
        return total
