"""Everything that a round needs to know about one session. The lab and the workers each keep one."""

from dataclasses import dataclass, field
from typing import Any, Self

from querist.features.matrix import Features
from querist.features.table import Table
from querist.history import Fit, History
from querist.ledger import Ledger
from querist.methods import Recipe
from querist.spec import Spec
from querist.strategies.pool import Memory


@dataclass
class Study:
    spec: Spec
    recipe: Recipe
    ledger: Ledger
    table: Table  # in a large pool, rows may still be missing from it
    history: History
    size: int  # pool rows so far, deleted ones included
    memory: Memory = field(default_factory=dict)  # the policy's, from the last round
    cache: dict[str, Any] = field(default_factory=dict)  # may only save time

    @classmethod
    def begin(cls, spec: Spec, recipe: Recipe, table: Table, names: Features | None, size: int) -> Self:
        ledger = Ledger(len(spec.classes), spec.multi_label)
        return cls(
            spec, recipe, ledger, table, History(ledger, table, recipe.learner, names, spec.seed), size
        )

    @property
    def fit(self) -> Fit:
        """The model of every label so far."""
        return self.history.at(len(self.ledger))
