"""`Bot`, and the functions that submit and look up jobs. Django is set up on the first call, not on import."""

import functools
from collections.abc import Callable, Iterable, Mapping
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any, TypedDict, Unpack
from uuid import UUID

lazy from asgiref.sync import sync_to_async

from botplatform.bootstrap import setup
from botplatform.sdk import registry, suggestions
from botplatform.sdk.context import Context
from botplatform.sdk.job_handle import Job
from botplatform.sdk.results import ResultReader

JobKey = str | int | UUID


class SubmitOptions(TypedDict, total=False):
    run_at: datetime | timedelta | None
    deadline: datetime | timedelta | None
    priority: int
    owner: str
    purpose: str
    correlation_id: str


class Bot[P, R]:
    def __init__(self, definition: registry.BotDefinition) -> None:
        self.definition = definition
        self.name, self.version = definition.name, definition.version
        self._result_reader = ResultReader(definition.fn)
        functools.update_wrapper(self, definition.fn)

    def __call__(self, ctx: Context, payload: P) -> R:
        return self.definition.fn(ctx, payload)

    def delay(
        self, payload: P | Mapping[str, Any], *, account: str, key: JobKey, **options: Unpack[SubmitOptions]
    ) -> Job[R]:
        """Submit a job. The same account and key again return the first job."""
        return submit(self, payload, account=account, key=key, **options)

    async def adelay(
        self, payload: P | Mapping[str, Any], *, account: str, key: JobKey, **options: Unpack[SubmitOptions]
    ) -> Job[R]:
        return await asubmit(self, payload, account=account, key=key, **options)

    if not TYPE_CHECKING:  # A type checker would accept any attribute.

        def __getattr__(self, name: str) -> Any:
            raise suggestions.build_attribute_error(self, "bot", name)


def submit[R](
    bot: str | Bot[Any, R], payload: Any, *, account: str, key: JobKey, **options: Unpack[SubmitOptions]
) -> Job[R]:
    """Submit a job to a bot, or by name to a bot's newest version. It joins the caller's transaction."""
    return submit_many(bot, [{"payload": payload, "account": account, "key": key, **options}])[0]


def submit_many[R](bot: str | Bot[Any, R], jobs: Iterable[Mapping[str, Any]]) -> list[Job[R]]:
    """Submit all of `jobs` or none. Each is a dict of `payload`, `account`, `key` and any options."""
    setup()
    # Not `lazy` imports: a tool that reads each module's attributes, such as freezegun, would load models too early.
    from jobs import job_handle
    from jobs.lifecycle import enqueue

    definition = bot.definition if isinstance(bot, Bot) else registry.get_bot(bot)
    read_result = bot._result_reader.read_result if isinstance(bot, Bot) else None
    accepted_jobs = job_handle.run_outside_event_loop(lambda: enqueue.enqueue_jobs(definition, jobs))
    transaction = job_handle.SubmissionTransaction()
    return [job_handle.LocalJob(job_id, created, read_result, transaction) for job_id, created in accepted_jobs]


def get_job(job_id: str | UUID) -> Job[Any]:
    setup()
    from jobs import job_handle

    return job_handle.get_job_handle(job_id)


async def asubmit[R](
    bot: str | Bot[Any, R], payload: Any, *, account: str, key: JobKey, **options: Unpack[SubmitOptions]
) -> Job[R]:
    """`submit` for async code."""
    return await _run_in_thread(lambda: submit(bot, payload, account=account, key=key, **options))


async def asubmit_many[R](bot: str | Bot[Any, R], jobs: Iterable[Mapping[str, Any]]) -> list[Job[R]]:
    return await _run_in_thread(lambda: submit_many(bot, jobs))


async def aget_job(job_id: str | UUID) -> Job[Any]:
    return await _run_in_thread(lambda: get_job(job_id))


async def _run_in_thread[R](call: Callable[[], R]) -> R:
    return await sync_to_async(call)()
