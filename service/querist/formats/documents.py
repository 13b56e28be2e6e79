"""PDF and Word files, each of which is one document."""

import io
from contextlib import closing

from querist.errors import Invalid, needs
from querist.formats.options import ReadOptions
from querist.formats.records import Records, check_size


def one_document(text: str) -> Records:
    text = text.replace("\r\n", "\n").strip()
    return Records([(1, {"text": text})], ["text"], text=["text"], verbatim=True)


@needs("`pip install pypdfium2`")
def read_pdf(data: bytes, options: ReadOptions) -> Records:
    import pypdfium2

    pages, size = [], 0
    try:
        with closing(pypdfium2.PdfDocument(data)) as document:
            for page in document:
                with closing(page), closing(page.get_textpage()) as text:
                    pages.append(text.get_text_range().strip())
                check_size(size := size + len(pages[-1]), options.max_bytes)
    except pypdfium2.PdfiumError as error:
        if "password" in str(error).lower():
            raise Invalid("the PDF is locked with a password; save a copy without one") from error
        raise Invalid("the PDF is damaged or cut short; save it again") from error
    # PDFium writes U+FFFE for a hyphen that breaks a word at the end of a line.
    records = one_document("\n\n".join(filter(None, pages)).replace("\ufffe", ""))
    if size and 2 * (blank := pages.count("")) >= len(pages):
        records.notes.append(f"{blank:,} of the {len(pages):,} pages have no text, and may be scans.")
    return records


@needs("`pip install python-docx`")
def read_word(data: bytes, options: ReadOptions) -> Records:
    """The paragraphs of the body, its tables and its text boxes, with tracked changes accepted."""
    import docx
    from docx.oxml.ns import qn

    try:
        body = docx.Document(io.BytesIO(data)).element.body
    except (KeyError, ValueError, SyntaxError, AttributeError) as error:
        raise Invalid("the Word file is damaged, or a template; open it and save it as .docx") from error
    # A text box is stored twice, the second time as a fallback for old programs.
    for unseen in body.xpath(".//*[local-name()='Fallback'] | .//w:del | .//w:moveFrom"):
        unseen.getparent().remove(unseen)
    paragraphs = (
        "".join(run.text for run in each.iter(qn("w:r")) if next(run.iterancestors(qn("w:p"))) is each)
        for each in body.iter(qn("w:p"))
    )
    return one_document("\n".join(filter(str.strip, paragraphs)))
