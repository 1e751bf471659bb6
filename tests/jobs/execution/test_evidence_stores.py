"""The default store is PostgreSQL. A directory is used only if configured, or for files of the first release."""

import hashlib
import io
import json
import os
import threading
import tracemalloc

import pytest
from django.db import connection

from botplatform import BotplatformError
from botplatform.config import environment
from jobs.models import Evidence
from jobs.retention import evidence_storage
from jobs.storage import database
from tests.support import engine
from tests.support.polling import wait_until

MIB = 1024 * 1024


@pytest.fixture(autouse=True)
def home(settings, tmp_path, monkeypatch):
    settings.BOTPLATFORM_HOME = tmp_path / "worker"
    monkeypatch.setenv("BOTPLATFORM_HOME", str(settings.BOTPLATFORM_HOME))
    return settings.BOTPLATFORM_HOME


@pytest.fixture
def save_legacy_file(run_script, home):
    """Writes the row and the file as the first release did."""

    def save(data=b"receipt"):
        job = run_script(lambda ctx: None)
        path = f"{job.id[-2:]}/{job.id}.{os.urandom(16).hex()}"
        with connection.cursor() as cursor:
            cursor.execute(
                "INSERT INTO jobs_evidence (job_id, attempt, name, content_type, size, sha256, path, stored) "
                "VALUES (%s, 1, 'receipt', 'text/plain', %s, %s, %s, true)",
                [job.id, len(data), hashlib.sha256(data).hexdigest(), path],
            )
        (home / "evidence" / path).parent.mkdir(parents=True, exist_ok=True)
        (home / "evidence" / path).write_bytes(data)
        return job

    return save


def read_evidence(job):
    with evidence_storage.open_file(Evidence.objects.get(job=job.id)) as file:
        return file.read()


def list_files(directory):
    return [path for path in directory.rglob("*") if path.is_file()]


def count_chunks():
    with connection.cursor() as cursor:
        cursor.execute("SELECT count(*) FROM jobs_filechunk")
        return cursor.fetchone()[0]


@pytest.mark.parametrize("size", [0, 10, MIB, 2 * MIB + 1])
def test_another_machine_reads_and_erases_evidence(run_script, run_management_command, settings, tmp_path, size):
    data = os.urandom(size)
    job = run_script(lambda ctx: [ctx.evidence("page", data) for _ in range(2)])
    settings.BOTPLATFORM_HOME = tmp_path / "another"

    assert read_evidence(job) == data
    assert "Evidence files deleted: 1." in run_management_command("erase", "--job", job.id)
    assert (count_chunks(), list_files(tmp_path)) == (0, [])


def test_large_file_is_streamed_in_bounded_memory(run_script, admin_client):
    data = os.urandom(24 * MIB)
    run_script(lambda ctx: None)
    admin_client.get("/admin/")
    digest = hashlib.sha256()
    tracemalloc.start()
    try:
        job = run_script(lambda ctx: ctx.evidence("video", data))
        response = admin_client.get(f"/admin/jobs/job/{job.id}/evidence/{Evidence.objects.get().pk}/")
        for block in response.streaming_content:
            digest.update(block)
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert (digest.digest(), response["Content-Length"]) == (hashlib.sha256(data).digest(), str(len(data)))
    assert peak_bytes < 12 * MIB


def test_blocked_upload_does_not_block_the_shared_database_threads(run_script):
    def count_waiting_locks():
        with connection.cursor() as cursor:
            cursor.execute("SELECT count(*) FROM pg_locks WHERE NOT granted AND relation = 'jobs_filechunk'::regclass")
            return cursor.fetchone()[0]

    def save(ctx):
        blocker.execute("LOCK jobs_filechunk")
        upload = threading.Thread(target=ctx.evidence, args=["video", bytes(3 * MIB)])
        upload.start()
        wait_until(count_waiting_locks)
        ctx.state.set("cursor", ctx.step("read", lambda: 7))
        blocker.rollback()
        upload.join()
        return ctx.state.get("cursor")

    with connection.Database.connect(os.environ["DATABASE_URL"]) as blocker:
        job = run_script(save)
    assert (job.get(timeout=1), read_evidence(job)) == (7, bytes(3 * MIB))


def test_file_is_seekable_and_a_missing_chunk_is_an_error(run_script):
    data = os.urandom(2 * MIB)
    job = run_script(lambda ctx: ctx.evidence("video", data))
    with evidence_storage.open_file(Evidence.objects.get()) as file:
        file.seek(-MIB - 2, io.SEEK_END)
        assert file.read(4) == data[MIB - 2 : MIB + 2]
    with connection.cursor() as cursor:
        cursor.execute("DELETE FROM jobs_filechunk WHERE start > 0")
    with pytest.raises(FileNotFoundError):
        read_evidence(job)


def test_lease_lost_during_an_upload_leaves_no_chunks(run_script, monkeypatch):
    write_chunk = database.write_chunk
    monkeypatch.setattr(database, "write_chunk", lambda *arguments: [write_chunk(*arguments), engine.reap_all_leases()])
    run_script(lambda ctx: ctx.evidence("video", bytes(2 * MIB)))
    assert (count_chunks(), Evidence.objects.get().stored) == (0, False)


def test_deleting_an_evidence_row_deletes_its_chunks(run_script):
    run_script(lambda ctx: ctx.evidence("page", b"x"))
    with connection.cursor() as cursor:
        cursor.execute("DELETE FROM jobs_evidence")
    assert count_chunks() == 0


def test_configured_directory_is_private_and_stays_readable_after_a_change(run_script, settings, tmp_path, monkeypatch):
    in_database = run_script(lambda ctx: ctx.evidence("page", b"one"))
    directory = tmp_path / "shared volume"
    monkeypatch.setenv("BOTPLATFORM_EVIDENCE_URL", directory.as_uri())
    settings.BOTPLATFORM_EVIDENCE_STORAGE = environment.read_evidence_storage()
    in_directory = run_script(lambda ctx: ctx.evidence("page", b"two"))

    [path] = list_files(directory)
    assert [entry.stat().st_mode & 0o777 for entry in (directory, path)] == [0o700, 0o600]
    assert read_evidence(in_database) == b"one"
    settings.BOTPLATFORM_EVIDENCE_STORAGE = None
    assert read_evidence(in_directory) == b"two"


def test_unmounted_directory_is_reported_as_not_erased(
    run_script, run_management_command, capsys, settings, tmp_path, monkeypatch
):
    directory = tmp_path / "volume"
    monkeypatch.setenv("BOTPLATFORM_EVIDENCE_URL", directory.as_uri())
    settings.BOTPLATFORM_EVIDENCE_STORAGE = environment.read_evidence_storage()
    job = run_script(lambda ctx: ctx.evidence("page", b"x"))
    unmounted = directory.rename(tmp_path / "unmounted")
    capsys.readouterr()

    with pytest.raises(SystemExit, match="1"):
        run_management_command("erase", "--job", job.id, "--json")
    assert [skipped["ids"] for skipped in json.loads(capsys.readouterr().out)["kept"]] == [[job.id]]
    with pytest.raises(BotplatformError, match="does not exist"):
        run_management_command("purge")
    unmounted.rename(directory)
    assert "Evidence files deleted: 1." in run_management_command("purge")
    assert list_files(directory) == []


def test_legacy_file_opens_and_is_erased(save_legacy_file, run_management_command, home):
    job = save_legacy_file()
    assert read_evidence(job) == b"receipt"
    assert "Evidence files deleted: 1." in run_management_command("erase", "--job", job.id)
    assert list_files(home) == []


def test_worker_moves_legacy_files_to_the_database(save_legacy_file, cluster, home):
    data = os.urandom(MIB + 1)
    job = save_legacy_file(data)
    cluster.start_worker(BOTPLATFORM_HOME=str(home))
    wait_until(lambda: not list_files(home / "evidence"))
    assert read_evidence(job) == data


def test_legacy_file_erased_from_another_machine_is_deleted_by_its_own(
    save_legacy_file, run_management_command, settings, home
):
    job = save_legacy_file()
    unknown = home / "evidence" / "00" / f"00000000-0000-7000-8000-000000000000.{'0' * 32}"
    unknown.parent.mkdir(exist_ok=True)
    unknown.write_text("a file of another database")
    settings.BOTPLATFORM_HOME = home.with_name("another")
    assert "not on this machine" in run_management_command("erase", "--job", job.id)

    settings.BOTPLATFORM_HOME = home
    run_management_command("purge")
    assert list_files(home) == [unknown]
