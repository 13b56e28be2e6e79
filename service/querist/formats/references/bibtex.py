"""BibTeX, with its LaTeX turned into text."""

import logging
import re
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

from querist.errors import Invalid, needs
from querist.formats.references.names import Fields

_VERBATIM = {"url", "doi", "file", "eprint"}  # fields that hold no LaTeX
# A formula has no space inside its dollar signs and no digit after them (Pandoc's rule). Any other dollar
# sign is money, and like a bare %, & or # it must be escaped before LaTeX reads it.
_FORMULA_OR_SPECIAL = re.compile(r"\\.|\$(?=\S)[^$]+(?<=[^\s\\])\$(?![0-9])|([$%&#])")
_RUNS_ON = re.compile(r"""[}"][ \t]*\n\s*[\w-]+\s*=\s*[{"]""")  # into the next field, for want of a comma


def parse(text: str) -> Iterator[Fields]:
    with needs("`pip install bibtexparser pylatexenc`"):
        from bibtexparser.entrypoint import parse_string
        from bibtexparser.middlewares import RemoveEnclosingMiddleware
        from bibtexparser.model import Entry, ImplicitComment, ParsingFailedBlock

    for name in ("bibtexparser", "pylatexenc"):  # their warnings quote the file
        logging.getLogger(name).setLevel(logging.ERROR)
    library = parse_string(text)
    for block in library.blocks:
        entry = block.ignore_error_block if isinstance(block, ParsingFailedBlock) else block
        place = f"line {(block.start_line or 0) + 1}"
        if entry is None or (isinstance(entry, ImplicitComment) and _is_part_of_an_entry(entry.comment)):
            raise Invalid(f"{place}: this BibTeX entry is not complete; correct it")
        if not isinstance(entry, Entry):
            continue
        if entry is not block:  # its key or one of its fields is repeated, as in joined files
            RemoveEnclosingMiddleware().transform_entry(entry, library)
        fields: dict[str, list[str]] = {}
        for each in entry.fields:
            name, value = each.key.lower(), str(each.value)
            if _RUNS_ON.search(value):
                raise Invalid(f"{place}: this BibTeX entry lacks a comma after its {name}; correct it")
            if (plain := _plain(name, value)) not in fields.setdefault(name, []):
                fields[name].append(plain)
        yield {"citation_key": [entry.key], "entry_type": [entry.entry_type]} | fields


def _is_part_of_an_entry(between: str) -> bool:
    """BibTeX takes for a comment what follows a stray closing brace, and an entry with a space after @."""
    text = re.sub(r"(?m)^[ \t]*%.*", "", between)
    cut_off = text.count("}") > text.count("{") and any(map(str.isalnum, text))
    return cut_off or bool(re.search(r"(?m)^[ \t]*@\s*\w+\s*\{", text))


def _plain(name: str, value: str) -> str:
    if name in _VERBATIM:
        return re.sub(r"[{}]|\\(?=[_%&#])", "", value)
    if "\\" not in value:
        return re.sub("[{}]", "", value)
    return _converter()(_FORMULA_OR_SPECIAL.sub(lambda found: "\\" * bool(found[1]) + found[0], value))


@cache
@needs("`pip install pylatexenc`")
def _converter() -> Callable[[str], str]:
    from pylatexenc.latex2text import LatexNodes2Text

    class KeepingWords(LatexNodes2Text):  # type: ignore[misc]
        """The library drops the arguments of a command that it has no rule for, such as `\\mbox`."""

        def macro_node_to_text(self, node: Any) -> Any:
            if self.latex_context.get_macro_spec(node.macroname) or not node.nodeargd:
                return super().macro_node_to_text(node)
            return self.nodelist_to_text([each for each in node.nodeargd.argnlist if each][-1:])

    convert: Callable[[str], str] = KeepingWords(math_mode="verbatim").latex_to_text
    return convert
