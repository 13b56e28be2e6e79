"""Groups of similar documents, and the classes that are made of them."""

from querist.errors import NoModel
from querist.schemas.groups import ClassesOfGroups, GroupRequest, Groups
from querist.schemas.sessions import Status
from querist.store import documents, groups, sessions
from querist_api.auth import SessionId, Writer, make_router
from querist_api.polling import waiting
from querist_api.routes.sessions import show

router = make_router("/v1/sessions/{session}/groups", "groups")


@router.post("")
async def find_groups(session: SessionId, caller: Writer, body: GroupRequest | None = None) -> Groups:
    """Puts each document in one group. With `llm`, naming them spends one of its budget for 12 groups."""
    request, found = body or GroupRequest(), await caller.session(session)
    if request.label:
        found.definition.position(request.label)
    async with waiting(caller.services, session, request.wait) as patience:
        while not (status := await sessions.status(caller.store, session)).ready:
            if not patience.left or status.failure:
                break
            await patience.pause()
    try:
        reply = Groups(
            **(await caller.services.tasks.call("find_groups", session, request=dict(request))).value
        )
    except NoModel:  # no document has features yet
        return Groups(groups=[], provisional=not status.ready, waiting=status.counters["pool"])
    examples = [example for group in reply.groups for example in group.examples]
    rows = await documents.rows_of(caller.store, found, [each.id for each in examples])
    notes = {each["id"]: each["notes"] for each in await documents.read(caller.store, found, rows)}
    for example in examples:
        example.notes = notes.get(example.id, {})
    return reply


@router.post("/classes")
async def make_classes(session: SessionId, body: ClassesOfGroups, caller: Writer) -> Status:
    """Makes classes of groups. Their members get weak labels, from the source `groups`."""
    await groups.make_classes(caller.store, await caller.session(session), body)
    return show(await sessions.status(caller.store, session))
