import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection

from botplatform import Reject, bot, get_job
from jobs.execution.context import BotContext
from jobs.lifecycle import bulk_operations, operations
from jobs.models import Spawn
from tests.support import bots, engine
from tests.support.database import run_in_new_connection
from tests.support.polling import wait_until


@pytest.fixture
def run_management_command(run_management_command, capsys):
    def run_command(*arguments):
        capsys.readouterr()  # Attempts in this process log to standard output.
        return run_management_command(*arguments)

    return run_command


@pytest.fixture
def submit_tree(apply_manifest, fake_service):
    """submit_tree("join", "fail") runs one attempt of each job in a chain. The last is an order that gets a 422.

    Each argument says what that job does after it has spawned the next. Returns the jobs, from the root down.
    """

    @bot
    def chain(ctx, payload: dict):
        action, *remaining = payload["value"]
        child = ctx.spawn("child", chain, {"value": remaining}) if remaining else ctx.spawn("child", bots.order, {})
        if action == "fail":
            raise Reject("Rejected by the test.")
        return ctx.join([child])[0].state if action == "join" else None

    def submit_chain(*actions):
        jobs = [chain.delay({"value": actions}, account="acme-shop", key="root")]
        for _ in actions:
            engine.run_attempt(jobs[-1])
            jobs.append(get_job(Spawn.objects.get(job_id=jobs[-1].id).pk))
        fake_service.enqueue_responses("POST /orders", 422)
        assert engine.run_attempt(jobs[-1]) == "failed"
        return jobs

    apply_manifest()
    return submit_chain


def test_a_bulk_retry_skips_a_child_whose_failure_its_parent_consumed(
    submit_tree, run_management_command, fake_service
):
    parent, child = submit_tree("join")
    assert (engine.run_attempt(parent), parent.get()) == ("succeeded", "failed")
    fake_service.enqueue_responses("POST /orders", 422)
    unrelated = bots.order.delay({}, account="acme-shop", key="unrelated")
    engine.run_attempt(unrelated)

    preview = json.loads(run_management_command("job", "retry", "--state", "failed", "--dry-run", "--json"))
    assert (preview["count"], preview.get("skipped")) == (1, {"outcome_consumed": 1})
    for options in (["--dry-run"], []):
        assert "Skipped 1 job (outcome_consumed)" in run_management_command(
            "job", "retry", "--state", "failed", *options
        )
    assert (child.state, unrelated.state) == ("failed", "queued")


def test_console_bulk_retry_skips_a_consumed_child_and_reports_the_reason(submit_tree, client, make_user):
    parent, child = submit_tree("join")
    engine.run_attempt(parent)
    client.force_login(make_user("operator"))
    url = f"/admin/jobs/job/retry/?id={child.id}"

    preview = client.get(url)
    confirmation = client.post(url, {"shown_at": preview.context["shown_at"]}, follow=True)

    assert child.state == "failed"
    for page in (preview, confirmation, client.get(f"/admin/jobs/job/{child.id}/change/")):
        assert "its parent has already" in page.text


def test_a_bulk_retry_skips_a_cancelled_child_that_was_joined(submit_tree, run_management_command):
    parent, child = submit_tree("join")
    operations.retry_job(child.id, actor="test")
    child.cancel()
    engine.run_attempt(parent)

    run_management_command("job", "retry", "--state", "cancelled")
    assert (parent.get(), child.state) == ("cancelled", "cancelled")


@pytest.mark.parametrize(
    ("actions", "skipped"),
    [
        (["return"], None),
        (["fail"], None),
        (["join", "return"], None),
        (["join", "fail"], {"ancestor_outcome_consumed": 1}),
        (["join", "fail", "return"], {"ancestor_outcome_consumed": 1}),
    ],
)
def test_a_job_that_was_not_joined_is_skipped_only_below_a_consumed_failure(
    submit_tree, run_management_command, actions, skipped
):
    root, *_, order = submit_tree(*actions)
    if actions[0] == "join":
        assert engine.run_attempt(root) == "succeeded"

    summary = json.loads(run_management_command("job", "retry", "--bot", "order", "--json"))
    assert (order.state, summary.get("skipped")) == ("failed" if skipped else "queued", skipped)


def test_a_bulk_retry_of_failed_jobs_does_not_undo_an_ancestors_cancellation(submit_tree, run_management_command):
    root, child, order = submit_tree("join", "join")
    root.cancel()

    assert "cancelled" in run_management_command("job", "retry", "--state", "failed")
    assert order.state == "failed"
    run_management_command("job", "retry", "--state", "cancelled")
    run_management_command("job", "retry", "--state", "failed")
    assert [job.state for job in (root, child, order)] == ["queued"] * 3


def test_a_consumed_child_can_be_retried_by_its_id_with_a_warning(submit_tree, run_management_command, fake_service):
    parent, child = submit_tree("join")
    engine.run_attempt(parent)

    assert "its parent has already" in run_management_command("job", "show", child.id)
    assert "its parent has already" in run_management_command("job", "retry", child.id, "--dry-run")
    assert "its parent has already" in run_management_command("job", "retry", child.id)
    assert (engine.run_job(child), len(fake_service.orders), parent.get()) == ("succeeded", 1, "failed")


def test_a_child_is_retried_before_its_parent_can_join_it(submit_tree, run_management_command, monkeypatch):
    parent, child = submit_tree("fail")
    retry_locked, retried_ids = operations.retry_locked_jobs, []

    def record_order(jobs, **options):
        retried_ids.extend(str(job.pk) for job in jobs)
        return retry_locked(jobs, **options)

    monkeypatch.setattr(bulk_operations, "JOB_BATCH_SIZE", 1)
    monkeypatch.setattr(operations, "retry_locked_jobs", record_order)
    run_management_command("job", "retry", "--state", "failed")
    assert retried_ids == [child.id, parent.id]


def test_a_join_during_a_bulk_retry_waits_for_the_retried_child(submit_tree, run_management_command, monkeypatch):
    parent, child = submit_tree("join")
    retry_locked, has_started = operations.retry_locked_jobs, threading.Event()
    may_join = threading.Event()

    def pause_before_join(ctx, children):
        has_started.set()
        assert may_join.wait(30)
        return join(ctx, children)

    def has_lock_waiter():
        with connection.cursor() as cursor:
            cursor.execute("SELECT EXISTS (SELECT FROM pg_locks WHERE NOT granted)")
            return cursor.fetchone()[0]

    def retry_during_join(jobs, **options):
        may_join.set()
        wait_until(lambda: attempt.done() or has_lock_waiter())
        return retry_locked(jobs, **options)

    join = BotContext.join
    monkeypatch.setattr(BotContext, "join", pause_before_join)
    monkeypatch.setattr(operations, "retry_locked_jobs", retry_during_join)
    with ThreadPoolExecutor(1) as executor:
        attempt = executor.submit(run_in_new_connection, lambda: engine.run_attempt(parent))
        assert has_started.wait(30)
        run_management_command("job", "retry", "--state", "failed")
    assert (attempt.result(), child.state) == ("waiting", "queued")
