"""A public OAuth 2 client with token parameters, in the console, `apply` and `doctor`."""

import json

import pytest

from accounts import secret_store
from accounts.models import Account, Service
from botplatform.diagnostics import doctor
from botplatform.sdk.errors import BotplatformError
from jobs.manifest import apply_text

OAUTH2 = {
    "token_url": "https://login.example/token",
    "audience": "https://api.example/",
    "resource": ["urn:a", "urn:b"],
    "params": {"tenant": "{config.tenant}"},
    "client_auth": "none",
}


def test_the_console_stores_a_public_client(log_in_as):
    form = {"name": "crm", "breaker_failures": 5, "breaker_cooldown": 30, "auth": json.dumps({"oauth2": OAUTH2})}

    log_in_as("policy administrator").post("/admin/accounts/service/add/", form)

    assert Service.objects.get().auth == {"oauth2": OAUTH2}


def test_apply_and_doctor_require_no_client_secret_for_a_public_client(transactional_db):
    manifest = {
        "customers": {"acme": {}},
        "services": {"crm": {"auth": {"oauth2": OAUTH2}}},
        "accounts": {"acme-crm": {"customer": "acme", "service": "crm"}},
    }

    warnings = " ".join(apply_text(manifest, actor="test").warnings)

    assert "refresh_token" in warnings and "config.tenant" in warnings and "client_secret" not in warnings
    with pytest.raises(BotplatformError, match=r"Missing: acme-crm client_id, acme-crm refresh_token\."):
        doctor._check_secrets()
    for name in ("client_id", "refresh_token"):
        secret_store.set_secret(Account.objects.get(), name, f"the-{name}", actor="test")
    assert doctor._check_secrets() == "2 can be decrypted."
