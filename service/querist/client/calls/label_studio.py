"""The link to a Label Studio project; docs/label-studio.md has the fields."""

from typing import Any

from querist.client.calls.base import SessionCalls


class LabelStudioCalls(SessionCalls):
    def connect_label_studio(self, **settings: Any) -> dict[str, Any]:
        return dict(self._connection.call("PUT", self._path + "/label-studio", settings))

    def label_studio(self) -> dict[str, Any]:
        return dict(self._get("/label-studio"))

    def disconnect_label_studio(self) -> None:
        self._connection.call("DELETE", self._path + "/label-studio")
