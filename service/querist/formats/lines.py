"""Plain lines, a document each, and the signs that a text file is something else."""

import io
import re
from collections import Counter
from itertools import pairwise

from querist.errors import Invalid
from querist.formats.options import ReadOptions
from querist.formats.records import Records, limited, listed, of_objects

_SAMPLE = 500  # lines
_FIELD = re.compile(
    r"(?i:(title|abstract|authors?|doi|keywords|source|journal|year|from|to|subject|date|document type)"
    r"(?:\(s\))? *(?::|=|$))|(TI|T1|AB|N2|AU|A1|PY|YR|SO|KW|DO|TY|ER)(?: |\t|-|$)|(%[TAXDJ]) "
)
_PREFIX = re.compile(r"([\w ]{1,30}):\s")
_IF_LINES = (
    "If each line is a document, say that the file has no header. Give `header=false` (`--no-header`)."
)


def read_lines(data: bytes, declared: bool, options: ReadOptions) -> Records:
    """`declared` says that the file's name or type calls it plain text. `header=false` ends all doubt."""
    lines = enumerate(map(str.strip, io.TextIOWrapper(io.BytesIO(data), encoding="utf-8")), 1)
    records = of_objects(limited(((number, {"text": line}) for number, line in lines if line), options))
    sample = [record["text"] for _, record in records.numbered[:_SAMPLE]]
    if options.header is False or len(sample) < 2 or "__label__" in sample[0]:
        return records
    fields = Counter(found[found.lastindex or 0] for line in sample if (found := _FIELD.match(line)))
    if len(fields) > 1 and 10 * fields.total() >= len(sample):
        raise Invalid(
            f"the lines look like the fields of records ({listed(list(fields))}), in a format that Querist "
            f"does not read. Export them as RIS or CSV. {_IF_LINES}"
        )
    in_blocks = len(sample) < records.numbered[len(sample) - 1][0] < 2 * len(sample) - 1
    if not declared or in_blocks or _is_patterned(sample):
        records.notes.append(
            f"Each of the {len(records.numbered):,} lines was read as a document. If a document has several "
            "lines or columns, save the file as CSV, or each document as a file."
        )
    return records


def _is_patterned(lines: list[str]) -> bool:
    """Whether many lines repeat, share an opening such as `Name:`, have columns, or continue a sentence."""
    openings = Counter(found[1] if (found := _PREFIX.match(line)) else line for line in lines)
    repeated = sum(count for count in openings.values() if count > 1)
    columns = sum("\t" in line or line.count("|") > 1 for line in lines)
    continued = sum(a[-1].isalpha() and b[0].islower() and b != b.lower() for a, b in pairwise(lines))
    return 4 * max(repeated, columns, continued) >= len(lines)
