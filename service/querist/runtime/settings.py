"""Settings, from `QUERIST_*` environment variables; docs/operations.md lists them."""

import os
import re
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

from platformdirs import user_data_path
from pydantic import DirectoryPath, Field, HttpUrl, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from querist.errors import Invalid
from querist.faults import reason

ORIGIN = re.compile(r"\*|[a-z][a-z\d+.-]*://[^/?#@*\s]+")
# Plain path segments, the first of which is none of the API's own.
PATH_PREFIX = re.compile(r"(?!/(v1|page|docs|metrics|healthz|readyz)(/|$))(/[\w.~-]+)*/?", re.ASCII)


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="QUERIST_", env_ignore_empty=True, hide_input_in_errors=True)

    host: str = "127.0.0.1"
    port: int = Field(8000, ge=1, le=65535)
    public_url: HttpUrl | None = None  # where other people and Label Studio reach the service
    allowed_origins: str = ""  # of web pages that may call the API, separated by commas
    data_dir: Path = user_data_path("querist")
    api_key: SecretStr | None = None
    secret_key: SecretStr | None = Field(None, min_length=16)  # the same for every process
    redis_url: SecretStr | None = None
    redis_dir: DirectoryPath | None = None  # on that Redis's disk, so that writes stop before it is full
    accept_data_loss: bool = False  # run on a Redis that could lose acknowledged labels
    workers: int = Field(min(os.cpu_count() or 1, 4), ge=1)  # of each kind: rounds and bulk
    warm_megabytes: int = Field(4096, ge=1)  # features that one round worker keeps in memory
    deadline_seconds: float = Field(
        60, gt=0
    )  # of a round, which then loses its lease; bulk work gets 10 times
    requests_per_second: int = Field(5000, ge=1)  # a key, at each API replica
    long_polls: int = Field(2000, ge=1)  # open at each API replica
    log_level: Literal["DEBUG", "INFO", "WARNING", "ERROR"] = "INFO"

    @field_validator("public_url")
    @classmethod
    def _plain_address(cls, url: HttpUrl | None) -> HttpUrl | None:
        if url and (url.username or url.password or url.query or url.fragment):
            raise ValueError("write it like https://example.org/querist, with no user, password or query")
        if url and not PATH_PREFIX.fullmatch(url.path or ""):
            raise ValueError("its path may hold letters, digits and `._~-`, and none of Querist's own paths")
        return url

    @field_validator("allowed_origins")
    @classmethod
    def _as_browsers_send_them(cls, given: str) -> str:
        origins = [each.lower().removesuffix("/") for each in given.replace(",", " ").split()]
        if wrong := [each for each in origins if not ORIGIN.fullmatch(each)]:
            raise ValueError(f"{wrong[0]!r} is not an origin like https://tool.example.org:8443")
        return ",".join(re.sub(r"^(http://.+):80$|^(https://.+):443$", r"\1\2", each) for each in origins)

    def origins(self) -> list[str]:
        return self.allowed_origins.split(",") if self.allowed_origins else []

    @property
    def path_prefix(self) -> str:
        return (self.public_url.path or "").rstrip("/") if self.public_url else ""

    @property
    def key_file(self) -> Path:
        return self.data_dir / "api-key"

    def stored_key(self) -> str | None:
        return self.key_file.read_text().strip() if self.key_file.is_file() else None

    def root_key(self) -> str:
        """The admin key: the configured one, or one made at first start."""
        return self.api_key.get_secret_value() if self.api_key else _kept_secret(self.key_file)

    def secret(self) -> str:
        """What stored tokens are encrypted under: the configured secret, or one made at first use."""
        if self.secret_key:
            return self.secret_key.get_secret_value()
        try:
            return _kept_secret(self.data_dir / "secret-key")
        except OSError as error:
            raise Invalid(
                f"Querist has no secret to encrypt tokens with, and cannot keep one ({error.strerror}). "
                "Give every process the same `QUERIST_SECRET_KEY`."
            ) from None

    def redis(self) -> str:
        from querist.store.durability import unchecked  # the client reads settings, and needs no redis-py

        if not self.redis_url:
            raise Invalid(
                "QUERIST_REDIS_URL is not set. Set it, or use `querist serve`, which brings a Redis."
            )
        url = self.redis_url.get_secret_value()
        if not url.startswith(("redis://", "rediss://", "unix://")):
            raise Invalid("QUERIST_REDIS_URL must begin with redis://, rediss:// or unix://.")
        return unchecked(url) if self.accept_data_loss else url


def _kept_secret(path: Path) -> str:
    """The secret in this file, which is made for its owner alone if it is missing."""
    if not path.is_file():
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft, suppress(FileExistsError):
            print(secrets.token_hex(24), file=draft, flush=True)
            os.fsync(draft)
            path.hardlink_to(draft.name)  # unlike a rename, it fails if another process came first
    if secret := path.read_text().strip():
        return secret
    raise Invalid(f"{path} is empty. Put its secret back, or delete the file to get a new one.")


def load_settings(**given: Any) -> Settings:
    """What is given, unless it is None, goes before the environment."""
    try:
        return Settings(**{name: value for name, value in given.items() if value is not None})
    except ValidationError as error:
        fault = error.errors()[0]
        raise Invalid(f"QUERIST_{str(fault['loc'][0]).upper()}: {reason(fault)}.") from None
