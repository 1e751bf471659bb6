"""Against moto on loopback, in a host project whose AWS_ settings are meant for public media files."""

import json
import os

import boto3
import httpx
import pytest
from moto.moto_server.werkzeug_app import create_backend_app
from werkzeug import Request, Response

from botplatform import BotplatformError
from botplatform.config import environment
from jobs.models import Evidence
from jobs.retention import evidence_storage, purge
from tests.support.wsgi import serve_application

ALL_USERS = "uri=http://acs.amazonaws.com/groups/global/AllUsers"


class Bucket:
    """Requests that `deny` matches get the error that AWS documents, since moto enforces no such rules."""

    def __init__(self):
        self.name = f"proofs-{os.urandom(4).hex()}"
        self.deny = lambda request: None
        self._moto = create_backend_app("s3")

    def __call__(self, environ, start_response):
        if code := self.deny(Request(environ)):
            body = f"<Error><Code>{code}</Code><Message>Denied</Message></Error>"
            return Response(body, 403 if code == "AccessDenied" else 400)(environ, start_response)
        return self._moto(environ, start_response)

    def enable_versioning(self):
        self.client.put_bucket_versioning(Bucket=self.name, VersioningConfiguration={"Status": "Enabled"})

    def list_versions(self):
        listing = self.client.list_object_versions(Bucket=self.name)
        return listing.get("Versions", []) + listing.get("DeleteMarkers", [])

    def is_public(self, key):
        return httpx.get(f"{self.url}/{self.name}/{key}", trust_env=False).status_code == 200


@pytest.fixture
def bucket(settings, monkeypatch, tmp_path):
    bucket = Bucket()
    with serve_application(bucket) as bucket.url:
        for name in [name for name in os.environ if name.startswith("AWS_") or name.lower().endswith("_proxy")]:
            monkeypatch.delenv(name)
        variables = {
            "AWS_ENDPOINT_URL": bucket.url,
            "AWS_ACCESS_KEY_ID": "testing",
            "AWS_SECRET_ACCESS_KEY": "testing",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": str(tmp_path / "none"),
            "AWS_SHARED_CREDENTIALS_FILE": str(tmp_path / "none"),
            "BOTPLATFORM_EVIDENCE_URL": f"s3://{bucket.name}/bots",
        }
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        settings.BOTPLATFORM_HOME = tmp_path
        settings.BOTPLATFORM_EVIDENCE_STORAGE = environment.read_evidence_storage()
        bucket.client = boto3.Session().client("s3")
        bucket.client.create_bucket(Bucket=bucket.name)
        yield bucket


@pytest.fixture
def save_evidence(run_script, bucket):
    def save_page():
        job = run_script(lambda ctx: ctx.evidence("page.html", "<p>", "text/html"))
        assert job.state == "succeeded"
        return job, f"bots/{Evidence.objects.get(job=job.id).path}"

    return save_page


@pytest.fixture
def erase_unsuccessfully(run_management_command, capsys):
    def erase_job(job):
        capsys.readouterr()
        with pytest.raises(SystemExit, match="1"):
            run_management_command("erase", "--job", job.id, "--json")
        report = json.loads(capsys.readouterr().out)
        assert (report["files"], [skipped["ids"] for skipped in report["kept"]]) == (0, [[job.id]])
        return report["kept"][0]["why"]

    return erase_job


@pytest.mark.parametrize(
    "host_settings",
    [
        {"AWS_DEFAULT_ACL": "public-read"},
        {"AWS_S3_OBJECT_PARAMETERS": {"ACL": "public-read", "CacheControl": "public, max-age=86400"}},
        {"AWS_S3_OBJECT_PARAMETERS": {"GrantRead": ALL_USERS, "Tagging": "public=yes"}, "AWS_LOCATION": "media"},
        {"AWS_DEFAULT_ACL": "public-read", "AWS_S3_CUSTOM_DOMAIN": "cdn.example", "AWS_QUERYSTRING_AUTH": False},
    ],
)
def test_object_is_private_whatever_the_host_settings(bucket, save_evidence, settings, admin_client, host_settings):
    for name, value in host_settings.items():
        setattr(settings, name, value)
    job, key = save_evidence()

    assert not bucket.is_public(key)
    assert bucket.client.head_object(Bucket=bucket.name, Key=key)["CacheControl"] == "private, no-store"
    assert bucket.client.get_object_tagging(Bucket=bucket.name, Key=key)["TagSet"] == []
    response = admin_client.get(f"/admin/jobs/job/{job.id}/evidence/{Evidence.objects.get().pk}/")
    assert (response.getvalue(), response["Content-Length"]) == (b"<p>", "3")


def test_bucket_with_acls_disabled_accepts_the_object_with_its_encryption(bucket, save_evidence, settings):
    settings.AWS_DEFAULT_ACL = "public-read"
    settings.AWS_S3_OBJECT_PARAMETERS = {"ServerSideEncryption": "aws:kms", "SSEKMSKeyId": "alias/proofs"}
    bucket.deny = lambda request: "x-amz-acl" in request.headers and "AccessControlListNotSupported"
    _, key = save_evidence()
    assert bucket.client.head_object(Bucket=bucket.name, Key=key)["SSEKMSKeyId"] == "alias/proofs"


def test_public_object_of_the_first_release_becomes_private(bucket, save_evidence, settings, run_management_command):
    settings.AWS_DEFAULT_ACL = "public-read"
    _, key = save_evidence()
    bucket.client.put_object_acl(Bucket=bucket.name, Key=key, ACL="public-read")
    Evidence.objects.update(store="")
    assert bucket.is_public(key)

    run_management_command("purge")

    assert not bucket.is_public(key)
    with evidence_storage.open_file(Evidence.objects.get()) as file:
        assert file.read() == b"<p>"


@pytest.mark.parametrize("is_legacy", [False, True])
def test_erase_deletes_every_version_of_only_that_object(bucket, save_evidence, run_management_command, is_legacy):
    bucket.enable_versioning()
    job, key = save_evidence()
    if is_legacy:
        Evidence.objects.update(store="")
    bucket.client.delete_object(Bucket=bucket.name, Key=key)
    for other_key in (key, f"{key}.other"):
        bucket.client.put_object(Bucket=bucket.name, Key=other_key, Body=b"<p>")

    assert "Evidence files deleted: 1." in run_management_command("erase", "--job", job.id)
    assert [version["Key"] for version in bucket.list_versions()] == [f"{key}.other"]


def test_erase_finds_the_bucket_without_the_setting(bucket, save_evidence, run_management_command, settings):
    job, _ = save_evidence()
    settings.BOTPLATFORM_EVIDENCE_STORAGE = None
    run_management_command("erase", "--job", job.id)
    assert bucket.list_versions() == []


def test_locked_object_is_reported_and_blocks_no_other(
    bucket, save_evidence, erase_unsuccessfully, run_management_command
):
    bucket.enable_versioning()
    bucket.client.put_object_lock_configuration(
        Bucket=bucket.name, ObjectLockConfiguration={"ObjectLockEnabled": "Enabled"}
    )
    (locked_job, key), (other_job, _) = save_evidence(), save_evidence()
    bucket.client.put_object_legal_hold(Bucket=bucket.name, Key=key, LegalHold={"Status": "ON"})

    assert "AccessDenied" in erase_unsuccessfully(locked_job)
    assert "Evidence files deleted: 1." in run_management_command("erase", "--job", other_job.id)
    with pytest.raises(BotplatformError, match=locked_job.id):
        run_management_command("purge")
    assert [version["Key"] for version in bucket.list_versions()] == [key]

    bucket.client.put_object_legal_hold(Bucket=bucket.name, Key=key, LegalHold={"Status": "OFF"})
    assert "Evidence files deleted: 1." in run_management_command("purge")
    assert bucket.list_versions() == []


@pytest.mark.parametrize("denied_parameter", ["versions", "versionId"])
def test_missing_permission_is_reported(bucket, save_evidence, erase_unsuccessfully, denied_parameter):
    bucket.enable_versioning()
    job, _ = save_evidence()
    bucket.deny = lambda request: denied_parameter in request.args and "AccessDenied"
    assert "AccessDenied" in erase_unsuccessfully(job)


def test_unversioned_bucket_needs_no_permission_to_list_versions(bucket, save_evidence, run_management_command):
    job, _ = save_evidence()
    bucket.deny = lambda request: "versions" in request.args and "AccessDenied"
    assert "Evidence files deleted: 1." in run_management_command("erase", "--job", job.id)
    assert bucket.client.list_objects_v2(Bucket=bucket.name)["KeyCount"] == 0


def test_dispatcher_does_not_retry_a_failed_deletion_in_every_pass(bucket, save_evidence, erase_unsuccessfully):
    job, _ = save_evidence()
    deletions = []
    bucket.deny = lambda request: request.method == "DELETE" and (deletions.append(request.path) or "AccessDenied")
    erase_unsuccessfully(job)
    with pytest.raises(BotplatformError, match="AccessDenied"):
        purge.run_periodic_purge()
    purge.run_periodic_purge()
    assert len(deletions) == 2
