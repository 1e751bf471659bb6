"""Each feature through each interface, small and large. Results are checked, and calls count against a quota."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count

import structlog
from django.core.management import get_commands

import botplatform
from benchmarks import features
from benchmarks.harness import Harness, find_free_port, start_harness
from benchmarks.workloads import is_listening, wait_until
from botplatform.client import Client
from botplatform.config.host_project import PLATFORM_APPS
from botplatform.terminal import print_table

Row = tuple[str, float]
Submit = Callable[[botplatform.Bot, dict], botplatform.Job]
MEGABYTE_PAYLOAD = {"text": "x" * 10**6}
_keys = map(str, count())


def _measure_median_ms(operation: Callable[[], object], expected: object, repeat_count: int) -> float:
    durations = []
    for _ in range(repeat_count + 1):
        started_at = time.perf_counter()
        result = operation()
        durations.append(time.perf_counter() - started_at)
        assert result == expected, f"{operation} returned {result!r:.200}, expected {expected!r:.200}"
    return statistics.median(durations[1:]) * 1000


def _measure_bot(submit_job: Submit, bot: botplatform.Bot, n: int, repeat_count: int) -> float:
    """Measure a bot that repeats an operation `n` times and returns `n`."""
    return _measure_median_ms(lambda: submit_job(bot, {"n": n}).get(timeout=120), n, repeat_count)


def _build_python_submitter(account: str) -> Submit:
    return lambda bot, payload: bot.delay(payload, account=account, key=next(_keys))


def _measure_interface(submit_job: Submit) -> Iterator[Row]:
    def run_signalled_job() -> int:
        job = submit_job(features.wait_for_signal, {})
        wait_until(lambda: job.state == "waiting", interval=0.001)
        job.signal("go", 7)
        return job.get(timeout=60)

    yield "a job with one step", _measure_bot(submit_job, features.run_steps, 1, 50)
    yield (
        "a 1 MB payload, returned",
        _measure_median_ms(lambda: submit_job(features.echo, MEGABYTE_PAYLOAD).get(60), MEGABYTE_PAYLOAD, 10),
    )
    yield "a job that is suspended and resumed by a signal", _measure_median_ms(run_signalled_job, 7, 20)


def _measure_context_features(submit_job: Submit) -> Iterator[Row]:
    yield "1,000 steps", _measure_bot(submit_job, features.run_steps, 1000, 5)
    yield "One effect through ctx.http", _measure_bot(submit_job, features.run_effects, 1, 50)
    yield "200 effects", _measure_bot(submit_job, features.run_effects, 200, 5)
    yield "200 calls of ctx.pace", _measure_bot(submit_job, features.call_pace, 200, 5)
    yield "One write to ctx.state", _measure_bot(submit_job, features.write_state, 1, 20)
    yield "200 writes", _measure_bot(submit_job, features.write_state, 200, 5)
    yield "Evidence of 1 kB", _measure_bot(submit_job, features.save_evidence, 1000, 20)
    yield "Evidence of 10 MB", _measure_bot(submit_job, features.save_evidence, 10**7, 5)
    yield "A parent that joins 10 children", _measure_bot(submit_job, features.join_children, 10, 5)


def _measure_http_api(client: Client, account: str) -> Iterator[Row]:
    def submit_job(bot: botplatform.Bot, payload: dict) -> botplatform.Job:
        return client.submit(bot, payload, account=account, key=next(_keys))

    def submit_batch() -> int:
        jobs = [{"payload": {"n": 1}, "account": account, "key": next(_keys)} for _ in range(1000)]
        return sum(job.created for job in client.submit_many("run_steps", jobs))

    yield from ((f"HTTP: {name}", duration_ms) for name, duration_ms in _measure_interface(submit_job))
    yield "HTTP: submit only", _measure_median_ms(lambda: submit_job(features.run_steps, {"n": 1}).created, True, 50)
    yield "HTTP: submit 1,000", _measure_median_ms(submit_batch, 1000, 3)


def _measure_schedule(account: str) -> float:
    from jobs import schedules
    from jobs.manifest import apply_text
    from jobs.models import Schedule

    structlog.configure(wrapper_class=structlog.make_filtering_bound_logger("warning"))
    yearly = {"bot": "run_steps", "account": account, "cron": "0 0 1 1 *", "payload": {"n": 1}}
    apply_text({"schedules": {"yearly": yearly}}, actor="benchmark")
    run = partial(schedules.run_now, Schedule.objects.get(), actor="benchmark")
    return _measure_median_ms(lambda: botplatform.get_job(run().job_id).get(timeout=60), 1, 20)


def _create_oauth_account(harness: Harness, service: dict) -> str:
    from accounts.models import Account
    from accounts.secret_store import set_secret

    auth = {"oauth2": {"token_url": f"{service['base_url']}/token"}}
    (name,) = harness.create_accounts(service=service | {"auth": auth}, prefix="oauth-")
    for secret in ("client_id", "client_secret"):
        set_secret(Account.objects.get(name=name), secret, f"some-{secret}", actor="benchmark")
    return name


def _run_python(*arguments: str) -> str:
    return subprocess.run([sys.executable, *arguments], check=True, capture_output=True, text=True).stdout


def _measure_startup() -> Iterator[Row]:
    def measure_command(arguments: str, repeat_count: int) -> float:
        return _measure_median_ms(
            lambda: bool(_run_python("-m", "botplatform", *arguments.split())), True, repeat_count
        )

    yield "import botplatform", _measure_median_ms(partial(_run_python, "-c", "import botplatform"), "", 5)
    for arguments in ("--help", "status", "job list", "schedule list", "audit verify", "smoke"):
        yield f"botplatform {arguments}", measure_command(arguments, 3)
    help_durations = {
        name: measure_command(f"{name} --help", 1) for name, app in get_commands().items() if app in PLATFORM_APPS
    }
    yield (
        f"The start of each of {len(help_durations)} commands, to its help",
        statistics.median(help_durations.values()),
    )
    yield f"The slowest of them, {max(help_durations, key=help_durations.get)}", max(help_durations.values())


with start_harness("benchmarks.features") as harness, features.run_fake_service() as base_url:
    service = {"base_url": base_url, "rate": "100000000/day"}
    (threads_account,) = harness.create_accounts(service=service, concurrency=64)
    (prefork_account,) = harness.create_accounts(service=service, prefix="forked-", queue="processes")
    oauth_account = _create_oauth_account(harness, service)
    harness.start_command("worker", "--pool", "prefork", "--queue", "processes")
    harness.start_engine()
    port = find_free_port()
    harness.start_command("web", "--port", str(port))
    wait_until(partial(is_listening, port))
    token = _run_python("-m", "botplatform", "token", "create", "c0").strip()
    rows = [
        (
            "A job with one step, on a prefork worker",
            _measure_bot(_build_python_submitter(prefork_account), features.run_steps, 1, 50),
        ),
        *(
            (f"Python: {name}", duration_ms)
            for name, duration_ms in _measure_interface(_build_python_submitter(threads_account))
        ),
        *_measure_context_features(_build_python_submitter(threads_account)),
        ("One effect, with OAuth 2", _measure_bot(_build_python_submitter(oauth_account), features.run_effects, 1, 50)),
        (
            "200 effects, with OAuth 2",
            _measure_bot(_build_python_submitter(oauth_account), features.run_effects, 200, 5),
        ),
        ("A schedule, run now", _measure_schedule(threads_account)),
        *_measure_startup(),
        *_measure_http_api(Client(f"http://127.0.0.1:{port}", token), threads_account),
    ]
    print_table(["From the call to the result", "Median, ms"], [[name, f"{ms:,.1f}"] for name, ms in rows])
