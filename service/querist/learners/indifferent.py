"""The model of a session that has no choice to learn yet: no class, or one where a label is one class."""

from dataclasses import dataclass

import numpy as np

from querist.features.arrays import Arrays, Floats
from querist.features.matrix import Features
from querist.learners.model import Model


@dataclass(frozen=True)
class Indifferent(Model):
    classes: int
    multi_label: bool

    def scores(self, features: Features) -> Floats:
        return np.zeros((len(features), self.classes), np.float32)

    def arrays(self) -> Arrays:
        return {}
