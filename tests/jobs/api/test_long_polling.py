"""Many concurrent long polls, in a real web process."""

import os
from concurrent.futures import ThreadPoolExecutor

import httpx
import psutil
import pytest
from django.db import connection

import botplatform
from botplatform.local.processes import is_listening
from botplatform.local.supervised_programs import find_free_port
from botplatform.wsgi import application
from jobs.api import long_polling, views
from tests.support import engine
from tests.support.polling import wait_until

LONG_POLL_COUNT = 60


def test_many_requests_wait_on_few_connections_while_others_are_served(api_token, cluster):
    job = botplatform.submit("order", {"sku": "A1"}, account="acme-shop", key=1)
    port = find_free_port()
    web = cluster.start("web", "--port", str(port), DATABASE_URL=f"{os.environ['DATABASE_URL']}&application_name=web")
    wait_until(lambda: is_listening(("127.0.0.1", port)), describe_failure=web.output_path.read_text)
    http = httpx.Client(
        base_url=f"http://127.0.0.1:{port}", headers={"Authorization": f"Bearer {api_token}"}, timeout=60
    )

    with http, ThreadPoolExecutor(LONG_POLL_COUNT) as executor:
        futures = [executor.submit(http.get, f"/api/jobs/{job.id}?wait=25") for _ in range(LONG_POLL_COUNT)]
        wait_until(lambda: max(map(psutil.Process.num_threads, web.list_process_tree())) > LONG_POLL_COUNT)
        assert http.get(f"/api/jobs/{job.id}").json()["state"] == "queued"
        with connection.cursor() as cursor:
            cursor.execute("SELECT FROM pg_stat_activity WHERE application_name = 'web'")
            # The other three are for the listener and the periodic tasks.
            assert 0 < cursor.rowcount <= long_polling.CONNECTION_POOL_SIZE + 3
        engine.run_job(job)
        assert {future.result().json()["state"] for future in futures} == {"succeeded"}


def test_a_server_with_one_thread_does_not_wait(api_token, monkeypatch):
    job = botplatform.submit("order", {"sku": "A1"}, account="acme-shop", key=1)
    monkeypatch.setattr(views.LocalJob, "wait", lambda *_: pytest.fail("It waited."))
    server = httpx.WSGITransport(lambda request, start: application(request | {"wsgi.multithread": False}, start))
    http = httpx.Client(transport=server, headers={"Authorization": f"Bearer {api_token}"})
    assert http.get(f"http://localhost/api/jobs/{job.id}?wait=20").json()["state"] == "queued"
