"""The Celery router that `task_routes` names."""

from typing import Any

from jobs.limits.topology import Topology


def route_task(
    name: str, args: Any, kwargs: dict[str, Any], options: dict[str, Any], **_: Any
) -> dict[str, str] | None:
    """The dispatcher passes its topology in `options`. A worker's retry has none, and stays on its original queue."""
    topology: Topology | None = options.get("topology")
    queue = topology.select_queue(kwargs["account"], kwargs["bot"]) if topology else None
    return {"queue": queue} if queue else None
