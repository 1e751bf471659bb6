from datetime import timedelta

import pytest
from django.utils import timezone

import botplatform
from accounts import pausing
from accounts.models import Platform
from botplatform import bot
from jobs.lifecycle import database_restore, effect_resolution, operations
from jobs.models import Effect, IdempotencyKey, Job, Spawn, Step
from tests.support import bots, engine


def reset_job_to_queued(job):
    """Reset the job to its state in a backup taken before its first attempt."""
    for model in (Effect, Step, Spawn):
        model.objects.filter(job_id=job.id).delete()
    engine.load_job_row(job).history.all().delete()
    Job.objects.filter(pk=job.id).update(
        state="queued", ended_at=None, ready=True, execution_count=0, attempts=0, reason=""
    )


def delete_jobs(*job_ids):
    IdempotencyKey.objects.filter(job_id__in=job_ids).delete()
    Job.objects.filter(pk__in=job_ids).delete()


def resume_platform():
    pausing.resume_scope(Platform.objects.get(), actor="test")


def simulate_restore(age=timedelta(minutes=5)):
    database_restore.begin_restore(age and timezone.now() - age, actor="test")
    resume_platform()


def submit_order(**payload):
    return bots.order.delay(payload, account="acme-shop", key="1")


@pytest.fixture
def run_and_reset_job(apply_manifest):
    def run(**payload):
        apply_manifest()
        job = submit_order(**payload)
        assert engine.run_job(job) == "succeeded"
        reset_job_to_queued(job)
        return job

    return run


def test_an_effect_whose_intent_was_lost_is_reconciled_and_not_repeated(
    run_and_reset_job, fake_service, run_management_command
):
    job = run_and_reset_job()

    assert "before they send: 1." in run_management_command("after_restore")
    assert engine.run_attempt(job) == "waiting"
    resume_platform()
    assert (engine.run_job(job), job.get()["id"], len(fake_service.orders)) == ("succeeded", 1, 1)


def test_without_reconcile_an_operator_resolves_the_effect_once(apply_manifest, fake_service):
    apply_manifest()
    job = submit_order(can_reconcile=False)
    simulate_restore()

    assert (engine.run_job(job), job.reason, fake_service.orders) == ("review", "uncertain_effect", [])
    engine.advance_time(10)
    effect_resolution.resolve_as_not_done(job.id, actor="test", note="Not in the shop")
    assert (engine.run_job(job), len(fake_service.orders)) == ("succeeded", 1)


def test_an_unapplied_effect_is_sent_after_its_settle_period(apply_manifest, fake_service):
    apply_manifest()
    job = submit_order(timeout=60)
    simulate_restore()

    assert (engine.run_attempt(job), job.reason, fake_service.orders) == ("waiting", "settling", [])
    assert (engine.run_job(job), len(fake_service.orders)) == ("succeeded", 1)


def test_a_rejection_in_the_backup_does_not_rule_out_later_sends(apply_manifest, fake_service):
    apply_manifest()
    job = submit_order(can_reconcile=False)
    fake_service.enqueue_responses("POST /orders", 422)
    assert engine.run_job(job) == "failed"
    simulate_restore()
    operations.retry_job(job.id, actor="test")

    assert (engine.run_job(job), fake_service.orders) == ("review", [])


@pytest.mark.parametrize(("hours", "state"), [(1, "succeeded"), (25, "review")])
def test_a_key_is_trusted_only_if_the_backup_is_within_its_window(run_and_reset_job, fake_service, hours, state):
    fake_service.deduplicates_orders = True
    job = run_and_reset_job(can_reconcile=False, idempotent=True)
    simulate_restore(timedelta(hours=hours))

    assert (engine.run_job(job), len(fake_service.orders)) == (state, 1)


def test_a_lost_job_resubmitted_before_resume_does_not_repeat_its_childs_effect(apply_manifest, fake_service):
    parent = bot(name="parent")(lambda ctx, payload: ctx.spawn("child", bots.order, {}).id)
    apply_manifest()

    def run_parent_and_child(job):
        assert engine.run_job(job) == "succeeded"
        child = Job.objects.get(pk=job.get())
        assert engine.run_job(botplatform.get_job(child.pk)) == "succeeded"
        return job.id, child.pk

    delete_jobs(*run_parent_and_child(parent.delay({}, account="acme-shop", key="1")))
    database_restore.begin_restore(None, actor="test")
    resubmitted = parent.delay({}, account="acme-shop", key="1")
    resume_platform()
    run_parent_and_child(resubmitted)

    assert (resubmitted.created, len(fake_service.orders)) == (True, 1)


def test_jobs_submitted_after_resume_are_not_marked(apply_manifest, fake_service):
    apply_manifest()
    simulate_restore()
    job = submit_order(can_reconcile=False)
    pausing.pause_scope(Platform.objects.get(), actor="test")
    resume_platform()

    assert engine.run_job(job) == "succeeded"
