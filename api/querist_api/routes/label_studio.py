"""A session's link to a Label Studio project."""

from datetime import UTC, datetime

from fastapi import Request

from querist.integrations.label_studio import linking
from querist.schemas.label_studio import LinkState, Rejection
from querist.store import label_studio, sessions
from querist.store.label_studio import SKIP, WORK
from querist.store.store import Store
from querist_api.auth import Admin, SessionId, Writer, make_router

router = make_router("/v1/sessions/{session}/label-studio", "label-studio")
SHOWN = 20  # rejections


async def show(store: Store, session: str) -> LinkState:
    status, link = await sessions.status(store, session), await label_studio.get(store, session)
    tasks = await label_studio.tasks(store, session)
    votes = [vote for task in tasks.values() for vote in task.votes.values()]
    rejections = [
        Rejection(task=id, annotation=int(annotation), reason=reason)
        for id, task in tasks.items()
        for annotation, reason in task.rejected.items()
    ]
    return LinkState(
        **link.model_dump(include={"url", "project", "queue", "poll_seconds", "webhook_error"}),
        project_url=f"{link.url}/projects/{link.project}",
        webhook=link.webhook is not None,
        last_sync=datetime.fromtimestamp(link.synced / 1000, UTC) if link.synced else None,
        tasks=len(tasks),
        open_tasks=sum(task.untouched for task in tasks.values()),
        labels=len(votes) - votes.count(SKIP),
        skips=votes.count(SKIP),
        rejected=len(rejections),
        rejections=sorted(rejections, key=lambda each: -each.annotation)[:SHOWN],
        error=status.errors.get(WORK),
    )


@router.put("")
async def connect_label_studio(session: SessionId, body: linking.LinkSettings, caller: Admin) -> LinkState:
    """Checks or creates the project. On a connected session it replaces the token and the settings."""
    await linking.connect(caller.store, session, body, caller.public_url(), caller.services.settings.secret())
    return await show(caller.store, session)


@router.get("")
async def get_label_studio(session: SessionId, caller: Writer) -> LinkState:
    return await show(caller.store, session)


@router.delete("", status_code=204)
async def disconnect_label_studio(session: SessionId, caller: Admin) -> None:
    """The labels stay, on both sides."""
    await linking.disconnect(caller.store, session, caller.services.settings.secret)


@router.post("/webhook", status_code=204, include_in_schema=False)
async def receive_webhook(session: SessionId, request: Request) -> None:
    """Only brings the next poll forward, so the body is not read."""
    store = request.app.state.services.store
    await label_studio.check_secret(
        store, session, request.headers.get("authorization", "").partition(" ")[2]
    )
    await label_studio.hurry(store, session)
