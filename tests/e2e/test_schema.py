"""Generated calls, valid and not, get no 5xx and no reply outside the schema."""

import re
from functools import cache

import pytest
import schemathesis
from hypothesis import HealthCheck, settings
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from harness import Session, corpus
from querist.sessions.settings import SESSION_ID
from querist_api.app import create_app

CHECKS = [not_a_server_error, status_code_conformance, content_type_conformance, response_schema_conformance]


@pytest.fixture(scope="module")
def session_for(service):
    """Each operation has a session with a model, so that its calls get further than a 404."""

    @cache
    def make(operation):
        session = Session(service.api, "generated" + re.sub(r"\W+", "-", operation), corpus(30))
        session.label({id: session.truth[id] for id in list(session.truth)[:9]})
        return session.id

    return make


# Linking to Label Studio or registering an endpoint would have the service call a generated URL.
schema = schemathesis.openapi.from_dict(create_app(None).openapi()).exclude(path_regex="label-studio")
schema = schema.exclude(operation_id="register_endpoint")


@schema.parametrize()
@settings(max_examples=25, derandomize=True, database=None, deadline=None, suppress_health_check=HealthCheck)
def test_replies_keep_to_the_schema(case, service, session_for):
    path, body = case.path_parameters or {}, case.body if isinstance(case.body, dict) else {}
    if re.fullmatch(SESSION_ID, str(path.get("session", ""))):
        path["session"] = session_for(case.operation.label)
        if len(str(path.get("id", ""))) % 2:
            path["id"] = "d0-1"
    if isinstance(features := body.get("features"), dict):
        features.pop("encoder", None)  # the workers would load it
    if isinstance(body.get("wait"), int | float) and 0 < body["wait"] <= 30:
        body["wait"] = 0.01
    headers = {"Authorization": f"Bearer {service.key}"}
    case.call_and_validate(base_url=service.url, headers=headers, checks=CHECKS, timeout=120)
