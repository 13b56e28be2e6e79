"""Several exports in on the page, and the finds out."""

from playwright.sync_api import expect

from browser import click
from harness import ok
from sample_files import RIS, pdf


def test_several_files_at_once_and_the_finds_as_ris(page, open_session):
    session = open_session([], find={"class": "sport"})
    click(page, "Add a file", "link")
    files = {"Bücher.ris": RIS.encode(), "paper.pdf": pdf("A paper"), "scan.pdf": pdf("")}
    page.locator("input[type=file]").set_input_files(
        [{"name": name, "mimeType": "", "buffer": content} for name, content in files.items()]
    )
    expect(page.get_by_text("No text was found in 'scan.pdf'")).to_be_visible(timeout=30_000)
    click(page, "Add the file")
    expect(page.get_by_text("Added 2 documents")).to_be_visible(timeout=30_000)
    owls = ok(session.get("/documents"))["documents"][0]
    assert owls["metadata"]["source_file"] == "Bücher.ris"

    session.label({owls["id"]: "sport"})
    session.ready()
    click(page, "Progress", "link")
    with page.expect_download() as download:
        page.get_by_role("group", name="Only the finds").get_by_role("button", name="RIS").click()
    lines = download.value.path().read_text().splitlines()
    assert download.value.suggested_filename.endswith(".ris")
    assert [line for line in lines if line[:2] in ("TI", "AB", "KW")] == [
        "TI  - Owls",
        "AB  - They hunt.",
        "KW  - Querist: included",
    ]
