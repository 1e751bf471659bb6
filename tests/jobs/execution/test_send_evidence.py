"""A send counts as not applied only on evidence, and weaker evidence never overrules a response."""

import http.client
import subprocess
import time
import urllib.request
from contextlib import suppress
from urllib.parse import urlsplit

import httpx
import pytest

from botplatform import AccountBlocked, Done, NotDone, NotSent, Reject, ServiceUnavailable, Throttled
from jobs.lifecycle import effect_resolution, operations
from jobs.models import Effect
from tests.support import engine
from tests.support.bots import create_order
from tests.support.fake_service import FakeResponse
from tests.support.polling import wait_until


@pytest.fixture
def submit_effect(submit_as_bot):
    def submit_job(send, **options):
        return submit_as_bot(lambda ctx, _: ctx.effect("create_order", lambda key: send(ctx, key), **options))

    return submit_job


def post_order(ctx, key):
    return ctx.http.post("/orders", json={"ref": key})


def post_with_own_client(fake_service, path="/mail"):
    connection = http.client.HTTPConnection(urlsplit(fake_service.url).netloc)
    try:
        connection.request("POST", path, body=b"{}")
        return connection.getresponse().status
    finally:
        connection.close()


def count_posts(fake_service, path="/orders"):
    return len(fake_service.get_requests(f"POST {path}"))


def get_effect_status():
    return Effect.objects.get().status


@pytest.mark.parametrize("status", [429, 400])
def test_a_call_declared_by_pace_may_have_been_applied(submit_effect, fake_service, status):
    mails = []

    def send(ctx, key):
        ctx.pace()
        mails.append(key)
        post_order(ctx, key)

    fake_service.enqueue_responses("POST /orders", *[status] * 3)
    job = submit_effect(send)
    engine.run_job(job)

    assert (job.reason, get_effect_status(), len(mails)) == ("uncertain_effect", "uncertain", 1)


@pytest.mark.parametrize("client", ["http.client", "httpx", "subprocess"])
def test_an_undeclared_call_of_another_client_may_have_been_applied(submit_effect, fake_service, client):
    calls = {
        "http.client": lambda: post_with_own_client(fake_service),
        "httpx": lambda: httpx.post(f"{fake_service.url}/mail", trust_env=False),
        "subprocess": lambda: subprocess.run(["true"], check=True),
    }
    fake_service.enqueue_responses("POST /orders", 429)
    job = submit_effect(lambda ctx, key: (calls[client](), post_order(ctx, key).json())[1])

    assert (engine.run_job(job), get_effect_status(), count_posts(fake_service)) == ("review", "uncertain", 1)


def test_a_read_only_call_declared_by_pace_leaves_no_uncertainty(submit_effect, fake_service):
    def send(ctx, key):
        ctx.pace(read_only=True)
        httpx.get(f"{fake_service.url}/stock", trust_env=False)
        return post_order(ctx, key).json()

    fake_service.enqueue_responses("POST /orders", 429)

    assert (engine.run_job(submit_effect(send)), len(fake_service.orders)) == ("succeeded", 1)


def test_a_get_of_another_client_leaves_no_uncertainty(submit_effect, fake_service):
    def send(ctx, key):
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"{fake_service.url}/stock").close()
        return post_order(ctx, key).json()

    fake_service.enqueue_responses("POST /orders", 429)

    assert (engine.run_job(submit_effect(send)), len(fake_service.orders)) == ("succeeded", 1)


@pytest.mark.parametrize(("call_count", "state"), [(1, "retryable"), (2, "review")])
def test_not_sent_covers_only_the_last_declared_call(submit_effect, call_count, state):
    def send(ctx, key):
        for _ in range(call_count):
            ctx.pace()
        raise NotSent

    assert engine.run_attempt(submit_effect(send)) == state


@pytest.mark.parametrize("status", [499, 444, 460, 424, 420])
def test_a_client_error_of_unknown_meaning_is_uncertain(submit_as_bot, fake_service, status):
    fake_service.enqueue_responses("POST /orders", FakeResponse(status, apply=True))
    job = submit_as_bot(lambda ctx, _: create_order(ctx, can_reconcile=False))
    engine.run_job(job)
    operations.retry_job(job.id, actor="test")

    assert (engine.run_job(job), get_effect_status(), len(fake_service.orders)) == ("review", "uncertain", 1)


def test_a_nonstandard_status_that_reports_throttling_is_not_applied(submit_as_bot, fake_service):
    fake_service.enqueue_responses("POST /orders", FakeResponse(430, headers={"Retry-After": "3"}))

    assert engine.run_job(submit_as_bot(lambda ctx, _: create_order(ctx, can_reconcile=False))) == "succeeded"


class TestNotDoneAfterASuccessfulResponse:
    @staticmethod
    def post_and_fail(ctx, key):
        post_order(ctx, key)
        raise ValueError("The response has no body.")

    @pytest.mark.parametrize("status", [200, 201, 202, 204, 303])
    def test_the_request_is_not_sent_again(self, submit_effect, fake_service, status):
        fake_service.enqueue_responses(
            "POST /orders", FakeResponse(status, apply=True, headers={"Connection": "close"})
        )
        job = submit_effect(self.post_and_fail, reconcile=lambda key: NotDone())

        assert (engine.run_job(job), job.reason, count_posts(fake_service)) == ("review", "uncertain_effect", 1)
        assert "accepted" in job.snapshot().detail

    def test_reconcile_is_called_until_the_order_is_listed(self, submit_effect, fake_service):
        results = iter([NotDone(), NotDone(), NotDone(), Done({"id": 1})])
        fake_service.enqueue_responses("POST /orders", 202)
        job = submit_effect(self.post_and_fail, reconcile=lambda key: next(results))

        assert (engine.run_job(job), job.get(), count_posts(fake_service)) == ("succeeded", {"id": 1}, 1)

    @pytest.mark.parametrize(("status", "next_path"), [(202, None), (201, None), (200, "/status")])
    def test_the_response_survives_a_crash(self, submit_effect, fake_service, status, next_path):
        def send(ctx, key):
            post_order(ctx, key)
            if next_path:
                ctx.http.get(next_path)
            engine.simulate_crash()

        fake_service.enqueue_responses("POST /orders", status)
        job = submit_effect(send, reconcile=lambda key: NotDone())

        assert (engine.run_job(job), count_posts(fake_service)) == ("review", 1)

    def test_the_response_survives_a_timeout(self, submit_effect, fake_service):
        def send(ctx, key):
            post_order(ctx, key)
            lease = ctx._attempt.lease
            lease.abort_attempt(True)
            wait_until(lambda: lease.is_lost)

        job = submit_effect(send, reconcile=lambda key: NotDone())

        assert (engine.run_job(job), count_posts(fake_service)) == ("review", 1)

    def test_an_operator_may_overrule_it(self, submit_effect, fake_service):
        fake_service.enqueue_responses("POST /orders", 202, 504)
        failures = [self.post_and_fail]
        job = submit_effect(
            lambda ctx, key: (failures.pop() if failures else post_order)(ctx, key).json(),
            reconcile=lambda key: NotDone(),
        )
        assert engine.run_job(job) == "review"
        effect_resolution.resolve_as_not_done(job.id, actor="test", note="The service discarded it.")

        assert (engine.run_job(job), count_posts(fake_service)) == ("succeeded", 3)


class TestAppliedFalse:
    @pytest.mark.parametrize("client", ["ctx.http", "declared", "undeclared"])
    @pytest.mark.parametrize(
        ("create_error", "state", "reason"),
        [
            (lambda: Reject("channel_not_found", applied=False), "failed", "rejected"),
            (lambda: Throttled(3, applied=False), "waiting", "throttled"),
            (lambda: AccountBlocked("invalid_auth", applied=False), "waiting", "account_blocked"),
            (lambda: ServiceUnavailable("down", applied=False), "retryable", "service_error"),
        ],
    )
    def test_it_clears_the_last_request(self, submit_effect, fake_service, client, create_error, state, reason):
        def send(ctx, key):
            if client == "declared":
                ctx.pace()
            ctx.http.post("/mail") if client == "ctx.http" else post_with_own_client(fake_service)
            raise create_error()

        job = submit_effect(send)

        assert (engine.run_attempt(job), engine.load_job_row(job).reason, get_effect_status()) == (
            state,
            reason,
            "not_applied",
        )

    @pytest.mark.parametrize("last_request", ["POST", "GET", "declared", "undeclared"])
    def test_it_does_not_clear_an_earlier_request(self, submit_effect, fake_service, last_request):
        def send(ctx, key):
            post_order(ctx, key)
            if last_request == "declared":
                ctx.pace()
            elif last_request == "undeclared":
                post_with_own_client(fake_service)
            else:
                ctx.http.request(last_request, "/mail")
            raise Throttled(1, applied=False)

        assert (engine.run_job(submit_effect(send)), len(fake_service.orders)) == ("review", 1)

    def test_it_does_not_clear_an_earlier_request_of_the_same_client(self, submit_effect, fake_service):
        def send(ctx, key):
            post_with_own_client(fake_service)
            post_with_own_client(fake_service, "/sms")
            raise Throttled(1, applied=False)

        assert (engine.run_job(submit_effect(send)), count_posts(fake_service, "/mail")) == ("review", 1)

    def test_it_does_not_clear_a_later_request(self, submit_effect, fake_service):
        def send(ctx, key):
            try:
                ctx.http.get("/stock")
                raise Throttled(1, applied=False)
            finally:
                post_order(ctx, key)

        assert (engine.run_job(submit_effect(send)), len(fake_service.orders)) == ("review", 1)

    def test_it_does_not_clear_an_earlier_send(self, submit_effect, fake_service):
        def send(ctx, key):
            post_order(ctx, key)
            raise Reject("duplicate", applied=False)

        fake_service.enqueue_responses("POST /orders", FakeResponse(504, apply=True))
        job = submit_effect(send, idempotent=True)

        assert (engine.run_job(job), get_effect_status(), count_posts(fake_service)) == ("review", "uncertain", 2)

    def test_a_later_not_done_is_believed_after_it(self, submit_effect, fake_service):
        def send(ctx, key):
            if post_order(ctx, key).json() == {"ok": False}:
                raise Throttled(1, applied=False)

        fake_service.enqueue_responses("POST /orders", FakeResponse(202, {"ok": False}), 504)
        job = submit_effect(send, reconcile=lambda key: NotDone())

        assert (engine.run_job(job), count_posts(fake_service)) == ("succeeded", 3)


class TestIdempotentResend:
    @pytest.mark.parametrize("idempotent", [True, 3600])
    def test_it_is_refused_if_the_request_had_no_key(self, submit_effect, fake_service, idempotent):
        fake_service.enqueue_responses("POST /orders", 504, 504)
        job = submit_effect(lambda ctx, key: post_order(ctx, "constant").json(), idempotent=idempotent)

        assert (engine.run_job(job), job.reason, count_posts(fake_service)) == ("review", "uncertain_effect", 1)
        assert "idempotency_header" in job.snapshot().detail

    def test_an_upsert_needs_no_key(self, submit_effect, fake_service):
        fake_service.enqueue_responses("POST /orders", 504, 504)
        job = submit_effect(lambda ctx, key: post_order(ctx, "constant").json(), idempotent="always")

        assert (engine.run_job(job), count_posts(fake_service)) == ("succeeded", 3)

    @pytest.mark.parametrize(
        "build_options",
        [
            lambda key: {"headers": {"X-Request-Id": key}},
            lambda key: {"params": {"token": key.replace("-", "").upper()}},
            lambda key: {"data": {"ref": f"order-{key[:20]}"}},
            lambda key: {"data": {"ref": key}, "files": {"file": b"content"}},
        ],
    )
    def test_the_key_is_found_anywhere_in_the_request(self, submit_effect, fake_service, build_options):
        fake_service.enqueue_responses("POST /mail", 504)
        job = submit_effect(lambda ctx, key: ctx.http.post("/mail", **build_options(key)).json(), idempotent=True)

        assert (engine.run_job(job), count_posts(fake_service, "/mail")) == ("succeeded", 2)

    def test_every_request_needs_the_key_even_after_a_crash(self, submit_effect, fake_service):
        def send(ctx, key):
            post_order(ctx, key)
            ctx.http.post("/mail")
            engine.simulate_crash()

        assert (engine.run_job(submit_effect(send, idempotent=True)), count_posts(fake_service, "/mail")) == (
            "review",
            1,
        )

    def test_it_is_refused_if_the_resend_has_no_key(self, submit_as_bot, apply_manifest, fake_service):
        fake_service.enqueue_responses("POST /mail", 504)
        job = submit_as_bot(
            lambda ctx, _: ctx.effect("create_order", lambda key: ctx.http.post("/mail").json(), idempotent=True),
            {"service": {"idempotency_header": "Idempotency-Key"}},
        )
        engine.run_attempt(job)
        apply_manifest()

        assert (engine.run_job(job), count_posts(fake_service, "/mail")) == ("review", 1)

    def test_it_is_refused_if_idempotent_was_added_after_the_send(self, submit_as_bot, fake_service):
        deploys = iter([False, True])
        fake_service.enqueue_responses("POST /orders", 504)
        job = submit_as_bot(lambda ctx, _: create_order(ctx, can_reconcile=False, idempotent=next(deploys)))
        engine.run_job(job)
        operations.retry_job(job.id, actor="test")

        assert (engine.run_job(job), count_posts(fake_service)) == ("review", 1)

    @pytest.mark.parametrize(("passes_key", "state", "post_count"), [(True, "succeeded", 2), (False, "review", 1)])
    def test_another_http_client_must_send_the_key(self, submit_effect, fake_service, passes_key, state, post_count):
        def send(ctx, key):
            if post_with_own_client(fake_service, f"/mail?ref={key if passes_key else 1}") == 504:
                raise TimeoutError

        fake_service.enqueue_responses("POST /mail", 504)
        job = submit_effect(send, idempotent=True)

        assert (engine.run_job(job), count_posts(fake_service, "/mail")) == (state, post_count)

    @pytest.mark.parametrize(("reads_key", "state", "call_count"), [(True, "succeeded", 2), (False, "review", 1)])
    def test_an_opaque_client_must_be_given_the_key(self, submit_as_bot, reads_key, state, call_count):
        calls = []

        def call_sdk(key=None):
            calls.append(key)
            if len(calls) == 1:
                raise TimeoutError

        send = (lambda key: call_sdk(key)) if reads_key else (lambda key: call_sdk())
        job = submit_as_bot(
            lambda ctx, _: ctx.effect("create_order", send, idempotent=True),
            {"service": {"idempotency_header": "Idempotency-Key"}},
        )

        assert (engine.run_job(job), len(calls)) == (state, call_count)

    def test_a_keyed_request_does_not_cover_an_declared_call(self, submit_effect, fake_service):
        mails = []

        def send(ctx, key):
            ctx.pace()
            mails.append(time.time())
            post_order(ctx, key)

        fake_service.enqueue_responses("POST /orders", 504)

        assert (engine.run_job(submit_effect(send, idempotent=True)), len(mails)) == ("review", 1)


def test_a_caught_timeout_is_not_cleared_by_a_later_rejection(submit_effect, fake_service):
    def send(ctx, key):
        with suppress(httpx.HTTPError):
            post_order(ctx, key)
        post_order(ctx, key)

    fake_service.enqueue_responses("POST /orders", FakeResponse(504, apply=True), 429)

    assert (engine.run_job(submit_effect(send)), len(fake_service.orders)) == ("review", 1)
