"""The state of a linked Label Studio project during one sync: its config, and Querist's tasks in it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

from querist.integrations.label_studio.config import LabelConfig
from querist.integrations.label_studio.remote import LabelStudioApi
from querist.integrations.label_studio.replies import Project, RemoteTask
from querist.sessions.votes import Outdated
from querist.store import label_studio
from querist.store.label_studio import SKIP, Link, LinkLease, Task
from querist.store.store import Session

DOCUMENT_FIELD = "doc_id"  # in a task's data
SESSION_FIELD = "querist_session"  # in its meta


def sent_by(task: RemoteTask, session: str) -> bool:
    return isinstance(task.meta, dict) and task.meta.get(SESSION_FIELD) == session


@dataclass
class LinkedProject:
    lease: LinkLease
    remote: LabelStudioApi
    link: Link
    session: Session
    project: Project
    config: LabelConfig
    tasks: dict[int, Task]

    @classmethod
    async def open(cls, lease: LinkLease, remote: LabelStudioApi, link: Link) -> Self:
        """Brings the project in line with the session's classes and overlap."""
        project = await remote.project(link.project)
        session = await lease.store.session(lease.session)
        config, overlap = (
            LabelConfig(project.label_config, session.definition, link.choices),
            session.definition.settings.overlap,
        )
        changes: dict[str, Any] = {"label_config": config.xml} if config.follow_classes() else {}
        if overlap != link.overlap:
            changes["maximum_annotations"] = overlap
        if changes:
            await remote.change_project(project.id, **changes)
        if (config.known, overlap) != (link.choices, link.overlap):
            link.choices, link.overlap, link.read_whole = config.known, overlap, 0
            await lease.save(link)
        tasks = await label_studio.tasks(lease.store, session.id)
        return cls(lease, remote, link, session, project, config, tasks)

    @property
    def queue(self) -> list[int]:
        """The tasks that nobody has answered."""
        return [id for id, task in self.tasks.items() if task.untouched]

    @property
    def rows(self) -> set[int]:
        """Those that have a task. A finished one does not count if a label in it is outdated."""
        return {task.row for task in self.tasks.values() if task.out or not self._is_outdated(task)}

    def _is_outdated(self, task: Task) -> bool:
        definition = self.session.definition
        labels = (vote for vote in task.votes.values() if vote != SKIP and definition.retired)
        return any(isinstance(definition.read(label), Outdated) for label in labels)

    async def hold(self, more: Iterable[int] = ()) -> None:
        """Leases the documents that Label Studio offers, and `more`, so that no other annotator gets them."""
        out = {task.row for task in self.tasks.values() if task.out}
        await self.lease.hold({*out, *self.link.unconfirmed, *more})

    async def record(self, changes: Mapping[int, Task | None]) -> None:
        """None forgets a task."""
        if changes:
            await self.lease.record(changes)
            self.tasks = {id: task for id, task in {**self.tasks, **changes}.items() if task}

    async def withdraw(self, ids: Iterable[int]) -> None:
        """Deletes these tasks in Label Studio."""
        for id in ids:
            await self.lease.renew()
            await self.remote.delete("tasks", id)
            await self.record({id: None})
