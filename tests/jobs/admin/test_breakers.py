import pytest
from django.core.management import call_command
from django.db import transaction

from accounts import pausing
from accounts.models import Account
from jobs.limits import circuit_breaker
from jobs.models import Breaker
from jobs.monitoring import alert_rules
from jobs.monitoring.snapshot import PlatformSnapshot
from tests.support import engine
from tests.support.dispatcher import submit_jobs
from tests.support.fake_service import FakeResponse


@transaction.atomic
def open_breaker(name):
    account = Account.objects.get(name=name)
    for _ in range(account.service.breaker_failures):
        circuit_breaker.record_failure(account, is_probe=False)
    return account.service


def test_dashboard_links_to_the_button_that_closes_a_breaker(apply_manifest, log_in_as):
    apply_manifest()
    service, client = open_breaker("acme-shop"), log_in_as("operator")
    url = f"/admin/accounts/service/{service.pk}"
    assert f'{url}/change/">Service<' in client.get("/admin/").text
    assert "its breaker is open" in client.get("/admin/accounts/service/").text
    assert "Close the breaker" in client.get(f"{url}/change/").text

    page = client.post(f"{url}/press/close-breaker/", follow=True).text

    assert Breaker.objects.get().probe_at is None and "Close the breaker" not in page


@pytest.mark.parametrize("account", [{}, {"base_url": "https://own.test"}])
def test_the_command_in_an_alert_clears_that_alert(apply_manifest, account):
    def list_resource_alerts():
        return [alert for alert in alert_rules.evaluate_rules(PlatformSnapshot()) if alert.related_resource]

    apply_manifest(account=account)
    open_breaker("acme-shop")
    pausing.pause_scope(Account.objects.get(), actor="test")
    assert [alert.kind for alert in list_resource_alerts()] == ["breaker_open", "account_paused"]

    for alert in list_resource_alerts():
        call_command(*alert.message.split("`")[1].split()[1:])

    assert not list_resource_alerts()


def test_closing_a_breaker_never_ends_a_pause(apply_manifest, log_in_as):
    apply_manifest()
    service = open_breaker("acme-shop")
    pausing.pause_scope(service, actor="test")
    log_in_as("operator").post(f"/admin/accounts/service/{service.pk}/press/close-breaker/")
    service.refresh_from_db()
    assert service.paused


def test_a_customer_scoped_user_cannot_see_another_customers_breaker(apply_manifest, log_in_as):
    apply_manifest(
        customers={"rival": {}}, accounts={"rival-shop": {"customer": "rival", "base_url": "https://rival.test"}}
    )
    open_breaker("rival-shop")
    assert "rival.test" in log_in_as("viewer").get("/admin/").text
    client = log_in_as("viewer", customers=["acme"])
    assert "rival.test" not in client.get("/admin/").text
    assert "breaker is open" not in client.get("/admin/accounts/service/").text


def test_service_page_shows_its_last_error_and_links_the_job_only_within_the_users_scope(
    apply_manifest, fake_service, log_in_as
):
    apply_manifest(customers={"rival": {}}, accounts={"rival-shop": {"customer": "rival"}})
    fake_service.enqueue_responses("GET /data", FakeResponse(503, {"error": "confidential"}))
    (job,) = submit_jobs(1)
    engine.run_attempt(job)
    url = f"/admin/accounts/service/{Account.objects.first().service_id}/change/"

    unscoped_page = log_in_as("viewer").get(url).text
    scoped_page = log_in_as("viewer", customers=["rival"]).get(url).text

    assert "HTTP 503" in unscoped_page and job.id in unscoped_page
    assert "HTTP 503" in scoped_page and job.id not in scoped_page
    assert "confidential" not in unscoped_page + scoped_page
