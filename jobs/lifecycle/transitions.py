"""The job's state machine, and the backoff between retries.

A job is submitted as `queued`. sql/jobs_claim.sql starts it, and sql/jobs_apply_transitions.sql makes every other
change of state. The caller requests a state, and that function applies these overrides in order:

1. A pending state becomes `cancelled` if `cancel_requested` is set.
2. `retryable` becomes `review` if `attempts` has reached `max_attempts`.
3. `failed` and `cancelled` become `review` if a restore may have lost the record of an effect.
4. With an uncertain effect, a terminal state becomes `review`. So does `retryable`, unless the effect is recoverable.

`Transition.allows_uncertain_effects` disables 3 and 4.

TRANSITION_RULES is not enforced at run time, and the SQL does not check the source state: each caller must check it
while it holds the row lock. tests/jobs/lifecycle/test_transitions.py compares the table with the SQL and with the
diagram in docs/architecture.md.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from botplatform.sdk.states import PENDING_STATES, State
from jobs.database import functions, notifications
from jobs.models import Job


class TransitionRule(NamedTuple):
    sources: tuple[State, ...]
    requested: State
    overrides: tuple[State, ...]  # The states that the SQL may store instead of `requested`.
    trigger: str


_RUNNING = (State.RUNNING,)
_REVIEW = (State.REVIEW,)
_CANCELLED_OR_REVIEW = (State.CANCELLED, State.REVIEW)

TRANSITION_RULES = (
    TransitionRule(PENDING_STATES, State.RUNNING, (), "a worker claims the offer"),
    TransitionRule(PENDING_STATES, State.QUEUED, _CANCELLED_OR_REVIEW, "retry, signal, children ended, approval"),
    TransitionRule(PENDING_STATES, State.FAILED, _REVIEW, "deadline passed, approval refused"),
    TransitionRule(PENDING_STATES, State.CANCELLED, _REVIEW, "cancel"),
    TransitionRule(_RUNNING, State.QUEUED, _CANCELLED_OR_REVIEW, "worker drains, restore revokes the lease"),
    TransitionRule(_RUNNING, State.WAITING, _CANCELLED_OR_REVIEW, "sleep, signal, join, approval, limit, pause"),
    TransitionRule(_RUNNING, State.RETRYABLE, _CANCELLED_OR_REVIEW, "error, timeout, lease expired"),
    TransitionRule(_RUNNING, State.REVIEW, (), "NeedsReview, BotFault, uncertain effect, unstorable result"),
    TransitionRule(_RUNNING, State.SUCCEEDED, _REVIEW, "the bot returns"),
    TransitionRule(_RUNNING, State.FAILED, _REVIEW, "rejected, not authorized, deadline passed"),
    TransitionRule(_RUNNING, State.CANCELLED, _REVIEW, "the attempt finds cancel_requested set"),
    TransitionRule(_REVIEW, State.QUEUED, _CANCELLED_OR_REVIEW, "resolve, retry, failover lossless"),
    TransitionRule(_REVIEW, State.FAILED, (), "resolve --fail, which sets allows_uncertain_effects"),
    TransitionRule(_REVIEW, State.CANCELLED, _REVIEW, "cancel"),
    TransitionRule((State.FAILED, State.CANCELLED), State.QUEUED, (), "retry, which clears cancel_requested"),
)

# Every (source, target) pair that a job's history can contain.
ALLOWED_TRANSITIONS = frozenset(
    (source, target)
    for rule in TRANSITION_RULES
    for source in rule.sources
    for target in (rule.requested, *rule.overrides)
)


@dataclass(frozen=True)
class Transition:
    """`state` is the requested state. `cancel_requested`, `max_attempts` and uncertain effects can override it."""

    state: State
    reason: str = ""
    detail: str = ""
    result: str = ""
    delay: float = 0
    until_resumed: bool = False
    is_uncounted: bool = False  # The attempt does not count against max_attempts.
    abandoned: bool = False  # A send may still be in flight, so the next attempt waits for its timeout.
    lease_lost: bool = False
    allows_uncertain_effects: bool = False
    deferral_count: int = 0
    error: str = ""
    result_metadata: str = ""

    def as_row(self, job_id: object) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value} | {"id": str(job_id)}


def build_wait_transition(reason: str, detail: str = "", **fields: Any) -> Transition:
    """Release the worker's slot without counting the attempt against `max_attempts`."""
    return Transition(State.WAITING, reason, detail, is_uncounted=True, **fields)


def apply_transitions(transitions: Mapping[Job, Transition], actor: str) -> dict[str, tuple[str, str]]:
    """The transaction must hold the jobs' row locks. Returns the resulting (state, reason) by job id."""
    outcomes = functions.apply_transitions(
        actor, [transition.as_row(job.pk) for job, transition in transitions.items()]
    )
    notify_state_changes(outcomes, {str(job.pk): job.account_id for job in transitions})
    return outcomes


def notify_state_changes(outcomes: Mapping[str, tuple[str, str]], account_ids: Mapping[str, int]) -> None:
    pending_ids = {job_id for job_id, (state, _) in outcomes.items() if state in PENDING_STATES}
    notifications.notify_transitions({account_ids[job_id] for job_id in pending_ids}, outcomes.keys() - pending_ids)
