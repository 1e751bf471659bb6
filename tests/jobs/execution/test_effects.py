"""How an effect's stored status determines what the next attempt does."""

import asyncio
import socket
import time
from contextlib import suppress
from uuid import UUID, uuid4

import pytest
from pydantic import BaseModel, Field

from audit.models import Event
from botplatform import Done, JobFailed, NotDone, NotSent, Reject, Unknown, WrongState
from jobs.execution import effects
from jobs.execution.attempt import RunningAttempt
from jobs.lifecycle import effect_resolution, operations
from jobs.models import Effect
from tests.support import database, engine
from tests.support.bots import create_order, many_orders
from tests.support.fake_service import FakeResponse

LOST_RESPONSES = [FakeResponse(apply=True, drop=True), FakeResponse(504, apply=True)]


def post_order(ctx, key, **options):
    return ctx.http.post("/orders", json={"ref": key}, **options).json()


def count_order_posts(fake_service):
    return len(fake_service.get_requests("POST /orders"))


def test_the_intent_is_committed_before_the_send(submit_as_bot, fake_service):
    effect_statuses = []
    fake_service.request_handler = lambda request: effect_statuses.append(
        database.run_in_new_connection(lambda: Effect.objects.get().status)
    )
    job = submit_as_bot(lambda ctx, payload: create_order(ctx))

    assert engine.run_job(job) == "succeeded"
    assert effect_statuses == ["uncertain"]
    assert list(Event.objects.filter(job_id=job.id).order_by("id").values_list("action", flat=True)) == [
        "job.submitted",
        "job.running",
        "effect.intent",
        "effect.confirmed",
        "job.succeeded",
    ]


def test_an_error_after_the_action_never_repeats_it_however_often_it_is_retried(submit_as_bot, fake_service):
    def fail_afterwards(ctx, payload):
        create_order(ctx)
        raise RuntimeError("after the order")

    job = submit_as_bot(fail_afterwards, max_attempts=3)
    for execution_count in (3, 6):
        assert (engine.run_job(job), job.reason, engine.load_job_row(job).execution_count) == (
            "review",
            "attempts_exhausted",
            execution_count,
        )
        operations.retry_job(job.id, actor="test")

    assert count_order_posts(fake_service) == 1


@pytest.mark.parametrize("lost_response", LOST_RESPONSES)
@pytest.mark.parametrize(
    ("effect_options", "state", "sends"),
    [
        ({}, "succeeded", 1),
        ({"can_reconcile": False, "idempotent": True}, "succeeded", 2),
        ({"can_reconcile": False}, "review", 1),
    ],
)
def test_a_lost_response_creates_one_order(submit_as_bot, fake_service, lost_response, effect_options, state, sends):
    fake_service.deduplicates_orders = "idempotent" in effect_options
    fake_service.enqueue_responses("POST /orders", lost_response)

    assert engine.run_job(submit_as_bot(lambda ctx, payload: create_order(ctx, **effect_options))) == state
    assert (len(fake_service.orders), count_order_posts(fake_service)) == (1, sends)


def test_a_rejection_after_an_accepted_request_leaves_the_effect_uncertain(submit_as_bot, fake_service):
    fake_service.enqueue_responses("GET /receipt", 404)
    job = submit_as_bot(
        lambda ctx, _: ctx.effect("create_order", lambda key: (post_order(ctx, key), ctx.http.get("/receipt")))
    )

    assert (engine.run_job(job), job.reason, count_order_posts(fake_service)) == ("review", "uncertain_effect", 1)


@pytest.mark.parametrize("error", [Reject("no"), NotSent(), RuntimeError()])
def test_an_allowed_status_counts_as_possibly_accepted(submit_as_bot, fake_service, error):
    def send(ctx, key):
        post_order(ctx, key, allow=(403,))
        raise error

    fake_service.enqueue_responses("POST /orders", FakeResponse(403, apply=True))
    job = submit_as_bot(lambda ctx, _: ctx.effect("create_order", lambda key: send(ctx, key)))

    assert (engine.run_job(job), count_order_posts(fake_service)) == ("review", 1)


@pytest.mark.parametrize(
    ("status", "state", "effect_status"),
    [
        (400, "failed", "not_applied"),
        (404, "failed", "not_applied"),
        (401, "waiting", "not_applied"),
        (429, "waiting", "not_applied"),
        (408, "review", "uncertain"),
        (409, "review", "uncertain"),
        (500, "review", "uncertain"),
        (302, "review", "uncertain"),
        (307, "review", "uncertain"),
    ],
)
def test_the_status_of_a_send_determines_the_job_state_and_the_effect_status(
    submit_as_bot, fake_service, status, state, effect_status
):
    fake_service.enqueue_responses("POST /orders", FakeResponse(status, headers={"Location": "/elsewhere"}))
    job = submit_as_bot(lambda ctx, payload: create_order(ctx, can_reconcile=False))

    assert (engine.run_attempt(job), Effect.objects.get().status) == (state, effect_status)
    assert len(fake_service.requests) == 1


def test_a_refused_connection_is_safe_to_send_again(submit_as_bot, apply_manifest, fake_service):
    with socket.socket() as unlistening:
        unlistening.bind(("127.0.0.1", 0))
        policy = {"service": {"base_url": f"http://127.0.0.1:{unlistening.getsockname()[1]}"}}
        job = submit_as_bot(lambda ctx, payload: create_order(ctx, can_reconcile=False), policy)
        assert engine.run_attempt(job) == "retryable"
    apply_manifest()

    assert (engine.run_job(job), len(fake_service.orders)) == ("succeeded", 1)
    assert Effect.objects.get().sends == 2


@pytest.mark.parametrize(("error", "state"), [(NotSent(), "retryable"), (OSError(), "review"), (Reject("x"), "review")])
def test_a_send_without_observed_requests_is_uncertain_unless_it_raises_not_sent(submit_as_bot, error, state):
    def send(key):
        raise error

    assert engine.run_attempt(submit_as_bot(lambda ctx, _: ctx.effect("create_order", send))) == state


@pytest.mark.parametrize(("error", "state"), [(TimeoutError(), "review"), (Reject("out of stock"), "failed")])
def test_a_rejection_is_no_evidence_about_calls_in_its_except_block(submit_as_bot, fake_service, error, state):
    def send(ctx, key):
        try:
            post_order(ctx, key)
        except Reject:
            raise error  # noqa: B904  As a fallback through the bot's own client would.

    fake_service.enqueue_responses("POST /orders", 400)
    job = submit_as_bot(lambda ctx, _: ctx.effect("create_order", lambda key: send(ctx, key)))

    assert (engine.run_job(job), count_order_posts(fake_service)) == (state, 1)


def test_a_caught_rejection_is_replayed(submit_as_bot, fake_service):
    def create_two_orders(ctx, payload):
        try:
            create_order(ctx, "first")
        except Reject as rejection:
            rejection_details = (rejection.reason, rejection.response.status_code)
        create_order(ctx, "second")
        ctx.sleep("delay", 60)
        return rejection_details

    fake_service.enqueue_responses("POST /orders", 422)
    job = submit_as_bot(create_two_orders)

    assert (engine.run_job(job), count_order_posts(fake_service), len(fake_service.orders)) == ("succeeded", 2, 1)
    reason, status = job.get()
    assert "POST /orders returned HTTP 422" in reason
    assert status == 422


@pytest.mark.parametrize("fallback", ["effect", "child"])
@pytest.mark.parametrize("failure", [400, 401, 429, NotSent("busy"), "no connection"])
def test_a_failure_known_not_applied_is_replayed_after_its_fallback(submit_as_bot, fake_service, failure, fallback):
    sends, caught = [], []

    def send_primary(ctx, key):
        sends.append(key)
        if isinstance(failure, NotSent):
            raise failure
        ctx.http.post(f"{unreachable_url}/" if failure == "no connection" else "/primary")

    def create_order_with_fallback(ctx, payload):
        try:
            ctx.effect("create_order", lambda key: send_primary(ctx, key))
        except Exception as error:
            caught.append((type(error), str(error)))
            create_order(ctx, "fallback") if fallback == "effect" else ctx.spawn("fallback", "order", {})
        ctx.sleep("delay", 60)

    if isinstance(failure, int):
        fake_service.enqueue_responses("POST /primary", FakeResponse(failure, headers={"Retry-After": "7"}))
    with socket.socket() as unlistening:
        unlistening.bind(("127.0.0.1", 0))
        host = f"127.0.0.1:{unlistening.getsockname()[1]}"
        unreachable_url = f"http://{host}"
        job = submit_as_bot(create_order_with_fallback, {"service": {"allowed_hosts": [host]}})

        assert (engine.run_job(job), len(sends)) == ("succeeded", 1)
    assert caught[0] == caught[1]


def test_a_replayed_failure_that_ends_the_attempt_blocks_no_account(submit_as_bot, fake_service):
    def create_fallback_and_reraise(ctx, payload):
        try:
            create_order(ctx, "primary")
        except Exception:
            create_order(ctx, "fallback")
            ctx.sleep("delay", 60)
            raise

    fake_service.enqueue_responses("POST /orders", 401)
    job = submit_as_bot(create_fallback_and_reraise)

    assert (engine.run_job(job), job.reason, count_order_posts(fake_service)) == ("review", "effect_missing", 2)
    assert not engine.load_job_row(job).account.blocked


def test_a_failed_effect_is_not_sent_after_its_fallback(submit_as_bot, fake_service):
    def create_order_with_fallback(ctx, payload):
        try:
            create_order(ctx, "primary")
        except Exception:
            create_order(ctx, "fallback")

    fake_service.enqueue_responses("POST /orders", 503)
    job = submit_as_bot(create_order_with_fallback)
    assert engine.run_job(job) == "review"
    engine.advance_time(61)
    operations.retry_job(job.id, actor="test")

    assert (engine.run_job(job), len(fake_service.orders)) == ("review", 1)
    assert "caught a failure of primary and then sent fallback" in job.snapshot().detail


def test_a_rejected_effect_that_failed_the_job_is_sent_again_on_retry(submit_as_bot, fake_service):
    fake_service.enqueue_responses("POST /orders", FakeResponse(apply=True), 422)
    job = submit_as_bot(lambda ctx, _: [create_order(ctx, "first"), create_order(ctx, "second")])
    assert engine.run_job(job) == "failed"
    operations.retry_job(job.id, actor="test")

    assert (engine.run_job(job), len(fake_service.orders)) == ("succeeded", 2)


def test_a_lazy_send_is_confirmed_only_once_it_has_run(submit_as_bot):
    def raise_timeout(key):
        raise TimeoutError

    job = submit_as_bot(lambda ctx, _: ctx.effect("create_order", lambda key: map(raise_timeout, [key])))

    assert (engine.run_job(job), Effect.objects.get().status) == ("review", "uncertain")


@pytest.mark.filterwarnings("ignore:coroutine .* was never awaited")
def test_a_send_that_returns_an_unawaited_coroutine_is_not_confirmed(submit_as_bot):
    job = submit_as_bot(lambda ctx, _: ctx.effect("create_order", lambda key: asyncio.sleep(0)))

    assert (engine.run_job(job), job.reason, Effect.objects.get().status) == ("review", "bot_fault", "uncertain")


def test_a_rejected_resend_leaves_the_effect_uncertain(submit_as_bot, fake_service):
    fake_service.enqueue_responses("POST /orders", FakeResponse(504, apply=True), 400)
    job = submit_as_bot(lambda ctx, payload: create_order(ctx, can_reconcile=False, idempotent=True))

    assert (engine.run_job(job), job.reason, Effect.objects.get().status) == ("review", "uncertain_effect", "uncertain")


def test_not_done_is_accepted_only_after_timeout_and_settle(submit_as_bot, fake_service):
    fake_service.enqueue_responses("POST /orders", 504)
    job = submit_as_bot(lambda ctx, payload: create_order(ctx, timeout=30, settle=30))
    engine.run_attempt(job)

    engine.advance_time(45)
    assert (
        engine.run_attempt(job),
        job.reason,
        engine.load_job_row(job).attempts,
        count_order_posts(fake_service),
    ) == (
        "waiting",
        "settling",
        1,
        1,
    )
    assert engine.load_job_row(job).run_at >= Effect.objects.get().settles_at
    engine.advance_time(16)
    assert (engine.run_attempt(job), len(fake_service.orders)) == ("succeeded", 1)


def test_not_done_is_dated_at_the_start_of_reconcile(submit_as_bot, fake_service, monkeypatch):
    def reconcile_slowly(key):
        monkeypatch.setattr(RunningAttempt, "get_min_database_time", lambda _: time.time() + 120)
        return NotDone()

    fake_service.enqueue_responses("POST /orders", 504)
    job = submit_as_bot(
        lambda ctx, _: ctx.effect("create_order", lambda key: post_order(ctx, key), reconcile=reconcile_slowly)
    )
    engine.run_attempt(job)

    assert (engine.run_attempt(job), count_order_posts(fake_service)) == ("waiting", 1)


@pytest.mark.parametrize("get_result", [Unknown, lambda: None, lambda: False, lambda: NotDone, lambda: 1 / 0])
@pytest.mark.parametrize(("idempotent", "state", "sends"), [(False, "review", 1), ("always", "succeeded", 2)])
def test_an_inconclusive_reconcile_is_retried_a_bounded_number_of_times(
    submit_as_bot, fake_service, get_result, idempotent, state, sends
):
    reconciled_keys = []

    def run_order(ctx, payload):
        def reconcile(key):
            reconciled_keys.append(key)
            return get_result()

        return ctx.effect("create_order", lambda key: post_order(ctx, key), reconcile=reconcile, idempotent=idempotent)

    fake_service.enqueue_responses("POST /orders", 504)

    assert (
        engine.run_job(submit_as_bot(run_order, max_attempts=3)),
        len(reconciled_keys),
        count_order_posts(fake_service),
    ) == (state, 3, sends)


@pytest.mark.parametrize(("age", "state"), [(3500, "succeeded"), (3545, "review")])
def test_a_key_is_trusted_only_inside_its_window_less_timeout_and_settle(submit_as_bot, fake_service, age, state):
    fake_service.enqueue_responses("POST /orders", 504, 504)
    job = submit_as_bot(lambda ctx, payload: create_order(ctx, can_reconcile=False, idempotent=3600))
    for seconds in (age - 100, 100):  # The window counts from the first send, not the last.
        engine.run_attempt(job)
        engine.advance_time(seconds)

    assert engine.run_attempt(job) == state
    assert len({request.body for request in fake_service.requests}) == 1


@pytest.mark.parametrize("outcome", ["success", "reject", "cancel", "revocation"])
def test_an_uncertain_effect_overrides_every_outcome_with_review(submit_as_bot, apply_manifest, fake_service, outcome):
    def run_order(ctx, payload):
        with suppress(Exception):
            create_order(ctx)
        if outcome != "success":
            raise Reject("no") if outcome == "reject" else RuntimeError()

    fake_service.enqueue_responses("POST /orders", FakeResponse(504, apply=True))
    job = submit_as_bot(run_order)
    engine.run_attempt(job)
    if outcome == "cancel":
        job.cancel()
    if outcome == "revocation":
        apply_manifest(authorization={"bots": ["order"]})
        engine.run_attempt(job)

    assert (job.state, job.reason) == ("review", "uncertain_effect")


def test_an_unauthorized_action_is_rejected_before_it_is_sent(submit_as_bot, fake_service):
    def send_refund(ctx, payload):
        with suppress(Exception):
            ctx.effect("refund", lambda key: post_order(ctx, key), prepare=lambda: ctx.http.get("/login"))

    job = submit_as_bot(send_refund)

    assert (engine.run_job(job), fake_service.requests) == ("failed", [])
    with pytest.raises(JobFailed, match="'refund'"):
        job.get()


@pytest.mark.parametrize("change", ["revoke", "cancel"])
def test_the_intent_is_rejected_after_a_revocation_or_cancellation_during_prepare(
    submit_as_bot, apply_manifest, fake_service, change
):
    def apply_change():
        apply_manifest(authorization={"actions": []}) if change == "revoke" else job.cancel()

    job = submit_as_bot(lambda ctx, payload: create_order(ctx, prepare=apply_change))

    assert engine.run_attempt(job) == {"revoke": "failed", "cancel": "cancelled"}[change]
    assert (fake_service.requests, Effect.objects.count()) == ([], 0)


def test_prepare_runs_before_each_send_and_its_failure_leaves_no_uncertain_effect(submit_as_bot, fake_service):
    fake_service.enqueue_responses("GET /login", 500)
    fake_service.enqueue_responses("POST /orders", 400)
    job = submit_as_bot(
        lambda ctx, payload: create_order(ctx, can_reconcile=False, prepare=lambda: ctx.http.get("/login"))
    )
    assert engine.run_job(job) == "failed"
    operations.retry_job(job.id, actor="test")

    assert engine.run_job(job) == "succeeded"
    assert [request.method for request in fake_service.requests] == ["GET", "GET", "POST", "GET", "POST"]


def test_a_send_does_not_start_if_it_timed_out_while_the_intent_committed(submit_as_bot, monkeypatch):
    original_commit = effects.EffectRunner._commit_intent
    monkeypatch.setattr(effects.EffectRunner, "_commit_intent", lambda *args: (original_commit(*args), time.sleep(0.1)))
    sent_keys = []
    job = submit_as_bot(lambda ctx, _: ctx.effect("create_order", sent_keys.append, timeout=0.05))

    assert (engine.run_attempt(job), sent_keys, Effect.objects.get().status) == ("waiting", [], "not_applied")


def test_timeout_aborts_a_call_in_send(submit_as_bot, fake_service):
    fake_service.block_responses("POST /orders")
    job = submit_as_bot(lambda ctx, payload: create_order(ctx, timeout=1))

    assert (engine.run_attempt(job), Effect.objects.get().status) == ("retryable", "uncertain")
    assert (engine.run_job(job), len(fake_service.orders)) == ("succeeded", 1)


def test_a_renamed_effect_is_not_sent_again(submit_as_bot, fake_service):
    names = iter(["old_name", "new_name"])

    def run_order(ctx, payload):
        create_order(ctx, next(names))
        raise RuntimeError

    job = submit_as_bot(run_order)

    assert (engine.run_job(job), job.reason, count_order_posts(fake_service)) == ("review", "effect_missing", 1)


def test_keys_differ_by_job_account_and_name(apply_manifest, fake_service):
    apply_manifest(accounts={"other": {}})
    for account, key in [("acme-shop", "1"), ("acme-shop", "2"), ("other", "1")]:
        engine.run_job(many_orders.delay({"count": 2}, account=account, key=key))

    assert len({order["ref"] for order in fake_service.orders}) == 6


class TestOperatorResolvesUncertainEffect:
    @pytest.fixture
    def job(self, submit_as_bot, fake_service):
        fake_service.enqueue_responses("POST /orders", 504)
        job = submit_as_bot(lambda ctx, payload: create_order(ctx, can_reconcile=False))
        assert engine.run_job(job) == "review"
        return job

    def test_done_continues_with_the_operators_result(self, job, fake_service):
        effect_resolution.resolve_as_done(job.id, {"id": 77}, actor="test", note="It is in the portal.")

        assert (engine.run_job(job), job.get(), count_order_posts(fake_service)) == ("succeeded", {"id": 77}, 1)
        with pytest.raises(WrongState):
            effect_resolution.resolve_as_not_done(job.id, actor="test", note="Too late.")

    def test_not_done_is_rejected_until_the_settle_time_has_passed(self, job, fake_service):
        with pytest.raises(WrongState, match="may still apply"):
            effect_resolution.resolve_as_not_done(job.id, actor="test", note="Not there.")
        engine.advance_time(61)
        effect_resolution.resolve_as_not_done(job.id, actor="test", note="Not there.")

        assert (engine.run_job(job), len(fake_service.orders)) == ("succeeded", 1)

    @pytest.mark.parametrize("intent", [None, 1])
    def test_not_done_applies_only_to_the_send_that_was_shown(self, job, fake_service, intent):
        fake_service.enqueue_responses("POST /orders", FakeResponse(504, apply=True))
        engine.advance_time(61)
        effect_resolution.resolve_as_not_done(job.id, actor="first", note="Not there.")
        engine.run_job(job)
        engine.advance_time(61)

        with pytest.raises(WrongState, match="2"):
            effect_resolution.resolve_as_not_done(job.id, actor="second", note="I looked this morning.", intent=intent)

    def test_fail_leaves_the_record_uncertain_and_a_retry_sends_nothing(self, job, fake_service):
        effect_resolution.resolve_as_failed(job.id, actor="test", note="Giving up.")
        assert (job.state, Effect.objects.get().status) == ("failed", "uncertain")

        operations.retry_job(job.id, actor="test")
        assert (engine.run_job(job), count_order_posts(fake_service)) == ("review", 1)

    def test_a_cancelled_job_ends_once_its_effect_is_resolved(self, job, fake_service):
        job.cancel()
        engine.advance_time(61)
        effect_resolution.resolve_as_not_done(job.id, actor="test", note="Not there.")

        assert (job.state, count_order_posts(fake_service)) == ("cancelled", 1)


class Receipt(BaseModel):
    id: int
    reference: UUID = Field(default_factory=uuid4)


def test_an_operators_result_is_the_same_on_each_replay(submit_as_bot):
    receipts = []

    def send(key) -> Receipt:
        raise TimeoutError

    job = submit_as_bot(lambda ctx, _: (receipts.append(ctx.effect("create_order", send)), ctx.sleep("delay", 60)))
    engine.run_job(job)
    effect_resolution.resolve_as_done(job.id, {"id": 7}, actor="test", note="It is in the portal.")

    assert (engine.run_job(job), receipts[0].id, receipts[1]) == ("succeeded", 7, receipts[0])


def test_done_from_reconcile_has_its_own_type(submit_as_bot, fake_service):
    fake_service.enqueue_responses("POST /orders", 504)
    job = submit_as_bot(
        lambda ctx, _: (
            type(ctx.effect("create_order", lambda key: post_order(ctx, key), reconcile=lambda _: Done((1,)))).__name__
        )
    )

    assert (engine.run_job(job), job.get()) == ("succeeded", "tuple")
