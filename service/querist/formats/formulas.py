"""An apostrophe stops a spreadsheet from running a cell as a formula, and comes off again on import."""

import re

# A cell that only looks escaped gets one more apostrophe, so that `unescape` undoes `escape` exactly.
_RISKY = re.compile(r"'*(?:[\t\r\n]|\s*[=+\-@＝＋－＠])")
_NUMBER = re.compile(r"-[0-9]+([.,][0-9]+)?|\+[0-9]{1,2}")  # runs nothing; a telephone number stays text


def escape(cell: str) -> str:
    return "'" + cell if _RISKY.match(cell) and not _NUMBER.fullmatch(cell) else cell


def unescape(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _RISKY.match(cell) else cell
