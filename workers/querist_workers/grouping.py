"""The task `querist.find_groups`: which documents to group, and how each group is described."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
from more_itertools import chunked, unique_everseen

from querist import limits
from querist.engine.llm import group_names
from querist.errors import QueristError
from querist.features.arrays import Ids, generator
from querist.groups.clustering import CHUNK, SAMPLE, cluster
from querist.groups.terms import names_from, telling_terms, unique
from querist.schemas.groups import Example, Group, GroupRequest, Groups
from querist.sessions.timeline import Flag
from querist.store import groups as stored
from querist.store.records import Stored
from querist_workers.context import Context
from querist_workers.inputs import read_inputs
from querist_workers.llm.calls import LanguageModel, language_model
from querist_workers.snapshot import Snapshot

EXAMPLES, TYPICAL = 5, 20  # that are shown of a group, and that are read to find so many different ones


def find_groups(context: Context, snapshot: Snapshot, request: GroupRequest) -> Groups:
    state, rng = snapshot.state, generator(snapshot.state.settings.seed, "groups")
    pool = np.flatnonzero(~state.label_log.standings.at(snapshot.seq, state.size).has(Flag.DELETED))
    rows = pool[state.table.has(pool)]
    reply = Groups(groups=[], provisional=snapshot.features.provisional, waiting=len(pool) - len(rows))
    if request.label:
        rows = _of_class(snapshot, rows, snapshot.definition.position(request.label))
    elif request.unplaced:
        rows = _unplaced(context, snapshot, rows)
    if not len(rows):
        return reply

    groups, closeness = cluster(state.table, rows, request.count, rng)
    ids, order = stored.keep(context.store, snapshot.session, rows, groups), np.argsort(-closeness)
    typical = [order[groups[order] == group][:TYPICAL] for group in range(len(ids))]
    read = np.union1d(rng.permutation(len(rows))[:SAMPLE], np.concatenate(typical))
    documents = context.store.documents(snapshot.session, rows[read].tolist())
    texts = [documents.get(row, {}).get("text", "") for row in rows[read].tolist()]
    terms = telling_terms(texts, groups[read], len(ids))
    for id, name, own, size, places in zip(
        ids, names_from(terms), terms, np.bincount(groups), typical, strict=True
    ):
        examples = _examples([documents[row] for row in rows[places].tolist() if row in documents])
        reply.groups.append(Group(id=id, name=name, terms=own, size=size, examples=examples))
    if model := language_model(context, snapshot.session, snapshot.definition):
        _name(model, reply)
    return reply


def _of_class(snapshot: Snapshot, rows: Ids, position: int) -> Ids:
    """Those that have the class in the table."""
    if table := snapshot.labelled:
        rows = rows[rows < table.size]
        parts = np.split(rows, range(CHUNK, len(rows), CHUNK))
        return rows[np.concatenate([table.outcomes(part).labels[:, position] for part in parts])]
    labelled, targets = snapshot.state.label_log.at(snapshot.seq)
    return np.intersect1d(rows, labelled[targets[:, position]])


def _unplaced(context: Context, snapshot: Snapshot, rows: Ids) -> Ids:
    """Those that no class fits, by a person's word, and those kept from predictions that are still novel."""
    state = snapshot.state
    standing = state.label_log.standings.at(snapshot.seq, state.size)
    labelled, targets = state.label_log.human.at(snapshot.seq)
    found = [np.flatnonzero(standing.has(Flag.NONE_FITS)), labelled[~targets.any(axis=1)]]
    kept = np.intersect1d(state.kept, rows[~standing.has(Flag.HUMAN)[rows]])[-SAMPLE:]
    if len(kept):
        novelty = snapshot.features.known_documents(state.kept).novelty(labelled)
        kept, inputs = read_inputs(context, snapshot.session, kept.tolist(), snapshot.features.encoders)
        found.append(kept[novelty.is_novel(inputs, state.table.take(kept))])
    return np.intersect1d(rows, np.concatenate(found))


def _examples(documents: list[Stored]) -> list[Example]:
    different = list(unique_everseen(documents, lambda each: each["text"].casefold() or each["id"]))
    return [
        Example(id=each["id"], text=each["text"][: limits.EXCERPT_CHARACTERS])
        for each in different[:EXAMPLES]
    ]


def _name(model: LanguageModel, reply: Groups) -> None:
    """Gives the groups the model's names. Those that it fails on keep the names from their terms."""

    def named(groups: list[Group]) -> list[Group]:
        try:
            return group_names.named(groups, model.ask(group_names.messages(groups), group_names.SCHEMA))
        except QueristError as error:
            reply.unnamed_because = str(error)
            return groups

    with ThreadPoolExecutor(model.llm.concurrency) as threads:
        parts = threads.map(named, chunked(reply.groups, group_names.AT_ONCE))
        reply.groups = [group for part in parts for group in part]
    for group, name in zip(reply.groups, unique([each.name for each in reply.groups]), strict=True):
        group.name = name
