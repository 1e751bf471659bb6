import sys

from django_typer.management import TyperCommand

from botplatform.management import options
from botplatform.terminal import print_json, print_table
lazy from botplatform.diagnostics import doctor


class Command(TyperCommand):
    help = "Check the environment, servers, keys, bots and workers, and suggest a fix for each failed check."
    requires_system_checks = []

    def handle(self, as_json: options.JsonOption = False) -> None:
        check_results = list(doctor.run_checks())
        if as_json:
            print_json(check_results)
        else:
            print_table(
                ("check", "result", ""),
                [(check_result.check, check_result.result, check_result.detail) for check_result in check_results],
            )
        if any(check_result.result == "failed" for check_result in check_results):
            sys.exit(1)
