"""Suggestions for error messages: the closest known name, or the equivalent of a Celery name."""

import difflib
from collections.abc import Iterable

_SUBMIT_SUGGESTION = "call delay(payload, account=..., key=...), which also takes run_at, deadline and priority"
_CHILD_JOB_SUGGESTION = "use ctx.spawn and ctx.join in a parent bot"
_RETRY_SUGGESTION = "leave it out: every exception but Reject is retried, within max_attempts and backoff"

_CELERY_EQUIVALENTS = {
    name: suggestion
    for names, suggestion in {
        "apply_async": _SUBMIT_SUGGESTION,
        "delay_on_commit apply_async_on_commit": "call delay() inside the transaction, which the job joins",
        "s si signature subtask chunks map starmap link link_error": _CHILD_JOB_SUGGESTION,
        "apply": "use botplatform.testing.run_bot",
        "retry": "raise an exception, or Throttled(wait)",
        "countdown eta": "use run_at",
        "expires": "use deadline",
        "task_id": "use key",
        "queue routing_key": "set the account's queue in platform.toml",
        "rate_limit": "set the account's or the service's rate in platform.toml",
        "autoretry_for dont_autoretry_for throws": _RETRY_SUGGESTION,
        "max_retries retry_kwargs": "use max_attempts, which counts the first attempt too",
        "retry_backoff retry_backoff_max retry_jitter default_retry_delay": "use backoff=(initial_delay, max_delay)",
        "time_limit soft_time_limit": "use timeout",
        "bind": "leave it out: a bot's first parameter is always its ctx",
        "acks_late reject_on_worker_lost": "leave it out: a dead worker's jobs are always recovered",
        "ready successful failed status": "read job.state",
        "result": "call job.get()",
        "revoke": "call job.cancel()",
    }.items()
    for name in names.split()
}


def suggest_celery_equivalent(name: object) -> str:
    """A sentence to append to an error, or "" if the name is not Celery's."""
    return f" That is Celery's name; here, {_CELERY_EQUIVALENTS[name]}." if name in _CELERY_EQUIVALENTS else ""


def build_attribute_error(owner: object, kind: str, name: str) -> AttributeError:
    return AttributeError(f"A {kind} has no attribute {name!r}.{suggest_celery_equivalent(name)}", name=name, obj=owner)


def find_closest_name(word: str, known_names: Iterable[str], cutoff: float = 0.6) -> str:
    """The most similar name, or "". Letter case only decides between names that differ in nothing else."""
    folded_names = {name: name.casefold() for name in known_names}
    closest_folded = difflib.get_close_matches(word.casefold(), folded_names.values(), n=1, cutoff=cutoff)
    candidates = [name for name in folded_names if folded_names[name] in closest_folded]
    return difflib.get_close_matches(word, candidates, n=1, cutoff=0)[0] if candidates else ""


def format_suggestion(word: object, known_names: Iterable[str]) -> str:
    closest_name = find_closest_name(str(word), known_names)
    return f" Did you mean {closest_name!r}?" if closest_name else ""
