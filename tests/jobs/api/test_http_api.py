import json
import re
import uuid

import pytest
from django.core.management import call_command
from django.db import OperationalError, connection

import botplatform
from accounts import api_tokens
from accounts.models import Account, Token
from audit.models import Event
from benchmarks.seeding import copy_job
from botplatform.sdk import http_protocol
from jobs.api import long_polling, views
from jobs.lifecycle import sweeps
from jobs.models import Job
from tests.support import engine

ORDER = {"bot": "order", "account": "acme-shop", "key": "order-1", "payload": {"sku": "A1"}}


def test_a_job_is_submitted_once_and_its_result_is_read(http_client, api_token, fake_service):
    first, repeated = http_client.post("/jobs", json=ORDER), http_client.post("/jobs", json=ORDER)
    assert (first.status_code, repeated.status_code) == (201, 200)
    assert (first.json()["state"], first.json()["result"]) == ("queued", None)
    assert repeated.json()["id"] == first.json()["id"]

    job = botplatform.get_job(first.json()["id"])
    engine.run_job(job)
    job_detail = http_client.get(f"/jobs/{job.id}", params={"wait": 20}).json()
    assert (job_detail["state"], job_detail["result"]["sku"], job_detail["key"]) == ("succeeded", "A1", "order-1")
    assert Event.objects.get(action="job.submitted").actor == f"token:{api_tokens.parse_token_id(api_token)}"


@pytest.mark.parametrize(
    ("change", "status", "cause"),
    [
        ({"payload": {"sku": "B2"}}, 409, "another payload"),
        ({"payload": {"price": 1}}, 403, "'price'"),
        ({"bot": "orde"}, 403, "no bot named 'orde'."),
        ({"payload": [1]}, 422, "payload: "),
        ({"payload": {"sku": "\0"}}, 422, "NUL"),
        ({"run_at": 60}, 422, "run_at: "),
        ({"run_at": "2027-03-04T09:00:00"}, 422, "timezone"),
        ({"prority": 1}, 422, "prority: "),
    ],
)
def test_a_rejected_submission_reports_its_cause(http_client, change, status, cause):
    http_client.post("/jobs", json=ORDER)
    response = http_client.post("/jobs", json=ORDER | change)
    assert response.status_code == status
    assert cause in response.json()["detail"]
    assert "Did you mean" not in response.text
    assert Job.objects.count() == 1


def build_nested_body(depth):
    return json.dumps(ORDER).replace('"A1"', "[" * depth + "]" * depth).encode()


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        (b" " * (http_protocol.MAX_BODY_BYTES + 1), 413, "8 MiB"),
        (json.dumps(ORDER | {"payload": {"sku": "x" * 5_000_000}}).encode(), 422, "4 MiB"),
        (build_nested_body(150), 422, "nested more than 100"),
        (build_nested_body(100_000), 400, "nested too deeply"),
        (b'{"bot": ', 400, "not valid JSON"),
        (b'{"bot": NaN}', 400, "not valid JSON"),
        (b'{"bot": "\xff"}', 400, "not valid JSON"),
        (b'{"bot": "\\ud800"}', 400, "not valid JSON"),
        (b"[]", 422, "body: "),
        (b"", 422, "body: "),
    ],
    ids=lambda value: str(value)[:20],
)
def test_an_invalid_body_is_rejected_with_its_cause(http_client, body, status, cause):
    response = http_client.post("/jobs", content=body)
    assert (response.status_code, cause in response.json()["detail"]) == (status, True), response.text


def test_a_payload_above_djangos_own_limit_is_accepted(http_client):
    assert http_client.post("/jobs", json=ORDER | {"payload": {"sku": "x" * 3_000_000}}).status_code == 201


def test_another_customers_account_is_indistinguishable_from_a_missing_one(http_client):
    botplatform.submit("order", {}, account="rival-shop", key="warms the policy cache")

    def submit_to_rival_accounts():
        responses = [http_client.post("/jobs", json=ORDER | {"account": name}) for name in ("rival-shop", "rival-shp")]
        return [(response.status_code, response.json()) for response in responses]

    responses_before_rename = submit_to_rival_accounts()
    Account.objects.filter(name="rival-shop").update(name="zzz")
    assert responses_before_rename == submit_to_rival_accounts()
    assert [status for status, _ in responses_before_rename] == [403, 403]
    assert Job.objects.count() == 1


@pytest.mark.parametrize(("method", "action"), [("GET", ""), ("POST", "/cancel"), ("POST", "/signals/code")])
def test_another_customers_job_is_indistinguishable_from_a_missing_one(http_client, method, action):
    rival_job, missing_id = botplatform.submit("order", {}, account="rival-shop", key=1), str(uuid.uuid4())
    rival_response, missing_response = (
        http_client.request(method, f"/jobs/{job_id}{action}") for job_id in (rival_job.id, missing_id)
    )
    assert (rival_response.status_code, rival_response.text.replace(rival_job.id, missing_id)) == (
        404,
        missing_response.text,
    )
    assert http_client.get("/jobs").json() == {"jobs": [], "next": None}
    assert rival_job.state == "queued"


def test_a_batch_is_atomic(http_client):
    jobs = [{"account": "acme-shop", "key": number, "payload": {}} for number in range(3)]
    for invalid_fields, status in (({"account": "rival-shop"}, 403), ({"key": None}, 422)):
        response = http_client.post("/jobs/batch", json={"bot": "order", "jobs": [*jobs, jobs[0] | invalid_fields]})
        assert (response.status_code, response.json()["index"], Job.objects.count()) == (status, 3, 0)
    assert [http_client.post("/jobs/batch", json={"bot": "order", "jobs": jobs}).status_code for _ in range(2)] == [
        201,
        200,
    ]


def test_pages_do_not_shift_as_jobs_arrive(http_client):
    ids = [http_client.post("/jobs", json=ORDER | {"key": number}).json()["id"] for number in range(4)]
    first = http_client.get("/jobs", params={"limit": 2}).json()
    http_client.post("/jobs", json=ORDER)
    second = http_client.get("/jobs", params={"limit": 2, "before": first["next"]}).json()
    assert [job["id"] for job in first["jobs"] + second["jobs"]] == ids[::-1]
    assert second["next"] is None
    assert first["jobs"][0]["reason"] == "no_worker"
    assert http_client.get("/jobs?stat=failed").status_code == 422


def test_a_small_customers_list_does_not_read_other_customers_jobs(http_client):
    done, cancelled, queued = (
        http_client.post("/jobs", json=ORDER | {"key": number}).json()["id"] for number in range(3)
    )
    engine.run_job(botplatform.get_job(done))
    http_client.post(f"/jobs/{cancelled}/cancel")
    copy_job(done, [Account.objects.get(name="rival-shop").pk], 20_000)
    expected_ids_by_query = {
        "state=queued": [queued],
        "state=cancelled": [cancelled],
        "state=review": [],
        "account=rival-shop": [],
    }
    copy_job(done, [Account.objects.get(name="acme-shop").pk], 1, purged_at="now()", id=f"'{uuid.UUID(int=1)}'")
    succeeded = [done, str(uuid.UUID(int=1))]
    expected_ids_by_query |= {"state=succeeded": succeeded, "": [queued, cancelled, *succeeded]}
    connection.cursor().execute("ANALYZE jobs_job")
    for query, ids in expected_ids_by_query.items():
        queries = []
        with connection.execute_wrapper(lambda run, *call, queries=queries: queries.append(call[:2]) or run(*call)):
            assert [job["id"] for job in http_client.get(f"/jobs?{query}").json()["jobs"]] == ids
        for sql, values in queries:
            if 'FROM "jobs_job"' in sql:
                with connection.cursor() as cursor:
                    cursor.execute(f"EXPLAIN ANALYZE {sql}", values)
                    assert not re.search(r"Removed by Filter: \d{3}", str(cursor.fetchall())), query


def test_a_waiting_job_whose_version_is_served_again_is_listed(http_client):
    job_id = http_client.post("/jobs", json=ORDER).json()["id"]
    Job.objects.update(state="waiting", ready=False, reason="no_worker_for_version")
    job = Job.objects.get()
    sweeps.build_version_requeue_sweep(job.bot, job.version, [job.account_id]).run_batch()
    assert [job["id"] for job in http_client.get("/jobs?state=waiting").json()["jobs"]] == [job_id]


def test_long_poll_returns_immediately_when_no_slot_is_free(http_client, monkeypatch):
    job = http_client.post("/jobs", json=ORDER).json()
    monkeypatch.setattr(long_polling, "_hosted_long_poll_slots", long_polling.threading.Semaphore(0))
    monkeypatch.setattr(views.LocalJob, "wait", lambda *_: pytest.fail("It waited."))
    assert http_client.get(f"/jobs/{job['id']}?wait=20").json()["state"] == "queued"


def test_an_outage_is_a_503_that_does_not_name_the_server(http_client, monkeypatch):
    def raise_outage(_):
        raise OperationalError("connection to db.internal failed")

    monkeypatch.setattr(api_tokens, "authenticate_token", raise_outage)
    response = http_client.get("/jobs")
    assert (response.status_code, "db.internal" in response.text) == (503, False)


def test_a_token_is_stored_as_a_hash_and_works_until_it_is_revoked(http_client, capsys):
    call_command("token", "create", "acme")
    (token,) = capsys.readouterr().out.splitlines()
    assert token[-20:] not in str([*Token.objects.values(), *Event.objects.values()])

    def get_status(text):
        return http_client.get("/jobs", headers={"Authorization": text}).status_code

    assert [get_status(text) for text in (f"Bearer {token}", f"Bearer {token[:-1]}x", "Bearer", "")] == [
        200,
        401,
        401,
        401,
    ]
    call_command("token", "revoke", api_tokens.parse_token_id(token))
    assert get_status(f"Bearer {token}") == 401
