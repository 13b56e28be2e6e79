"""A pool's features, computed in one go exactly as the workers compute them in chunks."""

from dataclasses import dataclass

import numpy as np

from querist.arrays import Ids
from querist.features.matrix import Features
from querist.features.pipeline import describe_classes, fit_space
from querist.features.space import Featurizer, Inputs, Space, fit_sample
from querist.features.table import Table
from querist.spec import Spec


@dataclass(frozen=True)
class Prepared:
    space: Space
    table: Table
    names: Features | None


def subset(inputs: Inputs, rows: Ids) -> Inputs:
    return Inputs(
        [inputs.texts[row] for row in rows],
        None if inputs.embeddings is None else inputs.embeddings[rows],
        None if inputs.vectors is None else [inputs.vectors[row] for row in rows],
    )


def prepare(spec: Spec, featurizer: Featurizer, pool: Inputs) -> Prepared:
    size = len(pool.texts)
    space = fit_space(featurizer, subset(pool, fit_sample(spec.seed, size, featurizer.sample)), spec.seed)
    features = space.transform(pool)
    table = Table(features[:0])
    table.add(np.arange(size), features)
    return Prepared(space, table, describe_classes(spec, space, featurizer.encoder))
