import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks

import botplatform
from botplatform.sdk import http_protocol
from botplatform.wsgi import application

CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
    checks.negative_data_rejection,
]


@pytest.mark.parametrize("mode", GenerationMode)
def test_generated_requests_cause_no_server_error_or_schema_violation(api_token, monkeypatch, mode):
    monkeypatch.setattr(http_protocol, "MAX_WAIT_SECONDS", 0.01)
    job = botplatform.submit("order", {}, account="acme-shop", key="first")
    schema = schemathesis.openapi.from_wsgi("/api/openapi.json", application)
    schema.config.generation.update(with_security_parameters=False)  # Every request gets the real token.
    statuses = set()

    for operation in (parse_result.ok() for parse_result in schema.get_all_operations()):
        if mode == GenerationMode.NEGATIVE and "{id}/" in operation.path:
            continue  # Cancel takes no body, and a signal takes any, so the schema has no constraint to violate.

        @settings(
            max_examples=15,
            deadline=None,
            derandomize=True,
            database=None,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        )
        @given(operation.as_strategy(generation_mode=mode), st.booleans())
        def send_request(case, uses_existing_rows):
            if uses_existing_rows and mode == GenerationMode.POSITIVE:
                if "id" in case.path_parameters:
                    case.path_parameters["id"] = job.id
                if case.path == "/api/jobs" and case.method == "POST":
                    case.body |= {"bot": "order", "account": "acme-shop", "payload": {"value": case.body["payload"]}}
            response = case.call(headers={"Authorization": f"Bearer {api_token}"})
            case.validate_response(response, checks=CHECKS)
            statuses.add(response.status_code)

        send_request()

    assert statuses >= ({200, 201, 403, 404} if mode == GenerationMode.POSITIVE else {422})
