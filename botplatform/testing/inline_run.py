"""One run of a bot. Import it only once Django is set up."""

import re
from collections import Counter
from collections.abc import Mapping
from contextlib import nullcontext
from decimal import Decimal
from functools import cache
from typing import Any
from unittest import mock

from django.db.backends.base.base import BaseDatabaseWrapper

from accounts.models import Account
from botplatform import submission
from botplatform.sdk.job_handle import Job
from botplatform.testing import inline_dispatcher, policy_setup
from botplatform.testing.fault_injection import CrashInjector
from botplatform.testing.interceptor import KitInterceptor, StateRecorder
from botplatform.testing.results import CrashPoint, EffectRecord, Run, RunOptions
from botplatform.testing.routing import RoutingTransport
from jobs.execution.runtime import WorkerRuntime
from jobs.lifecycle.job_signals import send_signal
from jobs.models import Attempt, Evidence
from jobs.retention import evidence_storage

MAX_EXECUTION_COUNT = 1000  # Of one job.


def execute_run[R](
    bot: str | submission.Bot[Any, R],
    payload: Any,
    crash_at: CrashPoint | None,
    crash_in: str | int,
    options: RunOptions,
    host_connection: BaseDatabaseWrapper | None,
) -> Run[R]:
    runtime, account, signals = _get_runtime(), policy_setup.get_run_account(options), options.get("signals", {})
    crash_injector = CrashInjector(runtime, crash_at, crash_in)
    state_recorder = StateRecorder(account, options.get("state", {}))
    # An authorization has no wildcards, and without platform.toml the kit cannot know a bot's actions and fields.
    with nullcontext() if "account" in options else mock.patch("accounts.policy._get_denial_reason", lambda *_: ""):
        router = RoutingTransport(policy_setup.apply_test_policy(options))
        runtime.interceptor = KitInterceptor(crash_injector, state_recorder, signals, host_connection, router)
        job = submission.submit(bot, payload, account=account, key="test")
        _run_jobs(runtime, signals, router)
    router.require_every_account_served()
    run = _build_run(job, list(crash_injector.effects.values()), state_recorder.values)
    if crash_at and not crash_injector.has_crashed:
        raise AssertionError(f"The bot never reached {crash_at} of effect {crash_in!r}, so nothing crashed. {run}")
    return run


@cache
def _get_runtime() -> WorkerRuntime:
    return WorkerRuntime("test kit", "test")


def _run_jobs(runtime: WorkerRuntime, signals: Mapping[str, Any], router: RoutingTransport) -> None:
    """Until each has ended or needs a person."""
    execution_counts: Counter[str] = Counter()
    while job_id := inline_dispatcher.advance_to_next_job():
        if job_id not in execution_counts:
            for name, data in signals.items():
                send_signal(job_id, name, data, actor="test")
        execution_counts[job_id] += 1
        if execution_counts[job_id] > MAX_EXECUTION_COUNT:
            raise AssertionError(f"A job has started {MAX_EXECUTION_COUNT:,} times. Does it wait in an endless loop?")
        router.account = Account.objects.get(jobs__pk=job_id).name
        inline_dispatcher.run_attempt(runtime, job_id)


def _build_run[R](job: Job[R], effects: list[EffectRecord], account_state: dict[str, Any]) -> Run[R]:
    snapshot = job.snapshot()
    attempts = Attempt.objects.filter(job_id=job.id).order_by("number")
    content_by_name = {}
    for evidence in Evidence.objects.filter(job_id=job.id, stored=True).order_by("pk"):
        with evidence_storage.open_file(evidence) as file:
            content_by_name[evidence.name] = file.read()
    return Run(
        state=snapshot.state,
        reason=snapshot.reason,
        detail=_replace_secret_command(snapshot.detail),
        attempts=sum(attempt.counted for attempt in attempts),
        cost=sum((attempt.cost for attempt in attempts), Decimal(0)),
        errors=[_replace_secret_command(attempt.error) for attempt in attempts if attempt.error],
        effects=effects,
        evidence=content_by_name,
        account_state=account_state,
        _job=job,
        _snapshot=snapshot,
    )


def _replace_secret_command(message: str) -> str:
    return re.sub(r"Run `botplatform secret set \S+ (\S+)`", r'Pass secrets={"\1": ...}', message)
