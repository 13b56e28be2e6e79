"""One turn's view of a link: the project, its form, and the tasks that Querist has there."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

from querist.integrations.label_studio.form import Form
from querist.integrations.label_studio.remote import Remote
from querist.integrations.label_studio.replies import Project
from querist.store import label_studio
from querist.store.label_studio import Link, Task, Turn
from querist.store.store import Session

DOCUMENT_FIELD = "doc_id"  # in a task's data
SESSION_FIELD = "querist_session"  # in its meta


@dataclass
class Board:
    turn: Turn
    remote: Remote
    link: Link
    session: Session
    project: Project
    form: Form
    tasks: dict[int, Task]

    @classmethod
    async def open(cls, turn: Turn, remote: Remote, link: Link) -> Self:
        """Brings the project in line with the session's classes and overlap."""
        project = await remote.project(link.project)
        session = await turn.store.session(turn.session)
        form, overlap = (
            Form(project.label_config, session.definition, link.choices),
            session.definition.settings.overlap,
        )
        changes: dict[str, Any] = {"label_config": form.config} if form.follow_classes() else {}
        if overlap != link.overlap:
            changes["maximum_annotations"] = overlap
        if changes:
            await remote.change_project(project.id, **changes)
        if (form.known, overlap) != (link.choices, link.overlap):
            link.choices, link.overlap, link.read_whole = form.known, overlap, 0
            await turn.save(link)
        tasks = await label_studio.tasks(turn.store, session.id)
        return cls(turn, remote, link, session, project, form, tasks)

    @property
    def queue(self) -> list[int]:
        """The tasks that nobody has answered."""
        return [id for id, task in self.tasks.items() if task.untouched]

    @property
    def rows(self) -> set[int]:
        return {task.row for task in self.tasks.values()}

    async def hold(self, more: Iterable[int] = ()) -> None:
        out = {task.row for task in self.tasks.values() if task.out}
        await self.turn.hold({*out, *self.link.unconfirmed, *more})

    async def record(self, changes: Mapping[int, Task | None]) -> None:
        """None forgets a task."""
        if changes:
            await self.turn.record(changes)
            self.tasks = {id: task for id, task in {**self.tasks, **changes}.items() if task}

    async def withdraw(self, ids: Iterable[int]) -> None:
        for id in ids:
            await self.turn.renew()
            await self.remote.delete("tasks", id)
            await self.record({id: None})
