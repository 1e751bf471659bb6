"""What `botplatform status --json` prints."""

from dataclasses import asdict
from typing import Any

from jobs.monitoring import alert_rules
from jobs.monitoring.snapshot import PlatformSnapshot
from jobs.monitoring.time_series import PERIODS, TimeSeries


def build_status_report() -> dict[str, Any]:
    snapshot = PlatformSnapshot()
    return {
        "at": snapshot.now,
        "states": snapshot.state_counts,
        "alerts": [
            {name: getattr(alert, name) for name in ("kind", "subject", "title", "message", "since")}
            for alert in alert_rules.list_active_alerts(snapshot)
        ],
        "undelivered_alerts": snapshot.undelivered_alert_count,
        "last_24_hours": TimeSeries(snapshot, PERIODS["24h"]).total.build_summary()
        | {"complete": snapshot.counts_are_current},
        "bots": {
            name: {"states": bot.state_counts, "last_success_at": bot.last_success_at}
            for name, bot in snapshot.bot_counts.items()
        },
        "queue_age_seconds": max((queue.age_seconds for queue in snapshot.queues), default=0),
        "queues": [asdict(queue) for queue in snapshot.queues],
        "queues_without_worker": [queue.name for queue in snapshot.queues if not queue.workers],
        "oldest_review_seconds": snapshot.oldest_review_seconds,
        "approvals": snapshot.approval_count,
        "prompts": snapshot.prompt_count,
        "stuck_leases": snapshot.stuck_lease_count,
        "breakers": snapshot.open_breakers,
        "holds": snapshot.throttles,
        "paused": snapshot.paused_scopes,
        "quotas": snapshot.quotas,
        "dispatcher": snapshot.dispatcher_status,
        "workers": snapshot.workers,
    }
