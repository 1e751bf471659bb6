"""The current state of the platform. Each property is loaded on first access, with a constant number of queries."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import Any, NotRequired, TypedDict, cast

from django.conf import settings
from django.db import connection
from django.db.models import Count, Max, Min, Q, QuerySet, Sum
from django.db.models.functions import Now

from accounts import block_reasons, rates
from accounts.models import Account, Customer, Platform, Service, get_url_host
from botplatform.sdk.states import State
from jobs.limits import client_error_streaks
from jobs.models import (
    AlertNotification,
    Breaker,
    ClientErrorStreak,
    Heartbeat,
    Job,
    QuotaUsage,
    Reason,
    Throttle,
    Worker,
)
from jobs.models.limits import get_scope_key
from jobs.monitoring import queue_statistics
from jobs.queries import job_counts
from jobs.queries.blocking_reasons import BlockingReasons
from jobs.queries.job_filter import HAS_OPEN_PROMPT
from jobs.queries.report_filter import ReportFilter

DISPATCHER_ROLE = "dispatcher"
# No job in review has these reasons, and many other jobs do. Excluding them keeps the scan of job_by_reason short.
_NON_REVIEW_REASONS = {
    *(Reason.SCHEDULED, Reason.ERROR, Reason.SERVICE_ERROR, Reason.THROTTLED, Reason.RATE_LIMIT, Reason.QUOTA_SPENT),
    *(Reason.BREAKER_OPEN, Reason.REJECTED, Reason.CANCELLED, Reason.DEADLINE_PASSED, Reason.NOT_AUTHORIZED),
}


# These TypedDicts are printed by `botplatform status --json`, so their keys must not change.
class DispatcherStatus(TypedDict):
    alive: bool
    seen_at: datetime | None


class WorkerStatus(TypedDict):
    name: str
    version: str
    pool: str
    slots: int
    queues: list[str]
    bots: list[str]
    draining: bool
    started_at: datetime
    alive_until: datetime
    state: str  # serving, draining or lost.
    running: int


class OpenBreaker(TypedDict):
    service_id: int
    failures: int
    opened_at: datetime | None
    probe_at: datetime
    last_error: str
    name: str
    service: str


class ScopeReference(TypedDict):
    kind: str  # platform, customer, service or account.
    id: int
    name: str


class PausedScope(ScopeReference):
    blocked: bool
    advice: NotRequired[str]  # Present if `blocked`.


class ActiveThrottle(ScopeReference):
    reason: str
    until: datetime


class QuotaStatus(ScopeReference):
    rate: str
    limit: int
    left: int


@dataclass(frozen=True)
class ReviewBacklog:
    owner: str
    job_count: int
    since: datetime


@dataclass(frozen=True)
class UnservedVersion:
    bot: str
    version: int
    job_count: int
    since: datetime


@dataclass(frozen=True)
class AccountErrorStreak:
    account_id: int
    account_name: str
    status: int


@dataclass(frozen=True)
class _RunningJobGroup:
    worker: str
    account_id: int
    bot: str
    job_count: int
    expired_lease_count: int
    last_started_at: datetime


def get_heartbeat_timeout() -> timedelta:
    """A dispatcher whose last heartbeat is older than this is considered dead."""
    return timedelta(seconds=2 * settings.BOTPLATFORM_LEASE_SECONDS)


def get_dispatcher_status() -> DispatcherStatus:
    heartbeat = Heartbeat.objects.filter(role=DISPATCHER_ROLE).values_list("at", Now()).first()
    if heartbeat is None:
        return {"alive": False, "seen_at": None}
    seen_at, now = heartbeat
    return {"alive": now - seen_at < get_heartbeat_timeout(), "seen_at": seen_at}


class PlatformSnapshot:
    def __init__(self, report_filter: ReportFilter | None = None) -> None:
        self.report_filter = report_filter or ReportFilter()
        self.counts_are_current = job_counts.refresh_counts()
        with connection.cursor() as cursor:
            cursor.execute("SELECT statement_timestamp()")
            self.now: datetime = cursor.fetchone()[0].astimezone(UTC)

    def get_age_seconds(self, timestamp: datetime) -> float:
        return round(max((self.now - timestamp).total_seconds(), 0), 3)

    @cached_property
    def bot_counts(self) -> dict[str, job_counts.BotJobCounts]:
        return job_counts.count_jobs_by_bot(self.report_filter, is_current=self.counts_are_current)

    @cached_property
    def state_counts(self) -> dict[str, int]:
        return {state.value: sum(bot.state_counts[state] for bot in self.bot_counts.values()) for state in State}

    @cached_property
    def dispatcher_status(self) -> DispatcherStatus:
        return get_dispatcher_status()

    @cached_property
    def oldest_jobs(self) -> list[queue_statistics.OldestJob]:
        return queue_statistics.list_oldest_jobs(self._blocking_reasons, self.report_filter)

    @cached_property
    def queues(self) -> list[queue_statistics.QueueStatistics]:
        account_ids = self.report_filter.get_accounts().filter(enabled=True).values_list("pk", flat=True)
        recently_active_workers = {
            group.worker
            for group in self._running_job_groups
            if self.get_age_seconds(group.last_started_at) < queue_statistics.RECENT_START_SECONDS
        }
        queue_names = set(self.get_queue_names(account_ids))
        return queue_statistics.compute_queue_statistics(
            self._blocking_reasons.topology,
            self.oldest_jobs,
            queue_names,
            self._running_counts,
            recently_active_workers,
        )

    def get_queue_names(self, account_ids: Iterable[int]) -> list[str]:
        routes = self._blocking_reasons.topology.routes
        return sorted({routes[pk].queue for pk in account_ids if pk in routes})

    @cached_property
    def workers(self) -> list[WorkerStatus]:
        if self.report_filter.is_customer_scoped:
            return []
        workers = cast(list[WorkerStatus], list(Worker.objects.order_by("name").values()))
        for worker in workers:
            state = "lost" if worker["alive_until"] < self.now else "draining" if worker["draining"] else "serving"
            worker.update(
                {"state": state, "bots": sorted(worker["bots"]), "running": self._running_counts[worker["name"]]}
            )
        return workers

    @cached_property
    def stuck_lease_count(self) -> int:
        """Running jobs whose lease has expired and has not been reaped."""
        return sum(
            group.expired_lease_count
            for group in self._running_job_groups
            if self.report_filter.matches_job(group.account_id, group.bot)
        )

    @cached_property
    def reviews_by_owner(self) -> list[ReviewBacklog]:
        """Oldest first."""
        in_review = Q(state=State.REVIEW, reason__in=sorted(set(Reason.values) - _NON_REVIEW_REASONS))
        return [ReviewBacklog(*row) for row in self._group_jobs(in_review, "owner")]

    @property
    def oldest_review_seconds(self) -> float:
        return self.get_age_seconds(self.reviews_by_owner[0].since) if self.reviews_by_owner else 0

    @cached_property
    def approval_count(self) -> int:
        return self.report_filter.filter_queryset(Job.objects.filter(reason=Reason.NEEDS_APPROVAL)).count()

    @cached_property
    def prompt_count(self) -> int:
        """Jobs suspended in a ctx.wait_for that has a prompt."""
        return self.report_filter.filter_queryset(Job.objects.filter(HAS_OPEN_PROMPT)).count()

    @cached_property
    def undelivered_alert_count(self) -> int:
        return AlertNotification.objects.filter(failures__gt=0).count()

    @cached_property
    def unserved_versions(self) -> list[UnservedVersion]:
        rows = self._group_jobs(Q(reason=Reason.NO_WORKER_FOR_VERSION), "bot", "version")
        return [UnservedVersion(*row) for row in rows]

    @cached_property
    def open_breakers(self) -> list[OpenBreaker]:
        queryset = Breaker.objects.filter(service__in=self.report_filter.get_services()).exclude(probe_at=None)
        breakers = list(queryset.select_related("service").order_by("opened_at"))
        # A breaker's name may contain the host of another customer's account, which must not be disclosed.
        if breakers and not self.report_filter.includes_all_accounts:
            base_urls = self.report_filter.get_accounts().values_list("service", "base_url").distinct()
            visible_keys = {(service_id, get_url_host(url)) for service_id, url in base_urls}
            breakers = [breaker for breaker in breakers if breaker.pk in visible_keys]
        return [
            OpenBreaker(
                service_id=breaker.service_id,
                failures=breaker.failures,
                opened_at=breaker.opened_at,
                probe_at=cast(datetime, breaker.probe_at),
                last_error=breaker.last_error,
                name=str(breaker),
                service=breaker.service.name,
            )
            for breaker in breakers
        ]

    @cached_property
    def client_error_streaks(self) -> list[AccountErrorStreak]:
        """Accounts whose latest jobs all failed with one 4xx status. A streak of 403 pauses the account instead."""
        streaks = ClientErrorStreak.objects.filter(
            account__in=self.report_filter.get_accounts().filter(enabled=True),
            job_ids__len__gte=client_error_streaks.CLIENT_ERROR_STREAK_LENGTH,
        )
        rows = streaks.exclude(status=403).values_list("account_id", "account__name", "status")
        return [AccountErrorStreak(*row) for row in rows]

    @cached_property
    def paused_scopes(self) -> list[PausedScope]:
        accounts = self.report_filter.get_accounts()
        customers = Customer.objects.filter(pk__in=accounts.values("customer"))
        scopes: list[Platform | Customer | Service | Account] = [
            *Platform.objects.filter(paused=True),
            *customers.filter(paused=True, enabled=True).order_by("name"),
            *self.report_filter.get_services().filter(paused=True, enabled=True).order_by("name"),
            *accounts.filter(paused=True, enabled=True).select_related("service").defer("config").order_by("name"),
        ]
        return [
            {**_build_scope_reference(scope), "blocked": True, "advice": block_reasons.get_suggested_action(scope)}
            if isinstance(scope, Account) and scope.blocked
            else {**_build_scope_reference(scope), "blocked": False}
            for scope in scopes
        ]

    @cached_property
    def throttles(self) -> list[ActiveThrottle]:
        throttles = list(Throttle.objects.filter(until__gt=self.now).order_by("until"))
        scope_ids = {throttle.scope.partition(":")[2] for throttle in throttles}
        scopes = {get_scope_key(scope): scope for scope in self._list_rate_scopes(Q(pk__in=scope_ids))}
        return [
            {**_build_scope_reference(scopes[throttle.scope]), "reason": throttle.reason, "until": throttle.until}
            for throttle in throttles
            if throttle.scope in scopes
        ]

    @cached_property
    def quotas(self) -> list[QuotaStatus]:
        """The remaining calls under each quota of an account or a service, lowest remaining fraction first."""
        usage = QuotaUsage.objects.filter(expires_at__gt=self.now).values_list("scope", "period")
        call_counts = {(scope_key, period): calls for scope_key, period, calls in usage.annotate(Sum("calls"))}
        quotas: list[QuotaStatus] = []
        for scope in self._list_rate_scopes(Q(enabled=True) & ~Q(rate=[])):
            if isinstance(scope, Service) and self.report_filter.is_customer_scoped:
                continue  # A service's usage includes other customers' calls.
            for rate_text in scope.rate:
                if (rate := rates.parse_rate(rate_text)).is_quota:
                    used_calls = call_counts.get((get_scope_key(scope), rate.period_seconds), 0)
                    remaining_calls = max(rate.call_count - used_calls, 0)
                    quotas.append(
                        {
                            **_build_scope_reference(scope),
                            "rate": rate_text,
                            "limit": rate.call_count,
                            "left": remaining_calls,
                        }
                    )
        return sorted(quotas, key=lambda quota: (quota["left"] / quota["limit"], quota["name"]))

    @cached_property
    def _blocking_reasons(self) -> BlockingReasons:
        return BlockingReasons()

    @cached_property
    def _running_job_groups(self) -> list[_RunningJobGroup]:
        jobs = Job.objects.filter(slot_until__isnull=False, state=State.RUNNING)
        rows = jobs.values_list("worker", "account", "bot").annotate(
            job_count=Count("*"),
            expired_lease_count=Count("pk", filter=Q(lease_expires_at__lt=self.now)),
            last_started_at=Max("changed_at"),
        )
        return [_RunningJobGroup(*row) for row in rows]

    @cached_property
    def _running_counts(self) -> Counter[str]:
        running_counts: Counter[str] = Counter()
        for group in self._running_job_groups:
            running_counts[group.worker] += group.job_count
        return running_counts

    def _group_jobs(self, condition: Q, *columns: str) -> QuerySet[Job, Any]:
        """Return rows of (*columns, job count, earliest changed_at), oldest first."""
        groups = self.report_filter.filter_queryset(Job.objects.filter(condition)).values_list(*columns)
        return groups.annotate(job_count=Count("*"), since=Min("changed_at")).order_by("since")

    def _list_rate_scopes(self, condition: Q) -> list[Account | Service]:
        services, accounts = self.report_filter.get_services(), self.report_filter.get_accounts()
        return [*services.filter(condition).only("name", "rate"), *accounts.filter(condition).only("name", "rate")]


def _build_scope_reference(scope: Platform | Customer | Service | Account) -> ScopeReference:
    return {"kind": str(scope._meta.model_name), "id": scope.pk, "name": str(scope)}
