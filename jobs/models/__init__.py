from jobs.models.account_data import AccountState, OAuthTokens
from jobs.models.alerts import Alert, AlertNotification
from jobs.models.checkpoints import CaughtError, Cost, Effect, EffectRequest, Step
from jobs.models.evidence import Evidence, FileChunk
from jobs.models.job import Attempt, IdempotencyKey, Job
from jobs.models.limits import Breaker, ClientErrorStreak, QuotaUsage, RateReservation, Throttle
from jobs.models.operator_actions import Approval, Note
from jobs.models.reasons import Reason
from jobs.models.restore import DatabaseIdentity, Restore
from jobs.models.schedule import Schedule, ScheduleRun
from jobs.models.statistics import Activity, StateCount, UnprocessedEventRange
from jobs.models.waits import Signal, Spawn, Wait
from jobs.models.workers import Heartbeat, SmokeTest, Worker

__all__ = [
    "AccountState",
    "Activity",
    "Alert",
    "AlertNotification",
    "Approval",
    "Attempt",
    "Breaker",
    "CaughtError",
    "ClientErrorStreak",
    "Cost",
    "DatabaseIdentity",
    "Effect",
    "EffectRequest",
    "Evidence",
    "FileChunk",
    "Heartbeat",
    "IdempotencyKey",
    "Job",
    "Note",
    "OAuthTokens",
    "QuotaUsage",
    "RateReservation",
    "Reason",
    "Restore",
    "Schedule",
    "ScheduleRun",
    "Signal",
    "SmokeTest",
    "Spawn",
    "StateCount",
    "Step",
    "Throttle",
    "UnprocessedEventRange",
    "Wait",
    "Worker",
]
