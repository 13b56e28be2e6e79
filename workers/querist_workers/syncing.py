"""The task `querist.sync`: one sync of a session with its Label Studio project."""

import asyncio
from contextlib import aclosing, suppress

from querist.errors import NotFound
from querist.integrations.label_studio.sync import sync
from querist.store import label_studio
from querist.store.connection import RedisError
from querist.store.label_studio import WORK, Busy
from querist.store.store import Store
from querist_workers.context import Context


def run_sync(context: Context, session: str, task_id: str) -> None:
    """A sync may be cut off at any point: its link then stays due."""
    with suppress(Busy, NotFound):
        asyncio.run(_sync(context, session, task_id))


async def _sync(context: Context, session: str, task_id: str) -> None:
    async with (
        aclosing(Store(context.settings.redis())) as store,
        label_studio.leased(store, session, task_id) as lease,
    ):

        async def run() -> None:
            await sync(lease, context.settings.secret())

        syncing = asyncio.ensure_future(run())
        while not syncing.done():
            if context.stopping.is_set():
                return
            await asyncio.wait([syncing], timeout=0.2)
        try:
            syncing.result()
        except (Busy, NotFound, RedisError):
            raise
        except Exception as error:
            await lease.renew()
            context.report(session, WORK, error)
