"""Raises an alert when its rule starts to match, and clears it afterwards. Safe to run in concurrent processes."""

import structlog
from django.db import connection

from jobs.database import functions
from jobs.database.connection import open_transaction
from jobs.models import Alert
from jobs.monitoring import alert_delivery, alert_rules
from jobs.monitoring.snapshot import PlatformSnapshot

log = structlog.get_logger()


def update_alerts() -> PlatformSnapshot:
    """Return the snapshot that the rules were evaluated on."""
    snapshot = PlatformSnapshot()
    # Load this first: while StateCount lags it scans Job, which is slow under the settings of open_transaction.
    snapshot.bot_counts  # noqa: B018
    with open_transaction():
        # Lock before evaluating, or an older evaluation could commit later and overwrite a newer one.
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_xact_lock(hashtext('botplatform alerts'))")
        matches = {match.key: match for match in alert_rules.evaluate_rules(snapshot)}
        stored_alerts = {alert.key: alert for alert in Alert.objects.all()}

        new_alerts = [
            Alert(key=key, title=match.title, recipient=match.recipient, since=snapshot.now)
            for key, match in matches.items()
            if key not in stored_alerts
        ]
        Alert.objects.bulk_create(new_alerts)
        raised = [
            matches[alert.key]
            for alert in (*stored_alerts.values(), *new_alerts)
            if alert.key in matches
            and not alert.is_raised
            and snapshot.get_age_seconds(alert.since) >= matches[alert.key].pending_seconds
        ]
        Alert.objects.filter(key__in=[match.key for match in raised]).update(is_raised=True)
        Alert.objects.filter(key__in=stored_alerts.keys() - matches.keys()).delete()
        cleared = [alert for alert in stored_alerts.values() if alert.is_raised and alert.key not in matches]
        alert_delivery.enqueue_notifications(raised, cleared)

        if samples := [
            functions.QueueAgeSample(account=job.route.account_id, bot=job.bot, age=job.age_seconds)
            for job in snapshot.oldest_jobs
            if job.age_seconds >= 1
        ]:
            functions.sample_queue_age(samples)
    for match in raised:
        log.warning("alert_raised", kind=match.kind, title=match.title)
    for alert in cleared:
        log.info("alert_cleared", kind=alert.key.partition(":")[0], title=alert.title)
    return snapshot
