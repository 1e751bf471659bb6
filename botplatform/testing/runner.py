"""`run_bot`. It is importable before Django is set up."""

from typing import Any, Unpack

from botplatform.sdk.suggestions import format_suggestion
from botplatform.submission import Bot
from botplatform.testing.database import enter_temporary_database
from botplatform.testing.results import CRASH_POINTS, CrashPoint, Run, RunOptions


def run_bot[R](
    bot: str | Bot[Any, R],
    payload: Any,
    *,
    crash_at: CrashPoint | None = None,
    crash_in: str | int = 0,
    **options: Unpack[RunOptions],
) -> Run[R]:
    """Run one job, and its children, until it ends or needs a person. Every wait is skipped.

    `crash_at` interrupts it once, as the death of its worker would, in the effect that `crash_in` names or numbers.
    """
    __tracebackhide__ = True
    if crash_at is not None and crash_at not in CRASH_POINTS:
        raise ValueError(f"crash_at is {crash_at!r}, and must be one of: {', '.join(CRASH_POINTS)}.")
    known_names = RunOptions.__annotations__
    for name in options.keys() - known_names:
        raise TypeError(f"{name!r} is not an option of the test kit.{format_suggestion(name, known_names)}")
    with enter_temporary_database() as host_connection:
        from botplatform.testing.inline_run import execute_run

        return execute_run(bot, payload, crash_at, crash_in, options, host_connection)
