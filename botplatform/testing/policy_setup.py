"""The policy of one run: generated, or taken from the project's platform.toml. Import it only once Django is set up."""

import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, cast
from unittest import mock

import httpx

from accounts.validation.auth_schemas import get_required_secret_names
from botplatform.sdk import registry
from botplatform.sdk.suggestions import format_suggestion
from botplatform.testing.results import AccountOptions, RunOptions
from botplatform.testing.routing import ServiceRoute
from jobs.manifest import InvalidManifest, apply_text, parser
from jobs.manifest.resource_types import ACCOUNT, AUTHORIZATION, SERVICE

FAKE_SERVICE_URL = "https://service.test"
_SERVICE_KEYS = ("auth", "idempotency_header", "allowed_hosts")  # Limits would only slow a test down.


@dataclass(frozen=True)
class _Account:
    customer: str
    service: str
    options: AccountOptions
    declared_url: str = ""
    config: dict[str, Any] = field(default_factory=dict)
    secret_names: frozenset[str] = frozenset()


def get_run_account(run_options: RunOptions) -> str:
    return run_options.get("account", "test")


def apply_test_policy(run_options: RunOptions) -> dict[str, ServiceRoute]:
    """Applies the run's policy, and returns each account's route."""
    own_name, options = get_run_account(run_options), _collect_account_options(run_options)
    if "account" in run_options:
        path = Path(run_options.get("platform", "platform.toml"))
        manifest = _load_manifest(path)
        accounts = _load_accounts(manifest, path, own_name, options)
        declared_services = manifest.valid_keys[SERVICE]
        authorizations = _build_authorizations(manifest, set(accounts))
    elif "platform" in run_options:
        raise TypeError("platform= needs account=, the account of that file to run on.")
    else:
        accounts = {name: _Account("test", name, account_options) for name, account_options in options.items()}
        shared_names = set(run_options.get("other_accounts", [])) - set(run_options.get("accounts", {}))
        accounts |= dict.fromkeys(shared_names, accounts[own_name])
        declared_services = {}
        bots = sorted({bot.name for bot in registry.list_bots()})
        authorizations = {"test": {"accounts": list(accounts), "bots": bots, "owner": "test", "purpose": "Testing"}}

    routes = _build_routes(accounts, own_name)
    services = _build_services(accounts, routes, declared_services)
    variables: dict[str, str] = {}
    account_rows = {}
    for name, account in accounts.items():
        # Distinct, so that a fake service can tell which account's credential it has received.
        prefix = "test" if name == own_name else f"test-{name}"
        declared_auth = declared_services.get(account.service, {}).get("auth", {})
        secrets = {
            secret: f"{prefix}-{secret}" for secret in account.secret_names | get_required_secret_names(declared_auth)
        }
        references = {}
        for secret, value in (secrets | dict(account.options.get("secrets", {}))).items():
            variables[variable := f"TEST_SECRET_{len(variables)}"] = value
            references[secret] = {"env": variable}
        account_rows[name] = {
            "customer": account.customer,
            "service": account.service,
            "base_url": routes[name].base_url,
            "config": account.config | dict(account.options.get("config", {})),
            "secrets": references,
        }
    tables = {
        "customers": {account.customer: {} for account in accounts.values()},
        "services": services,
        "accounts": account_rows,
        "authorizations": authorizations,
    }
    with mock.patch.dict(os.environ, variables):
        apply_text(tables, actor="test", source="the test's arguments")
    return routes


def _collect_account_options(run_options: RunOptions) -> dict[str, AccountOptions]:
    """The options of each account that the test names. The top-level ones are those of the run's own account."""
    known_names, own_name = AccountOptions.__annotations__, get_run_account(run_options)
    options: dict[str, AccountOptions] = {name: {} for name in run_options.get("other_accounts", [])}
    for name, account_options in run_options.get("accounts", {}).items():
        for key in account_options.keys() - known_names:
            raise TypeError(f"{key!r} is not an option of accounts[{name!r}].{format_suggestion(key, known_names)}")
        options[name] = account_options
    top_level = cast(AccountOptions, {key: value for key, value in run_options.items() if key in known_names})
    return options | {own_name: top_level | options.get(own_name, {})}


def _load_manifest(path: Path) -> parser.Manifest:
    manifest = parser.parse_manifest(parser.read_manifest_text(path), str(path))
    if manifest.errors:
        raise InvalidManifest(str(path), manifest.expansion.map_errors_to_source(manifest.errors))
    return manifest


def _load_accounts(
    manifest: parser.Manifest, path: Path, own_name: str, options: dict[str, AccountOptions]
) -> dict[str, _Account]:
    """Those that the test names, and all that `ctx.spawn` can use: the others of the same customer."""
    rows, services = manifest.rows[ACCOUNT], manifest.rows[SERVICE]
    for name in options:
        if name not in rows:
            raise ValueError(f"{path} has no account {name!r}.{format_suggestion(name, rows)}")
        if rows[name].service not in services:
            raise ValueError(f"{path} does not declare {rows[name].service!r}, the service of account {name}.")
    return {
        name: _Account(
            row.customer,
            row.service,
            options.get(name, {}),
            row.base_url or services[row.service].base_url,
            row.config,
            frozenset(row.secrets),
        )
        for name, row in rows.items()
        if name in options or (row.customer == rows[own_name].customer and row.service in services)
    }


def _build_routes(accounts: dict[str, _Account], own_name: str) -> dict[str, ServiceRoute]:
    own_account = accounts[own_name]
    own_route = _apply_options(ServiceRoute(FAKE_SERVICE_URL, has_run_address=True), own_account.options)
    routes = {}
    for index, (name, account) in enumerate(accounts.items()):
        if (account.service, account.declared_url) == (own_account.service, own_account.declared_url):
            route = own_route
        else:
            path = httpx.URL(account.declared_url).raw_path.decode().rstrip("/")
            route = ServiceRoute(
                f"https://account-{index}.test{path}", own_route.transport, declared_url=account.declared_url
            )
        routes[name] = _apply_options(route, account.options)
    return routes


def _apply_options(route: ServiceRoute, options: AccountOptions) -> ServiceRoute:
    transport = options.get("transport")
    if base_url := options.get("base_url") or options.get("service", {}).get("base_url"):
        uses_network = transport is None and bool(options.get("base_url"))
        return ServiceRoute(base_url, transport, uses_network, has_run_address=route.has_run_address)
    return replace(route, transport=transport, uses_network=False) if transport else route


def _build_services(
    accounts: dict[str, _Account], routes: dict[str, ServiceRoute], declared_services: dict[str, dict[str, Any]]
) -> dict[str, dict[str, Any]]:
    """Without any declared address that the test could really reach."""
    overrides: dict[str, dict[str, Any]] = {account.service: {} for account in accounts.values()}
    for account in accounts.values():
        overrides[account.service] |= account.options.get("service", {})
    networked_services = {account.service for name, account in accounts.items() if routes[name].uses_network}
    services = {}
    for name, override in overrides.items():
        declared = {key: value for key, value in declared_services.get(name, {}).items() if key in _SERVICE_KEYS}
        if name in networked_services:
            declared.pop("allowed_hosts", None)
            if "oauth2" in declared.get("auth", {}) and "auth" not in override:
                raise ValueError(
                    f"The test would ask the real token_url of service {name}. "
                    "Pass transport=, or service={'auth': ...}."
                )
        services[name] = declared | override
    return services


def _build_authorizations(manifest: parser.Manifest, names: set[str]) -> dict[str, Any]:
    """Without `needs_approval`, since a test has no approver."""
    return {
        name: keys | {"accounts": accounts, "needs_approval": []}
        for name, keys in manifest.valid_keys[AUTHORIZATION].items()
        if (accounts := [account_name for account_name in keys["accounts"] if account_name in names])
    }
