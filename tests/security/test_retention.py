import json
from datetime import timedelta

import pytest
from django.apps import apps
from django.db.models import F

from accounts import pausing
from accounts.models import Account
from audit import sealing
from audit.models import Event
from audit.verification import verify_audit_trail
from botplatform import BotplatformError, JobFailed, KeyConflict, ResultErased, WrongState, bot, submit
from jobs.lifecycle import effect_resolution, operations
from jobs.models import AccountState, Attempt, Effect, Job, OAuthTokens, Schedule, Signal, Spawn, Wait
from jobs.retention import purge
from jobs.storage.database import DatabaseStore
from tests.support import engine, leaking_bots
from tests.support.polling import wait_until

PERSONAL_VALUE = "ada@example.org"


@pytest.fixture
def run_job(apply_manifest, read_evidence_files):
    keep = bot(name="keep", max_attempts=1)(leaking_bots.store_payload_value)
    apply_manifest(customers={"globex": {}}, accounts={"globex-shop": {"customer": "globex"}})

    def submit_and_run(value=PERSONAL_VALUE, path="", account="acme-shop", start=True):
        options = dict.fromkeys(("key", "owner", "purpose", "correlation_id"), f"{value} {path}")
        job = keep.delay({"value": value, "path": path}, account=account, **options)
        if start and job.created:
            engine.run_job(job)
        return job

    return submit_and_run


def backdate_jobs(days):
    Job.objects.update(ended_at=F("ended_at") - timedelta(days=days))


def link_child(parent, child):
    Job.objects.filter(pk=child.id).update(parent=parent.id)
    Spawn.objects.create(
        job_id=parent.id, child_id=child.id, name=PERSONAL_VALUE, state="succeeded", result=json.dumps(PERSONAL_VALUE)
    )


def test_data_is_purged_after_retention_days_and_the_job_row_remains(
    run_job, run_management_command, dump_database, read_evidence_files, monkeypatch
):
    monkeypatch.setattr(purge, "PURGE_BATCH_SIZE", 1)
    done, failed = run_job(), run_job(path="raise")
    effect_resolution.resolve_as_failed(failed.id, actor="test", note=f"Called {PERSONAL_VALUE}")
    Signal.objects.create(job_id=done.id, name=PERSONAL_VALUE, data=json.dumps(PERSONAL_VALUE))
    Wait.objects.create(
        job_id=done.id, name=PERSONAL_VALUE, prompt=PERSONAL_VALUE, began_at=engine.load_job_row(done).created_at
    )
    sealing.seal_all_events()
    backdate_jobs(29.9)
    assert '"purged": 0' in run_management_command("purge", "--json")
    assert (PERSONAL_VALUE.encode() in dump_database(), len(read_evidence_files()), done.get()) == (
        True,
        2,
        PERSONAL_VALUE,
    )

    backdate_jobs(0.2)
    assert "Jobs purged: 2. Evidence files deleted: 2." in run_management_command("purge")
    assert (PERSONAL_VALUE.encode() in dump_database(), read_evidence_files()) == (False, [])
    assert (done.state, failed.state, Attempt.objects.count()) == ("succeeded", "failed", 2)
    assert list(Effect.objects.values_list("action", "status")) == [("create_order", "confirmed")] * 2
    with pytest.raises(ResultErased):
        done.get()
    with pytest.raises(JobFailed):
        failed.get()
    with pytest.raises(WrongState, match="erased"):
        operations.retry_job(failed.id, actor="test")
    assert "erased" in run_management_command("job", "show", failed.id)
    sealing.seal_all_events()
    assert (verify_audit_trail().fault, Event.objects.filter(action="job.purged").count()) == (None, 2)


def test_every_table_that_refers_to_a_job_has_been_considered():
    purged = {"Attempt", "Effect", "Evidence", "Job", "Note", "Signal", "Spawn", "Step", "Wait"}
    purged |= {"Approval", "CaughtError", "Cost", "EffectRequest"}
    without_job_data = {"ScheduleRun"}
    referring = {
        model.__name__ for model in apps.get_models() for field in model._meta.fields if field.related_model is Job
    }
    assert referring == purged | without_job_data, "Add the table to jobs_purge.sql, unless it holds no job's data."


def test_key_outlives_the_purge(run_job, run_management_command, fake_service):
    job = run_job()
    backdate_jobs(31)
    run_management_command("purge")
    duplicate = run_job()
    assert (duplicate.id, duplicate.created, len(fake_service.orders)) == (job.id, False, 1)
    with pytest.raises(KeyConflict):
        submit("keep", {"value": "another"}, account="acme-shop", key=f"{PERSONAL_VALUE} ")


def test_unfinished_jobs_and_their_children_keep_their_data(run_job, run_management_command, read_evidence_files):
    in_review, child, _ = run_job(path="review"), run_job(), run_job("queued", start=False)
    link_child(in_review, child)
    backdate_jobs(31)
    assert "Jobs purged: 0." in run_management_command("purge")
    assert (child.get(), len(read_evidence_files())) == (PERSONAL_VALUE, 2)


def test_purged_child_leaves_no_copy_and_its_parent_is_not_replayed_without_it(
    run_job, run_management_command, dump_database
):
    parent, child = run_job("grace", path="review"), run_job()
    link_child(parent, child)
    backdate_jobs(31)
    effect_resolution.resolve_as_failed(parent.id, actor="test", note="Closed")
    assert "Jobs purged: 1." in run_management_command("purge")
    assert PERSONAL_VALUE.encode() not in dump_database()
    with pytest.raises(WrongState, match="child"):
        operations.retry_job(parent.id, actor="test")


def test_dispatcher_purges_by_itself_but_lets_a_fresh_result_be_read(
    run_job, apply_manifest, cluster, read_evidence_files
):
    old = run_job()
    backdate_jobs(1)
    fresh = run_job("grace")
    apply_manifest(authorization={"retention_days": 0})
    purge.run_periodic_purge()
    assert (old.snapshot().purged, fresh.get()) == (True, "grace")
    backdate_jobs(1)
    cluster.start_dispatcher()
    wait_until(lambda: fresh.snapshot().purged and not read_evidence_files())


def test_failed_file_deletion_is_retried_by_the_next_purge(
    run_job, run_management_command, read_evidence_files, monkeypatch, capsys
):
    job = run_job()

    def raise_permission_error(*_):
        raise PermissionError("read-only")

    with monkeypatch.context() as patch, pytest.raises(SystemExit, match="1"):
        patch.setattr(DatabaseStore, "delete", raise_permission_error)
        run_management_command("erase", "--job", job.id)
    assert "could not be deleted: read-only" in capsys.readouterr().out
    run_management_command("purge")
    assert read_evidence_files() == []


def test_erasing_a_job_erases_only_it_and_its_descendants(run_job, run_management_command, dump_database):
    parent, child, grandchild, other = (
        run_job(),
        run_job(f"{PERSONAL_VALUE}2"),
        run_job(f"{PERSONAL_VALUE}3"),
        run_job("grace"),
    )
    link_child(parent, child)
    link_child(child, grandchild)
    assert "Jobs erased: 3." in run_management_command(
        "erase", "--job", parent.id, "--note", f"Asked by {PERSONAL_VALUE}, Mu\udcf1oz"
    )
    assert (PERSONAL_VALUE.encode() in dump_database(), other.get()) == (False, "grace")
    assert "Jobs erased: 0." in run_management_command("erase", "--job", parent.id)


def test_erasing_a_customer_reports_skipped_jobs_with_reasons(run_job, run_management_command, capsys, dump_database):
    account = Account.objects.get(name="acme-shop")
    _, in_review, queued = run_job(), run_job(path="review"), run_job(path="raise", start=False)
    other = run_job("grace", account="globex-shop")
    Schedule.objects.create(
        name="nightly", bot="keep", account=account, cron="0 2 * * *", payload={"value": PERSONAL_VALUE}
    )
    AccountState.objects.create(account=account, name_digest="cookie", ciphertext="sealed")
    OAuthTokens.objects.create(secret=account.secrets.first(), access="sealed", refresh="rotated")
    for target in (account, account.customer):
        pausing.pause_scope(target, actor="test", note=f"Asked by {PERSONAL_VALUE}")
    capsys.readouterr()

    with pytest.raises(SystemExit, match="1"):
        run_management_command("erase", "--customer", "acme", "--json")
    report = json.loads(capsys.readouterr().out)
    ids_by_reason = {skipped["why"].partition(":")[0]: skipped["ids"] for skipped in report["kept"]}
    assert (report["erased"], ids_by_reason) == (1, {"in review": [in_review.id], "still queued": [queued.id]})

    queued.cancel()
    in_review.cancel()
    assert "secrets stay" in run_management_command("erase", "--customer", "acme")
    assert (PERSONAL_VALUE.encode() in dump_database(), AccountState.objects.exists(), other.get()) == (
        False,
        False,
        "grace",
    )
    assert Schedule.objects.get().paused
    assert OAuthTokens.objects.values_list("access", "refresh").get() == ("", "rotated")
    sealing.seal_all_events()
    assert verify_audit_trail().fault is None


@pytest.mark.parametrize("arguments", [[], ["--job", "1", "--customer", "acme"], ["--job", "1"], ["--customer", "x"]])
def test_invalid_erase_arguments_are_rejected(db, run_management_command, arguments):
    with pytest.raises(BotplatformError, match=r"Name one target|There is no"):
        run_management_command("erase", *arguments)
