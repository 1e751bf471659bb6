"""ctx.sleep and ctx.wait_for. How a wait ended is decided once, with the job's row locked, and replayed after that."""

import time
from datetime import UTC, datetime
from functools import cached_property
from typing import Any, NoReturn

from django.db.models import Subquery

from botplatform.sdk import codec, serialization
from jobs.execution.attempt import RunningAttempt, sanitize_text
from jobs.execution.rate_limiter import get_remaining_seconds
from jobs.models import Job, Reason, Signal, Wait

WaitKind = Wait.Kind
Status = Wait.Status
SignalData = tuple[str | None, str]  # Its JSON and its type metadata.

POLL_SECONDS = 0.2
# A held wait times out this long before its attempt would be aborted, so that the bot can close its browser.
CLEANUP_MARGIN_SECONDS = 1.0


class WaitRunner:
    def __init__(self, attempt: RunningAttempt) -> None:
        self._attempt = attempt
        self._job_id = attempt.lease.job_id

    def sleep(self, name: str, seconds: float) -> None:
        wait, _ = self._run_durable_wait(name, WaitKind.SLEEP, seconds, "")
        if wait.status == Status.OPEN:
            self._suspend_job(
                wait,
                Reason.SLEEPING,
                f"{name} ends at {wait.until and wait.until.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC.",
            )

    def wait_for_signal(self, name: str, timeout: float | None, prompt: str) -> Any:
        wait, data = self._run_durable_wait(name, WaitKind.SIGNAL, timeout, prompt)
        if wait.status == Status.OPEN:
            self._suspend_job(wait, Reason.AWAITING_SIGNAL, _describe_wait(wait))
        return self._decode_signal(name, data)

    def poll_for_signal(self, name: str, timeout: float | None, prompt: str) -> Any:
        attempt = self._attempt
        attempt.check_before_new_work()
        max_seconds = get_remaining_seconds(attempt) - CLEANUP_MARGIN_SECONDS
        wait = self._build_wait(
            name, WaitKind.HELD, max_seconds if timeout is None else min(timeout, max_seconds), prompt
        )
        attempt.run_fenced(lambda: self._open_held_wait(wait))
        signal = Signal.objects.filter(job_id=self._job_id, name=name, data__isnull=False)
        while (data := attempt.run_fenced(signal.values_list("data", "metadata").first)) is None:
            if not (remaining_seconds := _get_wait_seconds(wait, attempt)):
                break
            time.sleep(min(POLL_SECONDS, remaining_seconds))
            attempt.check_before_new_work()
            if not attempt.send:
                attempt.check_deadline()
        attempt.run_fenced(lambda: self._close_held_wait(wait, has_signal=data is not None))
        return self._decode_signal(name, data)

    @cached_property
    def _ended_waits(self) -> dict[str, tuple[Wait, SignalData | None]]:
        """Loaded together, so that a bot that has waited a thousand times replays them in two queries."""

        def load_waits() -> dict[str, tuple[Wait, SignalData | None]]:
            waits = list(Wait.objects.filter(job_id=self._job_id).exclude(status=Status.OPEN))
            data_by_name = {
                signal.name: _get_signal_data(signal) for signal in Signal.objects.filter(job_id=self._job_id)
            }
            return {wait.name: (wait, data_by_name[wait.name] if _has_signal(wait) else None) for wait in waits}

        return self._attempt.store.run_query(load_waits) if self._attempt.job.execution_count > 1 else {}

    def _run_durable_wait(
        self, name: str, kind: WaitKind, seconds: float | None, prompt: str
    ) -> tuple[Wait, SignalData | None]:
        def begin_or_resume() -> tuple[Wait, SignalData | None]:
            Wait.objects.bulk_create([self._build_wait(name, kind, seconds, prompt)], ignore_conflicts=True)
            wait = Wait.objects.get(job_id=self._job_id, name=name)
            return wait, self._update_wait(wait) if wait.kind == kind else None

        if name in self._ended_waits:
            wait, data = self._ended_waits.pop(name)
        else:
            self._attempt.check_before_new_work()
            wait, data = self._attempt.run_fenced(begin_or_resume)
        if wait.kind != kind:
            detail = f"{name} was saved as another kind of wait. Give it a new name."
            self._attempt.stop_for_review(Reason.BOT_FAULT, detail)
        return wait, data

    def _build_wait(self, name: str, kind: WaitKind, seconds: float | None, prompt: str) -> Wait:
        now = self._attempt.get_max_database_time()
        until = None if seconds is None else datetime.fromtimestamp(now + seconds, UTC)
        began_at, prompt = datetime.fromtimestamp(now, UTC), sanitize_text(prompt, 2000)
        return Wait(job_id=self._job_id, name=name, kind=kind, prompt=prompt, began_at=began_at, until=until)

    def _update_wait(self, wait: Wait) -> SignalData | None:
        """End the wait if its signal has arrived or its timeout has passed, and return the signal's data."""
        if wait.status == Status.ELAPSED:
            return None
        wait_key = {"job_id": self._job_id, "name": wait.name}
        signal = None if wait.kind == WaitKind.SLEEP else Signal.objects.filter(**wait_key).first()
        if signal or (wait.until and (wait.until <= wait.began_at or _get_wait_seconds(wait, self._attempt) <= 0)):
            wait.status = Status.ANSWERED if signal else Status.ELAPSED
            Wait.objects.filter(**wait_key).update(status=wait.status)
        return _get_signal_data(signal) if signal else None

    def _decode_signal(self, name: str, data: SignalData | None) -> Any:
        text, metadata = data or (None, "")
        if text is None:
            raise TimeoutError(f"The signal {name} did not arrive before the timeout.")
        try:
            return codec.decode_value(text, metadata, require_stable_defaults=True)
        except serialization.SerializationError as error:
            detail = f"The data of signal {name} cannot be restored: {error}."
            self._attempt.stop_for_review(Reason.UNSTORABLE_RESULT, detail)

    def _suspend_job(self, wait: Wait, reason: Reason, detail: str) -> NoReturn:
        delay = _get_wait_seconds(wait, self._attempt)
        self._attempt.suspend_job(reason, detail, delay=delay, until_resumed=not wait.until)

    def _open_held_wait(self, wait: Wait) -> None:
        wait_key = {"job_id": self._job_id, "name": wait.name}
        job = Job.objects.filter(pk=self._job_id)
        Signal.objects.filter(**wait_key, data=None).delete()
        if Wait.objects.filter(**wait_key).exclude(status=Status.ANSWERED).exclude(began_at=wait.began_at).exists():
            # That signal was for an earlier attempt's prompt, whose browser session is gone.
            Signal.objects.filter(**wait_key, sent_at__lt=Subquery(job.values("changed_at"))).delete()
        wait.save()
        job.update(reason=Reason.AWAITING_SIGNAL, detail=_describe_wait(wait))

    def _close_held_wait(self, wait: Wait, has_signal: bool) -> None:
        wait.status = Status.ANSWERED if has_signal else Status.ELAPSED
        wait.save()
        if has_signal:
            Signal.objects.filter(job_id=self._job_id, name=wait.name).update(data=None, metadata="")
        Job.objects.filter(pk=self._job_id).update(reason="", detail="")


def _has_signal(wait: Wait) -> bool:
    return wait.kind == WaitKind.SIGNAL and wait.status == Status.ANSWERED


def _get_wait_seconds(wait: Wait, attempt: RunningAttempt) -> float:
    return max(wait.until.timestamp() - attempt.get_min_database_time(), 0) if wait.until else 0


def _describe_wait(wait: Wait) -> str:
    return f"{wait.prompt} (signal {wait.name})" if wait.prompt else f"It waits for the signal {wait.name}."


def _get_signal_data(signal: Signal) -> SignalData:
    return signal.data, signal.metadata
