import html
import re
from concurrent.futures import ThreadPoolExecutor

from django.db import connection
from django.db.models.functions import Now
from django.test import Client

from botplatform import bot, submit, submit_many
from jobs.admin import job_lists
from jobs.lifecycle import operations
from jobs.models import Job, Note
from tests.support import engine
from tests.support.cluster import ROOT


def test_only_one_of_two_concurrent_decisions_succeeds(sample_customers, make_user):
    job, clients = sample_customers.acme.review, [Client(), Client()]
    for client in clients:
        client.force_login(make_user("operator"))
    revision = engine.load_job_row(job).changed_at.isoformat()

    def post_decision(client, decision):
        try:
            form = {"decision": decision, "note": decision, "seen": revision}
            return client.post(f"/admin/jobs/job/{job.id}/change/", form).status_code
        finally:
            connection.close()

    with ThreadPoolExecutor() as executor:
        assert sorted(executor.map(post_decision, clients, ["retry", "retry"])) == [302, 409]
    assert Note.objects.filter(job=job.id).count() == 1


def test_a_decision_needs_a_note_and_a_result_that_is_json(sample_customers, log_in_as):
    client, job = log_in_as("operator"), sample_customers.acme.review
    for form, message in (
        ({"decision": "retry", "note": " "}, "A note is required"),
        ({"decision": "done", "note": "seen it", "result": "{"}, "is not JSON"),
        ({"decision": "done", "note": "seen it", "result": " "}, "Write null if"),
        ({"decision": "not-done", "note": "seen it", "result": "1"}, "clear the result"),
        ({"decision": "not-done", "note": "seen it"}, "may still apply"),
    ):
        form["seen"] = engine.load_job_row(job).changed_at.isoformat()
        assert message in client.post(f"/admin/jobs/job/{job.id}/change/", form).text
    assert job.state == "review"


def test_bulk_action_excludes_jobs_changed_after_its_preview(sample_customers, log_in_as):
    client, url = log_in_as("operator"), "/admin/jobs/job/retry/?state=failed&reason=rejected&bot=rejecting"
    assert [group.job_count for group in client.get("/admin/jobs/job/dead/").context["cause_groups"]] == [1, 1]
    preview_context = client.get(url).context
    assert preview_context["preview"].count == 2
    later = submit("rejecting", {}, account="acme-shop", key="later")
    engine.run_attempt(later)

    client.post(url, {"shown_at": preview_context["shown_at"]})

    assert [job.state for job in (sample_customers.acme.failed, sample_customers.rival.failed, later)] == [
        "queued",
        "queued",
        "failed",
    ]
    assert "Nothing is selected" in client.get("/admin/jobs/job/cancel/").text


def test_evidence_is_never_served_as_active_content(sample_customers, log_in_as):
    response = log_in_as("operator").get(
        f"/admin/jobs/job/{sample_customers.acme.failed.id}/evidence/{sample_customers.acme.evidence.pk}/"
    )
    assert response.getvalue() == b"<script>alert(1)</script>"
    assert response["Content-Type"] == "application/octet-stream"
    assert response["Content-Disposition"].startswith("attachment")
    assert response["X-Content-Type-Options"] == "nosniff"


def test_lists_filter_search_and_page_in_a_fixed_number_of_queries(
    sample_customers, log_in_as, django_assert_max_num_queries
):
    client = log_in_as("operator")
    jobs = submit_many("fetch", [{"payload": {}, "account": "acme-shop", "key": f"k{index}"} for index in range(60)])
    traced = submit("fetch", {}, account="rival-shop", key="traced", correlation_id="trace-1")
    for text in (traced.id, "traced", "trace-1"):
        assert traced.id in client.get("/admin/jobs/job/", {"q": text}).url

    filters = {
        "state": "queued",
        "customer": sample_customers.acme.customer.pk,
        "bot": "fetch",
        "since": "2020-01-01T00:00+00:00",
    }
    first = client.get("/admin/jobs/job/", filters).context
    second = client.get("/admin/jobs/job/", filters | {"before": first["page"].next_before}).context
    assert sorted(str(row.job.pk) for row in first["rows"] + second["rows"]) == sorted(job.id for job in jobs)

    for url, max_query_count in {
        "": 13,
        "review/": 12,
        "dead/": 12,
        f"{sample_customers.acme.review.id}/change/": 18,
    }.items():
        with django_assert_max_num_queries(max_query_count):
            client.get(f"/admin/jobs/job/{url}")
    for invalid_query in ("state=nope", "account=x", "since=soon", "before=1"):
        assert client.get(f"/admin/jobs/job/?{invalid_query}").status_code == 400
    for unmatched_query in ("q=%00", f"account={10**30}", "owner=%00"):
        assert client.get(f"/admin/jobs/job/?{unmatched_query}").context["rows"] == []


def test_the_parent_of_an_erased_child_is_not_offered_a_retry(apply_manifest, log_in_as):
    @bot
    def parent(ctx, payload: dict):
        ctx.join([ctx.spawn("child", "order", {})])

    apply_manifest()
    job, client = submit("parent", {}, account="acme-shop", key="parent"), log_in_as("operator")
    engine.run_attempt(job)
    operations.cancel_job(job.id, actor="test")

    def get_retry_indicators():
        page = client.get(f"/admin/jobs/job/{job.id}/change/").text
        return ['value="retry"' in page, "job retry" in page, "cannot be retried" in page]

    assert get_retry_indicators() == [True, True, False]
    Job.objects.filter(parent=job.id).update(purged_at=Now())
    assert get_retry_indicators() == [False, False, True]


def test_paused_job_links_to_the_page_that_resumes_it(sample_customers, log_in_as):
    client, account = log_in_as("operator"), f"/admin/accounts/account/{sample_customers.acme.account.pk}"
    client.post(f"{account}/press/pause/")
    job = submit("fetch", {}, account="acme-shop", key="paused")
    assert f'{account}/change/">Resume it' in client.get(f"/admin/jobs/job/{job.id}/change/").text


def test_empty_list_shows_only_its_empty_message(apply_manifest, log_in_as):
    apply_manifest()
    page = log_in_as("policy administrator").get("/admin/accounts/token/").text
    assert "A token admits" in page and "No results found" not in page


def test_manual_url_lists_the_documented_jobs(sample_customers, log_in_as):
    url = re.search(r"```text\n(.*)\n```", (ROOT / "docs/console.md").read_text())[1]
    rows = log_in_as("viewer").get(url).context["rows"]
    assert sorted(row.job.state for row in rows) == ["failed", "failed", "review", "review"]


def get_listed_ids(response):
    return [str(row.job.pk) for row in response.context["rows"]]


def test_filters_accept_only_names_within_the_users_scope(sample_customers, log_in_as):
    client = log_in_as("viewer", customers=["acme"])
    filters = {"account": "acme-shop", "customer": "acme", "state": "review"}
    assert get_listed_ids(client.get("/admin/jobs/job/", filters)) == [sample_customers.acme.review.id]
    for name in ("rival-shop", "missing"):
        assert "There is no account" in client.get("/admin/jobs/job/", {"account": name}).text


def test_search_by_effect_key_finds_the_job(sample_customers, log_in_as, fake_service):
    own_key, rival_key = (order["ref"] for order in fake_service.orders)
    client = log_in_as("operator", customers=["acme"])
    assert sample_customers.acme.review.id in client.get("/admin/jobs/job/", {"q": own_key.upper()}).url
    assert get_listed_ids(client.get("/admin/jobs/job/", {"q": rival_key})) == []


def test_unindexed_filter_scans_id_ranges_without_missing_jobs(apply_manifest, log_in_as, monkeypatch):
    apply_manifest()
    owners = ["ada", "bob", "bob", "ada", "ada", "bob", "bob", "bob", "bob", "ada", "ada"]
    jobs = [
        submit("fetch", {}, account="acme-shop", key=f"k{index}", owner=owner) for index, owner in enumerate(owners)
    ]
    expected_ids = sorted((job.id for job, owner in zip(jobs, owners, strict=True) if owner == "ada"), reverse=True)
    client = log_in_as("viewer")
    monkeypatch.setattr(job_lists, "SCAN_RANGE_SIZE", 3)

    def iterate_pages():
        query = {"owner": "ada"}
        while True:
            response = client.get("/admin/jobs/job/", query)
            yield get_listed_ids(response)
            page = response.context_data["page"]
            if page.oldest_scanned_job:
                assert f"before={page.oldest_scanned_job.pk}" in response.text
            query["before"] = page.oldest_scanned_job.pk if page.oldest_scanned_job else page.next_before
            if not query["before"]:
                return

    monkeypatch.setattr(job_lists, "SEARCH_TIMEOUT_SECONDS", 0)
    assert list(iterate_pages()) == [expected_ids[:2], [], expected_ids[2:4], expected_ids[4:]]
    monkeypatch.setattr(job_lists, "SEARCH_TIMEOUT_SECONDS", 600)
    assert list(iterate_pages()) == [expected_ids]
    monkeypatch.setattr(job_lists, "PAGE_SIZE", 2)
    assert list(iterate_pages()) == [expected_ids[:2], expected_ids[2:4], expected_ids[4:]]


def test_retry_from_a_cause_group_redirects_back_to_its_list(sample_customers, log_in_as):
    client = log_in_as("operator")
    url = html.unescape(re.search(r'href="([^"]*)">Retry these', client.get("/admin/jobs/job/dead/").text)[1])
    assert client.post(url, {"shown_at": client.get(url).context["shown_at"]}).url == "/admin/jobs/job/dead/"
    assert sorted(job.state for job in (sample_customers.acme.failed, sample_customers.rival.failed)) == [
        "failed",
        "queued",
    ]
