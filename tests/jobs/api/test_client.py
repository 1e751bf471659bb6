import asyncio
import subprocess
import sys
import time
from datetime import timedelta
from types import SimpleNamespace
from uuid import uuid4

import httpx
import pytest
from pydantic import BaseModel, SecretStr

import botplatform
from botplatform.client import Client
from botplatform.sdk import http_protocol
from jobs.models import Job, Signal
from tests.support import engine


class Quote(BaseModel):
    sku: str
    unlisted: int = 1


@pytest.fixture(autouse=True)
def no_backoff(monkeypatch):
    monkeypatch.setattr("botplatform.client.random.uniform", lambda *_: 0)


class ResponseDroppingTransport(httpx.BaseTransport):
    def __init__(self, transport, count):
        self.transport, self.drop_count, self.request_count = transport, count, 0

    def handle_request(self, request):
        self.request_count += 1
        response = self.transport.handle_request(request)
        if self.request_count <= self.drop_count:
            response.close()
            raise httpx.ReadError("lost")
        return response


def test_the_client_loads_no_django_and_names_no_settings():
    code = "import os, sys; os.environ.clear(); import botplatform.client; print(*sys.modules, *os.environ)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"django", "celery", "jobs", "accounts", "DJANGO_SETTINGS_MODULE"} & set(loaded)


def test_importing_the_package_loads_no_large_library_but_pydantic():
    code = "import sys, botplatform; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"django", "celery", "httpx", "structlog", "asyncio"} & set(loaded)


def test_the_handle_is_the_same_as_a_local_one(apply_manifest, api_client):
    @botplatform.bot
    def quote(ctx, payload: Quote) -> Quote:
        return payload

    apply_manifest()
    job = api_client.submit(quote, Quote(sku="A1"), account="acme-shop", key=1, deadline=timedelta(hours=1))
    assert (job.created, job.state, job.reason) == (True, "queued", "no_worker")
    assert job == quote.delay({"sku": "A1"}, account="acme-shop", key="1") == api_client.get_job(job.id)
    with pytest.raises(TimeoutError, match="no_worker"):
        job.get(timeout=0.05)
    engine.run_job(job)
    assert job.get() == Quote(sku="A1")
    assert job.cancel() is False


def test_the_exceptions_are_the_same_as_local_ones(api_client, wsgi_transport):
    job = api_client.submit("order", {}, account="acme-shop", key=1)
    assert job.cancel() is True
    calls_by_error = {
        botplatform.JobCancelled: job.get,
        botplatform.KeyConflict: lambda: api_client.submit("order", {"sku": "B"}, account="acme-shop", key=1),
        botplatform.NotAuthorized: lambda: api_client.submit("order", {}, account="rival-shop", key=1),
        botplatform.UnknownBot: lambda: api_client.submit("nothing", {}, account="acme-shop", key=1),
        botplatform.InvalidPayload: lambda: api_client.submit(
            "order", {"sku": float("nan")}, account="acme-shop", key=2
        ),
        botplatform.JobNotFound: lambda: api_client.get_job("../jobs"),
        botplatform.InvalidToken: lambda: Client("http://localhost", "wrong", transport=wsgi_transport).get_job(job.id),
        botplatform.ConfigurationError: lambda: Client("http://localhost/x", "t", transport=wsgi_transport).get_job(
            job.id
        ),
    }
    for error_class, call in calls_by_error.items():
        with pytest.raises(error_class):
            call()


def test_what_would_arrive_changed_is_rejected_as_it_is_locally(api_client):
    job = api_client.submit("order", {}, account="acme-shop", key=1)
    with pytest.raises(botplatform.InvalidPayload, match="masked"):
        api_client.submit("order", {"sku": SecretStr("A1")}, account="acme-shop", key=2)
    with pytest.raises(botplatform.InvalidPayload, match="masked"):
        job.signal("code", {"otp": SecretStr("123456")})
    with pytest.raises(botplatform.InvalidPayload, match="`run_at` must be a datetime"):
        api_client.submit("order", {}, account="acme-shop", key=2, run_at=time.time())
    assert (Job.objects.count(), Signal.objects.count()) == (1, 0)


def test_a_submission_whose_response_is_lost_makes_one_job(api_token, wsgi_transport):
    lossy = Client("http://localhost", api_token, transport=ResponseDroppingTransport(wsgi_transport, 2))
    assert lossy.submit("order", {}, account="acme-shop", key=1).id == str(Job.objects.get().pk)

    with pytest.raises(botplatform.PlatformUnavailable, match="same key is safe"):
        Client(
            "http://localhost", api_token, retries=1, transport=ResponseDroppingTransport(wsgi_transport, 2)
        ).get_job(Job.objects.get().pk)


def test_any_number_of_jobs_are_submitted_and_listed(api_client, monkeypatch):
    monkeypatch.setattr(http_protocol, "MAX_BATCH_SIZE", 50)
    requests = [{"payload": {}, "account": "acme-shop", "key": number} for number in range(120)]
    with pytest.raises(botplatform.NotAuthorized, match="first 100 jobs were submitted") as raised:
        api_client.submit_many("order", [*requests, requests[0] | {"account": "nobody"}])
    assert raised.value.index == 120

    jobs = api_client.submit_many("order", requests)
    assert [job.created for job in jobs] == [False] * 100 + [True] * 20
    assert list(api_client.jobs(state="queued")) == jobs[::-1]


def test_async_code_awaits_a_remote_job(api_token):
    states = iter(["queued", "running", "succeeded"])

    def handle_request(request):
        job_fields = {"id": "1", "created": True, "reason": "", "detail": "", "result": 7, "purged": False}
        return httpx.Response(200, json=job_fields | {"state": next(states)})

    async def submit_and_wait():
        client = Client("http://localhost", api_token, transport=httpx.MockTransport(handle_request))
        return await (await client.asubmit("order", {}, account="acme-shop", key=1)).aget(30)

    assert asyncio.run(submit_and_wait()) == 7


def test_a_signal_reaches_the_job_through_either_handle_even_if_its_response_is_lost(
    apply_manifest, api_token, wsgi_transport
):
    @botplatform.bot
    def wait_for_signals(ctx, payload: dict):
        return [ctx.wait_for(name, timeout=600) for name in ("sms/code 1", "..")]

    apply_manifest()
    local = wait_for_signals.delay({}, account="acme-shop", key=1)
    lossy = ResponseDroppingTransport(wsgi_transport, 0)
    remote = Client("http://localhost", api_token, transport=lossy).get_job(local.id)
    lossy.drop_count = 2
    remote.signal("sms/code 1", {"otp": "123456"})
    with pytest.raises(botplatform.WrongState, match="other data"):
        remote.signal("sms/code 1", {"otp": "654321"})
    local.signal("..", 7)
    remote.signal("..", 7)
    engine.run_job(local)
    assert remote.get() == [{"otp": "123456"}, 7]


def test_get_backs_off_from_a_server_too_busy_to_wait(monkeypatch):
    clock, requested_at = [0], []

    def handle_request(request):
        requested_at.append(clock[0])
        return httpx.Response(
            200, json={"state": "queued", "reason": "", "detail": "", "result": None, "purged": False}
        )

    fake_time = SimpleNamespace(monotonic=lambda: clock[0], sleep=lambda seconds: clock.append(clock.pop() + seconds))
    monkeypatch.setattr("botplatform.client.time", fake_time)
    job = Client("http://localhost", "token", transport=httpx.MockTransport(handle_request)).get_job(uuid4())
    with pytest.raises(TimeoutError):
        job.get(timeout=60)
    assert len([timestamp for timestamp in requested_at if 10 <= timestamp < 50]) == 20
