"""A session as one round left it. Other tasks may read it while later rounds run."""

from dataclasses import dataclass

from querist.engine.definition import Definition
from querist.engine.prediction_task import Pin
from querist.engine.serving import ServedModel, served_model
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
        if not self.model.trained:
            raise NoModel
        return self.model

    def served(self, fit: Fit | None = None) -> ServedModel:
        """The whole of its model, or of another `fit` of the same session."""
        fit = fit or (self.state.history.at(self.seq) if self.fit.restored else self.fit)
        known = self.features.known_documents(self.state.kept)
        return served_model(self.state, fit, self.definition.effective, known)

    @property
    def basis(self) -> str:
        """Equal for snapshots that make the same model of the same labels."""
        return f"{self.definition.model_basis}:{self.features.epoch}"

    @property
    def pin(self) -> Pin:
        return Pin(basis=self.basis, seq=self.seq, training_rows=len(self.model.training.rows))
