"""The `page` fixture fails a test on any console error, and on the dialog that the data's markup would open."""

import httpx
from playwright.sync_api import expect

from accounts.models import Authorization
from audit.models import Event
from botplatform import submit
from tests.jobs.admin.conftest import XSS_MARKUP
from tests.support import engine
from tests.support.browser import log_in
from tests.support.polling import wait_for_state, wait_until

expect.set_options(timeout=45_000)


def click_button(page, name):
    with page.expect_navigation():
        page.get_by_role("button", name=name, exact=True).click()


def open_job_from_list(page, list_name, job):
    page.locator(f"#nav-sidebar-apps a[href$='/{list_name}/']").click()
    page.locator(f"a[title='{job.id}']").click()


def test_operator_resolves_approves_signals_and_edits_policy(sample_customers, page, make_user, fake_service):
    acme, rival = sample_customers.acme, sample_customers.rival
    engine.advance_time(100)
    log_in(page, make_user("operator", "approver", "policy administrator"))

    open_job_from_list(page, "review", acme.review)
    expect(page.locator(".c-key")).to_have_text(fake_service.orders[0]["ref"])
    page.get_by_label("Note").fill(f"Found it {XSS_MARKUP}")
    page.get_by_label("its result").fill('{"id": 1}')
    click_button(page, "It happened")
    expect(page.get_by_text(f"Found it {XSS_MARKUP}")).to_be_visible()
    assert (engine.run_job(acme.review), acme.review.get(0), len(fake_service.orders)) == ("succeeded", {"id": 1}, 2)
    expect(page.locator(".c-state")).to_have_text("succeeded")  # With no reload.

    with page.expect_navigation():
        page.get_by_role("link", name="Next in review").click()
    assert rival.review.id in page.url
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto("/admin/jobs/job/review/")
    assert page.evaluate(
        "[...document.querySelectorAll('.c-scroll')].every(table => table.scrollWidth <= table.clientWidth)"
    )
    page.get_by_role("link", name="Resolve these").click()
    page.get_by_label("It did not happen").check()
    page.get_by_label("Note").fill("Not in their list")
    click_button(page, "Record the decisions")
    page.set_viewport_size({"width": 1440, "height": 900})
    assert (engine.run_job(rival.review), len(fake_service.orders)) == ("succeeded", 3)

    open_job_from_list(page, "approvals", acme.approval)
    click_button(page, "Approve")
    assert (engine.run_job(acme.approval), len(fake_service.orders)) == ("succeeded", 4)

    open_job_from_list(page, "approvals", acme.prompting)
    page.get_by_label("The answer").fill("012345")
    click_button(page, "Send as text")
    assert (engine.run_job(acme.prompting), acme.prompting.get(0)) == ("succeeded", "012345")

    open_job_from_list(page, "dead", acme.failed)
    expect(page.get_by_role("link", name=f"private {XSS_MARKUP}.html")).to_be_visible()

    page.goto(f"/admin/accounts/authorization/{acme.authorization.pk}/change/")
    page.fill("[name=fields]", "sku\nquantity")
    click_button(page, "Save")
    assert Authorization.objects.get(pk=acme.authorization.pk).fields == ["sku", "quantity"]
    changed = Event.objects.get(action="authorization.updated").data["fields"]
    assert changed == {"fields": {"from": ["sku"], "to": ["sku", "quantity"]}}


def test_a_job_links_to_flower_and_back(apply_manifest, cluster, page, console_url, make_user):
    apply_manifest()
    cluster.start("flower"), cluster.start_dispatcher(), cluster.start_worker()
    log_in(page, make_user("viewer"))
    assert httpx.get(f"{console_url}/flower/", trust_env=False).headers["Location"].startswith("/admin/login/")
    wait_until(
        lambda: (
            page.request.get("/flower/workers?json=1").ok and page.request.get("/flower/workers?json=1").json()["data"]
        )
    )
    job = submit("fetch", {}, account="acme-shop", key="one")
    wait_for_state(job, "succeeded")

    page.goto(f"/admin/jobs/job/{job.id}/change/")
    link = page.get_by_role("link", name="Its last message")
    wait_until(lambda: page.request.get(link.get_attribute("href")).ok)
    link.click()
    expect(page.locator(".task-name-value")).to_have_text("fetch")
    page.get_by_role("link", name="Open the job in the console").click()
    expect(page.locator(".c-state")).to_have_text("succeeded")
