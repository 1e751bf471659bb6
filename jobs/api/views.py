"""The HTTP API's endpoints. Their docstrings are published in the OpenAPI document."""

from collections.abc import Iterable
from dataclasses import asdict
from functools import reduce
from operator import or_
from typing import Annotated, Any
from uuid import UUID

from django.db.models import Q
from django.http import HttpRequest
from ninja import NinjaAPI, Path, Query, Status
from ninja.errors import HttpError

from accounts import api_tokens
from accounts.models import Account, Token
from botplatform.sdk import http_protocol, results
from botplatform.sdk.errors import JobNotFound, UnknownBot
from botplatform.sdk.job_handle import JobSnapshot
from botplatform.sdk.states import TERMINAL_STATES, State
from jobs.api import authentication, long_polling, schemas
from jobs.job_handle import LocalJob
from jobs.lifecycle import enqueue, job_signals, operations
from jobs.models import Job
from jobs.queries.blocking_reasons import BlockingReasons
from jobs.queries.job_filter import build_state_condition
from jobs.queries.newest_version import find_newest_definition
from jobs.queries.result_redaction import ResultRedactor

api = NinjaAPI(
    title="botplatform",
    version="1",
    urls_namespace="botplatform-api",
    docs_url=None,  # That page would run a third-party script on the origin that has the console's cookies.
    auth=authentication.Bearer(),
    parser=authentication.StrictJsonParser(),
)

_SUMMARY_FIELDS = ("bot", "account__name", "key", "state", "reason", "created_at", "ended_at", "ready", "offer_token")

# Written as the predicates of the partial indexes, so that the planner can use those indexes.
_ENDED_JOBS = Q(ended_at__isnull=False, purged_at=None) | Q(purged_at__isnull=False)
_ALL_JOBS = reduce(or_, (build_state_condition(state) for state in State if state not in TERMINAL_STATES), _ENDED_JOBS)

JobId = Annotated[str, Path(format="uuid")]


def _build_response_schemas(success_schemas: dict[int, Any], *error_statuses: int) -> dict[int, Any]:
    return success_schemas | dict.fromkeys((400, 401, 411, 413, 422, 503, *error_statuses), schemas.Problem)


@api.post(
    "/jobs",
    operation_id="submit",
    response=_build_response_schemas({201: schemas.SubmittedJob, 200: schemas.SubmittedJob}, 403, 409),
)
def submit(request: HttpRequest, body: schemas.Submission) -> Status[Any]:
    """201 for a new job; 200, with the existing job, for a key that was used before."""
    ((job_id, created),) = _submit_jobs(request, body.bot, [body])
    return Status(201 if created else 200, _build_job_detail(_get_job(request, job_id)) | {"created": created})


@api.post(
    "/jobs/batch",
    operation_id="submit_many",
    response=_build_response_schemas({201: schemas.Receipts, 200: schemas.Receipts}, 403, 409),
)
def submit_many(request: HttpRequest, body: schemas.Batch) -> Status[Any]:
    """Accepts all of the jobs or none. 201 if any is new."""
    accepted_jobs = _submit_jobs(request, body.bot, body.jobs)
    return Status(
        201 if any(job.created for job in accepted_jobs) else 200, {"jobs": [job._asdict() for job in accepted_jobs]}
    )


@api.get("/jobs", operation_id="list_jobs", response=_build_response_schemas({200: schemas.Page}))
def list_jobs(
    request: HttpRequest,
    state: State | None = None,
    bot: schemas.Text | None = None,
    account: schemas.Text | None = None,
    before: UUID | None = None,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
) -> dict[str, Any]:
    """Newest first. Jobs that are submitted during pagination do not shift the pages."""
    authentication.check_query_parameters(request, "state", "bot", "account", "before", "limit")
    accounts = Account.objects.filter(customer=_get_token(request).customer_id)
    account_ids = list((accounts.filter(name=account) if account else accounts).values_list("pk", flat=True))
    # Literal ids instead of a join, so that the planner can estimate the accounts' selectivity.
    queryset = Job.objects.filter(build_state_condition(state) if state else _ALL_JOBS, account__in=account_ids)
    if state == State.SUCCEEDED:
        queryset = queryset.filter(_ENDED_JOBS)
    if bot is not None:
        queryset = queryset.filter(bot=bot)
    if before is not None:
        queryset = queryset.filter(pk__lt=before)
    jobs = list(queryset.select_related("account").only(*_SUMMARY_FIELDS).order_by("-pk")[: limit + 1])
    reasons = BlockingReasons()
    return {
        "jobs": [_build_job_summary(job) | {"reason": reasons.get_job_reason(job)} for job in jobs[:limit]],
        "next": jobs[limit - 1].pk if len(jobs) > limit else None,
    }


@api.get(
    "/jobs/{id}",
    operation_id="read_job",
    response=_build_response_schemas({200: schemas.JobWithMetadata}, 404),
    exclude_unset=True,
)
def read_job(
    request: HttpRequest,
    id: JobId,
    wait: Annotated[float, Query(ge=0, allow_inf_nan=False)] = 0,
    metadata: bool = False,
) -> dict[str, Any]:
    """With `wait`, responds as soon as the job has ended or is in review, and within that many seconds (25 at most)."""
    authentication.check_query_parameters(request, "wait", "metadata")
    job, snapshot = _get_job(request, id), None
    if wait:
        with long_polling.acquire_long_poll_slot(request) as release_connection:
            if release_connection:
                snapshot = LocalJob[Any](str(job.pk)).wait(
                    min(wait, http_protocol.MAX_WAIT_SECONDS), release_connection
                )
    return _build_job_detail(job, snapshot, include_metadata=metadata)


@api.post(
    "/jobs/{id}/cancel", operation_id="cancel_job", response=_build_response_schemas({200: schemas.CancelledJob}, 404)
)
def cancel_job(request: HttpRequest, id: JobId) -> dict[str, Any]:
    """A running job stops before its next step or effect."""
    job = _get_job(request, id)
    accepted = operations.cancel_job(job.pk, actor=api_tokens.get_token_actor(_get_token(request)))
    return _build_job_detail(job) | {"accepted": accepted}


@api.post(
    "/jobs/{id}/signals/{path:name}",
    operation_id="signal_job",
    response=_build_response_schemas({200: schemas.JobDetail}, 404, 409),
    openapi_extra={"requestBody": {"content": {"application/json": {"schema": {}}}}},
)
def signal_job(request: HttpRequest, id: JobId, name: str) -> dict[str, Any]:
    """The body, any JSON, is what the job's `ctx.wait_for(name)` returns. Sending the same again changes nothing."""
    job = _get_job(request, id)
    try:
        data = api.parser.parse_body(request) if request.body else None
    except ValueError as error:
        raise HttpError(400, "") from error
    job_signals.send_signal(job.pk, name, data, actor=api_tokens.get_token_actor(_get_token(request)))
    return _build_job_detail(job)


def _get_token(request: HttpRequest) -> Token:
    return request.auth  # type: ignore[attr-defined]


def _submit_jobs(request: HttpRequest, bot: str, jobs: Iterable[schemas.Work]) -> list[enqueue.AcceptedJob]:
    try:
        definition = find_newest_definition(bot)
    except UnknownBot:  # Its message suggests other bots, which may be other customers'.
        raise UnknownBot(f"There is no bot named {bot!r}.") from None
    token = _get_token(request)
    requests = [{name: getattr(job, name) for name in schemas.Work.model_fields} for job in jobs]
    return enqueue.enqueue_jobs(definition, requests, api_tokens.get_token_actor(token), [token.customer_id])


def _get_job(request: HttpRequest, job_id: str) -> Job:
    customer_jobs = Job.objects.filter(account__customer=_get_token(request).customer_id)
    try:
        return customer_jobs.select_related("account").only(*_SUMMARY_FIELDS).get(pk=operations.parse_job_id(job_id))
    except Job.DoesNotExist, JobNotFound:
        raise JobNotFound(f"There is no job {job_id[:100]!r}.") from None


def _build_job_summary(job: Job) -> dict[str, Any]:
    field_names = ("id", "bot", "key", "state", "created_at", "ended_at")
    return {name: getattr(job, name) for name in field_names} | {"account": job.account.name}


def _build_job_detail(
    job: Job, snapshot: JobSnapshot | None = None, *, include_metadata: bool = False
) -> dict[str, Any]:
    snapshot = snapshot or LocalJob[Any](str(job.pk)).snapshot()
    if snapshot.state != job.state:
        job.refresh_from_db(fields=["ended_at"])
    detail = _build_job_summary(job) | asdict(snapshot)
    del detail["result_metadata"]
    if snapshot.result is not None:
        detail["result"] = ResultRedactor([job.account_id]).redact_value(job.account_id, snapshot.result)
    if include_metadata:
        # Metadata that holds a masked value no longer matches the result, and is withheld.
        detail["result_metadata"] = results.get_public_metadata(detail["result"], snapshot.result_metadata)
    return detail
