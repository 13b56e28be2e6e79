"""A typed client of the HTTP API. Failures are raised as `querist.errors`."""

from querist.client.service import Client
from querist.client.session import Session

__all__ = ["Client", "Session"]
