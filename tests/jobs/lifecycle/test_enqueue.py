import multiprocessing
import threading
from datetime import UTC, date, datetime, timedelta
from uuid import UUID, uuid4

import pytest
from django.db import IntegrityError, connection, transaction
from pydantic import BaseModel, Field, SecretStr

import botplatform
from audit.models import Event
from botplatform import ConfigurationError, InvalidPayload, JobNotFound, KeyConflict, NotAuthorized, bot
from jobs.lifecycle import operations, sweeps
from jobs.models import IdempotencyKey, Job
from tests.jobs.execution.test_attempts import UNSERIALIZABLE_VALUES
from tests.support import bots, database, engine
from tests.support.polling import wait_until


class Order(BaseModel):
    sku: str
    count: int = 1
    value: UUID | date = Field(default_factory=uuid4)


@pytest.fixture
def typed_bot(apply_manifest):
    @bot(name="typed")
    def echo_order(ctx, order: Order):
        return order

    apply_manifest()
    return echo_order


def submit_order(payload=None, key="1", **options):
    return bots.order.delay(payload or {}, account="acme-shop", key=key, **options)


def test_a_job_gets_its_owner_purpose_and_correlation_id(apply_manifest):
    apply_manifest()
    default_job, custom_job = submit_order(), submit_order(key="2", owner="me", purpose="Audit", correlation_id="c-1")

    attributes = [
        (row.owner, row.purpose, row.correlation_id) for row in map(engine.load_job_row, (default_job, custom_job))
    ]
    assert attributes == [("ops@acme.example", "Restocking", default_job.id), ("me", "Audit", "c-1")]
    assert (default_job.created, default_job.state, default_job.reason) == (True, "queued", "no_worker")
    with pytest.raises(TimeoutError, match="no_worker"):
        default_job.get(timeout=0)


def test_a_key_returns_its_first_job_across_versions_and_key_types(typed_bot):
    first = typed_bot.delay({"sku": "A", "count": 2}, account="acme-shop", key=1001)
    bot(name="typed", version=2)(lambda ctx, payload: None)
    duplicate = botplatform.submit("typed", {"count": 2, "sku": "A"}, account="acme-shop", key="1001")

    assert (duplicate.id, duplicate.created, Job.objects.count()) == (first.id, False, 1)
    with pytest.raises(KeyConflict, match=first.id):
        typed_bot.delay({"sku": "B"}, account="acme-shop", key="1001")


def test_a_model_arrives_as_the_caller_built_it(typed_bot):
    order = Order(sku="A")
    job = typed_bot.delay(order, account="acme-shop", key="1")
    engine.run_job(job)

    assert job.get() == order


def submit_in_child_process(barrier, result_queue):
    barrier.wait()
    job = submit_order()
    result_queue.put((job.id, job.created))


def test_twenty_forked_processes_with_one_key_get_one_job(apply_manifest):
    apply_manifest()
    fork = multiprocessing.get_context("fork")
    barrier, result_queue = fork.Barrier(20), fork.Queue()
    for _ in range(20):
        fork.Process(target=submit_in_child_process, args=(barrier, result_queue), daemon=True).start()
    results = [result_queue.get(timeout=60) for _ in range(20)]

    assert {job_id for job_id, _ in results} == {str(Job.objects.get().pk)}
    assert sum(created for _, created in results) == 1


def test_of_two_open_transactions_the_one_that_commits_creates_the_job(apply_manifest, fake_service):
    apply_manifest()
    second = []

    def count_blocked_locks():
        with connection.cursor() as cursor:
            cursor.execute("SELECT count(*) FROM pg_locks WHERE NOT granted")
            return cursor.fetchone()[0]

    second_thread = threading.Thread(
        target=lambda: second.append(database.run_in_new_connection(transaction.atomic(submit_order)))
    )
    with transaction.atomic():
        first = submit_order()
        second_thread.start()
        wait_until(count_blocked_locks)
        assert database.run_in_new_connection(Job.objects.count) == 0
        with pytest.raises(botplatform.BotplatformError, match="commits"):
            first.get()
        transaction.set_rollback(True)
    second_thread.join()

    assert second[0].created
    assert (engine.run_job(second[0]), len(fake_service.orders), Event.objects.filter(job_id=first.id).count()) == (
        "succeeded",
        1,
        0,
    )


def test_a_submission_that_is_a_transactions_first_statement_rolls_back_with_it(apply_manifest):
    apply_manifest()
    submit_order()
    with transaction.atomic():
        submit_order(key="2")
        transaction.set_rollback(True)

    assert Job.objects.count() == 1


def test_a_key_conflict_leaves_the_callers_transaction_usable(apply_manifest):
    apply_manifest()
    with transaction.atomic():
        submit_order()
        with pytest.raises(KeyConflict):
            submit_order({"sku": "other"})
        submit_order(key="2")

    assert Job.objects.count() == 2


def test_submit_many_keeps_order_and_is_all_or_nothing(apply_manifest):
    apply_manifest()
    requests = [{"payload": {}, "account": "acme-shop", "key": key} for key in [*range(4500), 7]]
    with pytest.raises(KeyConflict, match="Item 4501"):
        botplatform.submit_many("order", [*requests, {**requests[0], "payload": {"sku": "other"}}])
    assert not IdempotencyKey.objects.exists()

    jobs = botplatform.submit_many("order", iter(requests))

    assert [str(pk) for pk in Job.objects.order_by("position").values_list("pk", flat=True)] == [
        job.id for job in jobs[:-1]
    ]
    assert (jobs[-1].id, jobs[-1].created, jobs[7].created) == (jobs[7].id, False, True)


def test_run_at_delays_a_job_until_it_is_due(apply_manifest):
    apply_manifest()
    job = submit_order(run_at=datetime.now(UTC) + timedelta(hours=1))
    for seconds, is_ready in ((3500, False), (101, True)):
        assert job.reason == "scheduled"
        engine.advance_time(seconds)
        sweeps.build_due_job_sweep().run_batch()
        assert engine.load_job_row(job).ready == is_ready


def test_a_cancelled_job_that_is_retried_still_waits_for_its_run_at(apply_manifest):
    apply_manifest()
    job = submit_order(run_at=timedelta(hours=1))
    job.cancel()
    operations.retry_job(job.id, actor="test")

    assert (job.reason, engine.load_job_row(job).ready) == ("scheduled", False)


def test_submission_works_with_redis_down_and_after_the_connection_was_terminated(apply_manifest, servers):
    apply_manifest()
    connection.connection.pgconn.exec_(b"SELECT pg_terminate_backend(pg_backend_pid())")
    servers.redis.stop()
    try:
        assert submit_order().state == "queued"
    finally:
        servers.redis.start()


def test_a_change_of_policy_applies_to_the_next_submission(apply_manifest):
    apply_manifest()
    submit_order()
    apply_manifest(authorization={"bots": ["fetch"]})
    with pytest.raises(NotAuthorized):
        submit_order(key="2")
    apply_manifest()

    assert submit_order(key="2").created


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"bot": "typd"}, NotAuthorized, "Did you mean 'typed'"),
        ({"account": "acme-shp"}, NotAuthorized, "Did you mean 'acme-shop'"),
        ({"account": "ACME-SHOP"}, NotAuthorized, "Did you mean 'acme-shop'"),
        ({"payload": {"sku": "A", "card": "4111"}}, NotAuthorized, "'card'"),
        (
            {"payload": {"count": "4111 many"}},
            InvalidPayload,
            "sku: Field required; count: Input should be a valid int",
        ),
        ({"payload": {"sku": SecretStr("4111")}}, InvalidPayload, "masked"),
        ({"payload": ["A"]}, InvalidPayload, "object"),
        ({"key": "k" * 256}, InvalidPayload, "255"),
        ({"key": ""}, InvalidPayload, "`key`"),
        ({"key": None}, InvalidPayload, "`key`"),
        ({"key": "a\0"}, InvalidPayload, "NUL"),
        ({"run_at": datetime(2027, 1, 4)}, InvalidPayload, "time zone"),
        ({"run_at": 1_800_000_000.0}, InvalidPayload, "must be a datetime"),
        ({"deadline": 1_800_000_000}, InvalidPayload, "must be a datetime"),
        ({"run_at": datetime.max.replace(tzinfo=UTC)}, InvalidPayload, "100 years"),
        ({"priority": "high"}, InvalidPayload, "`priority` must be an int"),
        ({"priorty": 1}, InvalidPayload, "Did you mean 'priority'"),
        *[
            ({"payload": {"sku": "A", "value": invalid_value}}, InvalidPayload, "cannot be stored")
            for invalid_value in UNSERIALIZABLE_VALUES.values()
        ],
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_is_named_and_stores_nothing(typed_bot, changes, error, message):
    with pytest.raises(error, match=message) as raised:
        botplatform.submit(**{"bot": "typed", "payload": {"sku": "A"}, "account": "acme-shop", "key": "1", **changes})

    assert "4111" not in str(raised.value)
    assert not IdempotencyKey.objects.exists()


@pytest.mark.parametrize("job_id", ["nonsense", uuid4()], ids=["malformed", "unknown"])
def test_an_unknown_job_is_not_found(db, job_id):
    with pytest.raises(JobNotFound):
        botplatform.get_job(job_id)


@pytest.mark.parametrize(
    "options",
    [{"version": 0}, {"max_attempts": "3"}, {"timeout": 0}, {"backoff": 5}, {"backoff": (9, 1)}, {"name": "a b"}],
)
def test_an_invalid_definition_is_rejected_at_import(options):
    with pytest.raises(ConfigurationError, match=next(iter(options))):
        bot(**{"name": "wrong", **options})(lambda ctx, payload: None)


@pytest.mark.parametrize(
    "change",
    [
        {"state": "lost"},
        {"state": "running", "ready": False},
        {"lease_id": uuid4()},
        {"state": "succeeded", "ready": False},
        {"state": "review"},
        {"attempts": 6},
    ],
    ids=lambda change: " ".join(change),
)
def test_check_constraints_reject_an_inconsistent_job(apply_manifest, change):
    apply_manifest()
    submit_order()

    with pytest.raises(IntegrityError):
        Job.objects.update(**change)
