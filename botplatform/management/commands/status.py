from collections.abc import Iterator, Sequence
from typing import Any

from django_typer.management import TyperCommand

from botplatform.management.options import JsonOption
from botplatform.sdk.formatting import format_duration
from botplatform.terminal import print_json, print_table, print_text
lazy from jobs.monitoring.status import build_status_report

MAX_TABLE_ROWS = 20

StatusTable = tuple[str, Sequence[str], Sequence[Sequence[object]]]


class Command(TyperCommand):
    help = "Show outcomes, queues, limits, workers and alerts."
    requires_system_checks = []

    def handle(self, as_json: JsonOption = False) -> None:
        status = build_status_report()
        if as_json:
            print_json(status)
            return
        print_table(list(status["states"]), [[f"{job_count:,}" for job_count in status["states"].values()]], "Jobs")
        for title, columns, rows in _build_tables(status):
            if rows:
                print_text("")
                print_table(columns, rows[:MAX_TABLE_ROWS], title)
            if len(rows) > MAX_TABLE_ROWS:
                print_text(f"And {len(rows) - MAX_TABLE_ROWS:,} more; --json lists them all.")
        if not status["workers"]:
            print_text(
                "\nNo worker is running. Start one with `botplatform worker`, or everything with `botplatform up`."
            )
        elif not status["alerts"]:
            print_text("\nNo alerts.")


def _build_tables(status: dict[str, Any]) -> Iterator[StatusTable]:
    def build_table(title: str, section: str, *columns: str) -> StatusTable:
        return title, columns, [[row[column.replace(" ", "_")] for column in columns] for row in status[section]]

    yield build_table("Alerts", "alerts", "title", "message")
    daily_statistics = status["last_24_hours"]
    count_names = ("submitted", "succeeded", "failed", "review", "cancelled", "retries")
    durations = [format_duration(daily_statistics[name]) for name in ("median_seconds", "p95_seconds")]
    title = "Last 24 hours" if daily_statistics["complete"] else "Last 24 hours (still being counted)"
    yield (
        title,
        (*count_names, "median", "95%"),
        [[*(f"{daily_statistics[name]:,}" for name in count_names), *durations]],
    )
    yield "Failed attempts", ("category", "attempts"), list(daily_statistics["errors"].items())
    queues = [
        (queue["name"], queue["workers"], format_duration(queue["age_seconds"]), queue["reason"], queue["advice"])
        for queue in status["queues"]
    ]
    yield "Queues", ("name", "workers", "oldest job", "waits for", "advice"), queues
    yield build_table("Open breakers", "breakers", "name", "failures", "opened at", "probe at")
    yield build_table("Holds", "holds", "kind", "name", "reason", "until")
    paused = [(row["kind"], row["name"], "the platform" if row["blocked"] else "a person") for row in status["paused"]]
    yield "Paused", ("kind", "name", "by"), paused
    yield build_table("Quotas", "quotas", "kind", "name", "rate", "left")
    yield build_table("Workers", "workers", "name", "state", "version", "pool", "running", "slots")
