"""One sync with a Label Studio project: bring annotations back, then top up its queue."""

from querist.integrations.label_studio.inbound import pull
from querist.integrations.label_studio.outbound import top_up
from querist.integrations.label_studio.project import Board
from querist.integrations.label_studio.remote import Remote
from querist.store import label_studio
from querist.store.label_studio import Turn


async def sync(turn: Turn) -> None:
    link = await label_studio.get(turn.store, turn.session)
    async with Remote(link.url, link.token) as remote:
        board = await Board.open(turn, remote, link)
        await pull(board)
        await top_up(board)
    link.synced = turn.began
    await turn.finish(link)
