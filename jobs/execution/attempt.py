"""One attempt of a job: its claim and policy, and the checks that it passes before each operation."""

import json
import traceback
from collections.abc import Callable, Collection
from dataclasses import dataclass, fields
from operator import itemgetter
from typing import Any, NoReturn

from accounts.models import Authorization
from accounts.policy import AccountPolicy
from audit import redaction
from botplatform.sdk.errors import NotAuthorized
from botplatform.sdk.serialization import to_storable_text
from botplatform.sdk.states import State
from jobs.execution.batch_writer import WriteResult
from jobs.execution.lease import Lease, read_clock
from jobs.execution.runtime import WorkerRuntime
from jobs.execution.send_tracker import SendTracker
from jobs.execution.store import AttemptStore
from jobs.lifecycle import transitions
from jobs.lifecycle.transitions import Transition
from jobs.models import Reason


@dataclass(slots=True)
class Claim:
    """A job as sql/jobs_claim.sql returns it. Times are seconds since 1970 on the database's clock."""

    bot: str
    version: int
    account_id: int
    key_digest: str
    payload: str
    payload_metadata: str
    correlation_id: str
    deadline: float | None
    execution_count: int
    attempts: int
    max_attempts: int
    lost_leases: int
    initial_delay: float
    max_delay: float
    deferral_count: int
    deferred_since: float | None
    deferral_reason: str | None
    is_probe: bool
    has_recent_failures: bool
    restore_id: int | None


# During an upgrade, a later release's function may return additional fields.
_get_claim_fields = itemgetter(*(field.name for field in fields(Claim)))


class AttemptInterrupt(BaseException):
    """Ends the attempt with `transition`. It is a BaseException, so a bot's `except Exception` does not catch it."""

    def __init__(self, transition: Transition) -> None:
        self.transition = transition


class RunningAttempt:
    policy: AccountPolicy
    first_policy: AccountPolicy  # The bot may still hold its base_url and secrets.
    scoped_secrets: redaction.ScopedSecrets  # Set once the bot has used ctx.state.

    def __init__(self, runtime: WorkerRuntime, lease: Lease, claim_result: WriteResult) -> None:
        self.runtime, self.lease = runtime, lease
        self.store = AttemptStore(runtime, lease)
        self.job = Claim(*_get_claim_fields(claim_result.data))
        self.interrupt: AttemptInterrupt | None = None  # Stored, because a bare `except:` can catch it.
        self.send: SendTracker | None = None  # Set while an effect's `send` runs.
        self.checkpoint_timings: list[tuple[str, float]] = []  # Of the steps and effects that this attempt completed.
        self.calls_since_checkpoint = 0
        self.has_service_response = False
        self._claim_result = claim_result
        self._authorized_until = 0.0

    # The database read its clock between the claim's request and its response. The worker's own date is not used.
    def get_min_database_time(self) -> float:
        return self._claim_result.database_time + read_clock() - self._claim_result.responded_at

    def get_max_database_time(self) -> float:
        return self._claim_result.database_time + read_clock() - self._claim_result.requested_at

    def get_log_fields(self) -> dict[str, Any]:
        job = self.job
        return {
            "job": self.lease.job_id,
            "correlation_id": job.correlation_id,
            "bot": job.bot,
            "version": job.version,
            "account": job.account_id,
            "attempt": job.attempts,
            "worker": self.runtime.worker_name,
            "worker_version": self.runtime.release,
        }

    def run_fenced[T](self, operation: Callable[[], T]) -> T:
        return self.store.run_fenced(operation)

    def stop_with(self, transition: Transition, cause: BaseException | None = None) -> NoReturn:
        self.interrupt = AttemptInterrupt(transition)
        raise self.interrupt from cause

    def stop_for_review(self, reason: Reason, detail: str) -> NoReturn:
        self.stop_with(Transition(State.REVIEW, reason, detail))

    def suspend_job(self, reason: str, detail: str = "", **options: Any) -> NoReturn:
        self.stop_with(transitions.build_wait_transition(reason, detail, **options))

    def raise_if_interrupted(self) -> None:
        if self.interrupt:
            raise self.interrupt

    def record_checkpoint(self, name: str, seconds: float) -> None:
        self.checkpoint_timings.append((name, seconds))
        self.calls_since_checkpoint = 0

    def check_lease(self) -> None:
        """Call before anything that reaches an outside system."""
        self.raise_if_interrupted()
        # After a freeze or an outage, only the database knows whether the job was reassigned.
        while self.lease.has_ended or read_clock() - self.lease.renewed_at > self.runtime.lease_seconds * 0.9:
            self.store.renew_lease()

    def check_may_continue(self) -> None:
        """Call before a request. Checks the lease, cancellation and authorization.

        While `self.send` is set, checks only the lease: aborting would leave the effect uncertain.
        """
        self.check_lease()
        if self.send:
            return
        if self.lease.cancel_requested:
            self.stop_with(Transition(State.CANCELLED, Reason.CANCELLED, is_uncounted=True))
        if self.get_max_database_time() >= self._authorized_until or self.policy.version != self.lease.policy_version:
            self.check_authorization()

    def check_before_new_work(self) -> None:
        """Call before a step or an effect, where stopping loses nothing."""
        self.check_may_continue()
        if self.send:
            return
        if self.runtime.is_draining():
            self.stop_with(Transition(State.QUEUED, Reason.RELEASED, is_uncounted=True))
        if self.policy.is_paused:
            self.suspend_job(Reason.RELEASED, "It was paused.")

    def check_authorization(self, actions: Collection[str] = ()) -> Authorization:
        self.policy = self.runtime.get_policy(self.job.account_id, self.lease.policy_version)
        self.lease.policy_version = self.policy.version
        if not hasattr(self, "first_policy"):
            self.first_policy = self.policy
        try:
            authorization = self.policy.authorize_bot(
                self.job.bot, json.loads(self.job.payload), actions, self.get_max_database_time()
            )
        except NotAuthorized as error:
            self.stop_with(Transition(State.FAILED, Reason.NOT_AUTHORIZED, str(error)))
        if self.policy.base_url != self.first_policy.base_url:  # The old host would get the new credential.
            self.suspend_job(Reason.RELEASED, "Its account's base_url changed.")
        self._authorized_until = authorization.expires.timestamp() if authorization.expires else float("inf")
        return authorization

    def check_deadline(self) -> None:
        if self.job.deadline is not None and self.get_max_database_time() >= self.job.deadline:
            self.stop_with(Transition(State.FAILED, Reason.DEADLINE_PASSED))


def sanitize_text(text: object, limit: int = 20_000) -> str:
    """Redact and truncate text from a bot or a service, so that it can be stored with the job."""
    return to_storable_text(redaction.scrub_text(str(text)), limit)


def describe_error(error: BaseException) -> str:
    return sanitize_text("".join(traceback.format_exception_only(error)).strip(), 2000)
