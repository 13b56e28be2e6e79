"""A pool's features, computed in one go exactly as the workers compute them in chunks."""

from dataclasses import dataclass

import numpy as np

from querist.engine.pipeline import describe_classes, fit_space
from querist.features.arrays import Ids
from querist.features.matrix import Features
from querist.features.table import FeatureTable
from querist.features.transform import FeatureTransform, Featurizer, Inputs, fit_sample
from querist.sessions.settings import SessionSettings


@dataclass(frozen=True)
class Prepared:
    space: FeatureTransform
    table: FeatureTable
    names: Features | None


def subset(inputs: Inputs, rows: Ids) -> Inputs:
    return Inputs(
        [inputs.texts[row] for row in rows],
        None if inputs.embeddings is None else inputs.embeddings[rows],
        None if inputs.vectors is None else [inputs.vectors[row] for row in rows],
    )


def prepare(settings: SessionSettings, featurizer: Featurizer, pool: Inputs) -> Prepared:
    size = len(pool.texts)
    space = fit_space(
        featurizer, subset(pool, fit_sample(settings.seed, size, featurizer.sample)), settings.seed
    )
    features = space.transform(pool)
    table = FeatureTable(features[:0])
    table.add(np.arange(size), features)
    return Prepared(space, table, describe_classes(settings, space, featurizer.encoder))
