"""The entry point of the process that jobs.worker.isolation starts."""

import json
import os
import signal
import sys

import django
from celery.platforms import set_pdeathsig


def main() -> None:
    set_pdeathsig("SIGKILL")
    name, release, grace_seconds, job_id, token, lease_id, bot, version, result_descriptor = json.load(sys.stdin)
    django.setup()

    import sentry_sdk

    from audit import keyring, log_setup, sentry
    from botplatform.sdk import registry
    from botplatform.sdk.errors import BotplatformError, DatabaseUnavailable
    from jobs.database import connection
    from jobs.execution import runner
    from jobs.worker import process
    from jobs.worker.identity import WorkerIdentity
    from jobs.worker.process_group import ProcessGroup

    identity = WorkerIdentity(name, release, "isolated", 1, grace_seconds)
    signal.signal(signal.SIGTERM, lambda *_: identity.start_draining())
    process_group = ProcessGroup()
    process_group.start_watchdog()
    log_setup.configure_logging(release)
    result: runner.AttemptResult | str
    try:
        registry.get_bot(bot, version)
        sentry.initialize_sentry(release)  # Again, because a bot's module may have initialized Sentry itself.
        connection.run_with_reconnect(keyring.load_keys)
        connection.close_connection()
        runtime = process.start_process(identity, process_group, is_shared=False).runtime
        result = runner.run_attempt(runtime, job_id, token, lease_id)
    except DatabaseUnavailable:  # Before the claim, so the job is offered again.
        result = runner.NOT_CLAIMED
    except BotplatformError as error:
        result = str(error)[:2000]  # It must fit the pipe's buffer: the parent reads only after this process exits.
    os.write(result_descriptor, json.dumps(result).encode())
    sentry_sdk.flush()
    process_group.kill_children_and_exit(0)


if __name__ == "__main__":
    main()
