"""Everything that a round needs to know about one session. The lab and the workers each keep one."""

from dataclasses import dataclass, field
from typing import Self

from querist.engine.methods import Recipe
from querist.features.arrays import NO_IDS, Ids
from querist.features.matrix import Features
from querist.features.table import FeatureTable
from querist.quality.table.certificate import Certificate
from querist.quality.table.labelled import LabelledTable, newest_model
from querist.sessions.history import History
from querist.sessions.label_log import LabelLog
from querist.sessions.settings import SessionSettings
from querist.sessions.state import SessionState
from querist.strategies.pool import Memory


@dataclass
class RoundState(SessionState):
    recipe: Recipe
    memory: Memory = field(default_factory=dict)  # the policy's, from the last round
    kept: Ids = field(default_factory=lambda: NO_IDS)  # rows added by `predict` with `keep`, ascending
    certificate: Certificate | None = None  # of `finish`
    attempts: int = 0  # certificates drawn so far, those that were given up included
    may_freeze: bool = True  # false while better features or a language model's answers are still to come

    def labelled(self, seq: int) -> LabelledTable | None:
        """The table after `seq` log events, by the newest model. None if there is no model yet."""
        if not self.history.at(seq).trained:
            return None
        certificate, finish = self.certificate, self.settings.finish
        holds = (
            certificate and finish and certificate.seq <= seq and certificate.confidence >= finish.confidence
        )
        model = newest_model(self, seq)
        return LabelledTable(self, seq, self.size, model, certificate if holds else None, self.attempts)

    @classmethod
    def begin(
        cls, settings: SessionSettings, recipe: Recipe, table: FeatureTable, names: Features | None, size: int
    ) -> Self:
        label_log = LabelLog(len(settings.classes), settings.multi_label)
        history = History(label_log, table, recipe.learner, names, settings.seed, settings.sought or 0)
        return cls(settings, label_log, table, history, size, recipe)
