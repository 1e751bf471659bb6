from pathlib import Path
from typing import Annotated

from django_typer.management import TyperCommand, command
from typer import Argument, Option

from audit.events import get_local_actor
from botplatform.management import job_lookup, job_output, options
from botplatform.sdk.errors import BotplatformError
from botplatform.sdk.formatting import format_count
from botplatform.sdk.states import State
from botplatform.terminal import print_json, print_text
from jobs.lifecycle import bulk_operations, effect_resolution, job_signals, operations
from jobs.models import Job
from jobs.queries import ancestry, job_details
from jobs.queries.job_filter import JobFilter
lazy from jobs.spreadsheets.job_export import export_jobs

_CANCEL_MESSAGES_BY_STATE: dict[str, str] = {
    State.RUNNING: "It stops before its next step.",
    State.REVIEW: "It has an uncertain effect, and is cancelled once `botplatform job resolve` resolves that effect.",
}


class Command(TyperCommand):
    help = "List and inspect jobs; cancel, retry, resolve, approve or signal them."

    @command(name="list")
    def list_jobs(
        self,
        state: options.StatesOption = None,
        reason: options.ReasonsOption = None,
        account: options.AccountsOption = None,
        service: options.ServicesOption = None,
        customer: options.CustomersOption = None,
        bot: options.BotsOption = None,
        since: options.SinceOption = None,
        search: Annotated[str | None, Option(metavar="TEXT", help="An id, a key or a correlation id.")] = None,
        limit: Annotated[int | None, Option(min=1, max=10**9, help="Default: 50, or all with --json.")] = None,
        # Ignored. It lets `list` accept the same options as `cancel` and `retry`.
        dry_run: Annotated[bool, Option("--dry-run", hidden=True)] = False,
        as_json: options.JsonOption = False,
    ) -> None:
        """Show jobs, newest first."""
        job_filter = options.build_job_filter(state, reason, account, service, customer, bot, since, search)
        job_output.print_jobs(job_filter.select_jobs(), limit, as_json)

    @command()
    def show(self, job_id: options.JobIdOrKeyArgument, as_json: options.JsonOption = False) -> None:
        """Show a job's details: its effects, its timeline, the reason for its state and suggested commands."""
        details = job_details.get_job_details(job_lookup.find_job(job_id))
        if as_json:
            print_json(details.as_json())
        else:
            job_output.print_job_details(details)

    @command()
    def export(
        self,
        file: Annotated[Path, Argument(help="The output file, ending in .csv or .xlsx.")],
        state: options.StatesOption = None,
        reason: options.ReasonsOption = None,
        account: options.AccountsOption = None,
        service: options.ServicesOption = None,
        customer: options.CustomersOption = None,
        bot: options.BotsOption = None,
        since: options.SinceOption = None,
        force: Annotated[bool, Option("--force", help="Replace the file if it exists.")] = False,
        as_json: options.JsonOption = False,
    ) -> None:
        """Write jobs, with their payloads and outcomes, to a CSV or xlsx file."""
        jobs = options.build_job_filter(state, reason, account, service, customer, bot, since).select_jobs()
        job_count = export_jobs(jobs, Path(file), actor=get_local_actor(), overwrite=force)
        if as_json:
            print_json({"file": str(file), "jobs": job_count})
        else:
            print_text(f"Wrote {format_count(job_count, 'job')} to {file}.")

    @command()
    def cancel(
        self,
        job_id: options.OptionalJobIdArgument = None,
        state: options.StatesOption = None,
        reason: options.ReasonsOption = None,
        account: options.AccountsOption = None,
        service: options.ServicesOption = None,
        customer: options.CustomersOption = None,
        bot: options.BotsOption = None,
        since: options.SinceOption = None,
        note: options.JobNoteOption = "",
        dry_run: options.DryRunOption = False,
        as_json: options.JsonOption = False,
    ) -> None:
        """Cancel one job or many. One with an uncertain effect stays in review."""
        job_filter = options.build_job_filter(state, reason, account, service, customer, bot, since)
        if job_id is not None:
            job_filter = JobFilter(ids=[_load_single_job(job_id, job_filter).pk])
        jobs = bulk_operations.select_jobs_to_cancel(job_filter, job_filter.select_jobs())
        if dry_run:
            job_output.print_bulk_preview("cancel", jobs, as_json)
        elif job_id is None:
            job_output.print_bulk_result(
                "Requested cancellation of",
                bulk_operations.cancel_jobs(jobs, actor=get_local_actor(), note=note),
                as_json,
            )
        elif operations.cancel_job(job_id, actor=get_local_actor(), note=note):
            job_output.print_job_state(
                job_id, as_json, _CANCEL_MESSAGES_BY_STATE.get(job_lookup.load_job(job_id).state, "")
            )
        else:
            job_output.print_job_state(job_id, as_json, "It had already ended, so nothing was changed.")

    @command()
    def retry(
        self,
        job_id: options.OptionalJobIdArgument = None,
        state: options.StatesOption = None,
        reason: options.ReasonsOption = None,
        account: options.AccountsOption = None,
        service: options.ServicesOption = None,
        customer: options.CustomersOption = None,
        bot: options.BotsOption = None,
        since: options.SinceOption = None,
        # Not named `version`, which Django's own option would overwrite.
        target_version: Annotated[
            int | None, Option("--version", metavar="N", help="Move to this version of the bot.")
        ] = None,
        note: options.JobNoteOption = "",
        dry_run: options.DryRunOption = False,
        as_json: options.JsonOption = False,
    ) -> None:
        """Requeue one job or many, and reset the attempt count. An uncertain effect is never resent blindly."""
        job_filter = options.build_job_filter(state, reason, account, service, customer, bot, since)
        if job_id is None:
            selected_jobs = job_filter.select_jobs()
            jobs = bulk_operations.select_jobs_to_retry(job_filter, selected_jobs)
            skipped_counts, warning = bulk_operations.count_skipped(job_filter, selected_jobs), ""
        else:
            job = _load_single_job(job_id, job_filter)
            operations.require_retryable(job, target_version)
            jobs = Job.objects.filter(pk=job.pk)
            skipped_counts, warning = {}, ancestry.build_retry_warning(job)
        if dry_run:
            bulk_operations.check_target_version(jobs, target_version)
            job_output.print_bulk_preview("retry", jobs, as_json, skipped_counts)
        elif job_id is None:
            job_output.print_bulk_result(
                "Retried",
                bulk_operations.retry_jobs(jobs, actor=get_local_actor(), note=note, version=target_version),
                as_json,
                skipped_counts,
            )
        else:
            operations.retry_job(job_id, actor=get_local_actor(), note=note, version=target_version)
            job_output.print_job_state(job_id, as_json)
        if warning and not as_json:
            print_text(warning)

    @command()
    def resolve(
        self,
        job_id: options.JobIdArgument,
        done: Annotated[str | None, Option(metavar="JSON", help="The effect happened, with this result.")] = None,
        not_done: Annotated[
            bool, Option("--not-done", help="The effect did not happen, and may be sent again.")
        ] = False,
        fail: Annotated[bool, Option("--fail", help="Fail the job. The effect stays uncertain.")] = False,
        correct: Annotated[bool, Option("--correct", help="With --done: replace a result entered earlier.")] = False,
        note: Annotated[str, Option(metavar="TEXT", help="What you found, and where. Required.")] = "",
        effect: Annotated[str | None, Option(metavar="NAME", help="The effect, if several are uncertain.")] = None,
        intent: Annotated[int | None, Option(metavar="N", help="Fail unless send N is still the latest.")] = None,
        as_json: options.JsonOption = False,
    ) -> None:
        """Resolve an uncertain effect of a job in review."""
        if (done is not None) + not_done + fail != 1:
            raise BotplatformError("Give exactly one of --done JSON, --not-done and --fail.")
        job_lookup.reject_job_key(job_id)
        actor = get_local_actor()
        if correct:
            if done is None:
                raise BotplatformError("--correct needs the corrected result: add --done JSON.")
            effect_resolution.correct_result(
                job_id, operations.parse_json(done, "--done"), actor=actor, note=note, effect=effect
            )
        elif done is not None:
            result = operations.parse_json(done, "--done")
            effect_resolution.resolve_as_done(job_id, result, actor=actor, note=note, effect=effect, intent=intent)
        elif not_done:
            effect_resolution.resolve_as_not_done(job_id, actor=actor, note=note, effect=effect, intent=intent)
        else:
            effect_resolution.resolve_as_failed(job_id, actor=actor, note=note)
        job_output.print_job_state(job_id, as_json)

    @command()
    def approve(
        self,
        job_id: options.JobIdArgument,
        refuse: Annotated[bool, Option("--refuse", help="Refuse the action, which fails the job.")] = False,
        effect: Annotated[
            str | None, Option(metavar="NAME", help="Do nothing unless the job waits to send this effect.")
        ] = None,
        note: options.JobNoteOption = "",
        as_json: options.JsonOption = False,
    ) -> None:
        """Approve the one effect that a job waits to send."""
        job_lookup.reject_job_key(job_id)
        action = operations.decide_approval(job_id, actor=get_local_actor(), note=note, reject=refuse, effect=effect)
        job_output.print_job_state(job_id, as_json, f"{action} is {'refused' if refuse else 'approved'}.")

    @command()
    def signal(
        self,
        job_id: options.JobIdArgument,
        name: Annotated[str, Argument(help="The name that the bot passes to ctx.wait_for.")],
        data: Annotated[str, Argument(metavar="JSON", help="The value that ctx.wait_for returns.")] = "null",
        as_json: options.JsonOption = False,
    ) -> None:
        """Send a signal to a job, before or during its ctx.wait_for."""
        job_lookup.reject_job_key(job_id)
        is_new = job_signals.send_signal(
            job_id, name, operations.parse_json(data, "The signal's data"), actor=get_local_actor()
        )
        job_output.print_job_state(job_id, as_json, "The signal is sent." if is_new else "It already had this signal.")


def _load_single_job(job_id: str, job_filter: JobFilter) -> Job:
    if not job_filter.is_empty:
        raise BotplatformError("Give a job's id or filter options, not both.")
    job_lookup.reject_job_key(job_id)
    return job_lookup.load_job(job_id)
