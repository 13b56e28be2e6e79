"""What requests and replies share."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from querist import limits

Probabilities = dict[str, float]  # by class
Wait = Annotated[float, Field(ge=0, le=limits.WAIT_SECONDS, description="Seconds to wait for a fresh model")]


class Reply(BaseModel):
    """Ignores unknown fields, so that a client can read a newer service's replies."""

    model_config = ConfigDict(defer_build=True)
