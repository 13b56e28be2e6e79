"""Brings annotations back. Labels are stored before the tasks' records, so a turn cut short is repeated."""

from collections import defaultdict
from datetime import timedelta

from querist.errors import Invalid
from querist.integrations.label_studio.form import Form
from querist.integrations.label_studio.project import DOCUMENT_FIELD, SESSION_FIELD, Board
from querist.integrations.label_studio.replies import RemoteTask
from querist.store import documents, label_studio, labelling
from querist.store.label_studio import SKIP, Task
from querist.store.labelling import Answer

SLACK = timedelta(seconds=15)  # for a change that is committed later than it is stamped
WHOLE_MILLISECONDS = 3_600_000  # between readings of every task


async def pull(board: Board) -> None:
    link, remote = board.link, board.remote
    began, whole = remote.clock, board.turn.began - link.read_whole > WHOLE_MILLISECONDS
    await _drop_deleted_documents(board)
    unseen = set(board.tasks if whole else board.queue)
    moved = whole
    async for page in remote.changed_tasks(link.project, None if whole else link.read_to):
        await _take_over(board, page)
        unseen -= {task.id for task in page}
        moved |= bool(page)
    found = await remote.tasks(link.project, sorted(unseen))
    await _take_over(board, found)
    await board.record(dict.fromkeys(unseen - {task.id for task in found}))  # deleted there
    if moved:  # Label Studio logs a warning for each new date in a filter
        link.read_to = began - SLACK
    if whole:
        link.read_whole = board.turn.began


async def _drop_deleted_documents(board: Board) -> None:
    ids = [task.document for task in board.tasks.values()]
    rows = await label_studio.rows(board.turn.store, board.session.id, ids)
    await board.withdraw([id for id, task in board.tasks.items() if rows.get(task.document) != task.row])


async def _take_over(board: Board, page: list[RemoteTask]) -> None:
    known = board.tasks | await _adopt(board, [task for task in page if task.id not in board.tasks])
    read = {task.id: _read(board.form, task, known[task.id]) for task in page if task.id in known}
    changed = {id: task for id, task in read.items() if task != board.tasks.get(id)}
    if not changed:
        return
    await board.hold(task.row for task in changed.values() if task.out)  # before a retraction frees them

    store, id = board.turn.store, board.session.id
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
            elif new is not None:
                answers[annotator].append(
                    Answer(task.document, "label", definition.name(definition.decode(new)))
                )
    for annotator, batch in (*retractions.items(), *answers.items()):
        await board.turn.renew()
        await labelling.label(store, id, annotator, batch)
    await board.record(changed)


async def _adopt(board: Board, strangers: list[RemoteTask]) -> dict[int, Task]:
    """This session's tasks that are not on record: an import's reply was lost, or an old link sent them."""
    store, session = board.turn.store, board.session
    ours = [
        (task, str(task.data.get(DOCUMENT_FIELD)))
        for task in strangers
        if isinstance(task.meta, dict) and task.meta.get(SESSION_FIELD) == session.id
    ]
    rows = await label_studio.rows(store, session.id, [id for _, id in ours])
    texts = {each["id"]: each["text"] for each in await documents.read(store, session, list(rows.values()))}
    adopted, taken = {}, board.rows
    for task, id in ours:
        if id not in texts or texts[id] != task.data.get(board.form.field):
            continue
        if rows[id] in taken and not task.annotations:  # an import that arrived after it was repeated
            await board.withdraw([task.id])
        else:
            adopted[task.id] = Task.new(id, rows[id])
            taken.add(rows[id])
    return adopted


def _read(form: Form, task: RemoteTask, known: Task) -> Task:
    """Of a user's annotations the latest counts, and a label goes before a skip."""
    votes, rejected = {}, {}
    for each in sorted(task.annotations, key=lambda each: (not each.was_cancelled, each.updated_at, each.id)):
        try:
            votes[each.annotator] = SKIP if each.was_cancelled else form.read(each.result)
        except Invalid as error:
            rejected[str(each.id)] = str(error)
    return known._replace(
        out=not task.is_labeled, untouched=not task.annotations, votes=votes, rejected=rejected
    )
