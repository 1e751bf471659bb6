"""Adds an account's credential to a request, as its service's `auth` setting specifies."""

import base64
import re
from functools import partial

import httpx

from accounts.block_reasons import AccountBlockReason
from accounts.policy import AccountPolicy
from audit import redaction
from jobs.execution.http.errors import PlatformAccountBlocked

_PLACEHOLDER = re.compile(r"\{(config\.)?(\w+)\}")


def get_secret(policy: AccountPolicy, name: str, suggested_action: str = "") -> str:
    if name in policy.secrets:
        return policy.secrets[name]
    cause = f"{AccountBlockReason.MISSING_SECRET} {name!r}"
    message = f"{cause}. Run `botplatform secret set {policy.account} {name}`. {suggested_action}"
    raise PlatformAccountBlocked(message.strip(), AccountBlockReason.MISSING_SECRET, name)


def _get_config_value(policy: AccountPolicy, name: str) -> str:
    value = policy.account.config.get(name)
    if type(value) not in (str, int):
        cause = f"{AccountBlockReason.MISSING_CONFIG} {name!r}"
        resume_command = f"botplatform resume --account {policy.account}"
        message = f"{cause}. Add it to platform.toml, apply the file, and run `{resume_command}`."
        raise PlatformAccountBlocked(message, AccountBlockReason.MISSING_CONFIG, name)
    return str(value)


def fill_template(policy: AccountPolicy, template: str) -> str:
    return _PLACEHOLDER.sub(
        lambda match: _get_config_value(policy, match[2]) if match[1] else get_secret(policy, match[2]), template
    )


def add_credentials(request: httpx.Request, policy: AccountPolicy, access_token: str = "") -> None:
    fill = partial(fill_template, policy)
    match policy.account.service.auth:
        case {"header": name, "value": template}:
            _set_header(request, name, fill(template))
        case {"query": name, "value": template}:
            request.url = request.url.copy_set_param(name, fill(template))
        case {"basic": {"username": username, "password": password}}:
            encoded = base64.b64encode(f"{fill(username)}:{fill(password)}".encode()).decode()
            redaction.register_static_secrets([encoded])
            _set_header(request, "Authorization", f"Basic {encoded}")
        case {"oauth2": _}:
            _set_header(request, "Authorization", f"Bearer {access_token}")


def _set_header(request: httpx.Request, name: str, value: str) -> None:
    if not value.isprintable():
        message = f"The secret for the {name} header contains a line break or a control character. Set it again."
        raise PlatformAccountBlocked(message, AccountBlockReason.INVALID_SECRET)
    request.headers[name] = value.strip()
