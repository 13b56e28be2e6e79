"""Brings annotations back. Labels are stored before the tasks' records, so a sync cut short is repeated."""

from collections import defaultdict
from datetime import timedelta

from querist.errors import Invalid
from querist.integrations.label_studio.config import LabelConfig
from querist.integrations.label_studio.project import DOCUMENT_FIELD, LinkedProject, sent_by
from querist.integrations.label_studio.replies import RemoteTask
from querist.sessions.votes import Outdated
from querist.store import documents, label_studio, labelling
from querist.store.label_studio import SKIP, Task
from querist.store.labelling import Answer

SLACK = timedelta(seconds=15)  # for a change that is committed later than it is stamped
WHOLE_MILLISECONDS = 3_600_000  # between readings of every task


async def pull(linked: LinkedProject) -> None:
    link, remote = linked.link, linked.remote
    began, whole = remote.clock, linked.lease.began - link.read_whole > WHOLE_MILLISECONDS
    await _drop_deleted_documents(linked)
    unseen = set(linked.tasks if whole else linked.queue)
    moved = whole
    async for page in remote.changed_tasks(link.project, None if whole else link.read_to):
        await read_tasks(linked, page)
        unseen -= {task.id for task in page}
        moved |= bool(page)
    found = await remote.tasks(link.project, sorted(unseen))
    await read_tasks(linked, found)
    await linked.record(dict.fromkeys(unseen - {task.id for task in found}))  # deleted there
    if moved:  # Label Studio logs a warning for each new date in a filter
        link.read_to = began - SLACK
    if whole:
        link.read_whole = linked.lease.began


async def _drop_deleted_documents(linked: LinkedProject) -> None:
    ids = [task.document for task in linked.tasks.values()]
    rows = await label_studio.rows(linked.lease.store, linked.session.id, ids)
    await linked.withdraw([id for id, task in linked.tasks.items() if rows.get(task.document) != task.row])


async def read_tasks(linked: LinkedProject, page: list[RemoteTask]) -> None:
    """Stores what has changed in these tasks' annotations as labels, skips and retractions."""
    known = linked.tasks | await _adopt(linked, [task for task in page if task.id not in linked.tasks])
    read = {task.id: _read(linked.config, task, known[task.id]) for task in page if task.id in known}
    changed = {id: task for id, task in read.items() if task != linked.tasks.get(id)}
    if not changed:
        return
    await linked.hold(task.row for task in changed.values() if task.out)  # before a retraction frees them

    store, id = linked.lease.store, linked.session.id
    definition = (await store.session(id)).definition
    retractions, answers = defaultdict[str, list[Answer]](list), defaultdict[str, list[Answer]](list)
    for task_id, task in changed.items():
        before = known[task_id].votes
        for annotator in before | task.votes:
            old, new = before.get(annotator), task.votes.get(annotator)
            if old == new:
                continue
            if old is not None and new in (None, SKIP):  # a skip alone would leave the label standing
                retractions[annotator].append(Answer(task.document, "retract"))
            if new == SKIP:
                answers[annotator].append(Answer(task.document, "skip"))
            elif new is not None and not isinstance(definition.read(new), Outdated):
                answers[annotator].append(
                    Answer(task.document, "label", definition.name(definition.decode(new)))
                )
    for annotator, batch in (*retractions.items(), *answers.items()):
        await linked.lease.renew()
        await labelling.label(store, id, annotator, batch)
    await linked.record(changed)


async def _adopt(linked: LinkedProject, unrecorded: list[RemoteTask]) -> dict[int, Task]:
    """This session's tasks that are not on record: an import's reply was lost, or an old link sent them."""
    store, session = linked.lease.store, linked.session
    ours = [(task, str(task.data.get(DOCUMENT_FIELD))) for task in unrecorded if sent_by(task, session.id)]
    rows = await label_studio.rows(store, session.id, [id for _, id in ours])
    texts = {each["id"]: each["text"] for each in await documents.read(store, session, list(rows.values()))}
    adopted, taken = {}, linked.rows
    for task, id in ours:
        if id not in texts or texts[id] != task.data.get(linked.config.field):
            continue
        if rows[id] in taken and not task.annotations:  # an import that arrived after it was repeated
            await linked.withdraw([task.id])
        else:
            adopted[task.id] = Task.new(id, rows[id])
            taken.add(rows[id])
    return adopted


def _read(config: LabelConfig, task: RemoteTask, known: Task) -> Task:
    """Of a user's annotations the latest counts, and a label goes before a skip."""
    votes, rejected = {}, {}
    for each in sorted(task.annotations, key=lambda each: (not each.was_cancelled, each.updated_at, each.id)):
        try:
            votes[each.annotator] = SKIP if each.was_cancelled else config.read(each.result)
        except Invalid as error:
            rejected[str(each.id)] = str(error)
    return known._replace(
        out=not task.is_labeled, untouched=not task.annotations, votes=votes, rejected=rejected
    )
