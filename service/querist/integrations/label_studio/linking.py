"""Making and ending a link."""

import asyncio
import html
import logging
import secrets
from collections.abc import Callable

from pydantic import Field, SecretStr

from querist.endpoints.credentials import encrypt, plain_address
from querist.errors import Conflict, Invalid, QueristError
from querist.integrations.label_studio.config import LabelConfig
from querist.integrations.label_studio.inbound import pull
from querist.integrations.label_studio.project import LinkedProject, sent_by
from querist.integrations.label_studio.remote import LabelStudioApi
from querist.integrations.label_studio.replies import Project
from querist.integrations.label_studio.tokens import token_of
from querist.sessions.settings import Strict
from querist.store import label_studio, labelling
from querist.store.api_keys import key_id
from querist.store.label_studio import QUEUE_ANNOTATOR, Link
from querist.store.store import Session, Store

log = logging.getLogger(__name__)
DISCONNECT_SECONDS = 20


class LinkSettings(Strict):
    url: str = Field(description="Label Studio's address")
    token: SecretStr = Field(description="A personal access token or a legacy token")
    project: int | None = Field(None, ge=1, description="By default a new one")
    queue: int = Field(10, ge=1, le=200, description="Unanswered tasks to keep there")
    poll_seconds: float = Field(5, ge=0.1, le=3_600)
    webhook: bool = True
    callback_url: str | None = Field(
        None, description="Querist's address as Label Studio reaches it; by default its public address"
    )


async def connect(store: Store, id: str, settings: LinkSettings, own_url: str, secret: str) -> None:
    """On a linked session this changes the token and the settings, and keeps the project."""
    url, token = plain_address(settings.url, "url"), settings.token.get_secret_value().strip()
    callback = plain_address(settings.callback_url or own_url, "callback_url")
    if not (token and token.isascii() and token.isprintable()):
        raise Invalid("That is not a token. Copy it from Account & Settings in Label Studio.")
    async with label_studio.leased(store, id) as lease, LabelStudioApi(url, token) as remote:
        session, old = await store.session(id), await label_studio.find(store, id)
        if old and (old.url, old.project) != (url, settings.project or old.project):
            raise Conflict(
                f"Session {id!r} is connected to project {old.project} at {old.url}. Disconnect it first."
            )
        number = old.project if old else settings.project
        project = await (remote.project(number) if number else _create(remote, session))
        config = LabelConfig(project.label_config, session.definition, old.choices if old else {})
        if not old:
            config.check()
        link = Link.model_validate(
            (old.model_dump(exclude={"webhook", "webhook_error", "secret_hash"}) if old else {})
            | settings.model_dump(include={"queue", "poll_seconds"})
            | {
                "url": url,
                "encrypted_token": encrypt(token, secret, url),
                "project": project.id,
                "choices": config.known,
                "read_whole": 0,
            }
        )
        try:
            if old and old.webhook:
                await remote.delete("webhooks", old.webhook)
            if settings.webhook:
                password, target = secrets.token_hex(24), f"{callback}/v1/sessions/{id}/label-studio/webhook"
                link.webhook, link.secret_hash = (
                    await remote.add_webhook(project.id, target, password),
                    key_id(password),
                )
        except Invalid as error:  # polling does without
            link.webhook_error = str(error)
        await lease.finish(link)
    await label_studio.hurry(store, id)


async def _create(remote: LabelStudioApi, session: Session) -> Project:
    instructions = session.definition.settings.instructions
    return await remote.create_project(
        title=f"Querist: {session.id}"[:50],
        label_config=LabelConfig.new(session.definition).xml,
        expert_instruction=html.escape(instructions).replace("\n", "<br>"),
        show_instruction=bool(instructions),
        skip_queue="IGNORE_SKIPPED",  # a skip hands the document back
    )


async def erase(store: Store, id: str, secret: Callable[[], str]) -> None:
    """Deletes every task that the session has sent to its project, then ends the link, if there is one.

    If Label Studio fails, this raises, and the link and the session's labels stay.
    """
    async with label_studio.leased(store, id) as lease:
        if not (link := await label_studio.find(store, id)):
            return
        async with LabelStudioApi(link.url, await token_of(lease, link, secret())) as remote:
            ours = set(await label_studio.tasks(store, id))
            async for page in remote.changed_tasks(link.project, None):  # also those of an earlier link
                ours |= {task.id for task in page if sent_by(task, id)}
            for task_id in sorted(ours):
                await lease.renew()
                await remote.delete("tasks", task_id)
                await lease.record({task_id: None})
            if link.webhook:
                await remote.delete("webhooks", link.webhook)
        await lease.forget()


async def disconnect(store: Store, id: str, secret: Callable[[], str]) -> None:
    """Takes the last answers, the unanswered tasks and the webhook along, if Label Studio answers."""
    async with label_studio.leased(store, id) as lease:
        link = await label_studio.get(store, id)
        try:
            token = await token_of(lease, link, secret())
            async with asyncio.timeout(DISCONNECT_SECONDS), LabelStudioApi(link.url, token) as remote:
                linked = await LinkedProject.open(lease, remote, link)
                await pull(linked)
                if link.webhook:
                    await remote.delete("webhooks", link.webhook)
                await linked.withdraw(linked.queue)
        except (QueristError, TimeoutError) as error:
            log.warning("Session %s left its Label Studio project as it was (%s).", id, type(error).__name__)
        await labelling.release(store, await store.session(id), QUEUE_ANNOTATOR, None)
        await lease.forget()
