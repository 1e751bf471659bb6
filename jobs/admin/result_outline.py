"""Describes the structure of an effect's result, for an operator who must enter one and does not know the bot."""

import json
from itertools import islice
from typing import Any

from jobs.models import Effect, Job
from jobs.retention.purge import RETAINED_JOBS

_MAX_SEARCHED_JOBS = 1000
_MAX_KEYS = 30
_MAX_DEPTH = 3


def describe_result_format(job: Job, effect: Effect) -> str:
    """Outline the latest result of this effect for the same account, bot and version. Empty if there is none."""
    recent_jobs = RETAINED_JOBS.filter(authorization=job.authorization_id).order_by("-ended_at")
    effects = Effect.objects.filter(
        job__in=recent_jobs.values("pk")[:_MAX_SEARCHED_JOBS],
        job__account=job.account_id,
        job__bot=job.bot,
        job__version=job.version,
        name=effect.name,
        decided_by__in=("send", "reconcile"),
        result__isnull=False,
    )
    result = effects.order_by("-changed_at").values_list("result", flat=True).first()
    return _format_outline(json.loads(result), _MAX_DEPTH) if result else ""


def _format_outline(value: Any, remaining_depth: int) -> str:
    """The output omits the other job's values, and is not valid JSON, so that it cannot be pasted as a result."""
    if isinstance(value, dict | list) and not remaining_depth:
        return "…"
    if isinstance(value, dict):
        entries = [
            f"{json.dumps(key)}: {_format_outline(item, remaining_depth - 1)}"
            for key, item in islice(value.items(), _MAX_KEYS)
        ]
        if len(value) > _MAX_KEYS:
            entries.append("…")
        return "{" + ", ".join(entries) + "}"
    if isinstance(value, list):
        return f"[{_format_outline(value[0], remaining_depth - 1)}, …]" if value else "[…]"
    return {str: "text", bool: "true or false", type(None): "null"}.get(type(value), "number")
