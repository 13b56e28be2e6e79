"""An apostrophe stops a spreadsheet from running a cell as a formula, and comes off again on import."""

import re

# A cell that only looks escaped gets one more apostrophe, which makes the two functions exact inverses.
_RISKY = re.compile(r"'*(?:[\t\r\n]|\s*[=+\-@＝＋－＠])")


def escape(cell: str) -> str:
    return "'" + cell if _RISKY.match(cell) else cell


def unescape(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _RISKY.match(cell) else cell
