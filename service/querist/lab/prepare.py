"""A pool's features, computed in one go exactly as the workers compute them in chunks."""

from dataclasses import dataclass

import numpy as np

from querist.engine.pipeline import describe_classes, fit_space
from querist.features.matrix import Features
from querist.features.table import FeatureTable
from querist.features.transform import FeatureTransform, Featurizer, Inputs, fit_sample
from querist.sessions.settings import SessionSettings


@dataclass(frozen=True)
class Prepared:
    space: FeatureTransform
    table: FeatureTable
    names: Features | None


def encoders_for(featurizer: Featurizer, pool: Inputs, seed: int) -> tuple[str, ...]:
    """The encoders that the workers would choose for this pool."""
    sample = fit_sample(seed, len(pool.texts), featurizer.sample)
    return featurizer.choose_encoders([pool.texts[row] for row in sample], len(pool.texts), ())


def prepare(settings: SessionSettings, featurizer: Featurizer, pool: Inputs) -> Prepared:
    """Uses every embedding that `pool` has."""
    size = len(pool.texts)
    space = fit_space(
        featurizer, pool.take(fit_sample(settings.seed, size, featurizer.sample)), settings.seed
    )
    features = space.transform(pool)
    table = FeatureTable(features[:0])
    table.add(np.arange(size), features)
    return Prepared(space, table, describe_classes(settings, space))
