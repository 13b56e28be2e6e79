"""Refused values are explained in plain sentences."""

import pytest
from pydantic import ValidationError

from querist.faults import describe
from querist.schemas.keys import NewKey
from querist.schemas.models import NewVersion
from querist.schemas.sessions import NewSession

SESSION = {"id": "s", "classes": ["a", "b"]}


@pytest.mark.parametrize(
    ("model", "given", "message"),
    [
        (NewKey, {"role": "annotator", "annotator": " "}, "The annotator cannot be empty."),
        (NewKey, {}, "The role must be given."),
        (NewVersion, {"seq": "x"}, "The seq must be a whole number (got 'x')."),
        (NewVersion, {"nmae": "x"}, "'nmae' is not a known field (got 'x')."),
        (NewSession, SESSION | {"classes": ["a", ""]}, "The name cannot be empty. See `classes.1.name`."),
        (NewSession, SESSION | {"overlap": 0}, "The overlap must be at least 1 (got 0)."),
        (NewSession, SESSION | {"serving": 0}, "The serving must be at least 1 (got 0)."),
        (
            NewSession,
            SESSION | {"id": "a b"},
            "The id must be 1 to 64 of the letters A to Z, digits, hyphens and underscores (got 'a b').",
        ),
    ],
)
def test_a_fault_is_one_plain_sentence(model, given, message):
    with pytest.raises(ValidationError) as refused:
        model.model_validate(given)
    assert describe(refused.value.errors()) == message
