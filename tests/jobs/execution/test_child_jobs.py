"""ctx.spawn and ctx.join."""

from concurrent.futures import ThreadPoolExecutor
from datetime import date, timedelta

import pytest
from django.db import connection
from django.db.models.functions import Now

from botplatform import Reject, bot, get_job
from jobs.lifecycle import effect_resolution, operations
from jobs.models import Job
from tests.support import bots, engine

CHILD_NAMES = ("first", "second")


def list_children(job):
    return [get_job(pk) for pk in engine.load_job_row(job).spawns.order_by("pk").values_list("pk", flat=True)]


def join_two_children(ctx):
    return [outcome.state for outcome in ctx.join([ctx.spawn(name, bots.order, {}) for name in CHILD_NAMES])]


def reject_job(ctx):
    raise Reject("No stock.")


def is_ready_after_sweeps(job):
    engine.run_sweeps()
    return engine.load_job_row(job).ready


def test_join_gives_each_outcome_in_order_once_all_have_ended(run_script, fake_service):
    rejecting_payload = run_script.build_payload(reject_job)

    def run_parent(ctx):
        children = [
            ctx.spawn("a", "order", {"sku": "B2"}, account="other"),
            ctx.spawn("b", "scripted", rejecting_payload),
        ]
        return ctx.join(reversed(children))

    parent = run_script(run_parent, priority=3, correlation_id="trace-1", deadline=timedelta(days=1))
    order_job, rejected_job = list_children(parent)
    row, child = engine.load_job_row(parent), engine.load_job_row(order_job)
    assert (row.reason, row.slot_until, row.attempts) == ("awaiting_children", None, 0)
    assert (child.parent, child.account.name, child.priority, child.correlation_id) == (row, "other", 3, "trace-1")
    assert abs(child.deadline - row.deadline) < timedelta(milliseconds=1)
    engine.run_attempt(order_job)
    assert not is_ready_after_sweeps(parent)
    engine.run_attempt(rejected_job)
    assert is_ready_after_sweeps(parent)
    engine.run_attempt(parent)
    assert parent.snapshot().result == [
        {"id": rejected_job.id, "state": "failed", "result": None, "reason": "rejected"},
        {"id": order_job.id, "state": "succeeded", "result": order_job.get(), "reason": ""},
    ]
    assert (Job.objects.count(), len(fake_service.orders)) == (3, 1)


def test_a_result_has_the_type_that_the_child_returns(run_script, apply_manifest):
    @bot
    def today(ctx, payload: dict) -> date:
        return date(2027, 1, 4)

    apply_manifest()
    parent = run_script(lambda ctx: ctx.join([ctx.spawn("day", today, {})])[0].result.year)
    engine.run_attempt(*list_children(parent))
    engine.run_attempt(parent)
    assert parent.get(0) == 2027


def test_an_outcome_is_the_same_on_replay_after_its_child_is_retried(run_script):
    parent = run_script(lambda ctx: [join_two_children(ctx), ctx.sleep("delay", 60)][0])
    first, second = list_children(parent)
    first.cancel()
    engine.run_attempt(second)
    engine.run_attempt(parent)
    operations.retry_job(first.id, actor="test")
    engine.run_attempt(first)
    assert (engine.run_job(parent), parent.get()) == ("succeeded", ["cancelled", "succeeded"])


def test_a_retried_child_resumes_its_parent_again(run_script):
    parent = run_script(join_two_children)
    first, second = list_children(parent)
    first.cancel()
    engine.run_attempt(second)
    assert is_ready_after_sweeps(parent)
    operations.retry_job(first.id, actor="test")
    assert (engine.run_attempt(parent), is_ready_after_sweeps(parent)) == ("waiting", False)
    engine.run_attempt(first)
    assert is_ready_after_sweeps(parent)


def test_a_child_in_review_keeps_its_parent_waiting(run_script):
    faulty_payload = run_script.build_payload(lambda ctx: ctx.pace(0))
    parent = run_script(lambda ctx: ctx.join([ctx.spawn("a", "scripted", faulty_payload)])[0].reason)
    (child,) = list_children(parent)
    assert (engine.run_attempt(child), is_ready_after_sweeps(parent)) == ("review", False)
    effect_resolution.resolve_as_failed(child.id, actor="test", note="Given up.")
    assert is_ready_after_sweeps(parent)
    engine.run_attempt(parent)
    assert parent.get(0) == "closed_by_operator"


def test_children_that_end_while_the_parent_suspends_resume_it(run_script, run_before_suspend):
    parent = run_script.submit(join_two_children)
    run_before_suspend(lambda: [*map(engine.run_attempt, list_children(parent)), engine.run_sweeps()])
    assert engine.run_attempt(parent) == "waiting"
    assert is_ready_after_sweeps(parent)


def test_a_locked_parent_row_blocks_neither_its_children_nor_the_sweep(run_script):
    parent = run_script(join_two_children)

    def end_children():
        states = [engine.run_attempt(child) for child in list_children(parent)]
        engine.run_sweeps()
        connection.close()
        return states

    with ThreadPoolExecutor() as pool, operations.lock_job(parent.id):
        connection.cursor().execute("SET LOCAL idle_in_transaction_session_timeout = 0")
        assert pool.submit(end_children).result(60) == ["succeeded"] * 2
    assert is_ready_after_sweeps(parent)


@pytest.mark.parametrize(
    ("payload", "account", "expected_text"),
    [({}, "foreign", "no account named"), ({"iban": "ES91"}, "other", "does not list the field")],
)
def test_a_child_is_authorized_like_a_submission_by_its_customer(run_script, payload, account, expected_text):
    snapshot = run_script(lambda ctx: ctx.spawn("a", "order", payload, account=account)).snapshot()
    assert (snapshot.state, snapshot.reason, Job.objects.count()) == ("failed", "not_authorized", 1)
    assert expected_text in snapshot.detail


def test_cancelling_a_parent_cancels_every_descendant(run_script, fake_service):
    joining_payload, spawning_payload = (
        run_script.build_payload(join_two_children),
        run_script.build_payload(lambda ctx: ctx.spawn("a", "order", {})),
    )
    parent = run_script(
        lambda ctx: ctx.join(
            [ctx.spawn("a", "scripted", joining_payload), ctx.spawn("b", "scripted", spawning_payload)]
        )
    )
    assert [engine.run_attempt(child) for child in list_children(parent)] == ["waiting", "succeeded"]
    unrelated_job = run_script.submit(join_two_children)
    parent.cancel()
    states = sorted(Job.objects.exclude(pk=unrelated_job.id).values_list("state", flat=True))
    assert (states, unrelated_job.state, fake_service.orders) == (["cancelled"] * 5 + ["succeeded"], "queued", [])


def test_a_parent_that_is_cancelled_while_it_runs_spawns_no_more(run_script):
    def run_parent(ctx):
        ctx.spawn("first", "order", {})
        operations.cancel_job(ctx.job_id, actor="test")
        ctx.spawn("second", "order", {})

    parent = run_script(run_parent)
    assert [job.state for job in (parent, *list_children(parent))] == ["cancelled"] * 2


@pytest.mark.parametrize(
    ("old_version", "new_version"),
    [
        (lambda ctx: ctx.spawn("old", "order", {}), lambda ctx: ctx.spawn("new", "order", {})),
        (lambda ctx: ctx.spawn("old", "order", {}), bots.create_order),
        (bots.create_order, lambda ctx: ctx.spawn("new", "order", {})),
        (bots.create_order, lambda ctx: ctx.spawn("create_order", "order", {})),
    ],
)
def test_work_is_not_repeated_under_a_new_name(run_script, fake_service, old_version, new_version):
    versions = [new_version, old_version]
    parent = run_script(lambda ctx: [versions.pop()(ctx), ctx.sleep("delay", 60)])
    assert (engine.run_job(parent), parent.reason) == ("review", "effect_missing")
    assert len(list_children(parent)) + len(fake_service.orders) == 1


def test_joining_an_erased_child_goes_to_review(run_script):
    parent = run_script(join_two_children)
    for child in list_children(parent):
        engine.run_attempt(child)
    Job.objects.filter(pk=child.id).update(purged_at=Now())
    assert engine.run_attempt(parent) == "review"


@pytest.mark.parametrize(
    "script",
    [
        lambda ctx: ctx.join([ctx.job_id]),
        lambda ctx: ctx.join(ctx.spawn("a", "order", {})),
        lambda ctx: ctx.spawn("a", reject_job, {}),
        lambda ctx: ctx.step("x", lambda: ctx.spawn("a", "order", {})),
        lambda ctx: [ctx.spawn("a", "order", {}) for _ in CHILD_NAMES],
    ],
)
def test_misuse_sends_the_parent_to_review(run_script, script):
    assert run_script(script).reason == "bot_fault"
