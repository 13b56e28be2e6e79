"""Bringing a session in memory up to what Redis holds, at the start of a round."""

from dataclasses import replace
from functools import partial

import numpy as np

from querist.engine.definition import Definition
from querist.engine.pipeline import describe_classes
from querist.engine.state import RoundState
from querist.store import certificates, rounds
from querist.store.epochs import Superseded
from querist.store.records import Entry
from querist.store.rounds import Changes
from querist.store.status import point_of
from querist.store.unanswered import unanswered
from querist_workers.context import Context
from querist_workers.snapshot import Snapshot
from querist_workers.warm_features import WarmFeatures

# Labelled rows that a round transforms itself, with and without encoders, rather than wait for the bulk
# workers: more makes an import count sooner, and that round longer. Beyond these it takes only the newest.
OWN_ENCODED, OWN_PLAIN, OWN_NEWEST = 256, 10_000, 8


def catch_up(
    context: Context, session: str, last: Snapshot | None, changes: Changes
) -> tuple[Snapshot, list[Entry]] | None:
    """The session with every label learnt, and the new log entries. None while it has no features."""
    store, known = context.store, len(last.state.label_log) if last else 0
    version, definition = (
        (last.version, last.definition)
        if last and last.version == changes.version
        else store.definition(session)
    )
    if version != changes.version:
        raise Superseded
    if not changes.epoch or changes.features != definition.features:
        return None

    same_epoch = last and last.features.epoch == changes.epoch
    features = (
        last.features if last and same_epoch else WarmFeatures(context, session, definition, changes.epoch)
    )
    if last and same_epoch and last.definition.model_basis == definition.model_basis and known <= changes.seq:
        state, covered = last.state, last.covered
        if version != last.version:
            state = replace(
                state, settings=definition.settings, recipe=definition.recipe, memory={}, cache={}
            )
    else:
        state, covered = _new_state(context, session, version, definition, features), 0

    features.load_blocks(changes.blocks)
    label_log = state.label_log
    entries = [Entry.parse(line) for line in changes.entries] if changes.first == len(label_log) else []
    entries += store.log(session, len(label_log) + len(entries), changes.seq)
    label_log.extend(entry.event(definition) for entry in entries)
    state.size, state.kept = changes.rows, changes.kept
    if definition.settings.find:  # a copy, as the last snapshot may still be assessed
        state = replace(state, unanswered=unanswered(store, session, changes.seq))
    if state.cache.get("revision") != changes.revision:
        state.line_counts, state.cache["revision"] = rounds.line_counts(store, session), changes.revision
    if definition.settings.finish:
        state.attempts, state.certificate = certificates.load(store, session, definition, state.certificate)
        status = store.status(session) if definition.settings.llm else None
        state.may_freeze = not (features.provisional or (status and status.calls_to_come))
    if _transform_labelled(state, features, entries):
        covered = changes.seq
    point = point_of(version, changes.seq, changes.ready_at, changes.rows, changes.epoch, changes.blocks)
    return Snapshot(version, definition, features, state, changes.seq, covered, point, state.fit), entries


def _new_state(
    context: Context, session: str, version: str, definition: Definition, features: WarmFeatures
) -> RoundState:
    names = describe_classes(definition.settings, features.space)
    state = RoundState.begin(definition.settings, definition.recipe, features.table, names, 0)
    state.added_at = definition.added_at
    basis = f"{definition.model_basis}:{features.epoch}"
    state.history.stored = partial(rounds.stored_model, context.store, session, basis)
    state.memory = rounds.policy_memory(context.store, session, f"{version}:{features.epoch}")
    return state


def _transform_labelled(state: RoundState, features: WarmFeatures, entries: list[Entry]) -> bool:
    """Returns whether every labelled row now has its features."""
    labelled, _ = state.label_log.at(len(state.label_log))
    missing = labelled[~features.table.has(labelled)]
    manageable = len(missing) <= (OWN_ENCODED if features.encoders else OWN_PLAIN)
    now = missing if manageable else np.intersect1d(missing, [entry.row for entry in entries[-OWN_NEWEST:]])
    if len(now):
        features.table.add(*features.compute(now.tolist()))
    return manageable
