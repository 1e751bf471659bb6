"""Resumes a suspended job when its signal arrives or its children end.

An attempt checks for its signal or children in one transaction and suspends in another. An event between the two sets
`resume_requested` on the job's row, and a sweep resumes the job once it is suspended.

When a child ends, only the child's row is written, so a worker's batch never waits for the parent's row lock. A sweep
notifies the parent.
"""

from collections.abc import Collection

from django.db.models import Exists, F, OuterRef, QuerySet

from botplatform.sdk.states import State
from jobs.lifecycle import transitions
from jobs.lifecycle.transitions import Transition
from jobs.models import Job, Reason, Spawn

_RESUMABLE_REASONS = (Reason.AWAITING_SIGNAL, Reason.AWAITING_CHILDREN)


def resume_jobs(jobs: Collection[Job], actor: str) -> None:
    """The caller must hold the row locks. A spurious resumption is harmless: the job checks and suspends again."""
    if running_ids := [job.pk for job in jobs if job.state == State.RUNNING]:
        Job.objects.filter(pk__in=running_ids).update(resume_requested=True)
    suspended_jobs = [
        job for job in jobs if job.state == State.WAITING and job.reason in _RESUMABLE_REASONS and not job.offer_token
    ]
    if suspended_jobs:
        transitions.apply_transitions(dict.fromkeys(suspended_jobs, Transition(State.QUEUED)), actor)


def process_resume_requests(jobs: QuerySet[Job]) -> None:
    jobs.update(resume_requested=False)
    resume_jobs(list(jobs.defer("payload")), "dispatcher")


def notify_parents(children: QuerySet[Job]) -> None:
    """The caller must hold the row locks of these ended jobs and of their parents."""
    children.update(reported_end=F("ended_at"))
    spawns = Spawn.objects.filter(child_id__in=list(children.values_list("pk", flat=True)), awaited=True)
    if parent_ids := set(spawns.values_list("job_id", flat=True)):
        spawns.update(awaited=False)
        has_awaited_child = Exists(Spawn.objects.filter(job=OuterRef("pk"), awaited=True))
        resume_jobs(
            list(Job.objects.filter(pk__in=parent_ids).exclude(has_awaited_child).defer("payload")), "dispatcher"
        )
