"""Erases the data of a job or a customer immediately, and reports what was skipped."""

from dataclasses import dataclass, field

from django.db.models import Count, Exists, OuterRef, QuerySet
from django.db.models.functions import Now

from accounts import policy_version
from accounts.models import Authorization, Customer, Secret
from audit import events
from botplatform.sdk.states import TERMINAL_STATES, State
from jobs.database import connection
from jobs.lifecycle import operations
from jobs.models import AccountState, Job, OAuthTokens, Schedule, ScheduleRun, Spawn
from jobs.retention import evidence_storage, purge

MAX_REPORTED_IDS = 20


@dataclass
class SkippedJobs:
    why: str
    count: int
    ids: list[str]


@dataclass
class ErasureReport:
    """The field names, here and in SkippedJobs, are the JSON keys of `erase --json`."""

    erased: int = 0
    files: int = 0
    kept: list[SkippedJobs] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def erase_job(job_id: object, *, actor: str, note: str = "") -> ErasureReport:
    """Also erases the job's descendants, whose payloads derive from its data."""
    with operations.lock_job(job_id) as job:
        job_ids = [job.pk]
    child_ids = list(job_ids)
    while child_ids:
        child_ids = list(Spawn.objects.filter(job__in=child_ids).values_list("child", flat=True))
        job_ids += child_ids

    report = ErasureReport()
    for member_id in job_ids:
        with operations.lock_job(member_id) as locked_job:
            parent = (
                Job.objects.filter(pk=locked_job.parent_id, ended_at__isnull=False) if locked_job.parent_id else None
            )
            if parent is None or parent.select_for_update(no_key=True).exists():
                report.erased += purge.purge_locked_jobs([str(member_id)], actor, "job.erased", note)
    if job.parent_id and Job.objects.filter(pk=job.parent_id, purged_at=None).exists():
        report.notes.append(f"The parent job was not erased: run `botplatform erase --job {job.parent_id}`.")
    if AccountState.objects.filter(account=job.account_id).exists():
        report.notes.append("ctx.state belongs to the account, and stays: `botplatform erase --customer` erases it.")
    return _complete_report(report, Job.objects.filter(pk__in=job_ids))


def erase_customer(customer: Customer, *, actor: str, note: str = "") -> ErasureReport:
    report = ErasureReport()
    _erase_account_data(customer, report, actor, note)
    # Any authorization may once have listed one of its accounts.
    has_jobs = Exists(purge.RETAINED_JOBS.filter(authorization=OuterRef("pk")))
    for authorization_id, now in Authorization.objects.filter(has_jobs).values_list("pk", Now()):
        report.erased += sum(purge.purge_ended_jobs(authorization_id, now, actor, "job.erased", note, customer.pk))
    if Secret.objects.filter(account__customer=customer).exists():
        report.notes.append("Its accounts' secrets stay: `botplatform secret remove` erases one.")
    if customer.accounts.exclude(config={}).exists():
        report.notes.append("Its accounts' config stays: change it in platform.toml and apply that.")
    return _complete_report(report, Job.objects.filter(account__customer=customer))


@connection.open_transaction()
def _erase_account_data(customer: Customer, report: ErasureReport, actor: str, note: str) -> None:
    policy_version.lock_policy()
    AccountState.objects.filter(account__customer=customer).delete()
    # A rotated refresh token stays: it is the account's secret now, and the one that was set is no longer valid.
    OAuthTokens.objects.filter(secret__account__customer=customer).update(access="")
    Customer.objects.filter(pk=customer.pk).update(pause_reason="")
    customer.accounts.update(pause_reason="", block_reason="")
    ScheduleRun.objects.filter(schedule__account__customer=customer).update(detail="")
    schedules = Schedule.objects.filter(account__customer=customer).exclude(payload={})
    names = sorted(schedules.values_list("name", flat=True))
    schedules.update(payload={}, paused=True)  # Otherwise it would run with an empty payload.
    for name in names:
        events.record_event(actor, "schedule.paused", subject=f"schedule {name}", customer_id=customer.pk, note=note)
        report.notes.append(f"Schedule {name} is paused and its payload erased. Remove it from platform.toml too.")
    events.record_event(actor, "customer.erased", subject=f"customer {customer}", customer_id=customer.pk, note=note)


def _complete_report(report: ErasureReport, jobs: QuerySet[Job]) -> ErasureReport:
    _delete_evidence(report, jobs)
    remaining_jobs = jobs.filter(purged_at=None)
    for state, count in remaining_jobs.values_list("state").annotate(Count("pk")).order_by("state"):
        ids = remaining_jobs.filter(state=state).values_list("pk", flat=True)[:MAX_REPORTED_IDS]
        report.kept.append(SkippedJobs(_describe_skip_reason(state), count, [str(pk) for pk in ids]))
    return report


def _delete_evidence(report: ErasureReport, jobs: QuerySet[Job]) -> None:
    result = evidence_storage.delete_evidence(purge.PURGED_EVIDENCE.filter(job__in=jobs))
    report.files = result.deleted_count
    if job_ids := sorted(result.failed_job_ids):
        reason = f"with evidence files that could not be deleted: {result.describe_errors()}. Then erase again"
        report.kept.append(SkippedJobs(reason, len(job_ids), job_ids[:MAX_REPORTED_IDS]))
    if result.missing_count:
        report.notes.append(
            f"Evidence files of release 0.1.0 that are not on this machine: {result.missing_count:,}. A machine that "
            "still has them deletes them when it starts a worker or runs `botplatform purge`."
        )


def _describe_skip_reason(state: str) -> str:
    if state == State.REVIEW:
        return "in review: resolve with `botplatform job resolve`, then erase again"
    if state in TERMINAL_STATES:
        return f"{state}, but needed by an unfinished parent, or locked: erase again later"
    return f"still {state}: wait, or `botplatform job cancel`, then erase again"
