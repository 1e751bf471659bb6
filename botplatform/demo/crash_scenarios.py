"""Kills the worker at each crash point, then compares the platform's record with the service's."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from botplatform import BotplatformError, Job, State, submit
from botplatform.demo.fake_service import DemoService
from botplatform.local.processes import read_log_tail, wait_until
from botplatform.local.supervised_programs import print_status
from botplatform.local.supervisor import Supervisor
from jobs.models import Effect

WAIT_TIMEOUT_SECONDS = 120
ORDER_PAYLOAD = {"sku": "A1", "quantity": 2}


@dataclass(frozen=True)
class CrashScenario:
    bot: str
    account: str
    payload: dict[str, Any]
    in_flight_request: str  # The request that is in flight when the worker dies.
    expected_state: State = State.SUCCEEDED


# Each scenario has its own account, which identifies its requests at the service.
SCENARIOS_BY_CRASH_POINT = {
    "before sending": [CrashScenario("place_order", "acme-shop", ORDER_PAYLOAD, "GET /basket")],
    "after sending": [
        CrashScenario("place_order", "globex-shop", ORDER_PAYLOAD, "POST /orders"),
        CrashScenario("send_reminder", "initech-sms", {"to": "+1 555 0199"}, "POST /messages", State.REVIEW),
    ],
    "after confirming": [CrashScenario("place_order", "hooli-shop", ORDER_PAYLOAD, "GET /receipts")],
}


@dataclass(frozen=True)
class CrashScenarioResult:
    crash_point: str
    scenario: CrashScenario
    job_id: str
    state: str
    decision: str
    received_count: int

    @property
    def error_message(self) -> str:
        if self.received_count > 1:
            return f"the action was repeated: the service received it {self.received_count} times"
        if self.received_count == 0:
            return "the action was lost: the service never received it"
        if self.state != self.scenario.expected_state:
            return f"the job is {self.state}, not {self.scenario.expected_state}"
        return ""


def run_crash_scenarios(service: DemoService, supervisor: Supervisor) -> list[CrashScenarioResult]:
    scenario_jobs = []
    for crash_point, scenarios in SCENARIOS_BY_CRASH_POINT.items():
        jobs = _kill_worker(crash_point, scenarios, service, supervisor)
        wait_until(lambda: all(job.snapshot().is_terminal_or_in_review for job in jobs), WAIT_TIMEOUT_SECONDS, 0.1)  # noqa: B023
        scenario_jobs += [(crash_point, scenario, job) for scenario, job in zip(scenarios, jobs, strict=True)]
    return [
        CrashScenarioResult(
            crash_point, scenario, job.id, job.state, _describe_decision(job), count_received_actions(service, scenario)
        )
        for crash_point, scenario, job in scenario_jobs
    ]


def check_scenario_results(results: Sequence[CrashScenarioResult]) -> None:
    if error_messages := [
        f"{result.scenario.bot}, killed {result.crash_point}: {result.error_message}."
        for result in results
        if result.error_message
    ]:
        raise BotplatformError("\n".join(["The check failed.", *error_messages]))


def _kill_worker(
    crash_point: str, scenarios: list[CrashScenario], service: DemoService, supervisor: Supervisor
) -> list[Job[Any]]:
    barriers = [service.add_response_barrier(scenario.account, scenario.in_flight_request) for scenario in scenarios]
    try:
        jobs: list[Job[Any]] = [
            submit(scenario.bot, scenario.payload, account=scenario.account, key=crash_point) for scenario in scenarios
        ]
        if not all(barrier.request_received.wait(WAIT_TIMEOUT_SECONDS) for barrier in barriers):
            log_tail = read_log_tail(supervisor.get_log_path("worker"))
            raise BotplatformError(
                f"The fake service received no request within {WAIT_TIMEOUT_SECONDS} s. "
                f"The end of the worker's log:\n{log_tail}"
            )
        supervisor.poll_exited_programs()  # Refreshes the worker's pid, which changed after the previous kill.
        print_status(f"  kill -9 {supervisor.kill_program('worker')}: the worker dies {crash_point}")
        return jobs
    finally:
        for barrier in barriers:
            barrier.released.set()


def count_received_actions(service: DemoService, scenario: CrashScenario) -> int:
    """Counts by account, not by effect key: an erroneous duplicate might have a different key."""
    return sum(action["account"] == scenario.account for action in service.applied_actions)


def _describe_decision(job: Job[Any]) -> str:
    effect = Effect.objects.filter(job_id=job.id).first()
    if effect is None:
        return "Nothing was sent"
    if effect.status != Effect.Status.CONFIRMED:
        return "Cannot reconcile; needs review"
    if effect.decided_by == "reconcile":
        return "Reconciled: applied. Did not resend"
    return "Reconciled: not applied. Sent it" if effect.sends > 1 else "Used the saved confirmation"
