"""`restore` loads a backup in release 0.1.0's format, whose tables and columns have since been renamed."""

import json
import shutil
import subprocess

import psycopg

from botplatform.client import Client
from botplatform.local.binaries import ensure_postgres_client_binaries
from tests.upgrade.deployment import create_deployment
from tests.upgrade.test_upgrade import (
    FIXTURE_DIRECTORY,
    RECORDED,
    UpgradedPlatform,
    check_audit_trail_verifies,
    check_evidence_downloads,
    check_old_keys_return_old_jobs,
    check_results_and_costs,
    check_uncertain_effects_reconcile,
    load_fixture,
)


def create_format_1_backup(deployment, backup_directory):
    """Writes the same files as release 0.1.0's `backup`, so that the test needs no git history."""
    with psycopg.connect(deployment.database_url) as connection:
        taken_at, wrapped_key = connection.execute(
            "SELECT now(), wrapped FROM audit_key WHERE name = 'digest'"
        ).fetchone()
        pg_dump = ensure_postgres_client_binaries(connection.info.server_version // 10_000) / "pg_dump"
    shutil.copytree(deployment.evidence_directory, backup_directory / "evidence")
    dump_path = backup_directory / "database.dump"
    subprocess.run([pg_dump, "--format=custom", "--file", dump_path, deployment.database_url], check=True)
    metadata = {"taken_at": taken_at.isoformat(), "wrapped_key": wrapped_key}
    (backup_directory / "backup.json").write_text(json.dumps(metadata))


def test_a_format_1_backup_is_restored_and_migrated_and_its_jobs_resume(tmp_path, fake_service):
    fake_service.orders += RECORDED["orders"]
    backup_directory = tmp_path / "backup"
    with create_deployment(shutil.copytree(FIXTURE_DIRECTORY / "project", tmp_path / "source")) as source:
        load_fixture(source, fake_service.url)
        create_format_1_backup(source, backup_directory)

    with create_deployment(shutil.copytree(FIXTURE_DIRECTORY / "project", tmp_path / "target")) as target:
        summary = target.read_json("restore", backup_directory)
        assert summary["paused"] is True
        assert summary["jobs"] > 0
        with psycopg.connect(target.database_url) as connection:
            # Otherwise NotDone is believed only after `timeout + settle` of real time.
            connection.execute("UPDATE jobs_restore SET at = at - interval '61 seconds'")
        target.run_command("resume", "--all")
        url = target.start_platform()
        with Client(url, RECORDED["api_token"], trust_env=False) as client:
            platform = UpgradedPlatform(target, fake_service, client, url)
            check_old_keys_return_old_jobs(platform)
            check_results_and_costs(platform)
            check_evidence_downloads(platform)
            check_uncertain_effects_reconcile(platform)
            check_audit_trail_verifies(platform)

    ordered_skus = [order["sku"] for order in fake_service.orders]
    assert len(ordered_skus) == len(set(ordered_skus))
