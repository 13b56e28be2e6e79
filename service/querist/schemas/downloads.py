"""How far a download of the table has come."""

from pydantic import Field

from querist.schemas.quality import Accuracy
from querist.schemas.sessions import Progress

DOWNLOAD_ID = r"^[A-Za-z0-9_-]{1,64}$"


class Download(Progress):
    """Its stage is `writing`, in rows of the table; before that, the session's own or `preparing`."""

    copied: int = Field(0, description="With `fast`: documents so far that the full model did not read")
    accuracy: Accuracy | None = Field(None, description="With `fast`: of this table, if audits can tell")
