"""A warm session as of one point of its log, which other threads may read while rounds go on."""

from dataclasses import dataclass

from querist.errors import Conflict
from querist.sessions.history import Fit
from querist_workers.warm import Warm

NO_MODEL = (
    "There is no model yet. Label a document, and give `wait` a few seconds if the session is not ready."
)


@dataclass(frozen=True)
class View:
    warm: Warm
    seq: int

    @property
    def fresh(self) -> bool:
        return self.warm.covered >= self.seq

    @property
    def fit(self) -> Fit:
        fit = self.warm.state.history.at(self.seq)
        if not len(fit.training.rows):
            raise Conflict(NO_MODEL)
        return fit
