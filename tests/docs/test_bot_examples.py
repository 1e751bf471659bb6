import re
import tomllib
from pathlib import Path

from botplatform import Context, get_job
from jobs import schedules
from jobs.lifecycle import job_signals
from jobs.models import Evidence, Schedule
from tests.support import engine
from tests.support.fake_service import FakeResponse

DOCS_DIRECTORY = Path(__file__).parents[2] / "docs"


def read_code_block(page, language, index=0):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS_DIRECTORY / page).read_text(), re.DOTALL)[index]


def load_documented_bots(page, apply_manifest, index=0, **policy):
    namespace = {"__name__": __name__}
    exec(read_code_block(page, "python", index), namespace)
    apply_manifest(**policy)
    return namespace


def test_the_reference_bot_places_one_order(apply_manifest, fake_service):
    job = load_documented_bots("bots.md", apply_manifest)["place_order"].delay(
        {"sku": "A1"}, account="acme-shop", key=1
    )
    assert (engine.run_job(job), len(fake_service.orders), Evidence.objects.get().name) == ("succeeded", 1, "quote")


def test_an_error_in_a_200_fails_the_documented_bot(apply_manifest, fake_service):
    namespace = load_documented_bots("bots.md", apply_manifest, index=1, authorization={"actions": ["post_message"]})
    fake_service.enqueue_responses(
        "POST /chat.postMessage", FakeResponse(body={"ok": False, "error": "channel_not_found"})
    )
    job = namespace["post_message"].delay({}, account="acme-shop", key=1)
    assert (engine.run_job(job), job.snapshot().detail) == ("failed", "channel_not_found")


def test_the_reference_lists_every_public_member_of_context():
    text = (DOCS_DIRECTORY / "bots.md").read_text()
    assert [name for name in vars(Context) if not name.startswith("_") and f"`ctx.{name}" not in text] == []


def test_the_waiting_bot_orders_the_signalled_skus(apply_manifest, fake_service):
    job = load_documented_bots("waits.md", apply_manifest)["restock_all"].delay({}, account="acme-shop", key=1)
    engine.run_attempt(job)
    job_signals.send_signal(job.id, "skus", ["A1", "B2"], actor="test")
    engine.run_attempt(job)
    engine.advance_time(3700)
    engine.run_attempt(job)
    for spawn in engine.load_job_row(job).spawns.order_by("name"):
        engine.run_attempt(get_job(spawn.pk))
    assert (engine.run_job(job), job.get()) == ("succeeded", ["succeeded"] * 2)
    assert [order["sku"] for order in fake_service.orders] == ["A1", "B2"]


def test_the_documented_schedule_runs(apply_manifest):
    apply_manifest(**tomllib.loads(read_code_block("schedules.md", "toml")))
    run = schedules.run_now(Schedule.objects.get(), actor="test")
    assert engine.run_job(get_job(run.job_id)) == "succeeded"
