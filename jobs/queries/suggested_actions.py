"""The commands that `job show` and the console suggest to an operator for a job."""

import shlex
from dataclasses import dataclass
from typing import TYPE_CHECKING

from accounts import block_reasons
from accounts.block_reasons import AccountBlockReason
from accounts.models import Account
from botplatform.sdk.formatting import format_truncated_list
from botplatform.sdk.states import State
from jobs.models import Approval, Effect, Job, Reason

if TYPE_CHECKING:
    from jobs.queries.job_details import JobDetails

_NOTE_OPTION = "--note 'what you found, and where'"
_DONE_OPTION = "--done 'ITS RESULT AS JSON'"
_AFTER_FIX = "Once the cause is fixed"


@dataclass(frozen=True)
class SuggestedAction:
    """The field names are keys of `job show --json`."""

    why: str  # The condition or purpose of the command.
    command: str


def list_suggested_actions(details: JobDetails) -> list[SuggestedAction]:
    job = details.job
    if job.state == State.REVIEW:
        return _list_review_actions(details)
    if job.state in (State.FAILED, State.CANCELLED):
        return _list_retry_actions(details, _AFTER_FIX) + _list_correction_actions(details)
    if details.approval:
        return _list_approval_actions(job, details.approval)
    if waits := details.open_signal_waits:
        command = f"botplatform job signal {job} {shlex.quote(waits[0].name)} 'ITS DATA AS JSON'"
        return [SuggestedAction("To send the signal", command)]
    if details.reason == Reason.ACCOUNT_BLOCKED:
        return _list_blocked_account_actions(job.account)
    if action := _find_unblocking_action(job, details.reason):
        return [action]
    return _list_retry_actions(details, "To retry now")


def _list_review_actions(details: JobDetails) -> list[SuggestedAction]:
    job, effects = details.job, details.unresolved_effects
    actions = []
    for effect in effects:
        command = f"botplatform job resolve {job} --effect {shlex.quote(effect.name)} --intent {effect.sends}"
        actions.append(SuggestedAction(f"If {effect.name} happened", f"{command} {_DONE_OPTION} {_NOTE_OPTION}"))
        if effect.status == Effect.Status.UNCERTAIN:
            actions.append(SuggestedAction("If it did not", f"{command} --not-done {_NOTE_OPTION}"))

    if any(effect.recoverable for effect in effects):
        retry_description = "To have the bot check again"
    elif effects:
        retry_description = "Once the bot has been given a reconcile"
    elif job.restore_id and job.reason == Reason.UNCERTAIN_EFFECT:
        retry_description = "To have the bot reconcile its effects and continue the job"
    else:
        retry_description = _AFTER_FIX
    return [
        *actions,
        *_list_retry_actions(details, retry_description),
        *_list_correction_actions(details),
        SuggestedAction("To fail the job", f"botplatform job resolve {job} --fail {_NOTE_OPTION}"),
    ]


def _list_retry_actions(details: JobDetails, description: str) -> list[SuggestedAction]:
    return [SuggestedAction(description, f"botplatform job retry {details.job}")] if details.can_retry else []


def _list_correction_actions(details: JobDetails) -> list[SuggestedAction]:
    command = f"botplatform job resolve {details.job}"
    return [
        SuggestedAction(
            f"If the result given for {effect.name} is wrong",
            f"{command} --effect {shlex.quote(effect.name)} --correct {_DONE_OPTION} {_NOTE_OPTION}",
        )
        for effect in details.correctable_effects
    ]


def _list_approval_actions(job: Job, approval: Approval) -> list[SuggestedAction]:
    command = f"botplatform job approve {job}"
    if approval.effect:
        command += f" --effect {shlex.quote(approval.effect)}"
    return [
        SuggestedAction(f"To approve {approval.action}", command),
        SuggestedAction("To refuse it", f"{command} --refuse --note 'why'"),
    ]


def _list_blocked_account_actions(account: Account) -> list[SuggestedAction]:
    set_secret_command = f"botplatform secret set {account} NAME"
    resume_command = f"botplatform resume --account {account}"
    apply_command = f"botplatform apply && {resume_command}"
    if block_reasons.is_auth_missing(account):
        description = (
            f"Service {account.service} has no auth, so ctx.http adds no credential. Once platform.toml gives it one"
        )
        return [
            SuggestedAction(description, apply_command),
            SuggestedAction("If the bot signs in by itself, to replace its secret", set_secret_command),
        ]
    block_reason = block_reasons.get_block_reason(account)
    if block_reason == AccountBlockReason.MISSING_CONFIG:
        return [SuggestedAction("Once the account's config in platform.toml has the value", apply_command)]
    secret_names = format_truncated_list(list(account.secrets.order_by("name").values_list("name", flat=True)))
    description = f"To replace the credential (the account has {secret_names or 'no secret'})"
    replace_action = SuggestedAction(description, set_secret_command)
    if block_reason in (AccountBlockReason.FORBIDDEN, AccountBlockReason.RAISED_BY_BOT):
        return [SuggestedAction(_AFTER_FIX, resume_command), replace_action]
    return [replace_action]


def _find_unblocking_action(job: Job, reason: str) -> SuggestedAction | None:
    account = job.account
    commands_by_reason: dict[str, tuple[str, str]] = {
        Reason.ACCOUNT_PAUSED: ("To resume the account", f"resume --account {account}"),
        Reason.SERVICE_PAUSED: ("To resume the service", f"resume --service {account.service}"),
        Reason.CUSTOMER_PAUSED: ("To resume the customer", f"resume --customer {account.customer}"),
        Reason.PLATFORM_PAUSED: ("To resume the platform", "resume --all"),
        Reason.BREAKER_OPEN: ("To close the breaker, once the service is back", f"resume --service {account.service}"),
        Reason.NO_WORKER: ("To start a worker", f"worker --account {account}"),
        Reason.NO_WORKER_FOR_VERSION: ("To move it to a version that is deployed", f"job retry {job} --version N"),
    }
    if reason not in commands_by_reason:
        return None
    description, arguments = commands_by_reason[reason]
    return SuggestedAction(description, f"botplatform {arguments}")
