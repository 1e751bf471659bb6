from importlib import import_module

import pytest
from django.apps import apps
from django.db import connection

from accounts import pausing
from accounts.block_reasons import AccountBlockReason, get_block_reason
from accounts.models import Account
from jobs.retention import erasure


def load_block_reason():
    return get_block_reason(Account.objects.get())


@pytest.mark.parametrize(
    ("pause_reason", "expected"),
    [
        ("The service refused the account; see job 1.", AccountBlockReason.CREDENTIAL_REJECTED),
        ("The service answered 403 to several jobs in a row; see job 1.", AccountBlockReason.FORBIDDEN),
        ("The account has no secret named 'pin'; see job 1.", AccountBlockReason.MISSING_SECRET),
        ("A secret of the account cannot go in a header; see job 1.", AccountBlockReason.INVALID_SECRET),
        ("The account's config has no text named 'region'; see job 1.", AccountBlockReason.MISSING_CONFIG),
        ("The bot raised AccountBlocked; see job 1.", AccountBlockReason.RAISED_BY_BOT),
        ("", AccountBlockReason.UNKNOWN),
    ],
)
def test_migration_converts_the_texts_of_the_first_release(account, pause_reason, expected):
    Account.objects.update(paused=True, blocked=True, pause_reason=pause_reason)
    import_module("accounts.migrations.0003_block_reason").convert_pause_reasons(apps, connection.schema_editor())
    assert load_block_reason() is expected


def test_block_reason_is_independent_of_the_text_and_cleared_on_resume(account):
    pausing.block_account(account.pk, "The bot raised AccountBlocked", block_reason=AccountBlockReason.FORBIDDEN)
    assert load_block_reason() is AccountBlockReason.FORBIDDEN
    pausing.resume_scope(account, actor="ada")
    assert load_block_reason() is AccountBlockReason.UNKNOWN


def test_erasure_clears_the_block_reason(account):
    pausing.block_account(account.pk, "No secret named 'pin'", block_reason=AccountBlockReason.MISSING_SECRET)
    erasure.erase_customer(account.customer, actor="ada")
    assert load_block_reason() is AccountBlockReason.UNKNOWN
