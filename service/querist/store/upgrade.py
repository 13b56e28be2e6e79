"""Brings the sessions of an older Redis up to the present format, as engine/migrations.py says.

A session's log is replayed into a draft, which then takes its place in one script. So a crash loses nothing,
and any number of processes may start at once.
"""

import logging
import secrets
from collections.abc import Iterator
from typing import Any

import orjson
from more_itertools import chunked

from querist.engine import migrations
from querist.engine.definition import Definition
from querist.engine.migrations import FORMAT_VERSION
from querist.errors import Unavailable
from querist.formats.archive import Event
from querist.sessions.duplicates import lines_of
from querist.sessions.votes import IMPORT, UploadKind
from querist.store.archives import DRAFT_MILLISECONDS, PAGE, event_arguments
from querist.store.connection import Scripts, flat
from querist.store.layout import FORMAT, SESSIONS, Keys
from querist.store.records import Entry, read_votes, script_answer
from querist.store.sessions import definition_fields

log = logging.getLogger(__name__)


def upgrade(redis: Any) -> None:
    for id in sorted(map(bytes.decode, redis.smembers(SESSIONS))):
        if (stored := redis.hget(Keys(id).session, "definition")) and not _is_upgraded(redis, Keys(id)):
            log.info("Session %s: upgrading its data to format %d.", id, FORMAT_VERSION)
            _upgrade_session(redis, Keys(id), Definition(**migrations.definition(orjson.loads(stored))))
    redis.set(FORMAT, FORMAT_VERSION)  # from now on, an earlier release refuses it


def _is_upgraded(redis: Any, keys: Keys) -> bool:
    return bool(redis.hget(keys.session, "upgraded") == b"%d" % FORMAT_VERSION)


def _upgrade_session(redis: Any, keys: Keys, definition: Definition) -> None:
    run, draft, parts = Scripts(redis), Keys(f"restoring.{secrets.token_hex(8)}"), 0
    for page in chunked(_events(redis, keys), PAGE):
        events = (part for event in page for part in event_arguments(Event(**event)))
        run("restore", draft, parts, DRAFT_MILLISECONDS, definition.settings.seed, *events, allow_oom=True)
        parts += 1
    _count_lines(redis, keys)
    redis.unlink(keys.texts)  # its checksums were of texts with their markup
    fields = orjson.dumps(list(map(str, flat(definition_fields(definition)))))
    batch = _committed_batch(redis, keys, draft, definition)
    outcome = run("upgrade", keys, FORMAT_VERSION, draft.prefix, parts, fields, *map(orjson.dumps, batch))
    redis.unlink(*draft.all())
    if outcome == b"expired":
        raise Unavailable("The upgrade of a session stalled, and left it as it was.")


def _count_lines(redis: Any, keys: Keys) -> None:
    for page in chunked(redis.hscan_iter(keys.documents, count=PAGE), PAGE):
        if several := {row: count for row, stored in page if (count := lines_of(orjson.loads(stored))) > 1}:
            redis.hset(keys.lines, mapping=several)


def _events(redis: Any, keys: Keys) -> Iterator[dict[str, Any]]:
    migration = migrations.Log()
    for start in range(0, redis.llen(keys.log), PAGE):
        for line in redis.lrange(keys.log, start, start + PAGE - 1):
            yield migration.event(Entry.parse(line)._asdict())
    yield from migration.further_events()


def _committed_batch(redis: Any, keys: Keys, draft: Keys, definition: Definition) -> list[Any]:
    """The header and the parts of a large write that was left half applied, as the scripts now take them."""
    script, stored, committed = redis.hmget(keys.batch, "script", "header", "progressed")
    parts = map(orjson.loads, redis.lrange(keys.batch_parts, 0, -1))
    if not committed or _is_upgraded(redis, keys):  # another process may have been quicker
        return []
    header = orjson.loads(stored)
    if script == b"label":
        renamed = [
            [[id, migrations.source(header[0], kind)[1], *rest] for id, kind, *rest in p] for p in parts
        ]
        return [header, *renamed]
    vectors, old_kind, old_source, layout = header
    kind: UploadKind = "import" if old_kind == "label" else old_kind
    source = old_source if kind == "weak" else IMPORT

    def item(id: str, row: str, document: str, _: int, *labels: str) -> list[Any]:
        votes = read_votes(redis.hget(draft.votes, row), definition)
        news = votes.news_in(kind, source, list(map(definition.decode, labels)))
        answers = (script_answer(kind, definition.encode(definition.name(label))) for label in news)
        return [id, row, document, 0, *answers]

    return [
        [vectors, kind, source, layout, "", "", -1, 0],
        *([item(*each) for each in part] for part in parts),
    ]
