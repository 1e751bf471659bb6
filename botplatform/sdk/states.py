from enum import StrEnum


class State(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    WAITING = "waiting"
    RETRYABLE = "retryable"
    REVIEW = "review"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    CANCELLED = "cancelled"


PENDING_STATES = (State.QUEUED, State.WAITING, State.RETRYABLE)
TERMINAL_STATES = (State.SUCCEEDED, State.FAILED, State.CANCELLED)
