"""One circuit breaker per service and host. Its state is in PostgreSQL, so all workers share it."""

from datetime import timedelta

from django.db.models import QuerySet
from django.db.models.functions import Now

from accounts.models import Account, Service, get_url_host
from audit import events
from jobs.models import Breaker, Job, Reason, Throttle
from jobs.models.limits import get_scope_key

MAX_COOLDOWN_SECONDS = 600


def clear_stale_limits() -> None:
    """Call after a policy change. If a quota is still exhausted, the next call creates its throttle again."""
    Throttle.objects.filter(reason=Reason.QUOTA_SPENT).delete()
    # No probe would ever close the breaker of a host that no account uses any more.
    if breakers := list(Breaker.objects.exclude(probe_at=None)):
        accounts = Account.objects.filter(service__in={breaker.service_id for breaker in breakers})
        used_keys = {
            (service, get_url_host(url)) for service, url in accounts.values_list("service", "base_url").distinct()
        }
        for breaker in breakers:
            if breaker.pk not in used_keys:
                _close_breakers(Breaker.objects.filter(pk=breaker.pk))


def record_failure(account: Account, *, is_probe: bool, error: str = "", job_id: str | None = None) -> float | None:
    """Count a failure of the account's service. If its breaker was open already, returns the cooldown."""
    service = account.service
    Breaker.objects.bulk_create([Breaker(service=service, host=get_url_host(account.base_url))], ignore_conflicts=True)
    breaker = _select_breaker(account).select_for_update().get()
    was_open = breaker.probe_at is not None
    breaker.failures += 1
    breaker.last_error, breaker.last_failed_at, breaker.last_job_id = error, Now(), job_id
    if was_open and is_probe:
        _open_breaker(breaker, min(breaker.cooldown * 2, max(MAX_COOLDOWN_SECONDS, service.breaker_cooldown)))
    elif not was_open and breaker.failures >= service.breaker_failures:
        breaker.opened_at = Now()
        _open_breaker(breaker, service.breaker_cooldown)
        events.record_event("platform", "breaker.opened", subject=f"service {breaker}", failures=breaker.failures)
    breaker.save()
    return breaker.cooldown if was_open else None


def record_success(account: Account, *, is_probe: bool) -> None:
    """Reset the failure count. Only a probe closes a breaker: another job's responses may predate the failures."""
    _select_breaker(account).filter(probe_at=None, failures__gt=0).update(failures=0)
    if is_probe:
        _close_breakers(_select_breaker(account))


def clear_limits_on_resume(target: object, **_: object) -> bool:
    """True if `target` had a throttle or an open breaker. Rate limits and quotas are policy, and stay in force."""
    if isinstance(target, Service):
        return _close_breakers(Breaker.objects.filter(service=target))
    if isinstance(target, Account):
        throttles = Throttle.objects.filter(scope=get_scope_key(target), reason=Reason.THROTTLED, until__gt=Now())
        was_throttled = bool(throttles.update(until=Now()))
        return _close_breakers(_select_breaker(target).exclude(host="")) or was_throttled
    return False


def _select_breaker(account: Account) -> QuerySet[Breaker]:
    return Breaker.objects.filter(service=account.service_id, host=get_url_host(account.base_url))


def _close_breakers(breakers: QuerySet[Breaker]) -> bool:
    """True if any was open."""
    open_breakers = list(breakers.exclude(probe_at=None).order_by("host").select_for_update())
    for breaker in open_breakers:
        Breaker.objects.filter(pk=breaker.pk).update(failures=0, probe_at=None, closed_at=Now())
        events.record_event("platform", "breaker.closed", subject=f"service {breaker}")
        _reschedule_failed_probes(breaker.service_id)
    return bool(open_breakers)


def _reschedule_failed_probes(service_id: int) -> None:
    """End their wait for the rest of the cooldown. Jobs for another host are still blocked by that host's breaker."""
    probes = Job.objects.filter(reason=Reason.BREAKER_OPEN, run_at__gt=Now(), account__service=service_id)
    unlocked_ids = probes.select_for_update(of=["self"], no_key=True, skip_locked=True).values_list("pk", flat=True)
    Job.objects.filter(pk__in=list(unlocked_ids)).update(run_at=Now())


def _open_breaker(breaker: Breaker, cooldown: float) -> None:
    breaker.cooldown, breaker.probe_at = cooldown, Now() + timedelta(seconds=cooldown)
