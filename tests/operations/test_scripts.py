import re

import pytest

from querist.store.connection import LUA, _source

SCRIPTS = sorted(file.name.removesuffix(".lua") for file in LUA.iterdir() if file.is_file())


def without_words(code):
    return re.sub(r"'[^'\n]*'|--.*", "", code)


def declared(code, indent=""):
    return set(re.findall(r"\w+", " ".join(re.findall(rf"(?m)^{indent}local (?:function )?([\w, ]+)", code))))


@pytest.mark.parametrize("name", SCRIPTS)
def test_a_script_includes_every_library_that_it_uses(name):
    """Redis would only notice on the branch that uses it."""
    offered = declared("\n".join(file.read_text() for file in (LUA / "lib").iterdir()))
    code = without_words(_source(name))
    assert offered & set(re.findall(r"(?<![.\w])(\w+)", code)) <= declared(code, " *")
