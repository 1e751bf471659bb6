"""The calls of a bot's own clients are told apart, so that clearing one never clears another."""

import asyncio
import smtplib
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
import requests
from aiosmtpd.controller import Controller

from botplatform import NotSent, ServiceUnavailable, Throttled
from tests.support import engine
from tests.support.fake_service import FakeResponse


class MailServer:
    def __init__(self):
        self.recipients = []
        self.port = find_unused_port()

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address.startswith("busy"):
            return "450 Try again later"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        self.recipients += envelope.rcpt_tos
        return "250 OK"

    def open_client(self):
        return smtplib.SMTP("127.0.0.1", self.port, local_hostname="localhost")

    def send_mail(self, recipient="ada@mail.test"):
        with self.open_client() as client:
            deliver_mail(client, recipient)


def find_unused_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def deliver_mail(client, recipient):
    try:
        client.sendmail("bot@mail.test", [recipient], "Hello")
    except smtplib.SMTPRecipientsRefused as error:
        raise NotSent from error


def raise_if_throttled(response):
    if response.status_code == 429:
        raise Throttled(1, applied=False)


@pytest.fixture
def mail_server():
    server = MailServer()
    controller = Controller(server, hostname="127.0.0.1", port=server.port)
    controller.start()
    yield server
    controller.stop()


@pytest.fixture
def run_send(submit_as_bot, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")

    def run_job(send, **options):
        return engine.run_job(
            submit_as_bot(lambda ctx, _: ctx.effect("create_order", lambda key: send(ctx, key), **options))
        )

    return run_job


@pytest.mark.parametrize("is_declared", [False, True])
@pytest.mark.parametrize("next_call", ["requests.get", "requests.post", "httpx.post"])
def test_a_mail_is_not_cleared_by_a_later_call(run_send, fake_service, mail_server, is_declared, next_call):
    def send_mail_and_order(ctx, key):
        if is_declared:
            ctx.pace()
        mail_server.send_mail()
        if next_call == "requests.get":
            requests.get(f"{fake_service.url}/stock")
            ctx.http.post("/notify")
        raise_if_throttled((requests if next_call == "requests.post" else httpx).post(f"{fake_service.url}/notify"))

    fake_service.enqueue_responses("POST /notify", 429)

    assert (run_send(send_mail_and_order), len(mail_server.recipients)) == ("review", 1)


@pytest.mark.parametrize("shares_connection", [False, True])
def test_a_rejected_mail_does_not_clear_an_earlier_one(run_send, mail_server, shares_connection):
    def send_two_mails(ctx, key):
        with mail_server.open_client() as client:
            for recipient in ("ada@mail.test", "busy@mail.test"):
                deliver_mail(client, recipient) if shares_connection else mail_server.send_mail(recipient)

    assert (run_send(send_two_mails), len(mail_server.recipients)) == ("review", 1)


def test_a_rejected_mail_is_sent_again(run_send, mail_server):
    recipients = iter(["busy@mail.test", "ada@mail.test"])

    assert run_send(lambda ctx, key: mail_server.send_mail(next(recipients))) == "succeeded"
    assert mail_server.recipients == ["ada@mail.test"]


def test_a_failed_asyncio_connection_is_not_applied(run_send):
    ports = [find_unused_port()]

    async def open_connection():
        try:
            await asyncio.open_connection("localhost", ports.pop())
        except OSError as error:
            raise NotSent from error

    assert run_send(lambda ctx, key: asyncio.run(open_connection()) if ports else None) == "succeeded"


def test_two_opaque_requests_are_two_calls(run_send, fake_service):
    def send_two_requests(ctx, key):
        httpx.post(f"{fake_service.url}/orders", json={"ref": key})
        raise_if_throttled(httpx.post(f"{fake_service.url}/notify"))

    fake_service.enqueue_responses("POST /notify", 429)

    assert (run_send(send_two_requests), len(fake_service.orders)) == ("review", 1)


@pytest.mark.parametrize("is_connected", [False, True])
def test_read_only_covers_one_call(run_send, fake_service, mail_server, is_connected):
    def read_and_send_mail(ctx, key):
        ctx.pace(read_only=True)
        httpx.get(f"{fake_service.url}/stock")
        deliver_mail(client, "ada@mail.test") if is_connected else mail_server.send_mail()
        ctx.http.post("/notify")

    fake_service.enqueue_responses("POST /notify", 429)
    with mail_server.open_client() as client:
        assert (run_send(read_and_send_mail), len(mail_server.recipients)) == ("review", 1)


def test_a_key_in_one_call_does_not_cover_another(run_send, fake_service, mail_server):
    def send_mail_and_order(ctx, key):
        mail_server.send_mail()
        requests.post(f"{fake_service.url}/orders", json={"ref": key}).raise_for_status()

    fake_service.enqueue_responses("POST /orders", 504)

    assert (run_send(send_mail_and_order, idempotent=True), len(mail_server.recipients)) == ("review", 1)


def test_a_failed_name_lookup_does_not_clear_an_earlier_request(run_send, fake_service):
    def send_and_look_up(ctx, key):
        ctx.http.post("/orders", json={"ref": key})
        try:
            socket.getaddrinfo("not-numeric", 443, flags=socket.AI_NUMERICHOST)  # It fails without a DNS query.
        except OSError as error:
            raise ServiceUnavailable(applied=False) from error

    assert (run_send(send_and_look_up), len(fake_service.orders)) == ("review", 1)


def test_a_call_from_a_thread_that_send_started_is_observed(run_send, fake_service, mail_server):
    def send_mail_in_thread(ctx, key):
        with ThreadPoolExecutor() as pool:
            pool.submit(mail_server.send_mail).result()
        ctx.http.post("/notify")

    fake_service.enqueue_responses("POST /notify", 429)

    assert (run_send(send_mail_in_thread), len(mail_server.recipients)) == ("review", 1)


def test_one_threads_assertion_does_not_clear_another_threads_request(run_send, fake_service):
    order_is_placed = threading.Event()

    def send_notification(ctx):
        response = ctx.http.post("/notify", allow=(400,), read_only=True)
        if response.status_code == 400:
            raise Throttled(1, applied=False)

    def send_concurrently(ctx, key):
        with ThreadPoolExecutor() as pool:
            notification = pool.submit(send_notification, ctx)
            fake_service.wait_for_requests("POST /notify")
            ctx.http.post("/orders", json={"ref": key})
            order_is_placed.set()
            notification.result()

    fake_service.enqueue_responses("POST /notify", FakeResponse(400, hold=order_is_placed))

    assert (run_send(send_concurrently), len(fake_service.orders)) == ("review", 1)
