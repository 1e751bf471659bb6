from django_typer.management import TyperCommand

from accounts import pausing
from audit.events import get_local_actor
from botplatform.management import options
from botplatform.terminal import print_json, print_text

_MAX_LISTED_SCOPES = 20


class Command(TyperCommand):
    help = "End a pause, an account's throttling or a service's open breaker."

    def handle(
        self,
        target_arguments: options.TargetArguments = None,
        account: options.AccountsOption = None,
        service: options.ServicesOption = None,
        customer: options.CustomersOption = None,
        all_scopes: options.AllScopesOption = False,
        note: options.PauseNoteOption = "",
        as_json: options.JsonOption = False,
    ) -> None:
        target = options.resolve_target(target_arguments, account, service, customer, all_scopes)
        changed = pausing.resume_scope(target, actor=get_local_actor(), note=note)
        scope_description, paused_scopes = pausing.describe_scope(target), pausing.find_overlapping_pauses(target)
        if as_json:
            still_paused = [pausing.describe_scope(scope) for scope in paused_scopes]
            print_json({"target": scope_description, "paused": False, "changed": changed, "still_paused": still_paused})
            return
        print_text(f"The {scope_description} {'is resumed' if changed else 'was not paused'}.")
        for scope in paused_scopes[:_MAX_LISTED_SCOPES]:
            print_text(
                f"The {pausing.describe_scope(scope)} is still paused: `{options.format_resume_command(scope)}`."
            )
        if len(paused_scopes) > _MAX_LISTED_SCOPES:
            print_text(f"{len(paused_scopes) - _MAX_LISTED_SCOPES:,} more scopes are still paused; --json lists them.")
