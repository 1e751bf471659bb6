"""No sequence of requests, own-client calls, responses, caught errors and crashes applies a request twice."""

import http.client
import itertools
import json
import uuid
from collections import Counter
from contextlib import closing
from dataclasses import dataclass
from urllib.parse import urlsplit

from hypothesis import HealthCheck, given, seed, settings
from hypothesis import strategies as st

from botplatform import Done, NotDone, NotSent, Reject, Throttled, bot
from jobs.lifecycle import operations
from jobs.models import Throttle
from tests.support import engine
from tests.support.fake_service import FakeResponse

ATTEMPT_COUNT = 4
# For each outcome: whether the service applies the request, and its response.
OUTCOMES = {
    "created": (True, FakeResponse(201)),
    "queued": (True, FakeResponse(202)),
    "gateway timeout": (True, FakeResponse(504)),
    "proxy gave up": (True, FakeResponse(499)),
    "connection lost": (True, FakeResponse(drop=True)),
    "unavailable": (False, FakeResponse(503)),
    "throttled": (False, FakeResponse(429)),
    "rejected": (False, FakeResponse(422)),
    "error in a 200": (False, FakeResponse(200, {"ok": False})),
}


@dataclass(frozen=True)
class Operation:
    client: str  # http, read, declared or undeclared
    path: str
    passes_key: bool
    has_nonce: bool
    catches_errors: bool
    outcomes: list[str]  # One for each attempt.
    faults: list[str | None]  # What follows the call in each attempt.


@dataclass(frozen=True)
class Scenario:
    operations: list[Operation]
    has_idempotency_header: bool
    is_idempotent: bool
    has_reconcile: bool


def generate_per_attempt(values):
    return st.lists(st.sampled_from(values), min_size=ATTEMPT_COUNT, max_size=ATTEMPT_COUNT)


OPERATIONS = st.builds(
    Operation,
    client=st.sampled_from(["http", "http", "http", "read", "declared", "undeclared"]),
    path=st.sampled_from(["/customers", "/charges"]),
    has_nonce=st.sampled_from([False, False, False, True]),
    outcomes=generate_per_attempt(list(OUTCOMES)),
    faults=generate_per_attempt([None, None, None, None, "crash", "error", "not sent", "skip"]),
)
SCENARIOS = st.builds(Scenario, operations=st.lists(OPERATIONS, min_size=1, max_size=4))


class ServiceModel:
    """Applies each request unless it has seen its key. A lookup misses what it answered 202."""

    def __init__(self):
        self.applied_counts = Counter()
        self.is_listed = False
        self._seen_keys = set()

    def handle_request(self, request):
        is_applied, response = OUTCOMES[request.headers["X-Outcome"]]
        if request.method == "GET":
            return response
        body = json.loads(request.body)
        key = request.headers["Idempotency-Key"] or body["key"]
        if key in self._seen_keys:
            return FakeResponse(201)
        if is_applied:
            self.applied_counts[body["index"]] += 1
            self._seen_keys |= {key} - {None}
            self.is_listed |= response.status != 202 or request.headers["X-Client"] != "http"
        return response


def call_service(ctx, key, index, operation, outcome):
    body = {"index": index, "key": f"{key}/{index}" if operation.passes_key else None}
    body["nonce"] = uuid.uuid4().hex if operation.has_nonce else None
    headers = {"X-Outcome": outcome, "X-Client": operation.client}
    if operation.client in ("http", "read"):
        method = "POST" if operation.client == "http" else "GET"
        response = ctx.http.request(method, operation.path, json=body, headers=headers)
        status, content = response.status_code, response.json()
    else:
        if operation.client == "declared":
            ctx.pace()
        with closing(http.client.HTTPConnection(urlsplit(ctx.account.base_url).netloc)) as connection:
            connection.request("POST", operation.path, json.dumps(body), headers)
            response = connection.getresponse()
            status, content = response.status, json.load(response)
    if status == 429 or content == {"ok": False}:
        raise Throttled(1, applied=False)
    if status == 422:
        raise Reject("rejected", applied=False)
    if status >= 400:
        raise OSError(status)


def run_send(ctx, key, scenario, attempt_index):
    for index, operation in enumerate(scenario.operations):
        fault = operation.faults[attempt_index]
        if fault == "skip":
            continue
        try:
            call_service(ctx, key, index, operation, operation.outcomes[attempt_index])
        except Exception:
            if not operation.catches_errors:
                raise
        if fault == "crash":
            engine.simulate_crash()
        if fault == "error":
            raise ValueError("The response has no body.")
        if fault == "not sent":
            ctx.pace()
            raise NotSent


def test_no_send_applies_a_request_twice(apply_manifest, fake_service):
    current, job_numbers, totals = {}, itertools.count(), Counter()

    @bot(max_attempts=2)
    def generated(ctx, payload: dict):
        scenario, service = current["scenario"], current["service"]

        def reconcile(key):
            return Done(None) if service.is_listed else NotDone()

        def send(key):
            totals["resends"] += current["send_count"] > 0
            current["send_count"] += 1
            run_send(ctx, key, scenario, current["attempt_index"])

        reconcile = reconcile if scenario.has_reconcile else None
        ctx.effect("create_order", send, idempotent=scenario.is_idempotent, reconcile=reconcile)

    service = {"base_url": fake_service.url, "breaker": {"failures": 10_000}}
    apply_manifest(
        service=service,
        services={"keyed": service | {"idempotency_header": "Idempotency-Key"}},
        accounts={"keyed": {"service": "keyed"}},
    )

    @seed(2027)
    @settings(max_examples=150, deadline=None, database=None, suppress_health_check=list(HealthCheck))
    @given(SCENARIOS)
    def check_scenario(scenario):
        service = ServiceModel()
        fake_service.request_handler = service.handle_request
        current.update(scenario=scenario, service=service, send_count=0)
        account = "keyed" if scenario.has_idempotency_header else "acme-shop"
        job = generated.delay({}, account=account, key=next(job_numbers))

        for attempt_index in range(ATTEMPT_COUNT):
            current["attempt_index"] = attempt_index
            Throttle.objects.all().delete()
            state = engine.run_attempt(job)
            if state == "succeeded":
                break
            if state in ("failed", "review"):
                operations.retry_job(job.id, actor="test")
            engine.advance_time(61)
        job.cancel()

        totals[state] += 1
        assert max(service.applied_counts.values(), default=0) <= 1

    check_scenario()

    # A platform that sent every job to review would satisfy the property too.
    assert min(totals["resends"], totals["succeeded"], totals["review"]) >= 10
