import base64
import gzip
import json
import re
import socket
import threading
from contextlib import suppress

import httpx
import pytest
import redis

from botplatform import flower_proxy, submit
from jobs.lifecycle import effect_resolution
from jobs.models import Attempt
from tests.conftest import ACCOUNT_TOKEN
from tests.support import leaking_bots
from tests.support.fake_service import FakeResponse, FakeService
from tests.support.polling import wait_for_state, wait_until

PERSONAL_VALUE = "ada.lovelace.1815"
STATE_BY_PATH = {"refused": "failed", "reject": "failed", "throttled": "succeeded", "raise": "review"}


@pytest.fixture
def sentry():
    endpoint = FakeService()
    yield endpoint
    endpoint.close()


@pytest.fixture
def redis_traffic(cluster, servers):
    commands = []

    def record_commands():
        with suppress(redis.RedisError, OSError, ValueError, AttributeError):
            commands.extend(entry["command"] for entry in monitor.listen())

    with redis.from_url(servers.redis_url, socket_timeout=None).monitor() as monitor:
        threading.Thread(target=record_commands, daemon=True).start()
        yield commands


@pytest.fixture
def flower_tasks(cluster, settings):
    with socket.create_server((flower_proxy.FLOWER_ADDRESS, 0)) as listener:
        port = listener.getsockname()[1]
    cluster.start("flower", BOTPLATFORM_FLOWER_PORT=str(port))

    def fetch_tasks():
        with suppress(httpx.TransportError):
            login = (flower_proxy.FLOWER_USERNAME, settings.BOTPLATFORM_FLOWER_PASSWORD)
            return httpx.get(
                f"http://{flower_proxy.FLOWER_ADDRESS}:{port}/flower/api/tasks", auth=login, trust_env=False
            ).text

    return fetch_tasks


def append_decoded_base64(text):
    bodies = re.findall(r"[A-Za-z0-9+/]{24,}", text)
    return text + "".join(base64.b64decode(body[: len(body) // 4 * 4]).decode("latin-1") for body in bodies)


def decode_body(request):
    return (gzip.decompress(request.body) if request.headers["Content-Encoding"] == "gzip" else request.body).decode()


def list_error_events(sentry):
    lines = "\n".join(map(decode_body, sentry.requests)).splitlines()
    return sorted((json.loads(line) for line in lines if '"exception"' in line), key=lambda event: event["tags"]["bot"])


def test_secret_and_personal_value_stay_inside_the_boundary(
    apply_manifest,
    fake_service,
    read_evidence_files,
    cluster,
    sentry,
    redis_traffic,
    flower_tasks,
    dump_database,
    run_management_command,
    client,
    settings,
):
    leaking_bots.register_bots()
    apply_manifest(account={"concurrency": 4}, accounts={"forked": {"queue": "forks", "concurrency": 2}})
    fake_service.enqueue_responses("GET /echo", FakeResponse(400, {"you sent": [ACCOUNT_TOKEN, PERSONAL_VALUE]}))
    variables = {"BOTPLATFORM_BOTS": "tests.security.bots", "SENTRY_DSN": sentry.url.replace("//", "//key@") + "/1"}
    cluster.start_dispatcher(**variables)
    workers = [
        cluster.start_worker("--queue", "shared", **variables),
        cluster.start_worker("--queue", "forks", "--concurrency", "2", pool="prefork", **variables),
    ]
    wait_until(flower_tasks)

    def submit_job(bot, path, account="acme-shop"):
        return submit(
            bot,
            {"value": PERSONAL_VALUE, "path": path},
            account=account,
            key=PERSONAL_VALUE + path,
            owner=PERSONAL_VALUE,
            purpose=PERSONAL_VALUE,
        )

    jobs = {submit_job("leak", path): state for path, state in STATE_BY_PATH.items()}
    jobs |= {submit_job("leak", "", "forked"): "succeeded"}
    for job, state in jobs.items():
        wait_for_state(job, state)
    aborted_jobs = [submit_job("slow", ""), submit_job("killed", "", "forked")]
    for job in aborted_jobs:
        wait_for_state(job, "review")
    wait_until(lambda: len(list_error_events(sentry)) >= 3)
    wait_until(lambda: "FAILURE" in flower_tasks())
    for worker in workers:
        worker.stop()  # Flushes pending Sentry events.

    settings.BOTPLATFORM_METRICS_TOKEN = "token of the scraper"
    outputs = {
        "redis": append_decoded_base64("\n".join(redis_traffic)),
        "flower": flower_tasks(),
        "logs": "".join(process.output_path.read_text() for process in cluster.processes),
        "metrics": client.get("/metrics", headers={"Authorization": "Bearer token of the scraper"}).text,
        "trail": dump_database("--table", "audit_*").decode("latin-1"),
        "sentry": "\n".join(map(decode_body, sentry.requests)),
    }
    assert [source for source, text in outputs.items() if ACCOUNT_TOKEN in text or PERSONAL_VALUE in text] == []
    assert all(aborted_jobs[0].id in outputs[source] for source in ("redis", "logs", "trail"))
    assert "review" in outputs["metrics"]
    for worker in workers:
        lines = worker.output_path.read_text().splitlines()
        assert {"printed [hidden]", "[hidden]", "bytes [hidden]", "logged [hidden]"} <= set(lines)
        assert {"program [hidden]", "complaint [hidden]", "shell [hidden]", "library [hidden]"} <= set(lines)
        assert worker.find_log_events("bound")[0]["headers"] == {"Authorization": "[hidden]"}

    [raising_job] = [job for job, state in jobs.items() if state == "review"]
    lost_event, event, timeout_event = list_error_events(sentry)
    assert [error_event["tags"]["correlation_id"] for error_event in (timeout_event, lost_event)] == [
        job.id for job in aborted_jobs
    ]
    assert "stacktrace" in timeout_event["exception"]["values"][-1]
    assert (event["tags"]["bot"], event["tags"]["correlation_id"]) == ("leak", raising_job.id)
    assert {"version", "account"} <= set(event["tags"])
    assert event["exception"]["values"][-1]["stacktrace"]["frames"][-1]["function"] == "emit_and_finish"
    errors = Attempt.objects.filter(job=raising_job.id).values_list("error", flat=True)
    assert [f"RuntimeError: [hidden] {PERSONAL_VALUE}" in error for error in errors] == [True, True]

    database_dump = dump_database()
    assert (ACCOUNT_TOKEN.encode() in database_dump, PERSONAL_VALUE.encode() in database_dump) == (False, True)
    assert PERSONAL_VALUE.encode() in b"".join(read_evidence_files())
    for job in (raising_job, *aborted_jobs):
        effect_resolution.resolve_as_failed(job.id, actor="test", note=f"Told {PERSONAL_VALUE}")
    run_management_command("erase", "--customer", "acme")
    assert (PERSONAL_VALUE.encode() in dump_database(), read_evidence_files()) == (False, [])
