"""Creates jobs. Every submission is validated, authorized and deduplicated here."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from functools import cache
from operator import attrgetter
from typing import Any, NamedTuple

from django.db import transaction

from accounts import policy
from accounts.models import Account, Authorization
from accounts.policy_cache import policy_cache
from audit import events
from botplatform.sdk import serialization
from botplatform.sdk.batching import iterate_batches
from botplatform.sdk.codec import traversal
from botplatform.sdk.errors import BotplatformError, InvalidPayload, KeyConflict, NotAuthorized
from botplatform.sdk.registry import BotDefinition
from jobs.database import connection, functions, notifications
from jobs.lifecycle import payload_digests
from jobs.lifecycle.validation import ValidatedRequest, validate_request
from jobs.models import IdempotencyKey
from jobs.models.job import compute_key_digest

_MAX_CHUNK_ROWS = 2000
_MAX_CHUNK_CHARACTERS = 8_000_000

type _Policies = dict[str, policy.AccountPolicy]  # By account name.


class AcceptedJob(NamedTuple):
    id: str
    created: bool


class CheckedRequest(NamedTuple):
    key_digest: str
    payload_digest: str
    is_stored: bool


class _AuthorizedJob(NamedTuple):
    request: ValidatedRequest
    account: Account
    authorization: Authorization
    key_digest: str


class _StalePolicy(Exception):
    """The policy version has changed, or may have, since the cached policies were loaded."""


def enqueue_jobs(
    bot: BotDefinition, requests: Iterable[Mapping[str, Any]], actor: str = "", customers: Collection[int] | None = None
) -> list[AcceptedJob]:
    """Accept all of the requests or none, in the caller's transaction if there is one.

    An error's `index` is that of the request that caused it. If `customers` is given, the accounts of any other
    customer are treated as unknown.
    """
    raw_requests = list(requests)
    validated_requests: list[ValidatedRequest] = []

    def submit_requests() -> list[AcceptedJob]:
        # A retry after a lost response reuses the job ids, so a job that was committed still counts as created.
        if not validated_requests:
            validated_requests.extend(_validate_requests(bot, raw_requests))
        while True:
            try:
                jobs, policy_version = _authorize_requests(bot, validated_requests, customers)
                return _insert_jobs(bot, jobs, policy_version, actor or events.get_local_actor())
            except _StalePolicy:
                policy_cache.invalidate_names()

    return connection.run_with_reconnect(submit_requests) if raw_requests else []


def check_requests(
    bot: BotDefinition, requests: Sequence[Mapping[str, Any]], customers: Collection[int] | None = None
) -> list[CheckedRequest | BotplatformError]:
    """A dry run of `enqueue_jobs` for each request separately."""
    policies = policy_cache.load_by_names(
        {serialization.to_storable_text(str(request.get("account"))) for request in requests}
    )
    get_unknown_account_error = cache(lambda name: policy.build_unknown_account_error(name, customers))
    results: list[_AuthorizedJob | BotplatformError] = []
    for index, request in enumerate(requests):
        try:
            job = _authorize_request(bot, validate_request(bot, index, request), policies, customers)
            results.append(job or get_unknown_account_error(request["account"]))
        except (InvalidPayload, NotAuthorized) as error:
            results.append(error)
    stored_keys = _load_keys([result.key_digest for result in results if isinstance(result, _AuthorizedJob)])

    def check_key(job: _AuthorizedJob) -> CheckedRequest | BotplatformError:
        stored_key = stored_keys.get(job.key_digest)
        if stored_key and not _has_same_payload(bot, job.request, stored_key):
            return _build_conflict_error(job.request, stored_key)
        return CheckedRequest(job.key_digest, job.request.payload_digest, stored_key is not None)

    return [check_key(result) if isinstance(result, _AuthorizedJob) else result for result in results]


def _validate_requests(bot: BotDefinition, requests: Sequence[Mapping[str, Any]]) -> list[ValidatedRequest]:
    validated_requests = []
    for index, request in enumerate(requests):
        try:
            validated_requests.append(validate_request(bot, index, request))
        except (InvalidPayload, NotAuthorized) as error:
            raise _add_request_index(error, index, len(requests)) from None
    return validated_requests


def _add_request_index(error: BotplatformError, index: int, request_count: int) -> BotplatformError:
    if request_count > 1:
        error = type(error)(f"Item {index} (from 0): {error} Nothing was submitted.")
    error.index = index
    return error


def _authorize_requests(
    bot: BotDefinition, requests: list[ValidatedRequest], customers: Collection[int] | None
) -> tuple[list[_AuthorizedJob], str]:
    """Uses cached policies if it can. Also returns their version, which `jobs_submit` compares with the current one."""
    account_names = {request.account_name for request in requests}
    cached_policies = policy_cache.find_by_names(account_names)
    policies = cached_policies or policy_cache.load_by_names(account_names)
    jobs = []
    for request in requests:
        try:
            if (job := _authorize_request(bot, request, policies, customers)) is None:
                raise policy.build_unknown_account_error(request.account_name, customers)
        except NotAuthorized as error:
            if cached_policies:
                raise _StalePolicy from None
            raise _add_request_index(error, request.index, len(requests)) from None
        jobs.append(job)
    return jobs, next(iter(policies.values())).version


def _authorize_request(
    bot: BotDefinition, request: ValidatedRequest, policies: _Policies, customers: Collection[int] | None
) -> _AuthorizedJob | None:
    """Returns None if the account does not exist or is outside `customers`. Raises NotAuthorized."""
    account_policy = policies.get(request.account_name)
    if account_policy is None or (customers is not None and account_policy.account.customer_id not in customers):
        return None
    account, authorization = account_policy.account, account_policy.authorize_bot(bot.name, request.payload_data)
    return _AuthorizedJob(request, account, authorization, compute_key_digest(bot.name, account.pk, request.key))


def _insert_jobs(bot: BotDefinition, jobs: list[_AuthorizedJob], policy_version: str, actor: str) -> list[AcceptedJob]:
    # By the id of each job whose key exists: the first job's id, and whether the payload digests are equal.
    duplicates: dict[str, tuple[str, bool]] = {}
    submission_sequence = None
    with transaction.atomic() if len(jobs) > 1 else nullcontext():
        # Sorted, so that overlapping submissions lock their keys in the same order and do not deadlock.
        for chunk in _iterate_row_chunks(bot, sorted(jobs, key=attrgetter("key_digest"))):
            response = functions.submit_jobs(policy_version, actor, submission_sequence, chunk)
            if response is None:
                raise _StalePolicy
            submission_sequence = response.sequence_number
            duplicates |= response.duplicates
        if duplicates:
            _check_key_conflicts(bot, jobs, duplicates)
        if len(duplicates) < len(jobs):
            notifications.notify_new_work({job.account.pk for job in jobs})
    job_ids = (job.request.job_id for job in jobs)
    return [
        AcceptedJob(duplicates[job_id][0], False) if job_id in duplicates else AcceptedJob(job_id, True)
        for job_id in job_ids
    ]


def _check_key_conflicts(
    bot: BotDefinition, jobs: list[_AuthorizedJob], duplicates: dict[str, tuple[str, bool]]
) -> None:
    mismatched_ids = {job_id for job_id, (_, is_same_digest) in duplicates.items() if not is_same_digest}
    mismatched_jobs = [job for job in jobs if job.request.job_id in mismatched_ids]
    stored_keys = _load_keys([job.key_digest for job in mismatched_jobs])
    for job in mismatched_jobs:
        if not _has_same_payload(bot, job.request, stored_key := stored_keys[job.key_digest]):
            raise _add_request_index(_build_conflict_error(job.request, stored_key), job.request.index, len(jobs))


def _load_keys(key_digests: list[str]) -> dict[str, IdempotencyKey]:
    if not key_digests:
        return {}
    return {key.digest.hex: key for key in IdempotencyKey.objects.filter(digest__in=key_digests)}


def _has_same_payload(bot: BotDefinition, request: ValidatedRequest, stored_key: IdempotencyKey) -> bool:
    stored_digest = stored_key.payload_digest.hex
    return (
        stored_digest == request.payload_digest
        or stored_digest == payload_digests.compute_released_digest(request.payload_data)
        or payload_digests.is_same_payload(bot, stored_key, request.original_payload, request.generated_paths)
    )


def _build_conflict_error(request: ValidatedRequest, stored_key: IdempotencyKey) -> KeyConflict:
    message = f"Job {stored_key.job_id} has this bot, account and key, with another payload. New work needs a new key."
    if not traversal.is_plain(request.original_payload):
        message += " A value that a validator or a dataclass generates in an instance is compared, unlike in a dict."
    return KeyConflict(message)


def _iterate_row_chunks(bot: BotDefinition, jobs: list[_AuthorizedJob]) -> Iterator[list[dict[str, Any]]]:
    return iterate_batches(
        (_build_sql_row(bot, job) for job in jobs),
        max_count=_MAX_CHUNK_ROWS,
        max_size=_MAX_CHUNK_CHARACTERS,
        get_size=lambda row: len(row["payload"]) + len(row["payload_metadata"]),
    )


def _build_sql_row(bot: BotDefinition, job: _AuthorizedJob) -> dict[str, Any]:
    """One record of the JSON array that `jobs_submit` takes."""
    request, account, authorization, key_digest = job
    return {
        "id": request.job_id,
        "place": request.index,
        "bot": bot.name,
        "version": bot.version,
        "account": account.pk,
        "customer": account.customer_id,
        "grant_id": authorization.pk,
        "key": request.key,
        "digest": key_digest,
        "payload": request.payload_text,
        "payload_metadata": request.payload_metadata,
        "payload_digest": request.payload_digest,
        "owner": request.owner or authorization.owner,
        "purpose": request.purpose or authorization.purpose,
        "correlation_id": request.correlation_id,
        "priority": request.priority,
        "run_at": request.run_at,
        "deadline": request.deadline,
        "max_attempts": bot.max_attempts,
        "initial_delay": bot.backoff[0],
        "max_delay": bot.backoff[1],
    }
