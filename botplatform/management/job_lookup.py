"""Finds the job that a command's ID argument names."""

import shlex
from contextlib import suppress
from uuid import UUID

from botplatform.sdk.errors import BotplatformError, JobNotFound
from botplatform.sdk.serialization import to_storable_text
from jobs.lifecycle import operations
from jobs.models import Job
from jobs.queries.job_filter import JobFilter


def load_job(job_id: str) -> Job:
    jobs = Job.objects.select_related("account__customer", "account__service")
    if not (job := jobs.filter(pk=operations.parse_job_id(job_id)).first()):
        raise operations.build_not_found_error(job_id)
    return job


def find_job(id_or_key: str) -> Job:
    """For read-only commands. A key may later match a second job, so a command that changes a job requires its id."""
    with suppress(JobNotFound):
        return load_job(id_or_key)
    search = to_storable_text(id_or_key)
    job_ids = _search_job_ids(search)
    if len(job_ids) > 1:
        list_command = f"botplatform job list --search {shlex.quote(search)}"
        raise BotplatformError(f"Several jobs match {search[:100]!r}. `{list_command}` shows their ids.")
    return load_job(str(job_ids[0]) if job_ids else id_or_key)


def reject_job_key(job_id: str) -> None:
    """Raise a specific error if `job_id` is a key. `job show` accepts keys, so "There is no job" would mislead."""
    with suppress(JobNotFound):
        operations.parse_job_id(job_id)
        return
    if job_ids := _search_job_ids(to_storable_text(job_id)):
        hint = f"Use {job_ids[0]}." if len(job_ids) == 1 else "`botplatform job list --search` shows the ids."
        raise JobNotFound(f"This command takes a job's id, since {job_id[:100]!r} may match several jobs. {hint}")


def _search_job_ids(search: str) -> list[UUID]:
    """At most two ids, which is enough to detect an ambiguous `search`."""
    return list(JobFilter(search=search).select_jobs().values_list("pk", flat=True)[:2]) if search.strip() else []
