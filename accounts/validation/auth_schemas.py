"""Schemas of a service's `auth`. They refer to an account's secrets by name, and never contain one."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, model_validator

from accounts.validation import field_validators
from accounts.validation.base import PolicyRow

SECRET_PLACEHOLDER = re.compile(r"\{(\w+)\}")
CONFIG_PLACEHOLDER = re.compile(r"\{config\.(\w+)\}")

_SECRET_PARAMETER = re.compile("secret|passw|token|key", re.IGNORECASE)
_FORMAT_PARAMETER = re.compile(r"_(type|format|use)$")  # Such as token_type, which is not itself a secret.
_RESERVED_TOKEN_PARAMETERS = {
    **dict.fromkeys(("client_id", "client_secret", "refresh_token"), "an account's secret"),
    **dict.fromkeys(("scope", "audience", "resource"), "a key of `oauth2`"),
}
_VALID_KEY_SETS = ({"header", "value"}, {"query", "value"}, {"basic"}, {"oauth2"})
_LITERAL_SECRET_MESSAGE = (
    "has no {placeholder}, so it would be a literal secret. Name one of the account's secrets in braces, using "
    'letters, digits and underscores, as in "Bearer {token}".'
)


def get_required_secret_names(auth: dict[str, Any]) -> set[str]:
    """The secrets that an account must have, for a stored `Service.auth`."""
    names = _find_placeholder_names(auth, SECRET_PLACEHOLDER)
    if "oauth2" in auth:
        names |= {"client_id", "refresh_token" if auth["oauth2"].get("client_auth") == "none" else "client_secret"}
    return names


def list_token_parameters(oauth2: dict[str, Any]) -> list[tuple[str, str]]:
    """The name and the template of each extra form field for `token_url`. A name may repeat."""
    parameters = {name: oauth2[name] for name in ("audience", "resource") if name in oauth2} | oauth2.get("params", {})
    return [
        (name, template)
        for name, value in parameters.items()
        for template in (value if isinstance(value, list) else [value])
    ]


def get_required_config_keys(auth: dict[str, Any]) -> set[str]:
    return _find_placeholder_names(auth, CONFIG_PLACEHOLDER)


def _find_placeholder_names(auth: dict[str, Any], placeholder: re.Pattern[str]) -> set[str]:
    templates = [auth.get("value", ""), *auth.get("basic", {}).values()]
    templates += [template for _, template in list_token_parameters(auth.get("oauth2", {}))]
    return {name for template in templates for name in placeholder.findall(template)}


def _validate_single_line(value: str) -> str:
    if not value.isprintable():
        raise ValueError("holds a line break or a control character. Remove it.")
    return value


def _validate_template(value: str) -> str:
    if not SECRET_PLACEHOLDER.search(value):
        raise ValueError(_LITERAL_SECRET_MESSAGE)
    return _validate_single_line(value)


def _validate_token_url(value: str) -> str:
    if any(_SECRET_PARAMETER.search(parameter) for parameter in field_validators.parse_http_url(value).params):
        raise ValueError("holds a literal secret after its ?. Give each account client_id and client_secret instead.")
    return value


def _validate_text_or_list(value: object) -> str | list[str]:
    entries: list[Any] = value if isinstance(value, list) else [value]
    if not all(isinstance(entry, str) for entry in entries):
        raise ValueError("must be text in quotes, or a list of such texts.")
    texts = [field_validators.validate_text(entry) for entry in entries]
    return texts if isinstance(value, list) else texts[0]


def _validate_token_parameters(parameters: dict[str, str]) -> dict[str, str]:
    for name, template in parameters.items():
        if source := _RESERVED_TOKEN_PARAMETERS.get(name):
            raise ValueError(f"may not contain {name}. Set it as {source}.")
        is_secret = (_SECRET_PARAMETER.search(name) or "assertion" in name) and not _FORMAT_PARAMETER.search(name)
        if is_secret and not (SECRET_PLACEHOLDER.search(template) or CONFIG_PLACEHOLDER.search(template)):
            raise ValueError(f"{name} {_LITERAL_SECRET_MESSAGE}")
    return parameters


class BasicAuthSettings(PolicyRow):
    username: Annotated[str, AfterValidator(_validate_single_line)]
    password: Annotated[str, AfterValidator(lambda value: value and _validate_template(value))]

    @model_validator(mode="after")
    def _require_secret_placeholder(self) -> Self:
        # Some services take a key as the username, and no password.
        if not self.password:
            _validate_template(self.username)
        return self


class OAuth2Settings(PolicyRow):
    token_url: Annotated[str, AfterValidator(_validate_token_url)]
    scope: field_validators.NonEmptyText | None = None
    audience: Annotated[Any, AfterValidator(_validate_text_or_list)] = None
    resource: Annotated[Any, AfterValidator(_validate_text_or_list)] = None
    params: (
        Annotated[
            dict[field_validators.NonEmptyText, field_validators.NonEmptyText],
            AfterValidator(_validate_token_parameters),
        ]
        | None
    ) = None
    client_auth: Literal["none", "basic", "post"] | None = None


class AuthSettings(PolicyRow):
    header: field_validators.HeaderName | None = None
    query: field_validators.NonEmptyText | None = None
    value: Annotated[str, AfterValidator(_validate_template)] | None = None
    basic: BasicAuthSettings | None = None
    oauth2: OAuth2Settings | None = None

    @model_validator(mode="after")
    def _require_valid_key_set(self) -> Self:
        present_keys = {key for key, value in self if value is not None}
        if present_keys and present_keys not in _VALID_KEY_SETS:
            raise ValueError(
                "must have `header` and `value`, or `query` and `value`, or `basic` alone, or `oauth2` alone, as in "
                '{ header = "Authorization", value = "Bearer {token}" }.'
            )
        return self
