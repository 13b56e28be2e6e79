"""The registry of strategies, learners and features, and which of them work together."""

from dataclasses import dataclass

from querist.features.space import Featurizer
from querist.learners.model import Learner
from querist.strategies.pool import Policy


@dataclass(frozen=True)
class Recipe:
    featurizer: Featurizer
    learner: Learner
    policy: Policy
