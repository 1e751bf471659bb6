import html
import re

from accounts import pausing
from accounts.models import Account
from botplatform import bot, submit
from tests.support import engine, factories
from tests.support.browser import log_in


def get_tile_values(response):
    tiles = [tile for section in ("attention", "states", "outcomes") for tile in response.context[section]]
    return {tile.label: str(tile.value) for tile in tiles}


def test_statistics_match_the_sample_history_and_link_to_their_jobs(
    apply_manifest, client, make_user, django_assert_num_queries
):
    factories.create_sample_history(apply_manifest)
    client.force_login(make_user("viewer"))
    client.get("/admin/")
    with django_assert_num_queries(38):
        response = client.get("/admin/")
    expected = {"In review": "1", "queued": "2", "Succeeded": "4", "Success ratio": "66.6%", "Cost per success": "0.88"}
    assert get_tile_values(response).items() >= expected.items()
    links = {html.unescape(link) for link in re.findall(r'href="(/admin/jobs/job/\?[^"]*)"', response.text)}
    assert {client.get(link).status_code for link in links} == {200}
    (errors,) = (tile for tile in response.context["errors"] if tile.label == "error")
    assert sorted(row.job.key for row in client.get(errors.link).context["rows"]) == ["broken", "flaky"]
    (ratio,) = (tile for tile in response.context["outcomes"] if tile.label == "Success ratio")
    assert sorted(row.job.state for row in client.get(ratio.link).context["rows"]) == ["failed", "review"]


def test_only_waits_with_a_prompt_count_as_needing_attention(apply_manifest, client, make_user):
    @bot
    def wait_for_signal(ctx, payload: dict):
        return ctx.wait_for("news", prompt=payload["value"])

    apply_manifest()
    for prompt in ("Which one?", ""):
        engine.run_attempt(submit("wait_for_signal", {"value": prompt}, account="acme-shop", key=f"key {prompt}"))
    client.force_login(make_user("viewer"))
    (tile,) = (tile for tile in client.get("/admin/").context["attention"] if tile.label == "Approvals and prompts")
    assert (tile.value, tile.note, len(client.get(tile.link).context["rows"])) == (1, "1 prompt", 1)


def test_a_customer_scoped_user_sees_no_other_customer(apply_manifest, client, make_user):
    factories.create_sample_history(apply_manifest)
    other_account = Account.objects.get(name="globex-books")
    pausing.pause_scope(other_account, actor="test")
    client.force_login(make_user("viewer", customers=["acme"]))

    response = client.get("/admin/")
    assert get_tile_values(response).items() >= {"succeeded": "3", "Succeeded": "3", "Paused": "0"}.items()
    assert "globex" not in response.text
    for query in (
        {"account": other_account.pk},
        {"customer": other_account.customer_id},
        {"bot": "globex_only"},
        {"period": "\0"},
    ):
        assert "There is no such" in client.get("/admin/", query).text


def test_staff_without_a_role_see_no_statistics(apply_manifest, client, make_user):
    factories.create_sample_history(apply_manifest)
    client.force_login(make_user())
    text = client.get("/admin/").text
    assert "needs a role" in text and "acme" not in text


def test_dashboard_renders_charts_applies_filters_and_refreshes(apply_manifest, page, make_user):
    page.clock.install()
    log_in(page, make_user("viewer"))
    page.get_by_text("No jobs here yet").wait_for()
    factories.create_sample_history(apply_manifest)
    page.reload()
    with page.expect_navigation():
        page.select_option("[name=customer]", label="globex")
    queued = page.locator(".tile", has_text="Queued").locator("strong")
    assert queued.inner_text() == "0"

    submit("globex_only", {}, account="globex-books", key="new")
    page.clock.fast_forward(10_000)
    queued.filter(has_text="1").wait_for()
    assert page.evaluate("Object.keys(Chart.instances).length") == 6
