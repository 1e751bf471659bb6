"""Finds the child jobs that a bulk retry must skip, because an ancestor no longer expects them to run."""

from django.db.models import Case, TextChoices, TextField, Value, When

from jobs.database import functions
from jobs.models import Job


class SkipReason(TextChoices):
    OUTCOME_CONSUMED = "outcome_consumed", "its parent has already joined it and acted on its outcome"
    ANCESTOR_OUTCOME_CONSUMED = (
        "ancestor_outcome_consumed",
        "an ancestor did not succeed, and that ancestor's parent has already acted on that outcome",
    )
    ANCESTOR_CANCELLED = "ancestor_cancelled", "an ancestor was cancelled"


# A job's SkipReason, or "". The function is not called for a job that has no parent.
SKIP_REASON = Case(
    When(parent=None, then=Value("")),
    default=functions.build_skip_reason_expression(),
    output_field=TextField(),
)


def build_retry_warning(job: Job) -> str:
    """For an operator who may retry this job by its id. Empty unless a bulk retry would skip it."""
    reason = job.parent_id and Job.objects.filter(pk=job.pk).values_list(SKIP_REASON, flat=True).get()
    if not reason:
        return ""
    return (
        f"A bulk retry skips this job: {SkipReason(reason).label}. "
        "If it is retried by its id, its effects are sent, and no ancestor reacts to the new outcome."
    )
