"""Adding documents."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, Literal, Unpack

from querist.client import uploads
from querist.client.calls.base import FileOptions, SessionCalls
from querist.client.transfer import Location, Progress, unwatched
from querist.errors import Invalid, QueristError
from querist.schemas.uploads import Added
from querist.sessions.matching import Doubtful

if TYPE_CHECKING:
    from querist.formats import ReadFile

MadeBy = Literal["verified", "weak"] | None  # people, a rule or a model, or unknown


class UploadCalls(SessionCalls):
    def add(
        self,
        documents: Iterable[uploads.NewDocument] | Any,
        progress: Progress = unwatched,
        *,
        labels: MadeBy = None,
        source: str | None = None,
        doubtful: Doubtful | None = None,
        **options: Unpack[FileOptions],
    ) -> Added:
        """Adds a list of documents, or a data frame, whose columns `options` may name.

        Checks them all, then sends chunks. After an interruption, the same call adds what is missing.
        """
        from querist.formats import ReadFile, read_frame
        from querist.formats.frames import is_frame

        if is_frame(documents):
            file = read_frame(documents, self._read_options(options))
        elif options:
            raise Invalid(
                f"`{next(iter(options))}` is for files and data frames, not for a list of documents."
            )
        else:
            listed = uploads.as_documents(documents)
            file = ReadFile(listed, list(range(1, len(listed) + 1)))
        return self.add_file(file, progress, labels=labels, source=source, doubtful=doubtful)

    def upload(
        self,
        path: Location | Sequence[Location],
        progress: Progress = unwatched,
        *,
        labels: MadeBy = None,
        source: str | None = None,
        doubtful: Doubtful | None = None,
        **options: Unpack[FileOptions],
    ) -> Added:
        """Adds a file's new documents, and updates and labels those that are there.

        The file may have any size. A folder, or a list of files and folders, is read as one table.
        `doubtful` says whether rows that the session may have are to be added, or to update those.
        """
        from querist.formats import read_file

        return self.add_file(
            read_file(path, self._read_options(options)),
            progress,
            labels=labels,
            source=source,
            doubtful=doubtful,
        )

    def add_file(
        self,
        file: "ReadFile",
        progress: Progress = unwatched,
        *,
        labels: MadeBy = None,
        source: str | None = None,
        doubtful: Doubtful | None = None,
    ) -> Added:
        """Adds a file that `querist.formats` has read."""
        status = self.status()
        file.check_ahead(status.class_names, status.multi_label, status.uses_vectors)
        total, sent = Added(empty=file.empty, notes=file.notes), 0
        for numbers, body in uploads.chunks(file, further=bool(file.layout and status.documents)):
            try:
                reply = self._connection.call(
                    "POST",
                    self._path + "/documents",
                    params={"labels": labels, "source": source, "doubtful": doubtful},
                    content=body,
                )
            except QueristError as error:
                raise uploads.explained(error, numbers, first=not sent) from None
            total += Added(**reply)
            sent += len(numbers)
            progress(sent, len(file.documents))
        return total
