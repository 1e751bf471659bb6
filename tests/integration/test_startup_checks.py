import json

import pytest
from django.db import connection

from accounts import pausing
from accounts.models import Account, Secret
from botplatform import backup, bot
from botplatform.config import environment
from botplatform.diagnostics import doctor, startup_checks
from botplatform.sdk.errors import BotplatformError
from jobs.database import installer, notifications
from jobs.models import Job, SmokeTest
from jobs.monitoring import smoke_test
from tests.support import bots, engine


def run_doctor_checks():
    return {check_result.check: check_result for check_result in doctor.run_checks()}


def test_doctor_and_smoke_report_missing_processes_and_pass_once_they_run(
    apply_manifest, cluster, fake_service, run_management_command
):
    apply_manifest(accounts={"till": {"queue": "desktops"}})
    assert {name for name, check_result in run_doctor_checks().items() if check_result.result == "failed"} == {
        "dispatcher",
        "queues",
    }
    cluster.start_worker()
    assert "No dispatcher" in smoke_test.run_smoke_tests(["shared"], timeout=0)[0].problem
    cluster.start_dispatcher()
    assert smoke_test.run_smoke_tests(["shared"], timeout=60)[0].ok
    assert "worker --queue desktops" in smoke_test.run_smoke_tests(["desktops"], timeout=0)[0].problem

    cluster.start_worker("--queue", "desktops", "--concurrency", "1", pool="prefork")
    smoke_results = json.loads(run_management_command("smoke", "--json", "--timeout", "60"))

    assert [(smoke_result["queue"], smoke_result["ok"]) for smoke_result in smoke_results] == [
        ("desktops", True),
        ("shared", True),
    ]
    assert (fake_service.requests, Job.objects.count(), SmokeTest.objects.count()) == ([], 0, 0)
    assert "failed" not in run_management_command("doctor")


def test_doctor_finds_evidence_that_a_purge_here_would_miss(apply_manifest, settings, tmp_path):
    evidence_bot = bot(name="keeper")(lambda ctx, _: ctx.evidence("page", b"picture"))
    apply_manifest()
    settings.BOTPLATFORM_EVIDENCE_STORAGE = environment.parse_evidence_url((tmp_path / "volume").as_uri())
    engine.run_job(evidence_bot.delay({}, account="acme-shop", key="1"))
    assert run_doctor_checks()["evidence"].result == "ok"

    (tmp_path / "volume").rename(tmp_path / "unmounted")

    assert run_doctor_checks()["evidence"].result == "warning"


def test_doctor_finds_lost_secrets_and_accepts_asynchronous_commit(apply_manifest):
    apply_manifest()
    Secret.objects.update(ciphertext="AAAA" * 20)
    assert "acme-shop is damaged" in run_doctor_checks()["secrets"].detail
    Secret.objects.all().delete()
    with connection.cursor() as cursor:
        cursor.execute("SET synchronous_commit = off")
    check_results = run_doctor_checks()
    connection.close()

    assert "acme-shop token" in check_results["secrets"].detail
    assert check_results["durability"].result == "ok"  # jobs.database.durability overrides it.


@pytest.mark.parametrize(
    ("process", "variables", "message"),
    [
        ("web", {"BOTPLATFORM_BOTS": "tests.no_such_module"}, "BOTPLATFORM_BOTS names"),
        ("dispatcher", {"BOTPLATFORM_BOTS": "tests.no_such_module"}, "BOTPLATFORM_BOTS names"),
        ("worker", {"BOTPLATFORM_SECRET_KEY": "not the key of this database"}, "is not the key"),
        ("dispatcher", {"PGOPTIONS": "-c default_transaction_isolation=serializable"}, "isolation level is"),
    ],
)
def test_a_misconfigured_process_fails_at_startup(cluster, process, variables, message):
    result = cluster.run_command(process, **variables)

    assert (result.returncode, message in result.stderr, "Traceback" in result.stderr) == (1, True, False)


def test_a_nonexistent_database_fails_without_waiting(cluster, servers):
    result = cluster.run_command("dispatcher", DATABASE_URL=f"{servers.database_url}&dbname=mistyped")

    assert (result.returncode, '"mistyped" does not exist' in result.stderr) == (1, True)


def test_a_backup_never_connects_through_a_pooler(apply_manifest, servers, settings, monkeypatch, tmp_path):
    apply_manifest()
    with monkeypatch.context() as patch, pytest.raises(BotplatformError, match="BOTPLATFORM_LISTEN_URL"):
        patch.setattr(notifications, "is_pooled", lambda _: True)
        backup.create_backup(tmp_path / "backup")

    settings.BOTPLATFORM_LISTEN_URL = servers.database_url
    monkeypatch.setitem(connection.settings_dict, "NAME", "known only to the pooler")
    backup.create_backup(tmp_path / "backup")
    assert (tmp_path / "backup" / backup.DUMP_FILE_NAME).read_bytes().startswith(b"PGDMP")


def test_sql_functions_of_an_earlier_release_are_rejected_and_of_a_later_one_accepted(db):
    def set_installed_release(release):
        with connection.cursor() as cursor:
            cursor.execute(f"COMMENT ON SEQUENCE jobs_submission_turn IS 'another-fingerprint {release}'")

    set_installed_release("0.0.1")
    with pytest.raises(BotplatformError, match="migrate"):
        startup_checks.require_current_schema()
    installer.install_functions()
    startup_checks.require_current_schema()
    set_installed_release("999.0")
    startup_checks.require_current_schema()


def test_a_version_is_removable_once_it_is_superseded_and_its_jobs_have_ended(apply_manifest, run_management_command):
    apply_manifest()
    job = bots.fetch.delay({}, account="acme-shop", key="1")
    bot(name="fetch", version=2)(lambda ctx, payload: None)

    for label, expected_message in {
        "fetch@1": "Unfinished jobs",
        "fetch@2": "New jobs",
        "fetch": "BOT@VERSION",
    }.items():
        with pytest.raises(BotplatformError, match=expected_message):
            run_management_command("versions", "--removable", label)
    engine.run_job(job)
    assert run_management_command("versions", "--removable", "fetch@1").split()[-4:] == ["fetch@1", "0", "0", "Yes"]


def test_djangos_deployment_checks_are_clean(cluster):
    result = cluster.run_command(
        "check", "--deploy", "--fail-level", "WARNING", BOTPLATFORM_URL="https://bots.example.com"
    )

    assert result.returncode == 0, result.stderr


def test_doctor_reports_blocked_accounts_but_not_paused_ones(apply_manifest):
    apply_manifest(accounts={"paused-shop": {}})
    pausing.pause_scope(Account.objects.get(name="paused-shop"), actor="test")
    assert run_doctor_checks()["pause"].result == "ok"

    pausing.block_account(Account.objects.get(name="acme-shop").pk, "401")

    check_result = run_doctor_checks()["pause"]
    assert (check_result.result, "acme-shop" in check_result.detail, "paused-shop" in check_result.detail) == (
        "warning",
        True,
        False,
    )
