from collections.abc import Callable, Iterator
from typing import Any, Unpack

from botplatform.sdk.context import Done, NotDone, Unknown
from botplatform.sdk.states import State
from botplatform.submission import Bot
from botplatform.testing.results import CRASH_POINTS, CrashPoint, EffectRecord, Run, RunOptions
from botplatform.testing.runner import run_bot


def check_crash_safety[R](
    bot: str | Bot[Any, R],
    payload: Any,
    *,
    count: Callable[[], int] | None = None,
    reset: Callable[[], object] = lambda: None,
    **options: Unpack[RunOptions],
) -> dict[tuple[str, CrashPoint], Run[R]]:
    """Crash each effect before sending, after sending and after confirming. Raises AssertionError if that does harm.

    `count` returns how many actions the service has applied, and `reset` empties the service before each run.
    Returns the runs, by effect and crash point.
    """
    __tracebackhide__ = True

    def run_once(crash_at: CrashPoint | None = None, crash_in: int = 0) -> tuple[Run[R], int]:
        reset()
        initial_count = count() if count else 0
        run = run_bot(bot, payload, crash_at=crash_at, crash_in=crash_in, **options)
        return run, (count() if count else 0) - initial_count

    baseline_run, expected_count = run_once()
    if baseline_run.state != State.SUCCEEDED:
        lines = [
            f"Even with no crash, {_describe_final_state(baseline_run)}",
            *(error for error in baseline_run.errors[-1:] if error != baseline_run.detail),
        ]
        if (
            baseline_run.reason == "account_blocked"
            and "account" not in options
            and "auth" not in options.get("service", {})
        ):
            lines.append("The test's service has no `auth`. Pass account=, to take it from platform.toml, or service=.")
        raise AssertionError("\n".join(lines))
    if not baseline_run.effects:
        raise AssertionError("The bot called no ctx.effect with this payload, so there is nothing to interrupt.")

    runs, failures = {}, []
    for index, effect in enumerate(baseline_run.effects):
        for point in CRASH_POINTS:
            run, applied_count = run_once(point, index)
            runs[effect.name, point] = run
            failure = next(_find_failures(run, run.effects[index], applied_count, expected_count), None)
            if failure:
                failures.append(f"  {effect.name}, crashed {point}: {failure}")
    if failures:
        raise AssertionError("\n".join(["The bot is not safe against crashes.", *failures]))
    return runs


def _find_failures(
    run: Run[Any], crashed_effect: EffectRecord, applied_count: int, expected_count: int
) -> Iterator[str]:
    for effect in run.effects:
        was_not_done = any(isinstance(result, NotDone) for result in effect.answers[-1:])
        # After a 2xx the engine does not believe NotDone(), but it would have if that response had been lost.
        was_overruled = was_not_done and effect.sends and not effect.is_confirmed
        if was_overruled or (effect.sends > 1 and (was_not_done or not effect.is_idempotent)):
            yield f"REPEATED. reconcile answered NotDone() although {effect.name} had been sent."
        if effect.is_confirmed and not effect.sends:
            yield (
                f"LOST. reconcile answered Done() although {effect.name} was never sent. "
                "(If it rightly found an earlier run's action, empty the service with reset=.)"
            )
    if applied_count > expected_count:
        yield f"REPEATED. The service applied {applied_count} actions, against {expected_count} with no crash."
    for result in crashed_effect.answers[-1:]:
        if not isinstance(result, Done | NotDone | Unknown):
            yield f"reconcile gave {result!r}. It must return Done(result), NotDone() or Unknown()."
        elif isinstance(result, Done) and _is_list_instead_of_item(result.result, crashed_effect.returned):
            yield "reconcile gave a list in Done(), and send returns no list. Give it what send would have returned."
    if run.state == State.SUCCEEDED:
        if applied_count < expected_count:
            yield f"LOST. The service applied {applied_count} actions, against {expected_count} with no crash."
    # Review is the safe end for an action that cannot be reconciled, and a parent waits for a child in review.
    elif crashed_effect.is_confirmed or run.reason not in ("uncertain_effect", "awaiting_children"):
        yield _describe_final_state(run)


def _is_list_instead_of_item(reconciled: object, sent: object) -> bool:
    """Done(matches) for Done(matches[0]). Other differences may be legitimate: a search shows more than a receipt."""
    return isinstance(reconciled, list) and sent is not None and not isinstance(sent, list | tuple)


def _describe_final_state(run: Run[Any]) -> str:
    return f"the job ended as {run.state} ({run.reason}). {run.detail}"
