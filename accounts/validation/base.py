"""Validates a row against its schema, and formats the errors. No message includes a value that might be a secret."""

from typing import Any, NamedTuple, get_args, get_origin

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic_core import ErrorDetails

from botplatform.sdk.suggestions import find_closest_name, format_suggestion

KeyPath = tuple[str, ...]

_MESSAGE_BY_ERROR_TYPE = {
    "string_type": "must be text in quotes.",
    "string_unicode": "must be valid text.",
    "list_type": 'must be a list, as in ["one", "two"].',
    "dict_type": "must be a table, as in { key = value }.",
    "model_type": "must be a table, as in { key = value }.",
}


class PolicyRow(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, hide_input_in_errors=True)

    def to_field_values(self) -> dict[str, Any]:
        """The values to store, by the model's field names. Related rows are given by name."""
        return dict(self)


class PolicyFieldError(NamedTuple):
    path: KeyPath
    message: str


class InvalidPolicyRow(ValueError):
    def __init__(self, field_errors: list[PolicyFieldError]) -> None:
        super().__init__(
            " ".join(f"{'.'.join(field_error.path)}: {field_error.message}" for field_error in field_errors)
        )
        self.errors = field_errors


def validate_row[R: PolicyRow](schema: type[R], values: object) -> R:
    """Raises InvalidPolicyRow with all of the errors."""
    try:
        return schema.model_validate(values)
    except ValidationError as error:
        raise InvalidPolicyRow(_convert_errors(schema, error.errors())) from None


def describe_unknown_key(key: str, known_keys: list[str]) -> str:
    return "is not a known key." + (format_suggestion(key, known_keys) or f" The keys are {', '.join(known_keys)}.")


def _convert_errors(schema: type[PolicyRow], errors: list[ErrorDetails]) -> list[PolicyFieldError]:
    field_errors, missing_paths, misspelt_paths = [], [], set()
    for error in errors:
        path = tuple(part for part in error["loc"] if isinstance(part, str) and part != "[key]")
        if error["type"] == "missing":
            missing_paths.append(path)
        elif error["type"] == "extra_forbidden":
            known_keys = _list_schema_keys(schema, path[:-1])
            misspelt_paths.add((*path[:-1], find_closest_name(path[-1], known_keys)))
            field_errors.append(PolicyFieldError(path, describe_unknown_key(path[-1], known_keys)))
        else:
            field_errors.append(PolicyFieldError(path, _format_message(error)))
    field_errors += [
        PolicyFieldError(path, "is required. Add it.") for path in missing_paths if path not in misspelt_paths
    ]
    return list(dict.fromkeys(field_errors))


def _format_message(error: ErrorDetails) -> str:
    if error["type"] == "value_error":
        return str(error["ctx"]["error"])
    message = _MESSAGE_BY_ERROR_TYPE.get(error["type"]) or error["msg"].replace("Input should", "must") + "."
    return f"each entry {message}" if error["loc"] and isinstance(error["loc"][-1], int) else message


def _list_schema_keys(schema: Any, path: KeyPath) -> list[str]:
    for key in path:
        schema = get_args(schema)[1] if get_origin(schema) is dict else schema.model_fields[key].annotation
        if type(None) in get_args(schema):
            schema = get_args(schema)[0]
    return list(schema.model_fields)
