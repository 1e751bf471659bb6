"""The schema of a [schedules.NAME] table."""

import json
import sys
import zoneinfo
from contextlib import redirect_stdout
from datetime import UTC, datetime
from functools import cache
from typing import Annotated, Any, Literal

from cronsim import CronSim, CronSimError
from pydantic import AfterValidator, Field, ValidationInfo, field_validator

from accounts.validation import field_validators
from accounts.validation.base import PolicyRow
from botplatform.sdk import registry
from botplatform.sdk.errors import ConfigurationError, InvalidPayload, UnknownBot
from botplatform.sdk.suggestions import format_suggestion
from jobs.lifecycle import validation

_MAX_CRON_LENGTH = 200
_CRON_SYNTAX_HINT = 'Write minute, hour, day, month and weekday, as in "30 2 * * *".'


def _validate_cron(expression: str) -> str:
    expression = " ".join(expression.split())
    if len(expression) > _MAX_CRON_LENGTH:
        raise ValueError(f"is longer than {_MAX_CRON_LENGTH} characters. {_CRON_SYNTAX_HINT}")
    try:
        next(CronSim(expression, datetime.now(UTC)))
    except (CronSimError, ValueError) as error:
        raise ValueError(
            f"{expression!r} is not a cron expression ({str(error).lower()}). {_CRON_SYNTAX_HINT}"
        ) from None
    except StopIteration:
        raise ValueError(f"{expression!r} matches no date. {_CRON_SYNTAX_HINT}") from None
    return expression


@cache
def _get_timezone_names() -> set[str]:
    # "localtime" is a different zone on each machine.
    return zoneinfo.available_timezones() - {"localtime"}


def _validate_timezone(name: str) -> str:
    if name not in _get_timezone_names():
        suggestion = format_suggestion(name, _get_timezone_names())
        raise ValueError(
            f'{name!r} is not a time zone.{suggestion} Use an IANA name, such as "Europe/Madrid" or "UTC".'
        )
    return name


class ScheduleRow(PolicyRow):
    bot: field_validators.Identifier
    account: field_validators.NonEmptyText
    cron: Annotated[str, AfterValidator(_validate_cron)]
    timezone: Annotated[str, AfterValidator(_validate_timezone)] = "UTC"
    payload: field_validators.JsonObject = Field(default={}, validate_default=True)
    overlap: Literal["skip", "allow"] = "skip"

    @field_validator("payload")
    @classmethod
    def _validate_payload(cls, payload: dict[str, Any], info: ValidationInfo) -> dict[str, Any]:
        try:
            # A bot module that prints on import must not corrupt the command's JSON output.
            with redirect_stdout(sys.stderr):
                validation.validate_payload(registry.get_bot(info.data.get("bot", "")), json.dumps(payload))
        except UnknownBot, ConfigurationError:
            pass  # The bot may be deployed elsewhere, or later; apply reports a warning.
        except InvalidPayload as error:
            raise ValueError(str(error)) from None
        return payload
