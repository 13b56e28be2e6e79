"""A session as one round left it. Other tasks may read it while later rounds run."""

from dataclasses import dataclass

from querist.engine.definition import Definition
from querist.engine.state import RoundState
from querist.errors import NoModel
from querist.sessions.history import Fit
from querist_workers.warm_features import WarmFeatures


@dataclass(frozen=True)
class Snapshot:
    version: str
    definition: Definition
    features: WarmFeatures
    state: RoundState  # later rounds append to its log: read it at `seq`
    seq: int
    covered: int  # log events whose labels the model has all learnt
    point: str  # as `SessionStatus.point`
    model: Fit

    @property
    def session(self) -> str:
        return self.features.session

    @property
    def fresh(self) -> bool:
        return self.covered >= self.seq

    @property
    def fit(self) -> Fit:
        if not len(self.model.training.rows):
            raise NoModel
        return self.model

    @property
    def basis(self) -> str:
        """Equal for snapshots that make the same model of the same labels."""
        return f"{self.definition.model_basis}:{self.features.epoch}"

    @property
    def pin(self) -> str:
        """Names this model exactly."""
        return f"{self.basis} {self.seq} {len(self.model.training.rows)}"
