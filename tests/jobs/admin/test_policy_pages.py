import re

from django.contrib.admin.utils import quote
from django.contrib.auth.models import Group, User

from accounts import api_tokens, encryption, permissions
from accounts.models import Account, Authorization, Customer, Secret, Service
from audit.models import Event


def submit_change_form(client, row, form=None, **changes):
    """Submit the change form with its current values, overridden by `changes`."""
    url = f"/admin/{row._meta.app_label}/{row._meta.model_name}/{row.pk}/change/"
    form = form or client.get(url).context["adminform"].form
    current_values = {field.name: field.value() for field in form if field.value() is not None}
    return client.post(url, current_values | {"seen": form.seen} | changes)


def test_saving_a_page_unchanged_changes_nothing(sample_customers, log_in_as):
    client, acme = log_in_as("policy administrator"), sample_customers.acme
    Authorization.objects.update(expires="2999-12-31T23:59:59.999999Z")
    event_count = Event.objects.count()
    for row in (acme.account, acme.service, acme.customer, acme.authorization, acme.schedule):
        assert submit_change_form(client, row).status_code == 302, row
    assert Event.objects.count() == event_count


def test_forms_apply_the_manifests_validation(sample_customers, log_in_as):
    client, acme = log_in_as("policy administrator"), sample_customers.acme
    for row, changes, message in (
        (acme.authorization, {"needs_approval": "create_ordr"}, "Did you mean"),
        (acme.authorization, {"expires": "soon"}, "must be a date"),
        (acme.account, {"rate": "fast"}, "5/s"),
        (acme.service, {"rate": "5/s\n0/day"}, "250000/day"),
        (acme.account, {"concurrency": 0}, "concurrency:"),
        (acme.service, {"auth": '{"header": "Authorization", "value": "Bearer literal"}'}, "auth"),
        (acme.schedule, {"cron": "every day"}, "not a cron expression"),
    ):
        assert message in str(submit_change_form(client, row, **changes).context["errors"])
    assert "not a valid name" in client.post("/admin/accounts/customer/add/", {"name": "a b"}).text


def test_rows_are_added_with_an_audit_event(sample_customers, log_in_as):
    client = log_in_as("policy administrator")
    client.post("/admin/accounts/service/add/", {"name": "crm", "breaker_failures": 5, "breaker_cooldown": 30})
    account_fields = {
        "customer": sample_customers.acme.customer.pk,
        "service": Service.objects.get(name="crm").pk,
        "queue": "shared",
    }
    client.post("/admin/accounts/account/add/", {"name": "acme-crm", "concurrency": 1, **account_fields})
    assert Account.objects.get(name="acme-crm").config == {}
    assert Event.objects.get(subject="account acme-crm").customer_id == sample_customers.acme.customer.pk


def test_a_stale_form_cannot_overwrite_a_later_edit(sample_customers, log_in_as):
    client, row = log_in_as("policy administrator"), sample_customers.acme.authorization
    stale_form = client.get(f"/admin/accounts/authorization/{row.pk}/change/").context["adminform"].form
    submit_change_form(client, row, needs_approval="create_order")
    assert "Someone has changed this" in submit_change_form(client, row, stale_form, retention_days=7).text
    assert Authorization.objects.get(pk=row.pk).needs_approval == ["create_order"]


def test_a_customer_scoped_administrator_cannot_authorize_another_customers_account(sample_customers, log_in_as):
    client = log_in_as("policy administrator", customers=["acme"])
    submit_change_form(client, sample_customers.acme.authorization, accounts=[sample_customers.rival.account.pk])
    assert list(sample_customers.acme.authorization.accounts.all()) == [sample_customers.acme.account]


def test_secrets_and_tokens_cannot_be_read_back(sample_customers, log_in_as):
    client, account = log_in_as("policy administrator"), sample_customers.acme.account
    form = {"name": "key", "value": "line one\r\nline two"}
    assert (
        "line one" not in client.post(f"/admin/accounts/account/{account.pk}/press/set-secret/", form, follow=True).text
    )
    assert (
        encryption.decrypt_value(account.pk, "key", Secret.objects.get(name="key").ciphertext) == "line one\nline two"
    )

    (text,) = re.findall(r"bp_\w+", client.post("/admin/accounts/token/add/", {"customer": account.customer_id}).text)
    token = api_tokens.authenticate_token(text)
    page = client.get(f"/admin/accounts/token/{quote(token.pk)}/change/").text
    assert token.pk in page and text not in page and token.digest not in page


def test_a_superuser_adds_a_customer_scoped_operator(log_in_as):
    acme, password = Customer.objects.create(name="acme"), "a long enough password"
    form = {"username": "oncall", "password1": password, "password2": password}
    form |= {"groups": Group.objects.get(name="operator").pk, "confinement-0-customers": acme.pk}
    form |= {"confinement-TOTAL_FORMS": 1, "confinement-INITIAL_FORMS": 0}
    log_in_as(is_superuser=True).post("/admin/auth/user/add/", form)
    user = User.objects.get(username="oncall")
    assert (
        user.is_staff and user.has_perm(permissions.OPERATE_JOBS) and permissions.get_customer_scope(user) == [acme.pk]
    )
    assert Event.objects.get(action="user.created").data["customers"] == [acme.pk]


def test_audit_trail_is_searchable_by_job_and_actor(sample_customers, log_in_as):
    account, job = sample_customers.acme.account, sample_customers.acme.review
    log_in_as("operator").post(f"/admin/accounts/account/{account.pk}/press/pause/")
    client = log_in_as("auditor")

    def search_events(**query):
        return client.get("/admin/audit/event/", query).context["cl"].result_list

    assert {str(event.job_id) for event in search_events(q=job.id)} == {job.id}
    assert {event.job_id for event in search_events(kind="people")} == {None}
    assert [event.action for event in search_events(q="user:user1")] == ["account.paused"]
    assert list(client.get("/admin/accounts/account/?paused__exact=1").context["cl"].result_list) == [account]
