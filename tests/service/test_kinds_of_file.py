"""Several files at once through HTTP and the CLI, and what comes back of them."""

import json

from click.testing import CliRunner

from harness import ok
from querist.cli import main
from sample_files import RIS, pdf


def test_a_form_of_exports_and_documents(new_session):
    session = new_session()
    cell = "<p>Late &amp; <b>wet</b></p>"
    files = {"a.ris": RIS.encode(), "b.csv": f"Title,Abstract,DOI\nBats,{cell},10.1000/bat\n".encode()}
    files |= {"c.pdf": pdf("A paper"), "scan.pdf": pdf("")}
    reply = ok(
        session.api.post(session.path + "/documents", files=[("file", each) for each in files.items()])
    )
    assert reply["added"] == 3 and "'scan.pdf'" in reply["notes"][0]
    assert "Bats\n\nLate & wet" in [each["text"] for each in ok(session.get("/documents"))["documents"]]
    session.ready()
    rows = list(map(json.loads, session.get("/table", format="jsonl").text.splitlines()))
    assert [row["abstract"] for row in rows[:3]] == ["They hunt.", cell, "A paper"]
    assert (rows[1]["DOI"], rows[1]["doi"]) == ("10.1000/bat", None)  # the second is the RIS file's column


def test_a_review_from_a_folder_of_exports_to_its_finds_as_ris(service, tmp_path):
    def run(*arguments):
        environment = {"QUERIST_URL": service.url, "QUERIST_API_KEY": service.key}
        result = CliRunner().invoke(main, list(map(str, arguments)), env=environment)
        assert result.exit_code == 0, result.output
        return result.output

    (folder := tmp_path / "search").mkdir()
    (folder / "a.ris").write_text(RIS.replace("ER  -", "N1  - ASReview_relevant\nER  -"))
    (folder / "b.nbib").write_text("PMID- 12\nTI  - Bats\n")
    (more := tmp_path / "c.csv").write_text("title,abstract,included\nMoths,They rest.,0\n")
    run("create", "owls", folder, "--find", "owl", "--features", "terms", "--labels", "verified")
    (last := tmp_path / "d.pdf").write_bytes(pdf("Newts"))
    run("import", "owls", more, last, "--wait", "--labels", "verified")
    run("export", "owls", "table", "--finds", "-o", finds := tmp_path / "finds.ris")
    whole = run("export", "owls", "table", "--format", "ris")
    run("delete", "owls", "--yes")
    assert finds.read_text().count("TY  - ") == 1
    assert {"TI  - Owls", "DO  - 10.1000/owl", "KW  - Querist: included"} < set(
        finds.read_text().splitlines()
    )
    marks = [line.split()[-1] for line in whole.splitlines() if line.startswith("KW")]
    assert marks == ["included", "unread", "excluded", "unread"]
