"""Groups of similar documents."""

from collections.abc import Iterable, Mapping

from querist.client.calls.base import SessionCalls
from querist.schemas.groups import Group, Groups
from querist.schemas.sessions import Status


class GroupCalls(SessionCalls):
    def groups(
        self,
        count: int | None = None,
        *,
        label: str | None = None,
        unplaced: bool = False,
        wait: float | None = None,
    ) -> Groups:
        """Of the pool, of one class, or of the `unplaced`: "none of these" answers and novel texts."""
        return Groups(**self._post("/groups", count=count, label=label, unplaced=unplaced, wait=wait))

    def make_classes(
        self, groups: Iterable[Group] | Mapping[str, Iterable[str]], *, split: str | None = None
    ) -> Status:
        """From groups under their own names, or from names with their groups' ids.

        The classes are added, or replace the class `split`.
        """
        classes: list[dict[str, object]]
        if isinstance(groups, Mapping):
            classes = [{"name": name, "groups": list(ids)} for name, ids in groups.items()]
        else:
            classes = [
                {"name": each.name, "description": each.description, "groups": [each.id]} for each in groups
            ]
        return Status(**self._post("/groups/classes", classes=classes, split=split))
