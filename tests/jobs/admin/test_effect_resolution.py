import html

import pytest
from django.core.management import call_command
from django.test import override_settings

from botplatform import Reject, bot, submit
from botplatform.sdk.errors import WrongState
from jobs.lifecycle import effect_resolution, operations
from jobs.models import Worker
from jobs.monitoring.snapshot import PlatformSnapshot
from tests.support import engine, factories

RESOLVE_URL = "/admin/jobs/job/review/settle/"


def build_resolution_form(*entries):
    form = {"job": [job.id for job, *_ in entries], "note": "In the portal"}
    for job, decision, result in entries:
        fields = {"answer": decision, "result": result, "effect": "create_order", "seen": get_revision(job)}
        form |= {f"{name}-{job.id}": value for name, value in fields.items()}
    return form


def get_revision(job):
    return engine.load_job_row(job).changed_at.isoformat()


def build_job_url(job):
    return f"/admin/jobs/job/{job.id}/change/"


@pytest.fixture
def uncertain_jobs(apply_manifest):
    factories.register_uncertain_bot()
    apply_manifest(account={"concurrency": 5})
    jobs = [factories.create_uncertain_job(key=f"order-{number}") for number in range(3)]
    engine.advance_time(100)
    return jobs


def test_one_submission_applies_a_different_decision_to_each_job(uncertain_jobs, log_in_as, fake_service):
    applied_job, unapplied_job, undecided_job = uncertain_jobs
    client = log_in_as("operator")
    keys = [order["ref"] for order in fake_service.orders]
    assert [card.effect.key for card in client.get(RESOLVE_URL).context["cards"]] == keys

    client.post(
        RESOLVE_URL,
        build_resolution_form(
            (applied_job, "done", '{"id": 7}'), (unapplied_job, "not-done", ""), (undecided_job, "", "")
        ),
    )

    assert [engine.run_job(applied_job), engine.run_job(unapplied_job), undecided_job.state] == [
        "succeeded",
        "succeeded",
        "review",
    ]
    assert applied_job.get(0) == {"id": 7}
    assert [order["ref"] for order in fake_service.orders] == [*keys, keys[1]]


def test_one_invalid_decision_records_none_and_preserves_the_input(uncertain_jobs, log_in_as):
    client = log_in_as("operator")
    for decision, result, message in (
        ("done", "order 7", "is not JSON"),
        ("done", "", "Write null"),
        ("not-done", "7", "clear the result"),
        ("", "7", "Choose"),
    ):
        page = client.post(
            RESOLVE_URL,
            build_resolution_form((uncertain_jobs[0], "done", "12345"), (uncertain_jobs[2], decision, result)),
        ).text
        assert "Job order-2: " in page and message in page and ">12345<" in page
    assert (
        "A note is required"
        in client.post(RESOLVE_URL, build_resolution_form((uncertain_jobs[0], "done", "1")) | {"note": " "}).text
    )
    assert client.post(RESOLVE_URL, {"job": "nonsense"}).status_code == 409
    assert [job.state for job in uncertain_jobs] == ["review"] * 3


def test_every_invalid_decision_is_reported_on_its_jobs_card(uncertain_jobs, log_in_as):
    form = build_resolution_form(
        (uncertain_jobs[0], "done", "order 7"), (uncertain_jobs[1], "done", "8"), (uncertain_jobs[2], "done", "")
    )

    page = log_in_as("operator").post(RESOLVE_URL, form).text

    header, first, second, third = page.split('aria-label="Job order-')
    assert "2 decisions were rejected" in header
    assert "is not JSON" in first and 'role="alert"' not in second and "Write null" in third
    assert [job.state for job in uncertain_jobs] == ["review"] * 3


def test_an_error_is_reported_for_a_job_that_is_no_longer_on_the_page(uncertain_jobs, log_in_as):
    form = build_resolution_form((uncertain_jobs[0], "done", "order 7"), (uncertain_jobs[1], "not-done", ""))
    effect_resolution.resolve_as_done(uncertain_jobs[1].id, 8, actor="someone else", note="Found it")

    assert "Job order-1: The job has changed" in log_in_as("operator").post(RESOLVE_URL, form).text


def test_a_decision_on_a_stale_revision_is_rejected_and_deselected(uncertain_jobs, log_in_as, fake_service):
    form = build_resolution_form((uncertain_jobs[0], "not-done", ""), (uncertain_jobs[1], "not-done", ""))
    operations.retry_job(uncertain_jobs[1].id, actor="someone else")
    assert engine.run_job(uncertain_jobs[1]) == "review"

    cards = log_in_as("operator").post(RESOLVE_URL, form).context["cards"]

    assert {card.label for card in cards if card.submitted} == {"order-0"}
    assert ([job.state for job in uncertain_jobs], len(fake_service.orders)) == (["review"] * 3, 3)


def test_result_outline_omits_values_and_uses_only_the_same_account(sample_customers, log_in_as):
    client = log_in_as("operator")
    earlier = factories.create_uncertain_job(key="earlier", sku="confidential")
    engine.advance_time(100)
    effect_resolution.resolve_as_not_done(earlier.id, actor="test", note="Not there")
    assert engine.run_job(earlier) == "succeeded"

    page = html.unescape(client.get(build_job_url(sample_customers.acme.review)).text)
    assert '"sku": text' in page and '"id": number' in page and "confidential" not in page
    assert "Earlier results" not in client.get(build_job_url(sample_customers.rival.review)).text


def test_check_again_is_offered_only_for_a_recoverable_effect(uncertain_jobs, log_in_as):
    client = log_in_as("operator")
    assert "Check again" not in client.get(build_job_url(uncertain_jobs[0])).text
    engine.load_job_row(uncertain_jobs[0]).effects.update(recoverable=True)
    assert "Check again" in client.get(build_job_url(uncertain_jobs[0])).text


def test_a_mistyped_result_can_be_corrected_and_nothing_is_sent_again(apply_manifest, log_in_as, fake_service):
    @bot(max_attempts=1)
    def validating(ctx, payload: dict):
        def send(key):
            ctx.http.post("/orders", json={"ref": key})
            raise ConnectionError

        if (number := ctx.effect("create_order", send)["id"]) < 0:
            raise Reject("No such order")
        return number

    apply_manifest()
    client, job = log_in_as("operator"), submit("validating", {}, account="acme-shop", key="one")
    assert engine.run_job(job) == "review"
    with pytest.raises(WrongState, match="none to correct"):
        effect_resolution.correct_result(job.id, 1, actor="test", note="Too soon")
    effect_resolution.resolve_as_done(job.id, None, actor="test", note="Seen")
    assert engine.run_job(job) == "review"

    page = client.get(build_job_url(job)).text
    assert "Correct it and retry" in page and f'"c-key">{fake_service.orders[0]["ref"]}<' in page
    form = {"decision": "correct", "effect": "create_order", "result": '{"id": -7}', "note": "It needs the id"}
    client.post(build_job_url(job), form | {"seen": get_revision(job)})
    assert engine.run_job(job) == "failed"
    call_command("job", "resolve", job.id, "--correct", "--done", '{"id": 7}', "--note", "Mistyped")

    assert (engine.run_job(job), job.get(0), len(fake_service.orders)) == ("succeeded", 7, 1)
    with pytest.raises(WrongState):
        effect_resolution.correct_result(job.id, 1, actor="test", note="Too late")


def test_job_page_reports_that_an_uncertain_effect_holds_the_accounts_slot(apply_manifest, log_in_as):
    factories.register_uncertain_bot()
    apply_manifest(account={"concurrency": 1})
    factories.create_uncertain_job()
    Worker.objects.create(name="w", slots=4, queues=["shared"], bots={}, alive_until="2999-01-01T00:00Z")
    job = submit("fetch", {}, account="acme-shop", key="behind")
    assert "occupies a slot of the account until" in log_in_as("viewer").get(build_job_url(job)).text
    with override_settings(BOTPLATFORM_TARGET_DELAY_SECONDS=0):
        assert "An uncertain effect occupies a slot" in PlatformSnapshot().queues[0].advice
