import base64
import gc
import stat
from datetime import date

import pytest
from django.core.exceptions import ImproperlyConfigured
from django.core.files.storage import FileSystemStorage

from accounts import policy_version
from audit import redaction
from botplatform.config import environment
from jobs.models import AccountState, Evidence, Job
from jobs.retention import evidence_storage
from tests.conftest import ACCOUNT_TOKEN
from tests.support import engine

COOKIE = "session-4f9a0c77d1e2b3a4"


@pytest.fixture
def evidence_directory(settings, tmp_path):
    settings.BOTPLATFORM_EVIDENCE_STORAGE = environment.parse_evidence_url((tmp_path / "evidence").as_uri())
    return tmp_path / "evidence"


def list_files(directory):
    return [path for path in directory.rglob("*") if path.is_file()]


def expire_lease(ctx):
    engine.get_runtime().database_executor.run_call(engine.reap_all_leases)


def test_state_passes_between_jobs_of_one_account_only(run_script):
    run_script(lambda ctx: ctx.state.set("cursor", {"since": date(2027, 1, 4)}))
    assert run_script(lambda ctx: ctx.state.get("cursor")["since"].year).get() == 2027
    assert run_script(lambda ctx: ctx.state.get("cursor", "nothing"), "other").get() == "nothing"


def test_state_and_its_name_are_unreadable_and_policy_version_is_unchanged(run_script):
    original_version = policy_version.get_policy_version()
    run_script(lambda ctx: ctx.state.set("ana@example.com", COOKIE))
    row = AccountState.objects.get()
    assert COOKIE.encode() not in base64.b64decode(row.ciphertext)
    assert "ana@" not in str(vars(row))
    assert policy_version.get_policy_version() == original_version


def test_state_cookie_is_masked_in_an_error_and_unregistered_after_the_attempt(run_script):
    def raise_with_cookie(ctx):
        raise ValueError(f"refused: {ctx.state.get('session')['cookies'][0]}")

    run_script(lambda ctx: ctx.state.set("session", {"cookies": [COOKIE]}))
    gc.collect()
    assert redaction.scrub_text(COOKIE) == COOKIE
    assert run_script(raise_with_cookie).snapshot().detail == "ValueError: refused: [hidden]"


def test_setting_none_erases_state(run_script):
    run_script(lambda ctx: [ctx.state.set("cursor", 1), ctx.state.set("cursor", 2)])
    assert run_script(lambda ctx: ctx.state.get("cursor")).get() == 2
    run_script(lambda ctx: ctx.state.set("cursor", None))
    assert not AccountState.objects.exists()


def test_nothing_is_stored_after_the_lease_is_lost(run_script, evidence_directory):
    run_script(lambda ctx: [expire_lease(ctx), ctx.state.set("cursor", 1)])
    run_script(lambda ctx: [expire_lease(ctx), ctx.evidence("page", b"x")], "other")
    assert (AccountState.objects.count(), Evidence.objects.count(), list_files(evidence_directory)) == (0, 0, [])


def test_a_file_stored_while_the_lease_was_lost_is_removed(run_script, evidence_directory, monkeypatch):
    save = FileSystemStorage.save
    monkeypatch.setattr(FileSystemStorage, "save", lambda *arguments: [expire_lease(None), save(*arguments)][-1])
    run_script(lambda ctx: ctx.evidence("page", b"x"))
    assert list_files(evidence_directory) == []
    with pytest.raises(FileNotFoundError):
        evidence_storage.open_file(Evidence.objects.get())


def test_evidence_is_private_and_its_name_is_no_path(run_script, evidence_directory):
    job = run_script(lambda ctx: [ctx.evidence("../../page.html", "<p>Muñoz", "text/html") for _ in range(2)])
    row = Job.objects.get(pk=job.id).evidence.get()
    with evidence_storage.open_file(row) as file:
        assert (row.name, row.content_type, file.read().decode()) == ("../../page.html", "text/html", "<p>Muñoz")
    (path,) = list_files(evidence_directory)
    assert [stat.S_IMODE(entry.stat().st_mode) for entry in (evidence_directory, path)] == [0o700, 0o600]


def test_deleting_evidence_removes_only_those_jobs_files(run_script, evidence_directory):
    deleted_job = run_script(lambda ctx: [ctx.evidence("page", b"one"), ctx.evidence("page", b"two")])
    run_script(lambda ctx: ctx.evidence("page", b"three"))
    assert evidence_storage.delete_evidence(Evidence.objects.filter(job=deleted_job.id)).deleted_count == 2
    assert [path.read_bytes() for path in list_files(evidence_directory)] == [b"three"]
    assert Evidence.objects.count() == 1


def test_invalid_evidence_url_is_rejected_without_being_echoed(monkeypatch):
    monkeypatch.setenv("BOTPLATFORM_EVIDENCE_URL", "s3://id:hunter2@proofs")
    with pytest.raises(ImproperlyConfigured, match="s3://BUCKET/PREFIX") as raised:
        environment.read_evidence_storage()
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize(
    ("script", "message"),
    [
        (lambda ctx: ctx.evidence("video", bytes(evidence_storage.MAX_EVIDENCE_BYTES + 1)), "100 MiB"),
        (lambda ctx: ctx.evidence("page", {"a": 1}), "bytes or text"),
        (lambda ctx: ctx.evidence("page", b"", "text/html\r\nX: y"), "content type"),
        (lambda ctx: ctx.state.set("", 1), "1 to 255"),
        (lambda ctx: ctx.state.set("cursor", float("nan")), "NaN"),
    ],
)
def test_unstorable_value_sends_the_job_to_review(run_script, evidence_directory, script, message):
    snapshot = run_script(script).snapshot()
    assert (snapshot.state, snapshot.reason) == ("review", "bot_fault")
    assert message in snapshot.detail
    assert list_files(evidence_directory) == []


@pytest.mark.parametrize(
    ("content_type", "expected"),
    [("text/html", "[hidden]"), ("application/har+json", "[hidden]"), ("application/zip", ACCOUNT_TOKEN)],
)
def test_the_accounts_secret_is_hidden_in_evidence_that_is_text(run_script, evidence_directory, content_type, expected):
    redaction.register_static_secrets(["another's secret"])
    suffix = b" \xff another's secret"

    run_script(lambda ctx: ctx.evidence("page", ctx.secret("token").encode() + suffix, content_type))

    with evidence_storage.open_file(Evidence.objects.get()) as file:
        assert file.read() == expected.encode() + suffix
