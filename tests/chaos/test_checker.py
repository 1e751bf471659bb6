"""Each check, on a small history that violates its guarantee."""

import pytest

from audit.models import Event
from chaos import checker, constants
from chaos.fake_service import Call
from chaos.faults import Freeze
from chaos.job_history import AuditEvent, JobHistory
from chaos.workload import BOT_WEIGHTS, REVOKED_ACCOUNT

ACCOUNT = {"customer": "acme", "service": "shop", "concurrency": 1}
MANIFEST = {
    "platform": {"concurrency": 9},
    "customers": {"acme": {"concurrency": 9}},
    "services": {"shop": {"concurrency": 9, "rate": "2/10s"}},
    "accounts": {"a": ACCOUNT, REVOKED_ACCOUNT: ACCOUNT},
}


def build_run_data(*start_times, account="a"):
    """Build a run of jobs 1, 2... that each took one second and created one order."""
    run = checker.RunData(MANIFEST, set(), {}, [])
    for number, started_at in enumerate(start_times, 1):
        job = JobHistory(
            str(number), "reconciling", account, "succeeded", "", 1, number, "confirmed", attempt_row_count=1
        )
        job.add_event(AuditEvent(started_at, "caller", "job.submitted", {}))
        job.add_event(AuditEvent(started_at, "worker:w", "job.running", {"attempt": 1}))
        job.add_event(AuditEvent(started_at + 0.1, "worker:w", "effect.intent", {}))
        job.add_event(AuditEvent(started_at + 1, "worker:w", "job.succeeded", {"from": "running"}))
        run.accepted_ids.add(job.id)
        run.histories[job.id] = job
        run.calls.append(Call("/orders", job.id, 1, account, "w", started_at + 0.2, number, started_at + 0.3))
    return run


def get_failed_checks(run):
    return {name for name, violations in checker.run_checks(run).items() if violations}


pytestmark = pytest.mark.django_db


def test_valid_history_passes():
    assert get_failed_checks(build_run_data(10, 20)) == set()


def test_accepted_job_without_a_row_is_lost():
    run = build_run_data(10)
    run.accepted_ids.add("2")
    assert get_failed_checks(run) == {"lost"}


@pytest.mark.parametrize(("state", "check"), [("queued", "stuck"), ("review", "too_many_for_a_person")])
def test_unfinished_job_and_its_unaudited_transition_are_detected(state, check):
    run = build_run_data(10)
    run.histories["1"].state = state
    assert get_failed_checks(run) == {check, "unaudited"}


@pytest.mark.parametrize("bot", BOT_WEIGHTS)
def test_only_a_bot_that_cannot_reconcile_may_end_in_review(bot):
    run = build_run_data(10)
    run.histories["1"].bot, run.histories["1"].state = bot, "review"
    assert ("too_many_for_a_person" in get_failed_checks(run)) == (bot not in ("blind", "blind_in_batches"))


@pytest.mark.parametrize("start_times", [(10, 10.5), (10, 12, 14)], ids=["concurrency", "rate"])
def test_exceeded_limit_is_detected(start_times):
    assert get_failed_checks(build_run_data(*start_times)) == {"limit_exceeded"}


def test_order_after_revocation_is_detected():
    run = build_run_data(10, account=REVOKED_ACCOUNT)
    run.revoked_at = 9
    assert get_failed_checks(run) == {"unauthorized"}


def test_event_that_was_never_sealed_is_detected():
    run = build_run_data(10)
    run.last_event_id = Event.objects.create(actor="test", action="job.submitted").pk
    assert get_failed_checks(run) == {"trail_broken"}


def test_canary_in_a_log_is_detected(tmp_path):
    run = build_run_data(10)
    run.log_paths = [tmp_path / "worker.log"]
    run.log_paths[0].write_text(f"Signed in with {constants.CANARY}-token\n")
    assert get_failed_checks(run) == {"leaked"}


@pytest.mark.parametrize(
    ("freeze", "is_late_send"),
    [(Freeze("w", 10.15, 30), True), (Freeze("another", 10.15, 30), False), (Freeze("w", 20, 30), False)],
)
def test_late_repeat_is_allowed_only_if_its_sender_was_frozen_during_the_send(freeze, is_late_send):
    run = build_run_data(10)
    run.calls.append(Call("/orders", "1", 1, "a", "w", 30, 2, 30.1))
    run.freezes.append(freeze)

    assert len(run.late_sends) == is_late_send
    assert get_failed_checks(run) == (set() if is_late_send else {"repeated", "doubt_hidden", "unfenced"})
