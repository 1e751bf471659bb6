"""A service echoes the account's secret in an error response."""

import base64
import json
import re
from contextlib import ExitStack
from urllib.parse import quote

import pytest
from werkzeug import Response

from botplatform import bot
from jobs.models import Attempt, Effect, Evidence
from jobs.retention import evidence_storage
from tests.support import engine
from tests.support.wsgi import serve_application

SECRET = "wJalr/XUtn+FEMI?>>K7~MDENG"
ECHOES = {
    "json": json.dumps(SECRET)[1:-1].replace("/", "\\/"),
    "percent": re.sub("%..", lambda match: match[0].lower(), quote(SECRET, safe="")),
    "base64_url": base64.urlsafe_b64encode(SECRET.encode()).decode().rstrip("="),
    "basic": base64.b64encode(f"user:{SECRET}".encode()).decode()[7:],
}


@pytest.fixture
def serve():
    with ExitStack() as servers:
        yield lambda application: servers.enter_context(serve_application(application))


@pytest.mark.parametrize("encoding", ECHOES)
def test_echoed_secret_is_masked_in_everything_stored(apply_manifest, serve, monkeypatch, encoding):
    body = f'{{"error": "bad key dXNlcjp{ECHOES[encoding]}"}}'.encode()

    @bot
    def rejected_order(ctx, payload: dict):
        ctx.evidence("response", body)
        ctx.effect("create_order", lambda key: ctx.http.post("/orders").json())

    monkeypatch.setenv("TEST_TOKEN", SECRET)
    apply_manifest(service={"base_url": serve(Response(body, 400))})
    job = rejected_order.delay({}, account="acme-shop", key="1")

    assert engine.run_job(job) == "failed"
    with evidence_storage.open_file(Evidence.objects.get()) as file:
        stored = [
            job.snapshot().detail,
            Attempt.objects.get().error,
            Effect.objects.get().evidence,
            file.read().decode(),
        ]
    assert [bool(re.search(r'bad key dXNlcjp?\[hidden\]"', text)) for text in stored] == [True] * 4
