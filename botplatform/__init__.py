"""Runs business bots so that no accepted job is lost, and no action on the outside world is repeated blindly."""

import os

from botplatform.calls import Bot, bot, get_job, setup, submit, submit_many
from botplatform.sdk.context import Child, Context, Done, NotDone, Outcome, Unknown
from botplatform.sdk.errors import (
    AccountBlocked,
    BotFault,
    BotplatformError,
    ConfigurationError,
    DatabaseUnavailable,
    InvalidPayload,
    JobCancelled,
    JobError,
    JobFailed,
    JobInReview,
    JobNotFound,
    KeyConflict,
    NeedsReview,
    NotAuthorized,
    NotSent,
    Reject,
    ResultErased,
    ServiceUnavailable,
    Throttled,
    UnknownBot,
    WrongState,
)
from botplatform.sdk.handle import Job
from botplatform.sdk.states import State

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "botplatform.settings")

__all__ = [
    "AccountBlocked",
    "Bot",
    "BotFault",
    "BotplatformError",
    "Child",
    "ConfigurationError",
    "Context",
    "DatabaseUnavailable",
    "Done",
    "InvalidPayload",
    "Job",
    "JobCancelled",
    "JobError",
    "JobFailed",
    "JobInReview",
    "JobNotFound",
    "KeyConflict",
    "NeedsReview",
    "NotAuthorized",
    "NotDone",
    "NotSent",
    "Outcome",
    "Reject",
    "ResultErased",
    "ServiceUnavailable",
    "State",
    "Throttled",
    "Unknown",
    "UnknownBot",
    "WrongState",
    "bot",
    "get_job",
    "setup",
    "submit",
    "submit_many",
]
