"""A job that may have sent an effect in a restore's lost interval never ends as if it had sent nothing."""

from datetime import timedelta

import pytest

from botplatform import Reject, bot
from jobs.lifecycle import effect_resolution, operations
from jobs.models import Job
from tests.integration.test_database_restore import reset_job_to_queued, simulate_restore
from tests.support import bots, engine


@pytest.fixture
def send_and_restore(apply_manifest, fake_service):
    def run(order_bot=bots.order, payload=None, **options):
        apply_manifest()
        job = order_bot.delay(payload or {}, account="acme-shop", key="1", **options)
        assert (engine.run_job(job), len(fake_service.orders)) == ("succeeded", 1)
        reset_job_to_queued(job)
        simulate_restore()
        return job

    return run


@pytest.mark.parametrize(("can_reconcile", "expected_state"), [(True, "succeeded"), (False, "review")])
def test_a_job_past_its_deadline_reconciles(send_and_restore, fake_service, can_reconcile, expected_state):
    job = send_and_restore(payload={"can_reconcile": can_reconcile}, deadline=timedelta(hours=1))
    engine.advance_time(7200)
    engine.run_sweeps()

    assert job.state == "queued"
    assert (engine.run_job(job), len(fake_service.orders)) == (expected_state, 1)


def test_a_job_past_its_deadline_fails_unsent_once_reconcile_finds_nothing(apply_manifest, fake_service):
    apply_manifest()
    job = bots.order.delay({}, account="acme-shop", key="1", deadline=timedelta(hours=1))
    simulate_restore()
    engine.advance_time(7200)

    assert (engine.run_job(job), job.reason, fake_service.orders) == ("failed", "deadline_passed", [])
    assert engine.load_job_row(job).effects.get().decided_by == "reconcile"


def test_a_cancelled_job_goes_to_review_and_an_operator_can_close_it(send_and_restore, run_management_command):
    job = send_and_restore()
    job.cancel()

    assert (job.state, job.reason) == ("review", "uncertain_effect")
    assert "cancelled" in engine.load_job_row(job).detail
    assert "sent no action" not in run_management_command("job", "show", job.id)
    effect_resolution.resolve_as_failed(job.id, actor="test", note="Cancelled in the shop")
    assert job.state == "failed"
    assert "sent no action" not in run_management_command("job", "show", job.id)


def test_a_job_whose_authorization_was_revoked_goes_to_review(send_and_restore, apply_manifest, admin_client):
    job = send_and_restore()
    apply_manifest(authorization={"bots": ["fetch"]})

    assert engine.run_job(job) == "review"
    page = admin_client.get(f"/admin/jobs/job/{job.id}/change/", follow=True).text
    assert ("Fail the job" in page, "No action is uncertain" in page, "sent no action" in page) == (True, False, False)


def test_a_job_whose_step_now_rejects_goes_to_review(send_and_restore, fake_service):
    @bot
    def check_stock_and_order(ctx, payload: dict):
        if ctx.step("is_sold_out", lambda: bool(fake_service.orders)):
            raise Reject("Sold out")
        return bots.create_order(ctx)

    job = send_and_restore(check_stock_and_order)

    assert engine.run_job(job) == "review"
    assert "Sold out" in engine.load_job_row(job).detail


def test_a_job_whose_approval_is_rejected_goes_to_review(apply_manifest):
    apply_manifest(authorization={"needs_approval": ["create_order"]})
    job = bots.order.delay({}, account="acme-shop", key="1")
    assert engine.run_attempt(job) == "waiting"
    simulate_restore()
    Job.objects.update(state="waiting", reason="needs_approval", ready=False)

    operations.decide_approval(job.id, actor="test", reject=True)

    assert job.state == "review"
