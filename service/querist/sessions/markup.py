"""The words of a text that is marked up in HTML, or in the XML of journal articles."""

import html
import re

_BLOCKS = (
    "p|div|br|hr|li|ul|ol|dl|dt|dd|tr|table|tbody|thead|tfoot|caption|h[1-6]|blockquote|pre|section|article|"
    "header|footer|html|body|center|sec|title|abstract|abstracttext|list|list-item"
)
_CELLS = "td|th"
_INLINE = (
    "a|b|i|u|s|em|strong|span|font|sub|sup|inf|small|big|code|tt|img|meta|link|mark|del|ins|strike|cite|abbr|"
    "wbr|col|colgroup|italic|bold|sc|scp|underline|ext-link|xref|inline-formula|tex-math"
)
# Only known names and well-formed attributes make a tag, so that `p<0.05`, `a<b and c>d`, `List<int>` and
# `<ann@example.org>` stay as they are.
_ATTRIBUTES = r"""(?:\s+(?:[\w:-]+\s*=\s*(?:"[^"]*+"|'[^']*+'|[^\s"'<>]++)|nowrap|noshade|hidden))*+\s*/?"""
_TAG = re.compile(
    rf"</?(?:(?:jats:)?(?:({_BLOCKS})|({_CELLS})|{_INLINE})|(?:jats|mml|o|w|v):[\w-]+){_ATTRIBUTES}>", re.I
)
_UNSEEN = re.compile(r"<!--|<!doctype|<\?xml|<(head|script|style)\b[^<>]*>", re.I)
_ANY_TAG = re.compile(r"""<(/?[A-Za-z][\w:-]*+)(?:[\s/](?:"[^"<]*+"|[^<>])*+)?>|<!\[[^<>]*+>""")
_ENTITY = re.compile(r"&(?:[A-Za-z][A-Za-z0-9]{1,30}|#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6});")


def plain_text(text: str) -> str:
    """A text that only mentions a tag, as in "How do I centre a <div>?", is not marked up."""
    if "<" in text and any(_proves_markup(tag[0]) for tag in _TAG.finditer(text)):
        return html_text(text)
    return _unescaped(text) if "&" in text else text


def html_text(text: str) -> str:
    """Block elements become line breaks. Scripts, styles and comments are left out."""
    text = _TAG.sub(lambda tag: "\n" if tag[1] else " " if tag[2] else "", _visible(text))
    lines = (" ".join(line.split()) for line in _unescaped(text).split("\n"))
    return "\n".join(filter(None, lines))


def page_text(page: str) -> str:
    """Of what is declared to be HTML, in which every tag is one, whatever its name and attributes."""

    def known(tag: re.Match[str]) -> str:
        return bare if tag[1] and _TAG.fullmatch(bare := f"<{tag[1]}>") else ""

    return html_text(_ANY_TAG.sub(known, _visible(" ".join(page.split()))))


def _proves_markup(tag: str) -> bool:
    return tag.startswith("</") or tag.endswith("/>") or tag[:4].lower() in ("<br>", "<img")


def _visible(text: str) -> str:
    pieces, at = [], 0
    while opening := _UNSEEN.search(text, at):
        closing = rf"</{opening[1]}\s*>" if opening[1] else "-->" if opening[0] == "<!--" else ">"
        if not (end := re.compile(closing, re.I).search(text, opening.end())):
            break
        pieces.append(text[at : opening.start()])
        at = end.end()
    return "".join([*pieces, text[at:]])


def _unescaped(text: str) -> str:
    """Only entities with their semicolon, so that `?a=1&copy=2` stays a link."""
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)
