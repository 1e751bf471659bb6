"""Starts the demo's processes, runs the crash scenarios, and serves the console."""

import os
import secrets
from contextlib import ExitStack

from django.contrib.auth.models import User
from django.core.management import call_command

from botplatform import State
from botplatform.config.home_directory import HomeDirectory
from botplatform.demo import crash_scenarios, output, sample_data
from botplatform.demo.environment import get_wrapper_script_path
from botplatform.demo.fake_service import DemoService
from botplatform.local import supervised_programs
from botplatform.local.processes import wait_until
from botplatform.local.server_lock import acquire_up_lock
from botplatform.local.servers import PostgresServer, RedisServer
from botplatform.local.supervised_programs import print_status
from botplatform.local.supervisor import run_supervisor

DRAIN_TIMEOUT_SECONDS = 5


def run_demo(home: HomeDirectory, port: int | None) -> None:
    """If `port` is set, serves the console on it after the crash scenarios, until interrupted."""
    print_status("Starting throwaway PostgreSQL and Redis, a dispatcher, a worker and a fake service.")
    with ExitStack() as stack:
        lock = stack.enter_context(acquire_up_lock(home))
        service = stack.enter_context(DemoService(os.environ["DEMO_SERVICE_PASSWORD"]).serve_in_background())
        servers = [
            supervised_programs.build_server_program(PostgresServer(home, durable=False)),
            supervised_programs.build_server_program(RedisServer(home)),
        ]
        flower_port = supervised_programs.find_free_port()
        console_programs = supervised_programs.build_console_programs(port, flower_port) if port else []
        engine_programs = supervised_programs.build_engine_programs(DRAIN_TIMEOUT_SECONDS)
        environment = {"BOTPLATFORM_FLOWER_PORT": str(flower_port)}
        supervisor = stack.enter_context(
            run_supervisor(home, [*servers, *console_programs, *engine_programs], environment, lock)
        )
        # Ignore stop signals during cleanup, so that they cannot interrupt it.
        stack.callback(supervised_programs.set_stop_signal_handler, lambda signal_number: None)

        supervisor.start_programs(servers)
        call_command("migrate", interactive=False, verbosity=0)
        sample_data.apply_sample_policy(service.url)
        supervisor.start_programs(engine_programs)

        print_status("The service applies every request, including duplicates. Killing the worker while jobs run:")
        results = crash_scenarios.run_crash_scenarios(service, supervisor)
        output.print_scenario_results(results)
        crash_scenarios.check_scenario_results(results)
        print("No action was lost, and none was repeated.", flush=True)
        if not port:
            return

        print_status("\nStarting the console and running sample jobs.")
        supervisor.poll_exited_programs()  # Discards the last kill, or start_programs would report it as a failure.
        supervisor.start_programs(console_programs)  # Before the jobs: Flower shows only events that it received.
        sample_jobs = sample_data.submit_sample_jobs()
        password = secrets.token_hex(8)
        User.objects.create_superuser("admin", password=password)
        wait_until(
            lambda: all(job.snapshot().is_terminal_or_in_review for job in sample_jobs),
            crash_scenarios.WAIT_TIMEOUT_SECONDS,
            0.3,
        )
        review_job_id = next(result.job_id for result in results if result.state == State.REVIEW)
        output.print_console_instructions(port, password, review_job_id, get_wrapper_script_path(home))
        supervised_programs.report_restarts(supervisor)
