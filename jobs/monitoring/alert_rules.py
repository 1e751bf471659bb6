"""The alert rules. Their messages go to external services, so they contain only configured names, codes and numbers."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from django.db.models import Max

from audit import keyring
from botplatform.sdk.formatting import format_count, format_duration, format_timestamp, format_truncated_list
from jobs.limits.client_error_streaks import CLIENT_ERROR_STREAK_LENGTH
from jobs.models import Activity, Alert, Reason, Restore
from jobs.monitoring.queue_statistics import NOT_DELIVERED
from jobs.monitoring.snapshot import PlatformSnapshot, ScopeReference, get_heartbeat_timeout

ALERT_KINDS = (
    "database_restored",
    *("dispatcher_dead", "stalled", "worker_crashed", "no_worker", "queue_age", "no_worker_for_version"),
    *("breaker_open", "account_paused", "repeated_refusals", "quota_spent", "no_result", "review_overdue"),
)
CRASH_ALERT_WINDOW = timedelta(minutes=15)
FAILED_ATTEMPT_WINDOW = timedelta(days=7)


@dataclass(frozen=True)
class AlertRuleMatch:
    kind: str
    subject: str
    title: str
    message: str
    job_filter: dict[str, object] = field(default_factory=dict)  # Query parameters that list the affected jobs.
    pending_seconds: float = 0  # How long the rule must match before the alert is raised.
    recipient: str = ""
    since: datetime | None = None
    related_resource: tuple[str, int] | None = None  # The model name and pk of the console page to link to.

    @property
    def key(self) -> str:
        return f"{self.kind}:{self.subject}"


def evaluate_rules(snapshot: PlatformSnapshot) -> list[AlertRuleMatch]:
    rules = (
        _check_processes,
        _check_worker_crashes,
        _check_queues,
        _check_bot_versions,
        _check_breakers,
        _check_accounts,
        _check_quotas,
        _check_bot_results,
        _check_reviews,
    )
    matches = [match for rule in rules for match in rule(snapshot)]
    matches += _check_restores()
    return sorted(matches, key=lambda match: ALERT_KINDS.index(match.kind))


def list_active_alerts(snapshot: PlatformSnapshot) -> list[AlertRuleMatch]:
    """Evaluate the rules again, so that the result is correct even if no process is updating the Alert rows."""
    first_matched_at = dict(Alert.objects.values_list("key", "since"))
    matches = [replace(match, since=first_matched_at.get(match.key)) for match in evaluate_rules(snapshot)]
    return [
        match for match in matches if snapshot.get_age_seconds(match.since or snapshot.now) >= match.pending_seconds
    ]


def _check_restores() -> Iterator[AlertRuleMatch]:
    for restore in Restore.objects.filter(is_open=True).exclude(cause=""):
        message = (
            f"A failover or restore was detected at {format_timestamp(restore.at)} (cause: {restore.cause}). "
            f"Commits since {format_timestamp(restore.since)} may be missing. Unfinished jobs, and those submitted "
            "until this clears, reconcile or go to review before they send. Repeat the submissions, signals, "
            "cancellations and policy changes of that interval. If nothing was lost, run "
            "`botplatform failover lossless`."
        )
        title = "The database may have lost commits"
        yield AlertRuleMatch("database_restored", str(restore.pk), title, message, {"state": "review"})


def _check_processes(snapshot: PlatformSnapshot) -> Iterator[AlertRuleMatch]:
    if not snapshot.dispatcher_status["alive"]:
        message = "No job is dispatched and no expired lease is reaped. Start `botplatform dispatcher`."
        yield AlertRuleMatch("dispatcher_dead", "", "No dispatcher is running", message)
    # After a database outage, every lease and worker heartbeat is briefly expired: hence pending_seconds.
    lease_seconds = settings.BOTPLATFORM_LEASE_SECONDS
    if snapshot.stuck_lease_count:
        leases = format_count(snapshot.stuck_lease_count, "lease")
        message = f"Expired and not reaped: {leases}. Read the dispatcher's log."
        yield AlertRuleMatch("stalled", "leases", "Leases are stuck", message, {"state": "running"}, 2 * lease_seconds)


def _check_worker_crashes(snapshot: PlatformSnapshot) -> Iterator[AlertRuleMatch]:
    lease_seconds = settings.BOTPLATFORM_LEASE_SECONDS
    job_filter: dict[str, object] = {"setback": Reason.LEASE_LOST.value}
    lost_workers = [
        worker
        for worker in snapshot.workers
        if worker["state"] == "lost" and snapshot.now - worker["alive_until"] < CRASH_ALERT_WINDOW
    ]
    served_queues = {queue for worker in snapshot.workers if worker["state"] == "serving" for queue in worker["queues"]}
    for worker in lost_workers:
        message = "It stopped without draining, and its jobs are requeued. Check its log and memory usage."
        if worker["queues"]:
            message += f" Its queues: {format_truncated_list(worker['queues'])}."
            if unserved_queues := [queue for queue in worker["queues"] if queue not in served_queues]:
                message += f" No other worker serves {format_truncated_list(unserved_queues)}."
            else:
                message += " Each still has a worker."
        message += f" This alert clears at {format_timestamp(worker['alive_until'] + CRASH_ALERT_WINDOW)}."
        title = f"Worker {worker['name']} crashed"
        yield AlertRuleMatch("worker_crashed", worker["name"], title, message, job_filter, lease_seconds)
    if lost_workers:
        return

    report_filter = snapshot.report_filter
    lost_leases = Activity.objects.filter(detail=Reason.LEASE_LOST, start__gt=snapshot.now - CRASH_ALERT_WINDOW / 2)
    if last_lost_at := lost_leases.filter(report_filter.build_activity_filter()).aggregate(last=Max("start"))["last"]:
        scopes = lost_leases.filter(report_filter.build_account_activity_filter()).values_list("scope", flat=True)
        queues = format_truncated_list(snapshot.get_queue_names(int(scope.partition(":")[2]) for scope in scopes))
        message = (
            f"A process died or froze while it ran a job. Read the logs of the workers on these queues: {queues}. "
            f"Unless it recurs, this clears at {format_timestamp(last_lost_at + CRASH_ALERT_WINDOW / 2)}."
        )
        yield AlertRuleMatch("worker_crashed", "", "Jobs lost their worker", message, job_filter, lease_seconds)


def _check_queues(snapshot: PlatformSnapshot) -> Iterator[AlertRuleMatch]:
    heartbeat_timeout_seconds = get_heartbeat_timeout().total_seconds()
    for queue in snapshot.queues:
        name, job_filter = queue.name, dict[str, object](reason=queue.reason)
        age_message = f"Its oldest job has waited {format_duration(queue.age_seconds)}."
        if not queue.workers and queue.age_seconds > heartbeat_timeout_seconds:
            message = f"{age_message} Start `botplatform worker --queue {name}`."
            yield AlertRuleMatch("no_worker", name, f"Queue {name} has no worker", message, job_filter)
        if queue.limited_by == NOT_DELIVERED and snapshot.dispatcher_status["alive"]:
            yield AlertRuleMatch(
                "stalled",
                f"queue {name}",
                f"Queue {name} is stalled",
                queue.advice,
                job_filter,
                heartbeat_timeout_seconds,
            )
        if queue.age_seconds > settings.BOTPLATFORM_ALERT_QUEUE_AGE_SECONDS:
            message = age_message if snapshot.report_filter.is_customer_scoped else f"{age_message} {queue.advice}"
            yield AlertRuleMatch("queue_age", name, f"Queue {name} is behind", message, job_filter)


def _check_bot_versions(snapshot: PlatformSnapshot) -> Iterator[AlertRuleMatch]:
    for unserved in snapshot.unserved_versions:
        label = f"{unserved.bot}@{unserved.version}"
        message = (
            f"Waiting: {format_count(unserved.job_count, 'job')}. "
            "Start a worker that has this version, or use `job retry --version N`."
        )
        job_filter: dict[str, object] = {"reason": Reason.NO_WORKER_FOR_VERSION.value, "bot": unserved.bot}
        yield AlertRuleMatch("no_worker_for_version", label, f"No worker has {label}", message, job_filter)


def _check_breakers(snapshot: PlatformSnapshot) -> Iterator[AlertRuleMatch]:
    for breaker in snapshot.open_breakers:
        name, service_id = breaker["name"], breaker["service_id"]
        title = f"The breaker of service {name} is open"
        probe_at = f"{breaker['probe_at'].astimezone(UTC):%H:%M:%S} UTC"
        last_error = f", most recently with {breaker['last_error']}" if breaker["last_error"] else ""
        message = (
            f"The service keeps failing{last_error}. Its jobs wait until a probe succeeds; one is due at {probe_at}. "
            "If the service has recovered, close the breaker on its page, or with "
            f"`botplatform resume --service {breaker['service']}`."
        )
        resource = ("service", service_id)
        yield AlertRuleMatch("breaker_open", name, title, message, {"service": service_id}, related_resource=resource)


def _check_accounts(snapshot: PlatformSnapshot) -> Iterator[AlertRuleMatch]:
    job_filter: dict[str, object]
    for scope in snapshot.paused_scopes:
        if scope["kind"] == "account":
            name, job_filter, resource = scope["name"], {"account": scope["id"]}, ("account", scope["id"])
            title = f"Account {name} is paused"
            resume_message = f"Resume it on its page, or with `botplatform resume --account {name}`."
            message = scope["advice"] if scope["blocked"] else resume_message
            yield AlertRuleMatch("account_paused", name, title, message, job_filter, related_resource=resource)
    for streak in snapshot.client_error_streaks:
        title = f"The service keeps rejecting requests of account {streak.account_name}"
        message = (
            f"Its last {CLIENT_ERROR_STREAK_LENGTH} jobs all got HTTP status {streak.status}. "
            "Check whether the service's API has changed."
        )
        job_filter = {"account": streak.account_id, "state": "failed"}
        yield AlertRuleMatch("repeated_refusals", streak.account_name, title, message, job_filter)


def _check_quotas(snapshot: PlatformSnapshot) -> Iterator[AlertRuleMatch]:
    exhausted_scopes: list[ScopeReference] = [quota for quota in snapshot.quotas if not quota["left"]]
    exhausted_scopes += [throttle for throttle in snapshot.throttles if throttle["reason"] == Reason.QUOTA_SPENT]
    for subject, scope in {f"{scope['kind']} {scope['name']}": scope for scope in exhausted_scopes}.items():
        title = f"A quota of {subject} is exhausted"
        message = "Its jobs wait until earlier calls expire from the quota's sliding window."
        yield AlertRuleMatch("quota_spent", subject, title, message, {scope["kind"]: scope["id"]})


def _check_bot_results(snapshot: PlatformSnapshot) -> Iterator[AlertRuleMatch]:
    pending_seconds = settings.BOTPLATFORM_ALERT_NO_RESULT_SECONDS
    window_start = snapshot.now - FAILED_ATTEMPT_WINDOW
    for name, counts in snapshot.bot_counts.items():
        # Requires a failed attempt after the last success: an idle bot is not failing, however old its last result.
        cutoff = max(window_start, counts.last_success_at or window_start)
        if counts.last_failed_attempt_at and counts.last_failed_attempt_at > cutoff:
            title = f"Bot {name} has no valid result"
            message = f"Its attempts have failed, and none has succeeded, for over {format_duration(pending_seconds)}."
            yield AlertRuleMatch("no_result", name, title, message, {"bot": name}, pending_seconds)


def _check_reviews(snapshot: PlatformSnapshot) -> Iterator[AlertRuleMatch]:
    for backlog in snapshot.reviews_by_owner:
        if (age_seconds := snapshot.get_age_seconds(backlog.since)) > settings.BOTPLATFORM_ALERT_REVIEW_SECONDS:
            # `owner` is arbitrary text from the caller, so it appears in the alert only if it is an email address.
            address = backlog.owner if _is_email_address(backlog.owner) else ""
            subject = address or keyring.compute_digest("owner", backlog.owner).hex()[:12]
            title = f"A review is overdue for {address}" if address else "A review is overdue"
            job_count = format_count(backlog.job_count, "job")
            message = f"In review: {job_count}, the oldest for {format_duration(age_seconds)}."
            yield AlertRuleMatch("review_overdue", subject, title, message, {"state": "review"}, recipient=address)


def _is_email_address(text: str) -> bool:
    try:
        validate_email(text)
    except ValidationError:
        return False
    return '"' not in text
