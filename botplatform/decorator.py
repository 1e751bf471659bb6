"""The `@bot` decorator."""

from collections.abc import Callable
from typing import Any, overload

from botplatform.sdk import registry, suggestions
from botplatform.sdk.context import Context
from botplatform.sdk.durations import Duration, to_seconds
from botplatform.sdk.errors import ConfigurationError
from botplatform.sdk.suggestions import format_suggestion
from botplatform.submission import Bot


@overload
def bot[P, R](fn: Callable[[Context, P], R], /) -> Bot[P, R]: ...


@overload
def bot[P, R](
    *,
    name: str | None = None,
    version: int = 1,
    max_attempts: int = 5,
    timeout: Duration = 300,
    backoff: tuple[Duration, Duration] = (5, 600),
    batch: int = 1,
) -> Callable[[Callable[[Context, P], R]], Bot[P, R]]: ...


def bot(
    fn: Callable[..., Any] | None = None,
    /,
    *,
    name: str | None = None,
    version: int = 1,
    max_attempts: int = 5,
    timeout: Duration = 300,
    backoff: tuple[Duration, Duration] = (5, 600),
    batch: int = 1,
    **unknown_options: object,
) -> Any:
    """Define a bot. The annotation of its second parameter is the schema of its jobs.

    `timeout` bounds one attempt, `backoff` is the initial and the maximum delay between attempts, and `batch` is
    the number of jobs of a very short bot that may share one Celery message.
    """

    def define_bot(fn: Callable[..., Any]) -> Bot[Any, Any]:
        bot_name = name or fn.__name__
        try:
            initial_delay, max_delay = (to_seconds(delay, "each delay") for delay in backoff)
        except TypeError, ValueError:
            raise ConfigurationError(f"Bot {bot_name}: backoff must be two durations, such as (5, 600).") from None
        try:
            timeout_seconds = to_seconds(timeout, "timeout")
        except ValueError as error:
            raise ConfigurationError(f"Bot {bot_name}: {error}") from None
        definition = registry.BotDefinition(
            fn, bot_name, version, max_attempts, timeout_seconds, (initial_delay, max_delay), batch
        )
        registry.register_bot(definition)
        return Bot(definition)

    if unknown_options:
        option = next(iter(unknown_options))
        known_options = ("name", "version", "max_attempts", "timeout", "backoff", "batch")
        hint = suggestions.suggest_celery_equivalent(option) or format_suggestion(option, known_options)
        raise ConfigurationError(f"{option!r} is not an option of @bot.{hint}")
    if fn is not None and not callable(fn):
        raise ConfigurationError(f"@bot takes only keywords, as in @bot(name={fn!r}).")
    return define_bot(fn) if fn else define_bot
