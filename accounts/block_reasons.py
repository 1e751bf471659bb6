"""Why the platform blocked an account, and how to unblock it. A new credential fixes only some causes."""

from enum import StrEnum

from accounts.models import Account


class AccountBlockReason(StrEnum):
    """The value is display text. The name, in lower case, is stored in `Account.block_reason`: do not rename one."""

    CREDENTIAL_REJECTED = "The service refused the account"
    FORBIDDEN = "The service answered 403 to several jobs in a row"
    MISSING_SECRET = "The account has no secret named"
    INVALID_SECRET = "A secret of the account cannot go in a header"
    MISSING_CONFIG = "The account's config has no text named"
    RAISED_BY_BOT = "The bot raised AccountBlocked"
    UNKNOWN = ""  # After an erasure.

    @property
    def code(self) -> str:
        return "" if self is AccountBlockReason.UNKNOWN else self.name.lower()


def get_block_reason(account: Account) -> AccountBlockReason:
    return AccountBlockReason.__members__.get(account.block_reason.upper(), AccountBlockReason.UNKNOWN)


def is_auth_missing(account: Account) -> bool:
    """Whether the service rejected requests to which ctx.http added no credential."""
    service = account.service
    was_rejected = get_block_reason(account) in (AccountBlockReason.CREDENTIAL_REJECTED, AccountBlockReason.FORBIDDEN)
    return was_rejected and not service.auth and bool(account.base_url or service.base_url)


def get_suggested_action(account: Account) -> str:
    """Used in alerts, so it omits `pause_reason`: a bot may build a secret's name from a payload."""
    set_secret, resume = f"`botplatform secret set {account} NAME`", f"`botplatform resume --account {account}`"
    if is_auth_missing(account):
        return (
            f"Service {account.service} refused it, and has no auth, so ctx.http adds no credential. Give it one in "
            f"platform.toml, apply that, and run {resume}. If the bot signs in by itself, use {set_secret}."
        )
    match block_reason := get_block_reason(account):
        case AccountBlockReason.CREDENTIAL_REJECTED:
            return f"The service refused its credential. Replace it on the account's page, or with {set_secret}."
        case AccountBlockReason.FORBIDDEN:
            return f"{block_reason}. Check the account's permissions at the service, then run {resume}."
        case AccountBlockReason.MISSING_SECRET:
            return f"It lacks a secret, which the account's page names. Store it there, or with {set_secret}."
        case AccountBlockReason.INVALID_SECRET:
            return f"A secret contains a line break or a control character. Store it again with {set_secret}."
        case AccountBlockReason.MISSING_CONFIG:
            return f"Its config lacks a value, which the account's page names. Add and apply it, then run {resume}."
        case AccountBlockReason.RAISED_BY_BOT:
            return f"{block_reason}; the waiting job has the reason. Fix the cause, then run {resume} or {set_secret}."
        case AccountBlockReason.UNKNOWN:
            return f"Run {resume}. If the cause remains, the next job will report it."
