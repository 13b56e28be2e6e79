"""The OpenAI-compatible servers that sessions may name, and the preview of a language model's labels."""

from querist.client.calls.base import SessionCalls
from querist.client.connection import Connection, segment
from querist.schemas.endpoints import Endpoint, EndpointList
from querist.schemas.llm import LlmPreview


class EndpointCalls:
    connection: Connection

    def register_endpoint(self, name: str, url: str, model: str, api_key: str | None = None) -> Endpoint:
        """Replaces any of that name. `url` is its base, such as http://localhost:8080/v1."""
        body = {"url": url, "model": model, "api_key": api_key}
        return Endpoint(**self.connection.call("PUT", f"/v1/endpoints/{segment(name)}", body))

    def endpoints(self) -> list[Endpoint]:
        return EndpointList(**self.connection.call("GET", "/v1/endpoints")).endpoints

    def delete_endpoint(self, name: str) -> None:
        self.connection.call("DELETE", f"/v1/endpoints/{segment(name)}")


class LlmCalls(SessionCalls):
    def preview_llm(self, endpoint: str, budget: int) -> LlmPreview:
        """Sends ten documents, out of the budget. `update(llm=...)` starts the labelling."""
        body = {"endpoint": endpoint, "budget": budget}
        return LlmPreview(
            **self._connection.call("POST", self._path + "/llm/preview", body, repeatable=False)
        )
