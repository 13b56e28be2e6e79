"""Querist: active learning for text. `Client` talks to the service; `load_model` runs an exported model."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from querist.errors import MODEL_INSTALL, needs

if TYPE_CHECKING:
    from querist.client import Client
    from querist.engine.model_file import load_model

__all__ = ["Client", "load_model"]
_HOMES = {"Client": "querist.client", "load_model": "querist.engine.model_file"}


def __getattr__(name: str) -> Any:
    """Imports on first use, so that the client does not pay for NumPy."""
    if name not in _HOMES:
        raise AttributeError(f"module 'querist' has no attribute {name!r}")
    with needs(MODEL_INSTALL):
        return getattr(import_module(_HOMES[name]), name)
