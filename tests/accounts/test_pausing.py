import json

import pytest

from accounts import pausing, policy_version
from accounts.models import Account, Customer, Platform, Service
from audit import keyring
from audit.models import Event
from botplatform.sdk.errors import BotplatformError

pytestmark = pytest.mark.usefixtures("account")


def list_paused_models():
    return [model for model in (Account, Service, Customer, Platform) if model.objects.filter(paused=True)]


@pytest.mark.parametrize(
    ("target", "model"),
    [
        ("--account acme-shop", Account),
        ("--service shop", Service),
        ("--customer acme", Customer),
        ("--all", Platform),
        ("acme", Customer),
        ("account acme-shop", Account),
    ],
)
def test_pause_and_resume_are_audited_once(run_management_command, target, model):
    for verb, expected in (("pause", [model]), ("resume", [])):
        run_management_command(verb, *target.split())
        original_version = policy_version.get_policy_version()
        assert json.loads(run_management_command(verb, *target.split(), "--json"))["changed"] is False
        assert (list_paused_models(), policy_version.get_policy_version()) == (expected, original_version)
    kind = model.__name__.lower()
    assert [event.action for event in Event.objects.order_by("id")] == [f"{kind}.paused", f"{kind}.resumed"]


def test_note_stays_out_of_the_trail(run_management_command):
    run_management_command("pause", "acme-shop", "--note", "Asked by Ada")
    assert Account.objects.get().pause_reason == "Asked by Ada"
    assert Event.objects.get().data == {"note": keyring.compute_digest("note", "Asked by Ada").hex()}


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ("", "Name one target"),
        ("--all --account acme-shop", "Name one target"),
        ("--account acme-shop --account other", "Name one target"),
        ("acme-shop shop", "Name one target"),
        ("--account acme-shp", "no account named 'acme-shp'. Did you mean 'acme-shop'"),
        ("acme", "--service acme or --customer acme"),
    ],
)
def test_ambiguous_target_pauses_nothing(run_management_command, target, message):
    Service.objects.create(name="acme")
    with pytest.raises(BotplatformError, match=message):
        run_management_command("pause", *target.split())
    assert list_paused_models() == []


def test_resume_names_the_pauses_that_remain(run_management_command):
    for target in ("--all", "shop", "acme-shop"):
        run_management_command("pause", target)
    assert json.loads(run_management_command("resume", "--all", "--json"))["still_paused"] == [
        "service shop",
        "account acme-shop",
    ]
    assert "botplatform resume --service shop" in run_management_command("resume", "acme-shop")


def test_block_pauses_once_and_resume_clears_it(account, run_management_command):
    assert pausing.block_account(account.pk, "401 for ada@acme.example\0")
    original_version = policy_version.get_policy_version()
    assert not pausing.block_account(account.pk, "again")

    assert policy_version.get_policy_version() == original_version
    assert Account.objects.filter(paused=True, blocked=True, pause_reason__startswith="401 for ada").exists()
    event = Event.objects.get()
    assert (event.actor, event.action, event.customer_id) == ("platform", "account.blocked", account.customer_id)
    assert "ada@" not in str(event.data)
    run_management_command("resume", "acme-shop")
    assert Account.objects.filter(paused=False, blocked=False, pause_reason="").exists()


def test_block_leaves_an_operators_pause(account):
    pausing.pause_scope(account, actor="ada", note="Audit")
    pausing.block_account(account.pk, "401")
    assert Account.objects.filter(blocked=False, pause_reason="Audit").exists()
