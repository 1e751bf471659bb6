from typing import Annotated, Any

from django.db.models import F, OuterRef, Q, Subquery, Value
from django.db.models.functions import Concat
from django_typer.management import TyperCommand, command
from typer import Argument

from audit.events import get_local_actor
from botplatform.management.options import JsonOption
from botplatform.sdk.errors import BotplatformError
from botplatform.sdk.serialization import to_storable_text
from botplatform.sdk.suggestions import format_suggestion
from botplatform.terminal import print_json, print_table, print_text
from jobs import schedules
from jobs.models import Job, Schedule, ScheduleRun

ScheduleNameArgument = Annotated[
    str, Argument(help="As in platform.toml. NAME.ACCOUNT is one account's part of a schedule.")
]


class Command(TyperCommand):
    help = "List schedules, run one now, or pause and resume it."

    @command(name="list")
    def list_schedules(self, name: ScheduleNameArgument = "", as_json: JsonOption = False) -> None:
        """Show each schedule's next due time, the outcome of its last run, and the state of its last job."""
        selected_schedules: list[Any] = _find_schedules(name)
        last_job_ids = [schedule.last_job for schedule in selected_schedules if schedule.last_job]
        jobs = Job.objects.only("state", "reason").in_bulk(last_job_ids)
        rows = [_summarize_schedule(schedule, jobs.get(schedule.last_job)) for schedule in selected_schedules]
        if rows or as_json:
            _print_rows(rows, as_json)
        else:
            print_text("No schedules. Declare one under [schedules] in platform.toml.")

    @command(name="run")
    def run_now(self, name: ScheduleNameArgument, as_json: JsonOption = False) -> None:
        """Submit an extra run now. Exits with 1 if one is refused."""
        actor = get_local_actor()
        runs = [schedules.run_now(schedule, actor=actor) for schedule in _find_schedules(name, is_required=True)]
        _print_rows(
            [
                {"name": run.schedule.name, "outcome": run.outcome, "job": run.job_id, "detail": run.detail}
                for run in runs
            ],
            as_json,
        )
        if refused_count := sum(run.outcome == ScheduleRun.Outcome.REFUSED for run in runs):
            raise BotplatformError(f"Refused: {refused_count} of {len(runs)}. Each run's detail gives the reason.")

    @command()
    def pause(self, name: ScheduleNameArgument) -> None:
        """Skip a schedule's runs until it is resumed."""
        actor = get_local_actor()
        changed = [schedules.pause(schedule, actor=actor) for schedule in _find_schedules(name, is_required=True)]
        print_text(f"Paused: {sum(changed)}. Already paused: {changed.count(False)}.")

    @command()
    def resume(self, name: ScheduleNameArgument) -> None:
        """Resume a schedule. Runs that were skipped during the pause are not submitted."""
        actor = get_local_actor()
        changed = [schedules.resume(schedule, actor=actor) for schedule in _find_schedules(name, is_required=True)]
        print_text(f"Resumed: {sum(changed)}. Not paused: {changed.count(False)}.")


def _find_schedules(name: str, is_required: bool = False) -> list[Schedule]:
    """Enabled schedules, annotated with their last run. An empty `name` selects all, unless `is_required`."""
    runs = ScheduleRun.objects.filter(schedule=OuterRef("pk")).order_by("-due_at")
    enabled_schedules = Schedule.objects.filter(enabled=True).select_related("account").order_by("name")
    annotated_schedules = enabled_schedules.annotate(
        **{f"last_{column}": Subquery(runs.values(column)[:1]) for column in ("due_at", "outcome", "detail")},
        # A run that was skipped or refused has no job, so this may belong to an earlier run.
        last_job=Subquery(runs.filter(job__isnull=False).values("job")[:1]),
    )
    if not (name or is_required):
        return list(annotated_schedules)
    name = to_storable_text(name)
    matches_name = Q(name=name) | Q(name=Concat(Value(f"{name}."), F("account__name")))
    if matching_schedules := annotated_schedules.filter(matches_name):
        return list(matching_schedules)
    known_names = {schedule.name.removesuffix(f".{schedule.account}") for schedule in enabled_schedules}
    raise BotplatformError(
        f"No enabled schedule is named {name!r}.{format_suggestion(name, known_names)} See `botplatform schedule list`."
    )


def _summarize_schedule(schedule: Any, job: Job | None) -> dict[str, Any]:
    return {
        "name": schedule.name,
        "bot": schedule.bot,
        "cron": schedule.cron,
        "timezone": schedule.timezone,
        "paused": schedule.paused,
        "next": next(iter(schedules.next_runs(schedule, 1)), None),
        "last": schedule.last_due_at,
        "outcome": schedule.last_outcome,
        "detail": schedule.last_detail,
        "state": job and job.state,
        "reason": job and job.reason,
    }


def _print_rows(rows: list[dict[str, Any]], as_json: bool) -> None:
    if as_json:
        print_json(rows)
    else:
        print_table([key.capitalize() for key in rows[0]], [list(row.values()) for row in rows])
