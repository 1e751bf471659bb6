from django_typer.management import TyperCommand

from accounts import pausing
from audit.events import get_local_actor
from botplatform.management import options
from botplatform.terminal import print_json, print_text


class Command(TyperCommand):
    help = "Pause the jobs of an account, a service, a customer or the whole platform."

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
        changed = pausing.pause_scope(target, actor=get_local_actor(), note=note)
        scope_description = pausing.describe_scope(target)
        if as_json:
            print_json({"target": scope_description, "paused": True, "changed": changed})
        else:
            state = "is paused" if changed else "was already paused"
            print_text(f"The {scope_description} {state}. `{options.format_resume_command(target)}` resumes it.")
