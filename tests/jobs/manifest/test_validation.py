import pytest

from accounts.models import Customer
from audit.models import Event
from jobs.manifest import InvalidManifest, apply_text

pytestmark = pytest.mark.django_db

SERVICE, ACCOUNT = "services.shop", "accounts.acme-shop"
AUTHORIZATION, SCHEDULE = "authorizations.orders", "schedules.nightly"


def collect_errors(toml, **options):
    before = Customer.objects.count(), Event.objects.count()
    with pytest.raises(InvalidManifest) as raised:
        apply_text(toml, actor="tester", **options)
    assert (Customer.objects.count(), Event.objects.count()) == before
    return str(raised.value).splitlines()[:-1]


def get_single_error(manifest, row, key, value):
    table, name = row.split(".")
    manifest[table][name][key] = value
    [error] = collect_errors(manifest)
    assert error.startswith(f"platform.toml: [{row}] {key}")
    return error


@pytest.mark.parametrize(
    ("valid_text", "mistyped_text", "location"),
    [
        ("customer =", "custmer =", "[accounts.acme-shop] custmer"),
        ("cooldown =", "cooldwn =", "[services.shop] breaker.cooldwn"),
        ('header = "Auth', 'heder = "Auth', "[services.shop] auth.heder"),
        ("env =", "ENV =", "[accounts.acme-shop] secrets.token.ENV"),
        ("concurrency = 500", "concurency = 500", "[platform] concurency"),
        ("customers.acme", "customer.acme", "[customer]"),
    ],
)
def test_mistyped_key_gets_one_message(example_toml, valid_text, mistyped_text, location):
    expected_key = valid_text.split()[0].split(".")[0]
    assert collect_errors(example_toml.replace(valid_text, mistyped_text)) == [
        f"platform.toml: {location}: is not a known key. Did you mean {expected_key!r}?"
    ]


def test_all_errors_are_reported_together(example_manifest, monkeypatch):
    monkeypatch.delenv("ACME_SHOP_TOKEN")
    example_manifest["accounts"]["acme-shop"] |= {"rate": "0/s", "service": "shpo"}
    del example_manifest["authorizations"]["orders"]["owner"]

    assert [error.split(": ")[1] for error in collect_errors(example_manifest)] == [
        "[accounts.acme-shop] rate",
        "[authorizations.orders] owner",
        "[accounts.acme-shop] service",
        "[accounts.acme-shop] secrets.token",
    ]


@pytest.mark.parametrize(
    ("row", "key", "value", "hint"),
    [
        *[(SERVICE, "rate", rate, '"5/s"') for rate in ("0/s", "ten per second", "-1/s", 5, ["5/s", "1/0s"])],
        *[(ACCOUNT, "concurrency", limit, "such as 5") for limit in (0, -1, 1.5, True, "3", 2**31)],
        (SERVICE, "breaker", {"failures": 0}, "such as 5"),
        (SERVICE, "breaker", {"cooldown": float("nan")}, "such as 30"),
        (SERVICE, "breaker", 5, "must be a table"),
        *[(SERVICE, "base_url", url, "https://shop.example") for url in ("shop.example", "ftp://a", "http://a:99999")],
        *[(SERVICE, "allowed_hosts", [host], "*.example.com") for host in ("*", "https://a.example", "a/b", "a:0")],
        (SERVICE, "idempotency_header", "Key: 1", "name of a header"),
        (SERVICE, "auth", {"header": "X", "query": "k", "value": "{token}"}, "`header` and `value`"),
        (SERVICE, "auth", {"header": "X", "value": "{token}\r\nY: 1"}, "line break"),
        (SERVICE, "auth", {"oauth2": {"token_url": "https://a.example", "client_auth": "get"}}, "'basic' or 'post'"),
        *[(ACCOUNT, "queue", queue, "reserved") for queue in ("account.other", "worker.1", "unacked")],
        (ACCOUNT, "queue", "a,b", "not a valid name"),
        (ACCOUNT, "queue", "Own", "lower case"),
        (ACCOUNT, "customer", "acmee", "Did you mean 'acme'?"),
        (ACCOUNT, "config", {"a": float("inf")}, "cannot be stored"),
        (ACCOUNT, "secrets", {"token": {"env": "NEVER_EXPORTED"}}, "NEVER_EXPORTED is empty or not set"),
        (AUTHORIZATION, "accounts", "acme-shop", "must be a list"),
        (AUTHORIZATION, "accounts", ["acme-shp"], "Did you mean 'acme-shop'?"),
        (AUTHORIZATION, "fields", ["*"], "no wildcard"),
        (AUTHORIZATION, "needs_approval", ["create_ordr"], "Did you mean 'create_order'?"),
        (AUTHORIZATION, "owner", " ", "must not be empty"),
        (AUTHORIZATION, "purpose", "a\0b", "NUL"),
        (AUTHORIZATION, "retention_days", -1, "such as 30"),
        (AUTHORIZATION, "expires", "01/02/2027", "2027-12-31"),
        *[(SCHEDULE, "cron", cron, "30 2 * * *") for cron in ("daily", "61 * * * *", "0 0 30 2 *", "")],
        (SCHEDULE, "timezone", "Europe/Madird", "Did you mean 'Europe/Madrid'?"),
        (SCHEDULE, "timezone", "utc", "Did you mean 'UTC'?"),
        (SCHEDULE, "overlap", "queue", "'skip' or 'allow'"),
        (SCHEDULE, "payload", {"a": "\0"}, "NUL"),
    ],
)
def test_invalid_value_is_rejected_with_a_hint(example_manifest, row, key, value, hint):
    assert hint in get_single_error(example_manifest, row, key, value)


@pytest.mark.parametrize(
    ("row", "key", "value"),
    [
        (ACCOUNT, "secrets", {"token": "hunter2"}),
        (ACCOUNT, "secrets", {"token": {"value": "hunter2"}}),
        (ACCOUNT, "secrets", {"token": {"env": "sk-hunter2"}}),
        (ACCOUNT, "secrets", {"token": {"env": "sk_hunter2"}}),
        (ACCOUNT, "secrets", "hunter2"),
        (ACCOUNT, "base_url", "https://hunter2@shop.example"),
        (SERVICE, "base_url", "https://me:hunter2@shop.example"),
        (SERVICE, "base_url", "https://me:/hunter2@shop.example"),
        (SERVICE, "base_url", "https://shop.example?key=hunter2"),
        (SERVICE, "auth", "Bearer hunter2"),
        (SERVICE, "auth", {"header": "Authorization", "value": "Bearer hunter2"}),
        (SERVICE, "auth", {"query": "key", "value": "hunter2"}),
        (SERVICE, "auth", {"basic": {"username": "{user}", "password": "hunter2"}}),
        (SERVICE, "auth", {"basic": {"username": "hunter2", "password": ""}}),
        (SERVICE, "auth", {"oauth2": {"token_url": "https://me:hunter2@shop.example"}}),
        (SERVICE, "auth", {"oauth2": {"token_url": "https://shop.example?client_secret=hunter2"}}),
        (SERVICE, "auth", {"oauth2": {"token_url": "https://shop.example", "client_secret": "hunter2"}}),
    ],
)
def test_literal_secret_is_rejected_and_not_quoted(example_manifest, row, key, value):
    assert "hunter2" not in get_single_error(example_manifest, row, key, value)


@pytest.mark.parametrize("name", ["", "two words", "a/b", "-a", "a\n", "x" * 101])
def test_unsafe_name_is_rejected(name):
    [error] = collect_errors({"customers": {name: {}}})
    assert "not a valid name" in error


@pytest.mark.parametrize("toml", ["[[customers]]\nname = 'acme'", "[customers]\nconcurrency = 1"])
def test_unnamed_rows_get_the_table_syntax(toml):
    [error] = collect_errors(toml)
    assert "[customers.NAME]" in error


def test_row_may_refer_to_a_stored_one_unless_that_would_be_pruned(example_manifest):
    apply_text(example_manifest, actor="tester")
    del example_manifest["customers"]

    assert apply_text(example_manifest, actor="tester").undeclared == ["customer acme"]
    [error] = collect_errors(example_manifest, prune=True)
    assert "--prune would disable the customer 'acme'" in error
