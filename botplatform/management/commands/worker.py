import os
import sys
from enum import StrEnum
from typing import Annotated

import typer
from django_typer.management import TyperCommand

from accounts import policy
from accounts.models import OWN_QUEUE, SHARED_QUEUE, Account
from botplatform.sdk.errors import ConfigurationError

DEFAULT_THREAD_COUNT = 64


class WorkerPoolType(StrEnum):
    THREADS = "threads"
    PREFORK = "prefork"


class Command(TyperCommand):
    help = "Run bots. By default it serves the shared queue and every account's own queue."

    def handle(
        self,
        queue: Annotated[list[str] | None, typer.Option(help="Serve only this queue. Repeat it for several.")] = None,
        account: Annotated[list[str] | None, typer.Option(help="Serve only this account's queue.")] = None,
        concurrency: Annotated[
            int | None,
            typer.Option(min=1, max=5000, help=f"Default: {DEFAULT_THREAD_COUNT} threads, or a process for each core."),
        ] = None,
        pool: Annotated[
            WorkerPoolType, typer.Option(help="prefork is for browsers, devices and CPU work.")
        ] = WorkerPoolType.THREADS,
        grace: Annotated[
            float, typer.Option(min=0, help="Seconds after SIGTERM until jobs that are still in a step are requeued.")
        ] = 25,
    ) -> None:
        from jobs.worker import main

        queues = {*(queue or ()), *map(_get_account_queue, account or ())}
        slots = concurrency or (DEFAULT_THREAD_COUNT if pool == WorkerPoolType.THREADS else os.cpu_count() or 1)
        sys.exit(main.run_worker(queues, pool.value, slots, grace))


def _get_account_queue(account_name: str) -> str:
    account = Account.objects.filter(name=account_name).first()
    if account is None:
        raise policy.build_unknown_account_error(account_name)
    if account.queue == SHARED_QUEUE:
        raise ConfigurationError(
            f"Account {account_name} is on the shared queue. "
            f'Give it `queue = "{OWN_QUEUE}"` in platform.toml and apply that.'
        )
    return account.queue_name
