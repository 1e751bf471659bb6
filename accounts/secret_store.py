"""An operator's changes to an account's secrets."""

from django.db import transaction

from accounts import encryption, pausing, policy_version
from accounts.models import Account, Secret
from accounts.validation import field_validators
from accounts.validation.auth_schemas import get_required_secret_names
from audit import events
from botplatform.sdk.errors import BotplatformError
from botplatform.sdk.suggestions import find_closest_name, format_suggestion

MAX_SECRET_LENGTH = 1024 * 1024


def validate_secret_name(name: str) -> None:
    try:
        field_validators.validate_identifier(name)
    except ValueError as error:
        # Not quoted: it may be "name=value".
        raise BotplatformError(f"The secret's name {error}") from None


def validate_secret_value(value: str) -> None:
    """Raises ValueError, with a message that does not quote the value."""
    if len(value) > MAX_SECRET_LENGTH:
        raise ValueError(f"is longer than {MAX_SECRET_LENGTH:,} characters.")
    field_validators.validate_text(value)


def describe_variable(variable: str) -> str:
    # A value that is not upper case may be the secret itself, pasted by mistake.
    return f"the environment variable {variable}" if variable.isupper() else "the environment variable that it names"


def suggest_secret_name(account: Account, name: str) -> str:
    """The closest known secret name if `name` appears to be misspelt, or ""."""
    known_names = {*account.secrets.values_list("name", flat=True), *get_required_secret_names(account.service.auth)}
    if "oauth2" in account.service.auth:
        known_names.add("refresh_token")
    if name in known_names or repr(name) in account.pause_reason:
        return ""
    return find_closest_name(name, known_names, cutoff=0.8)


@transaction.atomic
def set_secret(account: Account, name: str, value: str, *, actor: str) -> bool:
    """Returns True if this unblocked the account. An operator's pause stays."""
    validate_secret_name(name)
    try:
        validate_secret_value(value)
    except ValueError as error:
        raise BotplatformError(f"Nothing was stored: the secret's value {error}") from None
    policy_version.lock_policy()
    account.refresh_from_db()
    is_misspelt = bool(suggest_secret_name(account, name))
    # applied_digest is unchanged, so that `apply` does not restore the old value.
    Secret.objects.update_or_create(
        account=account, name=name, defaults={"ciphertext": encryption.encrypt_value(account.pk, name, value)}
    )
    _record_event(account, name, "secret.set", actor)
    # Resuming would retry the rejected password, and services lock accounts for that.
    return account.blocked and not is_misspelt and pausing.resume_scope(account, actor=actor)


@transaction.atomic
def remove_secret(account: Account, name: str, *, actor: str) -> None:
    validate_secret_name(name)
    policy_version.lock_policy()
    stored_names = list(account.secrets.values_list("name", flat=True))
    if name not in stored_names:
        raise BotplatformError(
            f"Account {account} has no secret named {name!r}.{format_suggestion(name, stored_names)} "
            f"See `botplatform secret list {account}`."
        )
    account.secrets.filter(name=name).delete()
    _record_event(account, name, "secret.removed", actor)


def _record_event(account: Account, name: str, action: str, actor: str) -> None:
    events.record_event(actor, action, subject=f"secret {account}/{name}", customer_id=account.customer_id)
