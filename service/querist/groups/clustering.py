"""Dividing documents into groups of similar ones, and choosing how many.

Each document of a sample is averaged with its nearest neighbours, and Ward's method joins them into a tree.
The tree is cut where a short random walk among neighbours most often ends in the group where it began, beyond
chance: the Markov stability of Delvenne, Yaliraki and Barahona (2010). Each document joins the nearest group.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.sparse import csr_array
from scipy.spatial.distance import squareform

from querist.features.arrays import Floats, Ids
from querist.features.columns import divide_rows
from querist.features.graph import HOPS, NEIGHBOURS
from querist.features.matrix import Features, unit, used_columns
from querist.features.projection import latent_topics
from querist.features.table import FeatureTable

SAMPLE = 4_096  # documents in the tree; more find smaller groups, in a time that grows with their square
COUNTS = np.unique(np.geomspace(2, 100, 24).round().astype(np.int64))  # of groups, that are tried
REFINEMENTS = 5  # steps of k-means after a cut, which mend the tree's early joins
CHUNK = 8_192  # rows that are compared at a time


class Clusters(NamedTuple):
    """Arrays in the order of the rows."""

    groups: Ids  # numbered from 0, the largest first
    closeness: Floats  # to the centre of its group, as a cosine


def cluster(table: FeatureTable, rows: Ids, count: int | None, rng: Generator) -> Clusters:
    """Puts each row, of which there is at least one, in a group. Equal documents share theirs."""
    sampled = np.sort(rng.permutation(len(rows))[:SAMPLE])
    sample = table.take(rows[sampled])
    project = _projection(sample, rng)
    centre = (points := project(sample)).mean(axis=0)
    points = unit(points - centre)
    # Copies would be each other's neighbours, and make a group of every stock phrase.
    _, first, copy_of = np.unique(points, axis=0, return_index=True, return_inverse=True)
    found = _divide(points[first], count)[copy_of.ravel()]

    centres = _centres(points, found)
    parts = np.split(rows, range(CHUNK, len(rows), CHUNK))
    cosines = np.vstack([unit(project(table.take(part)) - centre) @ centres.T for part in parts])
    groups = cosines.argmax(axis=1)
    if len(np.unique(groups)) < len(centres):  # a group would lose all its members
        groups[sampled] = found
    by_size = np.argsort(np.argsort(-np.bincount(groups), kind="stable"))
    return Clusters(by_size[groups], cosines[np.arange(len(rows)), groups])


def _projection(sample: Features, rng: Generator) -> Callable[[Features], Floats]:
    """To the first dense view, which is about the subject, or without one to latent topics."""
    if width := sample.widths[0]:
        return lambda features: unit(features.dense[:, :width])
    columns = used_columns(sample.sparse)
    topics = latent_topics(sample.sparse[:, columns], rng)
    return lambda features: unit((features.sparse[:, columns] @ topics).astype(np.float32))


def _divide(points: Floats, count: int | None) -> Ids:
    """The group of each point, numbered from 0 without gaps."""
    if len(points) < 2 or count == 1:
        return np.zeros(len(points), np.int64)
    links = _nearest(points)
    smoothed = unit(points + links @ (links @ points))
    distances = np.sqrt(np.maximum(2 - 2 * squareform(smoothed @ smoothed.T, checks=False), 0))
    tree = linkage(distances, "ward")
    counts = [count] if count else [1, *COUNTS[: np.searchsorted(COUNTS, len(points))]]
    cuts = (_refined(smoothed, fcluster(tree, each, "maxclust") - 1) for each in counts)
    return max(cuts, key=lambda groups: _stability(links + links.T, groups))


def _nearest(points: Floats) -> csr_array:
    """(points, points): each row spreads a weight of one over the nearest others."""
    count = int(np.clip(len(points) ** 0.5 // 1.5, 1, NEIGHBOURS))
    similarity = points @ points.T
    np.fill_diagonal(similarity, -np.inf)
    nearest = np.argpartition(similarity, -count)[:, -count:].ravel()
    parts = np.full(len(nearest), 1 / count, np.float32), nearest, np.arange(len(points) + 1) * count
    return csr_array(parts, shape=similarity.shape)


def _centres(points: Floats, groups: Ids) -> Floats:
    return unit(_members(groups).T @ points)


def _members(groups: Ids) -> Floats:
    return np.asarray(np.eye(groups.max() + 1, dtype=np.float32)[groups])


def _refined(points: Floats, groups: Ids) -> Ids:
    for _ in range(REFINEMENTS):
        moved = (points @ _centres(points, groups).T).argmax(axis=1)
        if len(np.unique(moved)) <= groups.max():
            break
        groups = moved
    return groups


def _stability(links: csr_array, groups: Ids) -> float:
    degrees = links.sum(axis=1)
    step, start = divide_rows(links, degrees), degrees / degrees.sum()
    ends = members = _members(groups)
    for _ in range(HOPS):
        ends = step @ ends
    return float(start @ ends[np.arange(len(groups)), groups] - np.square(start @ members).sum())
