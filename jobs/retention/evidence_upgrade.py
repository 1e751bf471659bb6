"""Upgrades evidence that release 0.1.0 stored. A migration cannot: each machine has a directory of its own.

Every step is idempotent, and safe to run in several processes at once.
"""

import re
import threading
import uuid
from contextlib import suppress
from itertools import batched
from pathlib import Path
from typing import Any

from django.db import IntegrityError

from botplatform.sdk.errors import BotplatformError
from jobs.database import connection
from jobs.models import Evidence, Job
from jobs.retention import evidence_storage
from jobs.storage import database

_FILE_NAME = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\.[0-9a-f]{32}")  # The job's id, then a random part.
_BATCH_SIZE = 500


def start_upgrade() -> None:
    """Runs the upgrade in a background thread, so that it does not delay worker startup."""
    threading.Thread(target=_run_in_background, name="evidence_upgrade", daemon=True).start()


def _run_in_background() -> None:
    try:
        upgrade_evidence()
    except Exception as error:  # The next start, or `botplatform purge`, continues it.
        connection.log_failure("upgrade_evidence", error)
    finally:
        connection.close_connection()


def upgrade_evidence() -> None:
    try:
        _import_legacy_directory()
        _make_legacy_objects_private()
    except OSError as error:
        raise BotplatformError(f"Cannot upgrade the evidence of release 0.1.0: {error}.") from error


def _import_legacy_directory() -> None:
    """Move files to the database, and delete those of purged jobs. A file of an unknown job is skipped."""
    directory = evidence_storage.get_legacy_directory().directory
    files = (file for file in directory.glob("*/*") if _FILE_NAME.fullmatch(file.name))
    for batch in batched(files, _BATCH_SIZE, strict=False):
        purged_jobs = Job.objects.filter(pk__in=[file.stem for file in batch], purged_at__isnull=False)
        purged_ids = set(purged_jobs.values_list("pk", flat=True))
        for file in batch:
            if uuid.UUID(file.stem) in purged_ids or _copy_to_database(file, str(file.relative_to(directory))):
                file.unlink(missing_ok=True)


def _copy_to_database(file: Path, path: str) -> bool:
    """Whether the database now has the complete file."""
    rows = Evidence.objects.filter(path=path, stored=True)
    # Another process may move the file, or purge its row, at any point.
    with suppress(FileNotFoundError, IntegrityError):
        if rows.filter(store=evidence_storage.LEGACY_STORE).exists():
            with file.open("rb") as content:
                database.DatabaseStore().save(path, content)
            rows.update(store=database.URL)
    return rows.filter(store=database.URL).exists()


def _make_legacy_objects_private() -> None:
    """Release 0.1.0 applied the host project's ACL and grants to each S3 object."""
    store: Any = evidence_storage.get_configured_store()
    if not (store and store.url.startswith("s3:") and store.has_public_host_settings):
        return
    for batch in evidence_storage.iterate_batches(Evidence.objects.filter(store=evidence_storage.LEGACY_STORE)):
        private_pks = [row.pk for row in batch if store.make_private(row.path)]
        Evidence.objects.filter(pk__in=private_pks).update(store=store.url)
