from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from jobs import schedules
from jobs.models import Schedule, ScheduleRun

# The zone, and the UTC time at which its offset changes.
CLOCK_CHANGES = [
    ("Europe/Madrid", "2027-03-28T01:00Z"),
    ("Europe/Madrid", "2027-10-31T01:00Z"),
    ("America/New_York", "2026-03-08T07:00Z"),
    ("America/New_York", "2026-11-01T06:00Z"),
    ("America/Santiago", "2025-09-07T04:00Z"),  # Midnight is skipped.
    ("America/Santiago", "2025-04-06T03:00Z"),  # The last hour of the day is repeated.
    ("America/Havana", "2025-11-02T05:00Z"),  # The first hour of the day is repeated.
    ("Australia/Lord_Howe", "2025-10-04T15:30Z"),  # By 30 minutes.
    ("Australia/Lord_Howe", "2025-04-05T15:00Z"),
    ("Pacific/Chatham", "2025-09-27T14:00Z"),  # At 02:45.
    ("Antarctica/Troll", "2025-10-26T01:00Z"),  # By two hours.
]


def list_runs(cron, zone, start, end):
    """Computes each due time separately, as the dispatcher does."""
    schedule, runs = Schedule(cron=cron, timezone=zone), []
    while (start := schedules.next_runs(schedule, 1, start)[0].astimezone(UTC)) <= end:
        runs.append(start)
    return runs


@pytest.mark.parametrize(
    ("cron", "day", "expected"),
    [
        ("0 30 2 * * *", "2027-03-28", ["03:00:00+02:00"]),
        ("0 30 2 * * *", "2027-10-31", ["02:30:00+02:00"]),
        ("15 30 2 * * SUN", "2027-03-28", ["03:00:00+02:00"]),
        ("*/30 30 2 * * *", "2027-10-31", ["02:30:00+02:00", "02:30:30+02:00"]),
        ("*/30 2 * * *", "2027-03-28", ["03:00:00+02:00"]),
        ("*/30 2 * * *", "2027-10-31", ["02:00:00+02:00", "02:30:00+02:00"]),
        ("0 0 2,3 * * *", "2027-03-28", ["03:00:00+02:00"]),
    ],
)
def test_a_fixed_time_runs_once_on_the_day_of_a_clock_change(cron, day, expected):
    zone = ZoneInfo("Europe/Madrid")
    start = datetime.fromisoformat(day).replace(tzinfo=zone).astimezone(UTC)
    runs = list_runs(cron, zone.key, start, start + timedelta(hours=12))
    assert [run.astimezone(zone).isoformat()[11:] for run in runs] == expected


@pytest.mark.parametrize(("zone", "change"), CLOCK_CHANGES)
@pytest.mark.parametrize(
    ("cron", "minutes", "hours"),
    [
        ("0 0 0 * * *", [0], [0]),
        ("0 15,45 1,2,23 * * *", [15, 45], [1, 2, 23]),
        ("15,45 1,2,23 * * *", [15, 45], [1, 2, 23]),
        ("*/30 0-3 * * *", [0, 30], range(4)),
        ("0 */2 * * *", [0], range(0, 24, 2)),
        ("0 * * * *", [0], range(24)),
        ("0 */15 * * * *", [0, 15, 30, 45], range(24)),
    ],
)
def test_runs_match_a_simulated_wall_clock(zone, change, cron, minutes, hours):
    change = datetime.fromisoformat(change)
    instants = [change + timedelta(minutes=15 * step) for step in range(-100, 101)]
    readings = [instant.astimezone(ZoneInfo(zone)).replace(tzinfo=None) for instant in instants]
    assert readings[100] - readings[99] != timedelta(minutes=15)
    expected, latest_reading = [], readings[0]
    for instant, reading in zip(instants[1:], readings[1:], strict=True):
        newly_passed = []
        while latest_reading < reading:
            newly_passed.append(latest_reading := latest_reading + timedelta(minutes=15))
        if any(
            time.minute in minutes and time.hour in hours for time in ([reading] if len(hours) == 24 else newly_passed)
        ):
            expected.append(instant)

    assert list_runs(cron, zone, instants[0], instants[-1]) == expected
    in_one_call = schedules.next_runs(Schedule(cron=cron, timezone=zone), len(expected), instants[0])
    assert [run.astimezone(UTC) for run in in_one_call] == expected


@pytest.mark.parametrize("day", ["2027-03-28", "2027-10-31"])
def test_the_dispatcher_submits_one_job_for_a_six_field_daily_time(apply_manifest, day):
    start = datetime.fromisoformat(day).replace(tzinfo=UTC)
    daily = {"bot": "order", "account": "acme-shop", "cron": "0 30 2 * * *", "timezone": "Europe/Madrid"}
    apply_manifest(schedules={"daily": daily | {"overlap": "allow"}})
    Schedule.objects.update(created_at=start)
    for step in range(12):
        schedules.fire_due_schedules(start + timedelta(minutes=20 * step))
    assert list(ScheduleRun.objects.values_list("outcome", "missed")) == [("submitted", 0)]
