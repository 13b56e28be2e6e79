"""A search's counts as a PRISMA flow diagram, in SVG."""

import textwrap
import unicodedata
from collections.abc import Iterator, Sequence
from xml.etree.ElementTree import Element, SubElement, tostring

from querist.schemas.prisma import Flow, Tally

WIDTH, GAP, PADDING, LINE = 340, 40, 12, 18  # pixels: of a box, between boxes, inside one, of a line of text
STAGE = 28  # pixels: the width of the band that names a stage
CHARACTERS = 42  # in a line; half as many if they are wide
LISTED, LINES_EACH = 12, 3  # files or reasons in a box, and lines for each


def flow_diagram(flow: Flow) -> bytes:
    removed = [Tally(name="Duplicate records", records=flow.duplicates)]
    removed += [Tally(name="Records without text", records=flow.without_text)] * bool(flow.without_text)
    stages: dict[str, list[tuple[list[str], list[str]]]] = {  # each row has a box, and one beside it
        "Identification": [
            (
                _box("Records identified", flow.identified, flow.files),
                _box("Removed before screening", flow.duplicates + flow.without_text, removed),
            )
        ],
        "Screening": [
            (
                _box("Records ranked for screening", flow.screened + flow.unread),
                _box("Not read", flow.unread),
            ),
            (_box("Records screened", flow.screened), _box("Records excluded", flow.excluded, flow.reasons)),
        ],
        "Included": [(_box("Records included", flow.included), [])],
    }
    svg = Element("svg", {"xmlns": "http://www.w3.org/2000/svg", "font-family": "Arial, sans-serif"})
    SubElement(svg, "title").text = "PRISMA flow diagram"
    _add(svg, "rect", width="100%", height="100%", fill="white")
    left, top = 2 * PADDING + STAGE, PADDING
    for stage, rows in stages.items():
        start = top
        for main, aside in rows:
            height = max(len(main), len(aside), 5) * LINE + 2 * PADDING
            _draw_box(svg, main, left, top, height)
            if top > PADDING:
                _draw_arrow(svg, left + WIDTH // 2, top - GAP, angle=90)
            if aside:
                _draw_box(svg, aside, left + WIDTH + GAP, top, height)
                _draw_arrow(svg, left + WIDTH, top + height // 2, angle=0)
            top += height + GAP
        _add(svg, "rect", x=PADDING, y=start, width=STAGE, height=top - GAP - start, rx=6, fill="#dbe7f5")
        turned = f"translate({PADDING + STAGE - 9} {(start + top - GAP) // 2}) rotate(-90)"
        _add(
            svg, "text", transform=turned, text_anchor="middle", font_size=13, font_weight="bold"
        ).text = stage
    width, height = left + 2 * WIDTH + GAP + PADDING, top - GAP + PADDING
    svg.attrib |= {"width": str(width), "height": str(height), "viewBox": f"0 0 {width} {height}"}
    return bytes(tostring(svg, "utf-8", xml_declaration=True))


def _box(title: str, total: int, parts: Sequence[Tally] = ()) -> list[str]:
    """Its lines of text."""
    if others := parts[LISTED - 1 :] if len(parts) > LISTED else ():
        rest = Tally(name=f"{len(others):,} others", records=sum(each.records for each in others))
        parts = [*parts[: LISTED - 1], rest]
    return [f"{title} (n = {total:,})", *(line for each in parts for line in _lines(each))]


def _lines(tally: Tally) -> Iterator[str]:
    name = "".join(" " if unicodedata.category(each) in ("Cc", "Cs", "Cn") else each for each in tally.name)
    width = CHARACTERS // (2 if any(unicodedata.east_asian_width(each) in "WF" for each in name) else 1)
    *lines, last = textwrap.wrap(name, width, max_lines=LINES_EACH, placeholder="…") or [""]
    count = f"(n = {tally.records:,})"
    yield from lines
    yield from [f"{last} {count}"] if len(last + count) < width else [last, count]


def _draw_box(svg: Element, lines: list[str], x: int, y: int, height: int) -> None:
    _add(svg, "rect", x=x, y=y, width=WIDTH, height=height, fill="none", stroke="black")
    first = y + (height - len(lines) * LINE) // 2 + LINE - 5
    for number, line in enumerate(lines):
        weight, baseline = "normal" if number else "bold", first + number * LINE
        _add(svg, "text", x=x + PADDING, y=baseline, font_size=13, font_weight=weight).text = line


def _draw_arrow(svg: Element, x: int, y: int, angle: int) -> None:
    shape = f"M0 0H{GAP - 9}V-4L{GAP - 1} 0L{GAP - 9} 4V0"
    _add(svg, "path", d=shape, stroke="black", transform=f"translate({x} {y}) rotate({angle})")


def _add(svg: Element, tag: str, **attributes: object) -> Element:
    return SubElement(svg, tag, {name.replace("_", "-"): str(value) for name, value in attributes.items()})
