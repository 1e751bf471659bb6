import json
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from threading import Barrier
from zoneinfo import ZoneInfo

import pytest
from django.db import connection
from pydantic import BaseModel

from accounts.models import Authorization
from audit.models import Event
from botplatform import BotplatformError, WrongState, bot, get_job
from jobs import schedules
from jobs.lifecycle import operations
from jobs.manifest import InvalidManifest
from jobs.models import Job, Schedule, ScheduleRun
from tests.support import engine
from tests.support.polling import wait_until

START = datetime(2025, 6, 1, 12, tzinfo=UTC)
MADRID = ZoneInfo("Europe/Madrid")
DEFAULT_SCHEDULE = {"bot": "order", "account": "acme-shop", "cron": "* * * * *", "payload": {"sku": "B2"}}


@pytest.fixture
def create_schedule(apply_manifest):
    def apply_schedule(created_at=START, **fields):
        apply_manifest(schedules={"restock": DEFAULT_SCHEDULE | fields})
        Schedule.objects.update(created_at=created_at)
        return Schedule.objects.get()

    return apply_schedule


def fire_at_minutes(*minutes):
    for minute in minutes:
        schedules.fire_due_schedules(START + timedelta(minutes=minute))


def list_outcomes():
    return list(ScheduleRun.objects.order_by("due_at").values_list("outcome", flat=True))


def get_latest_job():
    return get_job(Job.objects.latest("pk").pk)


def test_a_schedule_submits_its_payload_when_due(create_schedule, fake_service):
    create_schedule()
    fire_at_minutes(0.99)
    assert list_outcomes() == []
    fire_at_minutes(1, 1.5)
    assert (list_outcomes(), engine.run_job(get_latest_job())) == (["submitted"], "succeeded")
    assert [order["sku"] for order in fake_service.orders] == ["B2"]
    assert Event.objects.get(action="job.submitted").actor == "schedule:restock"


def test_racing_dispatchers_fire_each_time_once(create_schedule):
    create_schedule(overlap="allow")
    barrier = Barrier(4)

    def run_dispatcher(_):
        for minute in range(1, 6):
            barrier.wait(60)
            fire_at_minutes(minute)
        connection.close()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(run_dispatcher, range(4)))
    assert (list_outcomes(), Job.objects.count()) == (["submitted"] * 5, 5)


def test_times_missed_in_an_outage_become_one_run(create_schedule):
    create_schedule(overlap="allow")
    fire_at_minutes(1, 4.5, 4.6, 5)
    assert list(ScheduleRun.objects.order_by("due_at").values_list("missed", flat=True)) == [0, 2, 0]
    assert Job.objects.count() == 3


def test_an_unfinished_run_is_an_overlap_unless_it_is_in_review(create_schedule, fake_service):
    create_schedule(payload={"can_reconcile": False})
    fire_at_minutes(1, 2)
    first = get_latest_job()
    assert first.id in ScheduleRun.objects.get(outcome="skipped").detail
    fake_service.enqueue_responses("POST /orders", 504)
    assert engine.run_job(first) == "review"
    fire_at_minutes(3)
    engine.run_job(get_latest_job())
    operations.retry_job(first.id, actor="test")
    fire_at_minutes(4)
    assert list_outcomes() == ["submitted", "skipped", "submitted", "skipped"]


@pytest.mark.parametrize(("day", "hours", "daily"), [((2026, 3, 29), 23, "03:00"), ((2026, 10, 25), 25, "02:30")])
def test_a_change_of_clocks_neither_drops_nor_doubles_a_run(apply_manifest, day, hours, daily):
    midnight = datetime(*day, tzinfo=MADRID).astimezone(UTC)
    crons = {"daily": "30 2 * * *", "hourly": "0 * * * *"}
    options = {"timezone": "Europe/Madrid", "overlap": "allow"}
    apply_manifest(schedules={name: DEFAULT_SCHEDULE | options | {"cron": cron} for name, cron in crons.items()})
    Schedule.objects.update(created_at=midnight - timedelta(seconds=1))
    for minutes in range(0, hours * 60, 20):
        schedules.fire_due_schedules(midnight + timedelta(minutes=minutes))
    (run,) = ScheduleRun.objects.filter(schedule__name="daily")
    assert f"{run.due_at.astimezone(MADRID):%H:%M}" == daily
    assert Job.objects.count() == 1 + hours


def test_next_runs_from_inside_the_repeated_hour_are_in_the_future():
    second_pass = datetime(2026, 10, 25, 2, 10, fold=1, tzinfo=MADRID)
    times = schedules.next_runs(Schedule(cron="30 2 * * *", timezone="Europe/Madrid"), 2, second_pass)
    assert [time.isoformat() for time in times] == ["2026-10-26T02:30:00+01:00", "2026-10-27T02:30:00+01:00"]


def test_a_changed_cron_applies_from_the_time_of_the_change(create_schedule):
    create_schedule()
    fire_at_minutes(0)
    create_schedule(cron="*/10 * * * *")
    fire_at_minutes(15)
    assert (list_outcomes(), Schedule.objects.get().next_run_at) == ([], START + timedelta(minutes=20))


def test_saving_a_stale_copy_fires_nothing_again(create_schedule):
    create_schedule(overlap="allow")
    fire_at_minutes(0)
    stale = Schedule.objects.get()
    fire_at_minutes(1)
    stale.save()
    fire_at_minutes(1.5, 2)
    assert list_outcomes() == ["submitted"] * 2


def test_a_pause_survives_apply_and_skipped_runs_are_not_caught_up(create_schedule):
    schedule = create_schedule(cron="0 0 1 1 *")
    assert [schedules.pause(schedule, actor="ana") for _ in range(2)] == [True, False]
    assert create_schedule(cron="0 0 1 1 *", overlap="allow").paused
    assert schedules.resume(schedule, actor="ana")
    schedules.fire_due_schedules()
    assert (list_outcomes(), Job.objects.count()) == (["skipped"], 0)
    assert Event.objects.filter(actor="ana", subject="schedule restock").count() == 2


def test_run_now_obeys_the_overlap_rule_and_does_not_change_next_run_at(create_schedule):
    schedule = create_schedule()
    fire_at_minutes(0)
    assert [schedules.run_now(schedule, actor="ana").outcome for _ in range(2)] == ["submitted", "skipped"]
    assert Schedule.objects.get().next_run_at == START + timedelta(minutes=1)
    assert Event.objects.get(action="job.submitted").actor == "ana"


def test_a_disabled_schedule_never_runs(create_schedule):
    schedule = create_schedule()
    Schedule.objects.update(enabled=False)
    fire_at_minutes(1)
    with pytest.raises(WrongState, match="disabled"):
        schedules.run_now(schedule, actor="ana")
    assert list_outcomes() == []


def test_a_run_is_refused_without_an_authorization(create_schedule):
    create_schedule()
    Authorization.objects.update(enabled=False)
    fire_at_minutes(1)
    Authorization.objects.update(enabled=True)
    fire_at_minutes(2)
    assert (list_outcomes(), Job.objects.count()) == (["refused", "submitted"], 1)
    assert "is revoked" in ScheduleRun.objects.earliest("due_at").detail


def test_an_invalid_schedule_does_not_block_the_others(apply_manifest):
    apply_manifest(
        schedules={
            "unknown": DEFAULT_SCHEDULE | {"bot": "not_deployed"},
            "unreadable": DEFAULT_SCHEDULE,
            "valid": DEFAULT_SCHEDULE,
        }
    )
    Schedule.objects.update(created_at=START)
    Schedule.objects.filter(name="unreadable").update(cron="often")
    fire_at_minutes(1)
    outcomes_by_name = dict(ScheduleRun.objects.values_list("schedule__name", "outcome"))
    assert outcomes_by_name == {"unknown": "refused", "valid": "submitted"}


def test_expired_runs_are_deleted_unless_they_may_overlap(create_schedule):
    create_schedule()
    fire_at_minutes(1, 2)
    schedules.delete_expired_runs()
    assert list_outcomes() == ["submitted"]


@pytest.mark.parametrize("fields", [{"payload": {"count": "many"}}, {}])
def test_apply_rejects_a_payload_that_is_invalid_for_the_bot(apply_manifest, fields):
    class Amount(BaseModel):
        count: int

    @bot
    def restock(ctx, amount: Amount):
        return amount.count

    with pytest.raises(InvalidManifest, match=r"\[schedules.restock\] payload.* does not fit bot restock. count"):
        apply_manifest(schedules={"restock": {"bot": "restock", "account": "acme-shop", "cron": "0 0 * * *", **fields}})
    assert not Schedule.objects.exists()


def test_two_real_dispatchers_account_for_every_tick_once(create_schedule, cluster):
    create_schedule(cron="* * * * * *", overlap="allow", created_at=datetime.now(UTC) - timedelta(seconds=5))
    dispatchers = [cluster.start_dispatcher(), cluster.start_dispatcher()]
    wait_until(lambda: all(dispatcher.find_log_events("dispatcher_started") for dispatcher in dispatchers))
    initial_run_count = ScheduleRun.objects.count()
    wait_until(lambda: ScheduleRun.objects.count() >= initial_run_count + 3)
    for dispatcher in dispatchers:
        dispatcher.stop()
    runs = list(ScheduleRun.objects.order_by("due_at"))
    assert runs[0].missed >= 3
    assert all(next_run.due_at - run.due_at == timedelta(seconds=1 + run.missed) for run, next_run in pairwise(runs))
    assert Job.objects.count() == len(runs)


def test_the_command_runs_and_pauses_a_schedule_of_many_accounts(apply_manifest, run_management_command):
    multi_account_schedule = {
        "bot": "order",
        "accounts": ["acme-shop", "other"],
        "cron": "0 2 * * *",
        "payload": {"sku": "B2"},
    }
    apply_manifest(
        accounts={"other": {}}, schedules={"restock": multi_account_schedule, "restock.late": DEFAULT_SCHEDULE}
    )

    run_management_command("schedule", "run", "restock")
    assert sorted(Job.objects.values_list("account__name", flat=True)) == ["acme-shop", "other"]
    run_management_command("schedule", "pause", "restock.other")
    entries = json.loads(run_management_command("schedule", "list", "--json"))
    assert [(entry["name"], entry["paused"], entry["outcome"]) for entry in entries] == [
        ("restock.acme-shop", False, "submitted"),
        ("restock.late", False, None),
        ("restock.other", True, "submitted"),
    ]
    assert [entry["state"] for entry in entries] == ["queued", None, "queued"]
    assert "Resumed: 1." in run_management_command("schedule", "resume", "restock")
    assert "restock.late" in run_management_command("schedule", "list")

    Authorization.objects.update(enabled=False)
    with pytest.raises(BotplatformError, match="Refused: 1 of 1"):
        run_management_command("schedule", "run", "restock.late")
    with pytest.raises(BotplatformError, match="Did you mean 'restock'"):
        run_management_command("schedule", "run", "restok")
