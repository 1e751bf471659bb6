"""The demo's terminal output."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from botplatform import State
from botplatform.demo.crash_scenarios import CrashScenarioResult
from botplatform.demo.fake_service import EXPIRED_PASSWORD_ACCOUNT, RENEWED_PASSWORD


def print_scenario_results(results: Sequence[CrashScenarioResult]) -> None:
    table = Table("Worker killed", "Bot", "What the platform decided", "Job", box=box.ROUNDED, show_lines=True)
    table.add_column("Service\nreceived", justify="center")
    for result in results:
        state = Text(result.state, "green" if result.state == State.SUCCEEDED else "yellow")
        count_text = Text(str(result.received_count), "bold red" if result.error_message else "bold green")
        table.add_row(result.crash_point, result.scenario.bot, result.decision, state, count_text)
    Console().print("", table)


def print_console_instructions(port: int, password: str, review_job_id: str, wrapper_script: Path) -> None:
    base_url, botplatform = f"http://127.0.0.1:{port}", shlex.quote(str(wrapper_script))
    print(
        f"""
Console:  {base_url}/admin/
Flower:   {base_url}/flower/
Login:    admin
Password: {password}

One job is in review. The service did receive its message, so resolve it as done,
in the console at {base_url}/admin/jobs/job/{review_job_id}/change/
or from another terminal:

  {botplatform} job show {review_job_id}
  {botplatform} job resolve {review_job_id} --done '{{}}' --note 'The service has it'

One payment needs approval. The password of {EXPIRED_PASSWORD_ACCOUNT} has expired: on that
account's page, store the secret "login" as "{EXPIRED_PASSWORD_ACCOUNT} {RENEWED_PASSWORD}", and its jobs resume.

Ready. Press Ctrl-C to stop; the demo then deletes its data.""",
        flush=True,
    )
