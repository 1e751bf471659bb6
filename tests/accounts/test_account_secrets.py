import getpass
import io
import json
import sys

import pytest
from cryptography.exceptions import InvalidTag

from accounts import encryption, pausing, policy
from accounts.models import Account, Secret
from audit.models import Event
from botplatform.sdk.errors import BotplatformError

pytestmark = pytest.mark.usefixtures("account")


@pytest.fixture
def set_secret(run_management_command, monkeypatch):
    def run_set_secret(arguments="acme-shop token", piped=b"hunter2\n"):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(piped)))
        return run_management_command("secret", "set", *arguments.split())

    return run_set_secret


def load_secrets():
    return policy.load_policies()[0].secrets


def test_ciphertext_decrypts_only_for_its_account_and_name():
    ciphertext = encryption.encrypt_value(1, "token", "contraseña")
    assert ciphertext != encryption.encrypt_value(1, "token", "contraseña")
    assert encryption.decrypt_value(1, "token", ciphertext) == "contraseña"
    for owner in ((2, "token"), (1, "password")):
        with pytest.raises(InvalidTag):
            encryption.decrypt_value(*owner, ciphertext)


@pytest.mark.parametrize(
    ("piped", "value"),
    [(b"pass", "pass"), (b" pass \n", " pass "), (b"\xef\xbb\xbfpass\r\n", "pass"), (b"one\ntwo\n\n", "one\ntwo\n")],
)
def test_piped_value_loses_one_newline(set_secret, piped, value):
    set_secret(piped=piped)
    assert load_secrets() == {"token": value}


def test_value_comes_from_a_variable(set_secret, monkeypatch):
    monkeypatch.setenv("NEW_TOKEN", "exported")
    set_secret("--account acme-shop token --env NEW_TOKEN")
    assert load_secrets() == {"token": "exported"}


def test_terminal_gets_a_hidden_prompt(run_management_command, monkeypatch):
    monkeypatch.setattr(sys.stdin, "isatty", lambda: True)
    monkeypatch.setattr(getpass, "getpass", lambda prompt: "typed")
    run_management_command("secret", "set", "acme-shop", "token")
    assert load_secrets() == {"token": "typed"}


def test_value_is_never_shown_again(set_secret, run_management_command):
    output = set_secret() + run_management_command("secret", "list")
    [listed] = json.loads(run_management_command("secret", "list", "acme-shop", "--json"))

    assert list(listed) == ["account", "name", "changed_at"]
    assert (Event.objects.get().action, Event.objects.get().subject) == ("secret.set", "secret acme-shop/token")
    assert "hunter2" not in f"{output} {list(Event.objects.values())} {list(Secret.objects.values())}"


@pytest.mark.parametrize(
    ("arguments", "piped", "message"),
    [
        ("acme-shop token hunter2", b"x", "never an argument"),
        ("--account acme-shop token hunter2", b"x", "never an argument"),
        ("acme-shop token=hunter2", b"x", "not a valid name"),
        ("acme-shop token --env hunter2", b"x", "empty or not set"),
        ("acme-shp token", b"hunter2", "Did you mean 'acme-shop'"),
        ("acme-shop token", b"\n", "must not be empty"),
        ("acme-shop token", b"hunter2\xff", "not UTF-8"),
        ("acme-shop token", b"hunter2\0", "NUL"),
    ],
)
def test_invalid_input_is_neither_stored_nor_echoed(set_secret, arguments, piped, message):
    with pytest.raises(BotplatformError, match=message) as raised:
        set_secret(arguments, piped)
    assert "hunter2" not in str(raised.value)
    assert load_secrets() == {}


def test_new_secret_resumes_a_blocked_account(account, set_secret):
    pausing.block_account(account.pk, "401")
    assert "now resumed" in set_secret()
    assert Account.objects.filter(paused=False, blocked=False).exists()


@pytest.mark.parametrize("blocked_first", [False, True])
def test_new_secret_leaves_an_operators_pause(account, set_secret, blocked_first):
    if blocked_first:
        pausing.block_account(account.pk, "401")
    pausing.pause_scope(account, actor="ada")
    assert "botplatform resume --account acme-shop" in set_secret()
    assert Account.objects.get().paused


def test_secret_is_removed(set_secret, run_management_command):
    set_secret()
    with pytest.raises(BotplatformError, match="Did you mean 'token'"):
        run_management_command("secret", "remove", "acme-shop", "tokn")
    run_management_command("secret", "remove", "acme-shop", "token")
    assert load_secrets() == {}
    assert Event.objects.filter(action="secret.removed").exists()


def test_misspelt_secret_name_does_not_resume_the_account(set_secret, account):
    set_secret()
    pausing.block_account(account.pk, "401")
    assert "stays paused" in set_secret("acme-shop tokn")
    assert Account.objects.get().blocked
