"""What the attempts in one process share: the database threads, and lease renewal."""

import threading
from collections.abc import Callable
from functools import partial

from django.conf import settings

from accounts.policy import AccountPolicy
from accounts.policy_cache import policy_cache
from jobs.execution.batch_writer import BatchWriter
from jobs.execution.database_executor import DatabaseExecutor
from jobs.execution.interceptors import Interceptor
from jobs.execution.lease import Lease, read_clock
from jobs.execution.lease_renewal import run_renewal_loop


class WorkerRuntime:
    def __init__(
        self,
        worker_name: str,
        release: str,
        is_draining: Callable[[], bool] = lambda: False,
        on_tick: Callable[[WorkerRuntime], None] = lambda runtime: None,
    ) -> None:
        self.worker_name, self.release = worker_name, release
        self.is_draining = is_draining
        self.interceptor = Interceptor()
        self.lease_seconds: float = settings.BOTPLATFORM_LEASE_SECONDS
        self.leases: set[Lease] = set()
        self.last_claim_at = read_clock()
        self.batch_writer = BatchWriter(worker_name, release, self.leases.__len__)
        self.database_executor = DatabaseExecutor()
        self.file_writer = DatabaseExecutor()  # For large files. It has a connection only while it writes one.
        arguments = (self.leases, self.batch_writer, self.lease_seconds, partial(on_tick, self))
        threading.Thread(target=run_renewal_loop, args=arguments, name="leases", daemon=True).start()

    def get_policy(self, account_id: int, policy_version: str) -> AccountPolicy:
        """The account's policy as of `policy_version`, or later."""
        find_policy = partial(policy_cache.find_by_id, account_id, policy_version)
        # Another attempt's call may have loaded it by the time that the executor runs this one.
        return find_policy() or self.database_executor.run_call(
            lambda: find_policy() or policy_cache.load_by_id(account_id)
        )
