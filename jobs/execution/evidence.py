"""ctx.evidence. Writes are fenced on the lease, and an attempt that loses it leaves no file."""

import hashlib
import io
import re
import uuid

from django.db import IntegrityError

from audit import redaction
from botplatform.sdk import serialization
from botplatform.sdk.errors import BotFault
from jobs.database import connection
from jobs.execution.attempt import RunningAttempt
from jobs.execution.evidence_redaction import redact_content
from jobs.execution.lease import LeaseLost
from jobs.models import Evidence
from jobs.retention import evidence_storage
from jobs.storage import FileStore, database

MAX_EVIDENCE_FILES = 1000
MAX_INLINE_BYTES = 256 * 1024  # Up to this size, a file is written in the transaction that inserts its row.

_CONTENT_TYPE = re.compile(r"[\w.+-]{1,100}/[\w.+-]{1,100}(;[ -~]{1,100})?", re.ASCII)


def save_evidence(attempt: RunningAttempt, name: str, data: bytes | str, content_type: str) -> None:
    content = _validate_and_encode(name, data, content_type)
    # A str has just been encoded as UTF-8, whatever `content_type` declares.
    content = _redact_secrets(attempt, content, "text/plain" if isinstance(data, str) else content_type)
    job_id = attempt.lease.job_id
    path = f"{job_id[-2:]}/{job_id}.{uuid.uuid4().hex}"
    identity = {"job_id": job_id, "name": name, "sha256": hashlib.sha256(content).hexdigest()}
    configured_store = evidence_storage.get_configured_store()
    store = configured_store or database.DatabaseStore(attempt.runtime.file_writer.run_call)
    is_inline = not configured_store and len(content) <= MAX_INLINE_BYTES

    def insert_row() -> bool:
        """Returns whether the content is still to be written."""
        if Evidence.objects.filter(**identity, stored=True).exists():  # A replay.
            return False
        if Evidence.objects.filter(job_id=job_id).count() >= MAX_EVIDENCE_FILES:
            raise BotFault(
                f"ctx.evidence: a job can store at most {MAX_EVIDENCE_FILES:,} files. Split the work into several jobs."
            )
        attributes = {"attempt": attempt.job.execution_count, "content_type": content_type, "size": len(content)}
        Evidence.objects.get_or_create(
            path=path, defaults=identity | attributes | {"store": store.url, "stored": is_inline}
        )
        if is_inline:
            database.write_chunk(path, 0, content)
        return not is_inline

    if attempt.run_fenced(insert_row):
        try:
            _write_file(attempt, store, path, content)
        finally:
            attempt.runtime.file_writer.run_call(connection.close_connection)


def _write_file(attempt: RunningAttempt, store: FileStore, path: str, content: bytes) -> None:
    try:
        store.save(path, io.BytesIO(content))
    except IntegrityError:  # The row was purged, which happens only after the lease is lost.
        attempt.run_fenced(lambda: None)
        raise
    try:
        attempt.run_fenced(lambda: Evidence.objects.filter(path=path).update(stored=True))
    except LeaseLost:
        store.delete(path)  # The job may have been erased meanwhile, and its row with it.
        raise


def _redact_secrets(attempt: RunningAttempt, content: bytes, content_type: str) -> bytes:
    """Operators who cannot read secrets can read evidence."""
    # The bot may still hold a secret that was replaced during the attempt.
    secrets = [*attempt.first_policy.secrets.values(), *attempt.policy.secrets.values()]
    state_secrets = getattr(attempt, "scoped_secrets", None)  # Unset until the bot uses ctx.state.
    scrub = redaction.build_account_scrubber(attempt.job.account_id, secrets, state_secrets)
    return redact_content(content, content_type, scrub)


def _validate_and_encode(name: str, data: bytes | str, content_type: str) -> bytes:
    serialization.validate_name(name, "evidence", BotFault)
    if not isinstance(content_type, str) or not _CONTENT_TYPE.fullmatch(content_type):
        raise BotFault('ctx.evidence: content_type must be a content type such as "image/png".')
    if not isinstance(data, bytes | bytearray | str):
        raise BotFault(
            f"ctx.evidence: data must be bytes or text, got {type(data).__name__}. For a file, pass its content."
        )
    content = data.encode(errors="backslashreplace") if isinstance(data, str) else bytes(data)
    if len(content) > evidence_storage.MAX_EVIDENCE_BYTES:
        raise BotFault(
            f"Evidence {name} is {len(content):,} bytes, "
            f"and the limit is {evidence_storage.MAX_EVIDENCE_BYTES:,} (100 MiB)."
        )
    return content
