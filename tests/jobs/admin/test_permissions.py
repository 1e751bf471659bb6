"""Requests every page and action of the console, for each role and for users scoped to one customer."""

import pytest
from django.contrib import admin
from django.contrib.admin.utils import quote
from django.contrib.auth.models import Group, User
from django.db import transaction
from django.urls import URLResolver, get_resolver, reverse

from accounts.permissions import PERMISSIONS_BY_ROLE
from audit.models import Event
from jobs.models import Worker
from tests.support.engine import advance_time, load_job_row

ALL_ROLES = set(PERMISSIONS_BY_ROLE)
POLICY_ROLES = {"policy administrator"}
# The roles that may open each page, by URL name prefix. The first match applies, and no match fails the test.
ROLES_BY_PAGE_PREFIX = {
    "jobs_job_retry": {"operator"},
    "jobs_job_cancel": {"operator"},
    "jobs_job_resolve": {"operator"},
    "jobs_job_upload": {"operator"},
    "jobs_job_evidence": {"operator", "approver"},
    "jobs_job_": ALL_ROLES,
    "jobs_worker_add": set(),
    "accounts_platform_add": set(),
    "audit_event_add": set(),
    "accounts_token_add": POLICY_ROLES,
    "accounts_token_": POLICY_ROLES | {"auditor"},
    "audit_event_": {"auditor"},
    "auth_": set(),
    **{
        f"accounts_{model_name}_add": POLICY_ROLES for model_name in ("customer", "service", "account", "authorization")
    },
    "jobs_schedule_add": POLICY_ROLES,
    "accounts_": ALL_ROLES,
    "jobs_schedule_": ALL_ROLES,
    "jobs_worker_": ALL_ROLES,
}
SHARED_PAGE_PREFIXES = ("jobs_worker", "accounts_platform", "accounts_customer_add", "accounts_service_add")
UNRESTRICTED_PAGES = {"index", "login", "logout", "password_change", "password_change_done", "jsi18n", "search"}
SEPARATELY_TESTED_PAGES = {"autocomplete", "app_list", "view_on_site"}


def iterate_page_names(patterns=None):
    for pattern in get_resolver().namespace_dict["admin"][1].url_patterns if patterns is None else patterns:
        if isinstance(pattern, URLResolver):
            yield from iterate_page_names(pattern.url_patterns)
        elif (
            pattern.name
            and pattern.name not in UNRESTRICTED_PAGES | SEPARATELY_TESTED_PAGES
            and not pattern.name.endswith("_press")
        ):
            yield pattern.name


def build_page_urls(name, customer_data):
    if name == "jobs_job_change":
        return [
            reverse(f"admin:{name}", args=[job.id])
            for job in (customer_data.review, customer_data.failed, customer_data.prompting, customer_data.approval)
        ]
    if name == "jobs_job_evidence":
        return [reverse(f"admin:{name}", args=[customer_data.failed.id, customer_data.evidence.pk])]
    if name.endswith(("_change", "_history", "_delete")):
        model_name = name.split("_")[1]
        fixed_ids = {"platform": 1, "worker": "w", "user": User.objects.first().pk, "group": Group.objects.first().pk}
        primary_key = fixed_ids.get(model_name) or getattr(customer_data, model_name).pk
        # The admin decodes escapes such as `_26` in a primary key, and a random token id can be `bp_26...`.
        return [reverse(f"admin:{name}", args=[quote(primary_key)])]
    query = "?state=failed" if name.endswith(("_retry", "_cancel")) else ""
    return [reverse(f"admin:{name}") + query]


def get_allowed_roles(name):
    if name.endswith("_delete"):
        return set()
    return next(roles for prefix, roles in ROLES_BY_PAGE_PREFIX.items() if name.startswith(prefix))


def list_actions(customer_data):
    """Each action's URL, form data and allowed roles."""

    def build_decision_request(job, decision, **form):
        form |= {"decision": decision, "note": "checked", "seen": load_job_row(job).changed_at.isoformat()}
        return reverse("admin:jobs_job_change", args=[job.id]), form

    def build_button_request(target, button, **form):
        return reverse(
            f"admin:{target._meta.app_label}_{target._meta.model_name}_press", args=[target.pk, button]
        ), form

    operator, pause_roles = {"operator"}, {"operator"} | POLICY_ROLES
    bulk_form = {"shown_at": "2999-01-01"}
    resolution = {
        "answer": "not-done",
        "effect": "create_order",
        "seen": load_job_row(customer_data.review).changed_at.isoformat(),
    }
    resolution_form = {f"{name}-{customer_data.review.id}": value for name, value in resolution.items()}
    return [
        (
            "/admin/jobs/job/review/settle/",
            resolution_form | {"job": customer_data.review.id, "note": "checked"},
            operator,
        ),
        (*build_decision_request(customer_data.review, "done", result="null"), operator),
        (*build_decision_request(customer_data.review, "not-done"), operator),
        (*build_decision_request(customer_data.review, "retry"), operator),
        (*build_decision_request(customer_data.review, "fail"), operator),
        (*build_decision_request(customer_data.prompting, "cancel"), operator),
        (*build_decision_request(customer_data.prompting, "answer", wait="code", answer="1"), operator),
        (*build_decision_request(customer_data.approval, "approve"), {"approver"}),
        (*build_decision_request(customer_data.approval, "refuse"), {"approver"}),
        (f"/admin/jobs/job/retry/?id={customer_data.failed.id}", bulk_form, operator),
        (f"/admin/jobs/job/cancel/?id={customer_data.prompting.id}", bulk_form, operator),
        (*build_button_request(customer_data.account, "pause"), pause_roles),
        (*build_button_request(customer_data.customer, "pause"), pause_roles),
        (*build_button_request(customer_data.schedule, "pause"), pause_roles),
        (*build_button_request(customer_data.schedule, "run"), operator),
        (*build_button_request(customer_data.account, "set-secret", name="token", value="new value"), POLICY_ROLES),
        (*build_button_request(customer_data.account, "remove-secret", name="token"), POLICY_ROLES),
        (*build_button_request(customer_data.authorization, "disable"), POLICY_ROLES),
        (*build_button_request(customer_data.token, "revoke"), POLICY_ROLES),
        ("/admin/accounts/token/add/", {"customer": customer_data.customer.pk}, POLICY_ROLES),
    ]


def has_effect(client, url, form):
    """Detect a change by its audit event, then roll it back."""
    with transaction.atomic():
        event_count = Event.objects.count()
        client.post(url, form)
        changed = Event.objects.count() > event_count
        transaction.set_rollback(True)
    return changed


@pytest.fixture
def sample_customers(sample_customers):
    Worker.objects.create(name="w", slots=1, queues=["account.rival-shop"], bots={}, alive_until="2999-01-01T00:00Z")
    advance_time(100)
    return sample_customers


def test_each_role_has_exactly_its_pages_and_actions(sample_customers, log_in_as):
    for role in [*PERMISSIONS_BY_ROLE, None]:
        client = log_in_as(*filter(None, [role]))
        for name in iterate_page_names():
            for url in build_page_urls(name, sample_customers.acme):
                response = client.get(url)
                assert response.status_code == (200 if role in get_allowed_roles(name) else 403), (role, url)
                if role in ("viewer", "auditor"):
                    assert b"private" not in response.getvalue(), (role, url)
        for url, form, roles in list_actions(sample_customers.acme):
            assert has_effect(client, url, form) == (role in roles), (role, url, form)
        assert client.get("/admin/").status_code == 200


def test_a_customer_scoped_user_cannot_view_or_change_another_customers_data(sample_customers, log_in_as):
    rival = sample_customers.rival
    rival_markers = [
        ">rival",
        " rival",
        "rival-",
        rival.token.pk,
        rival.review.id,
        rival.failed.id,
        rival.prompting.id,
        rival.approval.id,
    ]
    for user_options in ({}, {"is_superuser": True}):
        client = log_in_as(*PERMISSIONS_BY_ROLE, customers=["acme"], **user_options)

        def assert_no_rival_data(url, client=client, echoed_id=""):
            body = client.get(url, follow=True).getvalue().decode()
            leaked = [marker for marker in rival_markers if marker in body and marker != echoed_id]
            excerpts = [body[body.index(marker) - 80 :][:160] for marker in leaked]
            assert not excerpts, (url, excerpts)

        for name in iterate_page_names():
            for url in build_page_urls(name, sample_customers.acme):
                is_accessible = bool(get_allowed_roles(name)) and not name.startswith(SHARED_PAGE_PREFIXES)
                assert (client.get(url).status_code == 200) == is_accessible, url
                assert_no_rival_data(url)
            for url in set(build_page_urls(name, rival)) - set(build_page_urls(name, sample_customers.acme)):
                assert client.get(url).status_code in (302, 403, 404), url
                client.get("/admin/")  # Consumes the flash message that echoes the requested id.
        for query in (f"customer={rival.customer.pk}", f"account={rival.account.pk}", f"q={rival.review.id}"):
            searched_id = rival.review.id if query.startswith("q=") else ""
            for path in ("", "review/", "review/settle/", "dead/", "approvals/", "retry/"):
                assert_no_rival_data(f"/admin/jobs/job/{path}?{query}", echoed_id=searched_id)
        for model, field in (("account", "customer"), ("account", "service"), ("authorization", "accounts")):
            url = f"/admin/autocomplete/?app_label=accounts&model_name={model}&field_name={field}"
            assert len(client.get(url).json()["results"]) == 1
        for url in ("/admin/", "/admin/jobs/", "/admin/search/?s=shop&extended=1"):
            assert_no_rival_data(url)
        assert client.get("/flower/").status_code == 403

        assert [url for url, form, _ in list_actions(rival) if has_effect(client, url, form)] == []
        assert all(has_effect(client, url, form) for url, form, _ in list_actions(sample_customers.acme))
        assert not has_effect(client, f"/admin/accounts/service/{sample_customers.acme.service.pk}/press/pause/", {})
        assert not has_effect(client, "/admin/accounts/platform/1/press/pause/", {})


def test_a_user_with_an_empty_customer_scope_sees_no_job(sample_customers, log_in_as):
    assert log_in_as("operator", customers=[]).get("/admin/jobs/job/").context["rows"] == []


def test_hidden_values_cannot_be_guessed_by_searching(sample_customers, log_in_as):
    client = log_in_as("viewer")
    assert client.get("/admin/jobs/job/?q=private-rejecting").context["rows"] == []
    assert client.get("/admin/jobs/schedule/?payload__icontains=private").status_code == 400


def test_anonymous_users_are_redirected_and_celery_results_are_not_registered(db, client):
    assert client.get("/admin/jobs/job/").url.startswith("/admin/login/")
    assert not [model for model in admin.site._registry if model._meta.app_label == "django_celery_results"]


def test_five_wrong_passwords_lock_that_login_only(make_user, client, settings):
    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
    locked, other = (make_user("viewer", password="the right password") for _ in range(2))

    def log_in(user, password):
        return client.post("/admin/login/", {"username": user.username, "password": password}).status_code

    assert [log_in(locked, "wrong") for _ in range(5)] == [200] * 4 + [429]
    assert log_in(locked, "the right password") == 429
    assert "--color-base-900" in client.post("/admin/login/", {"username": locked.username, "password": "x"}).text
    assert log_in(other, "the right password") == 302
