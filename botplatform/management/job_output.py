"""Formats and prints the output of the `job` command."""

import json
import sys
import textwrap
from collections import Counter
from itertools import chain, islice

from django.db.models import QuerySet
from pydantic_core import to_jsonable_python

from botplatform.management.job_lookup import load_job
from botplatform.sdk.formatting import describe_job_state, format_count, format_timestamp
from botplatform.terminal import print_json, print_table, print_text
from jobs.lifecycle import bulk_operations
from jobs.models import Job
from jobs.queries import job_details
from jobs.queries.blocking_reasons import BlockingReasons
from jobs.queries.job_filter import iterate_job_pages
from jobs.queries.job_timeline import TimelineEntry

DEFAULT_ROW_LIMIT = 50
_MAX_VALUE_LENGTH = 2000
_TRUNCATION_MARKER = "[... truncated; --json prints the full value ...]"
_COLUMNS = ("id", "state", "reason", "bot", "account", "key", "attempts", "created_at")


def print_jobs(jobs: QuerySet[Job], limit: int | None, as_json: bool) -> None:
    reasons = BlockingReasons()
    jobs = jobs.order_by("-pk").defer("payload", "detail").prefetch_related("account__customer")
    if as_json:
        print("[", end="")
        for index, job in enumerate(islice(chain.from_iterable(iterate_job_pages(jobs, newest_first=True)), limit)):
            row = json.dumps(job_details.summarize_job(job, reasons.get_job_reason(job)), default=to_jsonable_python)
            separator = "," if index else ""
            print(f"{separator}\n  {row}", end="")
        print("\n]")
        return
    limit = limit or DEFAULT_ROW_LIMIT
    rows = [job_details.summarize_job(job, reasons.get_job_reason(job)) for job in jobs[: limit + 1]]
    if not rows:
        print("No job matches.", file=sys.stderr)
        return
    titles = [column.removesuffix("_at").capitalize() for column in _COLUMNS]
    print_table(titles, [[row[column] for column in _COLUMNS] for row in rows[:limit]])
    if len(rows) > limit:
        print(f"These are the newest {limit}. --limit N shows more, and --json all.", file=sys.stderr)


def print_job_details(details: job_details.JobDetails) -> None:
    job = details.job
    print_text(
        f"{describe_job_state(job, job.state)}." + (f" {details.why} ({details.reason})" if details.reason else "")
    )
    fields = {
        "Detail": job.detail,
        "Bot": f"{job.bot}, version {job.version}",
        "Account": f"{job.account} (customer {job.account.customer}, service {job.account.service})",
        "Key": job.key,
        "Owner": job.owner,
        "Purpose": job.purpose,
        "Correlation": job.correlation_id,
        "Parent": details.parent and str(details.parent),
        "Attempts": f"{job.attempts} of {job.max_attempts}",
        "Next due": job.run_at and format_timestamp(job.run_at),
        "Deadline": job.deadline and format_timestamp(job.deadline),
        "Payload": job.payload,
        "Result": details.result,
    }
    _print_section("", [f"{name:<12} {_truncate_middle(value)}" for name, value in fields.items() if value])
    _print_section("Known", details.known_facts)
    _print_section("Not known", details.unknown_facts)
    _print_section(
        "Sent",
        [
            f"{effect.name}, key {effect.key}: {effect.status}{_format_block(effect.evidence)}"
            for effect in details.effects
        ],
    )
    _print_section("Children", [f"{child['id']}  {child['state']:<10} {child['name']}" for child in details.children])
    _print_section("Timeline", [_format_timeline_entry(entry) for entry in details.build_timeline()])
    _print_section("Next", [f"{suggestion.why}:\n    {suggestion.command}" for suggestion in details.advice])


def print_job_state(job_id: str, as_json: bool, message: str = "") -> None:
    job = load_job(job_id)
    if as_json:
        print_json(job_details.summarize_job(job, BlockingReasons().get_job_reason(job)))
    else:
        print_text(f"{describe_job_state(job, job.state)}. {message}".strip())


def print_bulk_preview(
    verb: str, jobs: QuerySet[Job], as_json: bool, skipped_counts: dict[str, int] | None = None
) -> None:
    preview = bulk_operations.build_preview(jobs)
    if as_json:
        print_json({"dry_run": True, **vars(preview)} | ({"skipped": skipped_counts} if skipped_counts else {}))
        return
    if preview.count:
        print_jobs(jobs, None, as_json=False)
    print_text(f"Would {verb} {_format_state_counts(Counter(preview.states))}. Nothing was changed.")
    if preview.uncertain:
        print_text(
            f"Jobs with an uncertain effect, which stays recorded and is not resent blindly: {preview.uncertain:,}."
        )
    _print_skipped(skipped_counts)


def print_bulk_result(
    verb: str, state_counts: Counter[str], as_json: bool, skipped_counts: dict[str, int] | None = None
) -> None:
    if as_json:
        summary = {"dry_run": False, "count": state_counts.total(), "states": dict(state_counts)}
        print_json(summary | ({"skipped": skipped_counts} if skipped_counts else {}))
    else:
        print_text(f"{verb} {_format_state_counts(state_counts, 'now ')}.")
        _print_skipped(skipped_counts)


def _print_skipped(skipped_counts: dict[str, int] | None) -> None:
    for warning in bulk_operations.describe_skipped(skipped_counts or {}):
        print_text(warning)


def _format_state_counts(state_counts: Counter[str], state_prefix: str = "") -> str:
    total = format_count(state_counts.total(), "job")
    breakdown = ", ".join(f"{count:,} {state_prefix}{state}" for state, count in sorted(state_counts.items()))
    return f"{total}: {breakdown}" if breakdown else total


def _format_timeline_entry(entry: TimelineEntry) -> str:
    details = f" ({entry.details})" if entry.details else ""
    return f"{format_timestamp(entry.at)}  {entry.title}{details}{_format_block(entry.data)}"


def _print_section(title: str, lines: list[str]) -> None:
    if lines:
        print_text(f"\n{title}" if title else "")
        print_text(textwrap.indent("\n".join(lines), "  "))


def _format_block(text: str) -> str:
    """Indent `text`, starting on a new line."""
    return "\n" + textwrap.indent(_truncate_middle(text.strip()), "    ") if text else ""


def _truncate_middle(text: str) -> str:
    if len(text) <= _MAX_VALUE_LENGTH:
        return text
    half_length = _MAX_VALUE_LENGTH // 2
    start, end = text[:half_length], text[-half_length:]
    if "\n" in start and "\n" in end:
        return "\n".join([start.rpartition("\n")[0], _TRUNCATION_MARKER, end.partition("\n")[2]])
    return f"{start} {_TRUNCATION_MARKER} {end}"
