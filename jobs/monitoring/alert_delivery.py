"""Sends alerts through Apprise. Each destination has its own outbox, so a retry for one is not sent to the others."""

import logging
from collections.abc import Sequence
from datetime import timedelta

import structlog
from django.conf import settings
from django.db.models import F
from django.db.models.functions import Now
lazy import apprise  # Slow to import, and needed only if BOTPLATFORM_ALERT_URLS is set.
lazy from apprise import NotifyBase

from audit import keyring
from botplatform.sdk.errors import BotplatformError
from jobs.database import connection
from jobs.models import Alert, AlertNotification
from jobs.monitoring.alert_rules import AlertRuleMatch

log = structlog.get_logger()

MAX_INDIVIDUAL_NOTIFICATIONS = 10
DIGEST_BATCH_SIZE = 50
SEND_TIMEOUT = timedelta(minutes=2)  # After this, another process may claim the same notifications.
MAX_RETRY_DELAY_SECONDS = 600
_MAIL_SCHEMES = ("mailto://", "mailtos://")


def check_destinations() -> None:
    for url_number, url in enumerate(settings.BOTPLATFORM_ALERT_URLS, 1):
        if _create_apprise_service(url) is None:
            raise BotplatformError(
                f"URL {url_number} in BOTPLATFORM_ALERT_URLS is not one that Apprise accepts. "
                "Separate URLs with spaces, and write them like "
                "mailtos://USER:PASSWORD@HOST?to=ADDRESS, slack://A/B/C or jsons://HOST/PATH."
            )


def enqueue_notifications(raised: Sequence[AlertRuleMatch], cleared: Sequence[Alert]) -> None:
    messages = [
        (match.title, f"{match.message}\n{settings.BOTPLATFORM_URL}".strip(), False, match.recipient)
        for match in raised
    ]
    messages += [(f"Cleared: {alert.title}", "The condition has ended.", True, alert.recipient) for alert in cleared]
    destination_urls = _get_destination_urls()
    mail_destination = next(
        (destination for destination, url in destination_urls.items() if url.lower().startswith(_MAIL_SCHEMES)), None
    )
    notifications = []
    for title, body, is_clearing, recipient in messages:
        targets = [(destination, "") for destination in destination_urls]
        if (
            mail_destination
            and recipient
            and recipient.lower() not in _get_mail_recipients(destination_urls[mail_destination])
        ):
            targets.append((mail_destination, recipient))
        notifications += [
            AlertNotification(
                destination=destination, recipient=address, title=title, body=body, is_clearing=is_clearing
            )
            for destination, address in targets
        ]
    AlertNotification.objects.bulk_create(notifications)


def send_due_notifications() -> bool:
    """Return True if a message was sent, in which case more may be due."""
    if not (destination_urls := _get_destination_urls()):
        return False
    due_notifications = AlertNotification.objects.filter(destination__in=destination_urls, due_at__lte=Now())
    has_sent = False
    for destination, recipient in due_notifications.values_list("destination", "recipient").distinct():
        if notifications := _claim_notifications(destination, recipient):
            claimed = AlertNotification.objects.filter(pk__in=[notification.pk for notification in notifications])
            if _send_message(destination_urls[destination], recipient, notifications):
                claimed.delete()
                has_sent = True
            else:
                delay = timedelta(seconds=min(2 ** (notifications[0].failures + 1), MAX_RETRY_DELAY_SECONDS))
                claimed.update(due_at=Now() + delay, failures=F("failures") + 1)
                log.warning("alert_not_delivered", destination=list(destination_urls).index(destination) + 1)
    return has_sent


def _claim_notifications(destination: str, recipient: str) -> list[AlertNotification]:
    """Claim from the head of the outbox only, so that a "Cleared" message never precedes its alert."""
    with connection.open_transaction():
        outbox = AlertNotification.objects.filter(destination=destination, recipient=recipient).order_by("pk")
        notifications = list(outbox.select_for_update().annotate(now=Now())[:DIGEST_BATCH_SIZE])
        if not notifications or notifications[0].due_at > notifications[0].now:
            return []
        claimed: list[AlertNotification] = (
            [*notifications] if len(notifications) > MAX_INDIVIDUAL_NOTIFICATIONS else [notifications[0]]
        )
        AlertNotification.objects.filter(pk__in=[notification.pk for notification in claimed]).update(
            due_at=Now() + SEND_TIMEOUT
        )
        return claimed


def _send_message(url: str, recipient: str, notifications: list[AlertNotification]) -> bool:
    title, body = notifications[0].title, notifications[0].body
    if len(notifications) > 1:
        title, body = (
            f"{len(notifications)} alerts changed",
            "\n".join(notification.title for notification in notifications),
        )
    notify_type = (
        apprise.NotifyType.SUCCESS
        if all(notification.is_clearing for notification in notifications)
        else apprise.NotifyType.FAILURE
    )
    service = _create_apprise_service(url)
    if recipient:
        vars(service).update(targets=[(False, recipient)], cc=set(), bcc=set())
    return bool(apprise.Apprise(service).notify(body, title, notify_type, body_format=apprise.NotifyFormat.TEXT))


def _create_apprise_service(url: str) -> NotifyBase | None:
    logging.getLogger("apprise").disabled = True  # Its log messages quote URLs, which contain passwords.
    return apprise.Apprise.instantiate(url, asset=apprise.AppriseAsset(app_id="botplatform", app_desc="botplatform"))


def _get_mail_recipients(mail_url: str) -> set[str]:
    return {address.lower() for _, address in getattr(_create_apprise_service(mail_url), "targets", ())}


def _get_destination_urls() -> dict[str, str]:
    return {keyring.compute_digest("alert destination", url).hex(): url for url in settings.BOTPLATFORM_ALERT_URLS}
