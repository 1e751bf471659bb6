import psycopg
import pytest
from django.db import OperationalError
from django.test import Client

from jobs.admin import job_lists


def test_each_client_error_page_suggests_an_action(apply_manifest, log_in_as):
    apply_manifest()
    client = log_in_as("viewer")
    for response, status, expected_text in (
        (client.get("/<script>"), 404, "Page not found"),
        (client.get("/admin/jobs/job/123/change/"), 404, "Page not found"),
        (client.get("/admin/audit/event/"), 403, "another role"),
        (client.get("/admin/jobs/schedule/?payload=1"), 400, "a filter that this page does not support"),
        (client.get("/admin/", headers={"host": "unknown.test"}), 400, "BOTPLATFORM_URL"),
        (Client(enforce_csrf_checks=True).post("/admin/login/"), 403, "reload the page"),
    ):
        assert (response.status_code, expected_text in response.text) == (status, True), expected_text
        assert 'href="/admin/"' in response.text and "<script>" not in response.text


def build_outage_error():
    error = OperationalError("private host")
    error.__cause__ = psycopg.OperationalError("private host")
    return error


@pytest.mark.parametrize(
    ("error", "status", "expected_text"),
    [(KeyError("private"), 500, "The console failed"), (build_outage_error(), 503, "PostgreSQL")],
)
def test_server_errors_and_outages_have_distinct_pages_without_details(
    log_in_as, monkeypatch, error, status, expected_text
):
    def raise_error(*_):
        raise error

    monkeypatch.setattr(job_lists, "build_job_rows", raise_error)
    client = log_in_as("viewer")
    client.raise_request_exception = False
    response = client.get("/admin/jobs/job/")
    assert (response.status_code, expected_text in response.text, "private" in response.text) == (status, True, False)
