"""The OpenAI-compatible servers that sessions may name."""

from pydantic import Field, SecretStr

from querist.schemas.base import Reply
from querist.sessions.settings import Strict


class NewEndpoint(Strict):
    url: str = Field(max_length=2_000, description="Its base, such as http://localhost:8080/v1")
    model: str = Field(min_length=1, max_length=200, pattern=r"^[^\s?]([^\x00-\x1f?]*[^\s?])?$")
    api_key: SecretStr | None = Field(None, max_length=8_000)


class Endpoint(Reply):
    name: str
    url: str
    host: str = Field(description="It receives the texts")
    model: str
    has_key: bool


class EndpointList(Reply):
    endpoints: list[Endpoint]
