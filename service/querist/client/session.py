"""The calls on one session."""

import math
import time
from collections.abc import Mapping, Sequence
from typing import Any, Literal

from querist.client.calls.documents import DocumentCalls
from querist.client.calls.duplicates import DuplicateCalls
from querist.client.calls.endpoints import LlmCalls
from querist.client.calls.groups import GroupCalls
from querist.client.calls.label_studio import LabelStudioCalls
from querist.client.calls.labelling import LabellingCalls
from querist.client.calls.models import ModelCalls
from querist.client.calls.quality import QualityCalls
from querist.client.calls.tables import TableCalls
from querist.client.calls.uploads import UploadCalls
from querist.client.connection import given, to_json
from querist.client.transfer import Progress, unwatched
from querist.errors import QueristError
from querist.schemas.sessions import Status
from querist.sessions.settings import Class, SessionSettings

ClassLike = str | Mapping[str, str] | Class
_POLL_SECONDS = 0.1
_RESETTABLE = [name for name, field in SessionSettings.model_fields.items() if field.default is None]


class Session(
    UploadCalls,
    LlmCalls,
    DocumentCalls,
    DuplicateCalls,
    GroupCalls,
    LabellingCalls,
    TableCalls,
    ModelCalls,
    QualityCalls,
    LabelStudioCalls,
):
    """A handle: it holds no state, and making one sends nothing."""

    def update(
        self,
        *,
        classes: Sequence[ClassLike] | None = None,
        rename: Mapping[str, str] | None = None,
        merge: Mapping[str, str] | None = None,
        split: Mapping[str, Sequence[ClassLike]] | None = None,
        remove: Sequence[str] | None = None,
        **settings: Any,
    ) -> Status:
        """Change the settings given. None resets one whose default is None, such as `audit_share`."""
        body = given(
            {
                "classes": classes,
                "rename": rename,
                "merge": merge,
                "split": split,
                "remove": remove,
                **settings,
            }
        )
        body |= {name: None for name in _RESETTABLE if name in settings and name not in body}
        return Status(**self._connection.call("PATCH", self._path, content=to_json(body)))

    def delete(self, *, label_studio: Literal["keep", "delete"] = "keep") -> None:
        """`label_studio="delete"` also deletes the session's tasks, with their texts, in a linked project."""
        self._connection.call("DELETE", self._path, params={"label_studio": label_studio})

    def wait_until_ready(self, timeout: float = math.inf, progress: Progress = unwatched) -> Status:
        """Raises the session's error if its work fails, or `TimeoutError` after `timeout` seconds."""
        deadline = time.monotonic() + timeout
        while not (status := self.status()).ready:
            if status.cannot_learn:
                raise QueristError(status.error)
            if status.progress:
                progress(status.progress.done, status.progress.total)
            if time.monotonic() > deadline:
                raise TimeoutError(f"Session {self.id!r} is not ready after {timeout} seconds.")
            time.sleep(_POLL_SECONDS)
        return status
