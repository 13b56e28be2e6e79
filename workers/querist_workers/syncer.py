"""The thread of a bulk worker that syncs the links that are due. Each waits only for its own Label Studio."""

import asyncio
from contextlib import suppress
from threading import Thread

from querist.errors import NotFound
from querist.integrations.label_studio.inbound import pull
from querist.integrations.label_studio.outbound import top_up
from querist.integrations.label_studio.project import Board
from querist.integrations.label_studio.remote import Remote
from querist.store import label_studio
from querist.store.connection import RedisError
from querist.store.label_studio import WORK, Busy, Turn
from querist.store.store import Store
from querist_workers.context import Context

LOOK_SECONDS = 0.2


def start_syncing(context: Context) -> None:
    """A sync may be cut off at any point, so the process does not wait for it."""
    Thread(target=asyncio.run, args=(_serve(context),), name=WORK, daemon=True).start()


async def _serve(context: Context) -> None:
    store, running = Store(context.settings.redis(), context.wake), dict[str, asyncio.Task[None]]()
    while True:
        running = {session: task for session, task in running.items() if not task.done()}
        with suppress(RedisError):
            for session in () if context.stopping.is_set() else await label_studio.due(store):
                if session not in running:
                    running[session] = asyncio.create_task(_attend(context, store, session))
        await asyncio.sleep(LOOK_SECONDS)


async def _attend(context: Context, store: Store, session: str) -> None:
    with suppress(Busy, NotFound, RedisError):  # if the link is still there, it is still due
        async with label_studio.turn(store, session, if_due=True) as turn:
            try:
                await _sync(turn)
            except (Busy, NotFound, RedisError):
                raise
            except Exception as error:
                await turn.renew()
                await asyncio.to_thread(context.report, session, WORK, error)


async def _sync(turn: Turn) -> None:
    link = await label_studio.get(turn.store, turn.session)
    async with Remote(link.url, link.token) as remote:
        board = await Board.open(turn, remote, link)
        await pull(board)
        await top_up(board)
    link.synced = turn.began
    await turn.finish(link)
