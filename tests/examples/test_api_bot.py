import pytest

from botplatform.testing import check_crash_safety
from tests.support import engine
from tests.support.fake_service import FakeResponse


@pytest.fixture
def market(fake_service):
    """A fake marketplace that returns two orders per page."""

    def handle_request(request):
        if request.path == "/orders":
            page_ids = [order_id for order_id in fake_service.order_ids if order_id > int(request.query["after"])][:2]
            return FakeResponse(
                body={"orders": [{"id": order_id} for order_id in page_ids], "next": max(page_ids, default=None)}
            )
        if request.method == "POST":
            fake_service.acknowledged.append(int(request.path.split("/")[2]))
        return FakeResponse(200 if int(request.path.split("/")[2]) in fake_service.acknowledged else 404)

    fake_service.order_ids, fake_service.acknowledged, fake_service.request_handler = [1, 2, 3], [], handle_request
    return fake_service


@pytest.fixture
def bot(example, market):
    return example("api", {"token": "market-token"}, base_url=market.url)


def test_job_resumes_from_the_saved_cursor_and_retry_from_its_page(bot, market):
    market.enqueue_responses("GET /orders/3/acknowledgement", 503)
    first_job = bot.delay({}, account="acme-market", key="monday")
    engine.run_job(first_job)
    market.order_ids.append(4)
    second_job = bot.delay({}, account="acme-market", key="tuesday")
    engine.run_job(second_job)

    assert (first_job.get(0), second_job.get(0)) == (3, 1)
    assert market.acknowledged == [1, 2, 3, 4]
    assert [request.query["after"] for request in market.get_requests("GET /orders")] == ["0", "2", "3", "3", "4"]


def test_api_bot_is_crash_safe(bot, market):
    acknowledged_ids = market.acknowledged
    runs = check_crash_safety(
        bot, {}, base_url=market.url, count=lambda: len(acknowledged_ids), reset=acknowledged_ids.clear
    )

    assert [run.account_state for run in runs.values()] == [{"cursor": 3}] * 9
