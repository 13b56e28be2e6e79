"""One sync with a Label Studio project: bring annotations back, then top up its queue."""

from querist.integrations.label_studio.inbound import pull
from querist.integrations.label_studio.outbound import top_up
from querist.integrations.label_studio.project import LinkedProject
from querist.integrations.label_studio.remote import LabelStudioApi
from querist.integrations.label_studio.tokens import token_of
from querist.store import label_studio
from querist.store.label_studio import LinkLease


async def sync(lease: LinkLease, secret: str) -> None:
    link = await label_studio.get(lease.store, lease.session)
    async with LabelStudioApi(link.url, await token_of(lease, link, secret)) as remote:
        linked = await LinkedProject.open(lease, remote, link)
        await pull(linked)
        await top_up(linked)
    link.synced = lease.began
    await lease.finish(link)
