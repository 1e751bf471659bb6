"""The files that bots save with ctx.evidence."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.files import File
from django.db.models import QuerySet

from botplatform.config import environment
from botplatform.pagination import iterate_pages
from jobs.database import connection
from jobs.models import Evidence
from jobs.storage import FileStore, database
from jobs.storage.directory import DirectoryStore

MAX_EVIDENCE_BYTES = 100 * 1024 * 1024
LEGACY_STORE = ""  # Release 0.1.0 recorded no store: it used the configured one, or else BOTPLATFORM_HOME/evidence.

_BATCH_SIZE = 500


@dataclass
class DeletionResult:
    deleted_count: int = 0
    missing_count: int = 0  # Legacy files that were not in this machine's directory.
    failed_job_ids: set[str] = field(default_factory=set)
    errors_by_store: dict[str, str] = field(default_factory=dict)

    def describe_errors(self) -> str:
        return "; ".join(self.errors_by_store.values())


def get_configured_store() -> FileStore | None:
    """The store that BOTPLATFORM_EVIDENCE_URL names. Without one, new files go to the database."""
    configuration = getattr(settings, "BOTPLATFORM_EVIDENCE_STORAGE", None)
    return _build_store(configuration) if configuration else None


def get_legacy_directory() -> DirectoryStore:
    return DirectoryStore(Path(settings.BOTPLATFORM_HOME) / "evidence")


def get_store(url: str) -> FileStore:
    if url == database.URL:
        return database.DatabaseStore()
    if (store := get_configured_store()) and url in (store.url, LEGACY_STORE):
        return store
    if url == LEGACY_STORE:
        return get_legacy_directory()
    return _build_store(environment.parse_evidence_url(url))


def _build_store(configuration: Any) -> FileStore:
    options = configuration["OPTIONS"]
    if configuration["BACKEND"] == environment.DIRECTORY_BACKEND:
        return DirectoryStore(Path(options["location"]))
    from jobs.storage.s3 import S3Store  # Its packages are optional.

    return S3Store(options)


def open_file(evidence: Evidence) -> File[bytes]:
    """Raises FileNotFoundError if it is in another machine's directory, or was never completely stored."""
    if not evidence.stored:
        raise FileNotFoundError(evidence.path)
    if evidence.store == LEGACY_STORE:
        try:
            return File(get_legacy_directory().open(evidence.path, evidence.size))
        except FileNotFoundError:
            evidence.refresh_from_db(fields=["store"])  # evidence_upgrade may have just moved it.
    return File(get_store(evidence.store).open(evidence.path, evidence.size))


def iterate_batches(rows: QuerySet[Evidence]) -> Iterator[list[Evidence]]:
    return iterate_pages(rows, _BATCH_SIZE)


def delete_evidence(rows: QuerySet[Evidence]) -> DeletionResult:
    """Each row is deleted after its file, so a failure can be retried. A failed file does not block the others."""
    result, get_cached_store = DeletionResult(), cache(get_store)
    legacy_directory = get_legacy_directory()
    unavailable_stores: set[str] = set()

    def delete_file(row: Evidence) -> None:
        # Whatever its store: a backup taken while a file moved to the database restores both copies.
        if is_in_legacy_directory := legacy_directory.exists(row.path):
            legacy_directory.delete(row.path)
        store = get_cached_store(row.store)
        if store.url != legacy_directory.url or row.store != LEGACY_STORE:
            store.delete(row.path)
        elif not is_in_legacy_directory:
            result.missing_count += 1  # evidence_upgrade deletes it on the machine that has it.
            return
        result.deleted_count += 1

    for batch in iterate_batches(rows):
        deleted_pks = []
        for row in batch:
            try:
                if row.store not in unavailable_stores:
                    delete_file(row)
                    deleted_pks.append(row.pk)
                    continue
            except connection.CONNECTION_ERRORS:
                raise
            except Exception as error:  # Each store has errors of its own.
                result.errors_by_store.setdefault(row.store, str(error).rstrip("."))
                if not isinstance(error, OSError):
                    unavailable_stores.add(row.store)  # Otherwise each of its files would wait for the same timeout.
            result.failed_job_ids.add(str(row.job_id))
        Evidence.objects.filter(pk__in=deleted_pks).delete()
    return result
