"""Tracks the consecutive jobs of an account that a service rejected with the same 4xx status."""

from accounts.models import Account
from jobs.models import ClientErrorStreak

CLIENT_ERROR_STREAK_LENGTH = 5


def record_client_error(account: Account, status: int, job_id: str) -> bool:
    """Returns whether the account's last CLIENT_ERROR_STREAK_LENGTH jobs were all rejected with `status`."""
    ClientErrorStreak.objects.bulk_create(
        [ClientErrorStreak(account=account, status=status, job_ids=[])], ignore_conflicts=True
    )
    streak = ClientErrorStreak.objects.select_for_update().get(account=account)
    earlier_ids = []
    if streak.status == status:
        earlier_ids = [earlier_id for earlier_id in map(str, streak.job_ids) if earlier_id != job_id]
    streak.status, streak.job_ids = status, [*earlier_ids, job_id][-CLIENT_ERROR_STREAK_LENGTH:]
    streak.save()
    return len(streak.job_ids) == CLIENT_ERROR_STREAK_LENGTH


def reset_client_error_streak(account: Account) -> None:
    ClientErrorStreak.objects.filter(account=account).delete()
