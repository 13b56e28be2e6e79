"""The users' own label columns, in a table whose files came before and after a change of class names."""

import re
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from querist.sessions.settings import fold

_NAME = re.compile(r"""[^\s;|,#\[\]"'](?:[^;|,#\[\]"']*[^\s;|,#\[\]"'])?""")  # in `a; b` or `["a", "b"]`


class LabelColumns:
    """A column stays as it was written, unless one file calls a class by a name that another has dropped."""

    def __init__(self, former: Mapping[str, str]) -> None:
        """`former` gives the class that each folded name was renamed to or merged into."""
        self._former = former
        self._names: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))  # by column, file

    def see(self, column: str, file: str, cell: Any) -> None:
        for part in map(str, cell if isinstance(cell, list) else [cell]):
            self._names[column][file].update(map(fold, [part, *_NAME.findall(part)]))

    def mixed(self) -> dict[str, dict[str, str]]:
        """For each column that would hold old and new names, the old ones with the present ones."""
        found: dict[str, dict[str, str]] = defaultdict(dict)
        for column, files in self._names.items():
            spellings: dict[str, set[frozenset[str]]] = defaultdict(set)  # of a class, in each file
            for names in files.values():
                for new in set(self._former.values()):
                    if used := {name for name in names if fold(self._former.get(name, name)) == fold(new)}:
                        spellings[new].add(frozenset(used))
            for old, new in self._former.items():
                if len(spellings[new]) > 1 and any(old in used for used in spellings[new]):
                    found[column][old] = new
        return dict(found)


def renamed(cell: Any, names: Mapping[str, str]) -> Any:
    if isinstance(cell, list):
        return [renamed(each, names) for each in cell]
    if cell is None or fold(str(cell)) in names:
        return cell if cell is None else names[fold(str(cell))]
    return _NAME.sub(lambda name: names.get(fold(name[0]), name[0]), cell) if isinstance(cell, str) else cell
