"""Everything that a round needs to know about one session. The lab and the workers each keep one."""

from dataclasses import dataclass, field
from typing import Self

from querist.engine.methods import Recipe
from querist.features.arrays import NO_IDS, Ids
from querist.features.matrix import Features
from querist.features.table import FeatureTable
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

    @classmethod
    def begin(
        cls, settings: SessionSettings, recipe: Recipe, table: FeatureTable, names: Features | None, size: int
    ) -> Self:
        label_log = LabelLog(len(settings.classes), settings.multi_label)
        history = History(label_log, table, recipe.learner, names, settings.seed, settings.sought or 0)
        return cls(settings, label_log, table, history, size, recipe)
