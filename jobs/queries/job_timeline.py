"""The entries of the timeline on a job's page."""

from dataclasses import dataclass
from datetime import datetime

from audit.models import Event
from jobs.models import Attempt

# Shown elsewhere on the page, or opaque identifiers.
_OMITTED_EVENT_KEYS = ("from", "effect_key", "note", "signal", "account", "authorization")


@dataclass(frozen=True)
class TimelineEntry:
    """One line of the timeline. Only `data` may quote a payload, a result or an operator's note."""

    at: datetime
    kind: str
    title: str
    details: str = ""
    data: str = ""


def build_attempt_start_entry(at: datetime, number: int, worker: str, version: str) -> TimelineEntry:
    return TimelineEntry(at, "attempt", f"Attempt {number} started", f"on {worker}, version {version}")


def build_attempt_entries(attempt: Attempt) -> list[TimelineEntry]:
    facts = [f"after {(attempt.ended_at - attempt.started_at).total_seconds():.3f} s"]
    if attempt.category:
        facts.append(attempt.category)
    if not attempt.counted:
        facts.append("not counted")
    if attempt.cost:
        facts.append(f"cost {attempt.cost.normalize():f}")
    return [
        build_attempt_start_entry(attempt.started_at, attempt.number, attempt.worker, attempt.worker_version),
        TimelineEntry(attempt.ended_at, "attempt", f"Attempt {attempt.number} ended", ", ".join(facts), attempt.error),
    ]


def build_event_entry(event: Event, effect_names: dict[str, str]) -> TimelineEntry:
    kind, _, verb = event.action.partition(".")
    name = effect_names.get(event.data.get("effect_key"), "") if kind == "effect" else ""
    title = f"{kind.capitalize()} {name}: {verb}" if name else f"{kind.capitalize()} {verb}"
    facts = [f"{key} {value}" for key, value in event.data.items() if key not in _OMITTED_EVENT_KEYS]
    return TimelineEntry(event.at, kind, title.replace(verb, verb.replace("_", " ")), ", ".join([*facts, event.actor]))
