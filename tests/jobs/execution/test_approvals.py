"""An approval covers one effect."""

import pytest

from botplatform import WrongState
from jobs.lifecycle import operations
from jobs.models import Approval
from tests.support import engine
from tests.support.bots import create_order

POLICY = {"authorization": {"needs_approval": ["create_order"]}}


@pytest.fixture
def job(submit_as_bot):
    job = submit_as_bot(lambda ctx, _: [create_order(ctx, "small"), create_order(ctx, "large")], POLICY)
    assert (engine.run_attempt(job), job.reason) == ("waiting", "needs_approval")
    return job


def test_the_next_effect_of_the_same_action_needs_its_own_approval(job, fake_service):
    operations.decide_approval(job.id, actor="ada")
    assert (engine.run_attempt(job), job.reason, len(fake_service.orders)) == ("waiting", "needs_approval", 1)
    assert "large" in job.snapshot().detail

    operations.decide_approval(job.id, actor="ada")
    assert (engine.run_attempt(job), len(fake_service.orders)) == ("succeeded", 2)


def test_an_approval_covers_every_send_of_its_effect(job, fake_service):
    fake_service.enqueue_responses("POST /orders", 429)
    operations.decide_approval(job.id, actor="ada")
    assert (engine.run_attempt(job), job.reason) == ("waiting", "throttled")
    engine.advance_time(60)

    assert (engine.run_attempt(job), job.reason, len(fake_service.orders)) == ("waiting", "needs_approval", 1)


def test_repeating_the_suggested_command_does_not_approve_the_next_effect(job, fake_service, run_management_command):
    assert "--effect small" in run_management_command("job", "show", job.id)
    run_management_command("job", "approve", job.id, "--effect", "small")
    engine.run_attempt(job)

    with pytest.raises(WrongState, match="effect large"):
        run_management_command("job", "approve", job.id, "--effect", "small")
    assert (job.reason, len(fake_service.orders)) == ("needs_approval", 1)


@pytest.mark.parametrize("is_used", [True, False])
def test_an_approval_stored_without_an_effect_name_covers_the_first_effect(job, fake_service, is_used):
    operations.decide_approval(job.id, actor="ada")
    if is_used:
        engine.run_attempt(job)
        Approval.objects.filter(approved_by="").delete()
    Approval.objects.update(effect="")

    assert (engine.run_attempt(job), job.reason, len(fake_service.orders)) == ("waiting", "needs_approval", 1)
