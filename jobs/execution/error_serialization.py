"""Converts an exception to JSON and back, without its secrets and without calling its constructor."""

import importlib
import io
import json
from collections.abc import Iterable, Iterator
from functools import reduce
from typing import Any

import httpx
from pydantic_core import PydanticCustomError, ValidationError

from botplatform.sdk.serialization import SerializationError
from jobs.execution import checkpoint_serialization
from jobs.execution.attempt import sanitize_text

MAX_TEXT_LENGTH = 100_000
MAX_NESTING_DEPTH = 10

_OMITTED_HEADERS = frozenset({"set-cookie", "content-encoding", "content-length", "transfer-encoding"})
_OMITTED_ATTRIBUTES = frozenset({"created_at", "thread_id", "__notes__"})


def serialize_error(error: BaseException) -> tuple[str, bool]:
    """Returns the JSON, and whether it holds every argument and attribute of the exception."""
    encoder = _Encoder()
    return json.dumps(encoder.encode_error(error, depth=0)), encoder.is_complete


def deserialize_error(text: str) -> Exception:
    """Raises SerializationError if the exception's class is gone, or cannot be instantiated."""
    try:
        return _decode_value(json.loads(text))
    except Exception as error:
        raise SerializationError(f"its exception cannot be rebuilt ({type(error).__name__})") from error


class _Encoder:
    """Each value becomes [tag, ...], or None if it cannot be stored."""

    def __init__(self) -> None:
        self.is_complete = True

    def encode_error(self, error: BaseException, depth: int) -> list[Any]:
        if isinstance(error, ValidationError):  # It has no constructor, arguments or attributes.
            problems = [
                [
                    problem["type"],
                    problem["loc"],
                    sanitize_text(problem["msg"]),
                    self._encode_value(problem["input"], depth),
                ]
                for problem in error.errors()
            ]
            return ["validation error", error.title, problems]
        error_type = type(error)
        builtin_type = _get_builtin_base(error_type)
        # Unlike `args` and `vars`, this includes the fields of built-in exceptions, such as OSError.filename.
        _, arguments, *state = builtin_type.__reduce__(error)
        names = (state[0] if state else {}).keys() - _OMITTED_ATTRIBUTES - {"args"}
        attributes = {name: self._encode_value(getattr(error, name), depth) for name in sorted(names)}
        if error.__cause__:  # A separate encoder: an incomplete cause does not make the step run again.
            attributes["__cause__"] = _Encoder()._encode_value(error.__cause__, depth + 1)
        return [
            "error",
            f"{error_type.__module__}:{error_type.__qualname__}",
            [self._encode_value(argument, depth) for argument in arguments],
            {name: value for name, value in attributes.items() if value},
        ]

    def _encode_value(self, value: object, depth: int) -> list[Any] | None:
        try:
            if depth > MAX_NESTING_DEPTH:
                raise SerializationError("it is nested too deeply")
            match value:
                case str() if type(value) is str:
                    return ["text", self._encode_text(value)]
                case BaseException():
                    return self.encode_error(value, depth + 1)
                case [BaseException(), *_] if type(value) is list:
                    return ["list", [self._encode_value(item, depth + 1) for item in value]]
                case httpx.Request():
                    return ["request", value.method, self._encode_text(str(value.url))]
                case httpx.Response():
                    response_fields = self._encode_response(value, value.headers.multi_items())
                    return ["response", *response_fields, self._encode_value(value.request, depth)]
                case _ if f"{type(value).__module__}.{type(value).__name__}" == "requests.models.Response":
                    response: Any = value
                    response_fields = self._encode_response(response, response.headers.items())
                    return [
                        "requests response",
                        *response_fields,
                        self._encode_text(response.url or ""),
                        response.reason,
                    ]
            checkpoint, _ = checkpoint_serialization.serialize_value(value)
            if any(sanitize_text(text, MAX_TEXT_LENGTH) != text for text in checkpoint):
                raise SerializationError("it holds a secret, or is too long")
            return ["value", *checkpoint]
        except SerializationError, RuntimeError:  # httpx raises RuntimeError for a body that was never read.
            self.is_complete = False
            return None

    def _encode_response(self, response: Any, headers: Iterable[tuple[str, str]]) -> list[Any]:
        stored_headers = [(name, sanitize_text(text)) for name, text in headers if name.lower() not in _OMITTED_HEADERS]
        return [response.status_code, self._encode_text(response.text), stored_headers]

    def _encode_text(self, text: str) -> str:
        self.is_complete &= len(text) <= MAX_TEXT_LENGTH
        return sanitize_text(text, MAX_TEXT_LENGTH)


def _decode_value(encoded: list[Any] | None) -> Any:
    match encoded:
        case ["text", text]:
            return text
        case ["value", result, type_metadata]:
            return checkpoint_serialization.deserialize_value(result, type_metadata)
        case ["list", items]:
            return [_decode_value(item) for item in items]
        case ["request", method, url]:
            return httpx.Request(method, url)
        case ["response", status_code, text, headers, request]:
            encoded_headers = [(name.encode(), value.encode()) for name, value in headers]
            response = httpx.Response(status_code, headers=encoded_headers, text=text, request=_decode_value(request))
            response.encoding = "utf-8"
            return response
        case ["requests response", status_code, text, headers, url, reason]:
            requests_response = importlib.import_module("requests").Response()
            requests_response.headers.update(headers)
            fields = {"status_code": status_code, "url": url, "reason": reason, "encoding": "utf-8"}
            vars(requests_response).update(fields, raw=io.BytesIO(text.encode()))
            return requests_response
        case ["validation error", title, problems]:
            line_errors: list[Any] = [
                {"type": PydanticCustomError(problem_type, message), "loc": tuple(path), "input": _decode_value(value)}
                for problem_type, path, message, value in problems
            ]
            return ValidationError.from_exception_data(title, line_errors)
        case ["error", class_path, encoded_arguments, attributes]:
            error_type, arguments = _find_error_type(class_path), [_decode_value(each) for each in encoded_arguments]
            builtin_type = _get_builtin_base(error_type)
            error = builtin_type.__new__(error_type, *arguments)
            builtin_type.__init__(error, *arguments)
            for name, value in attributes.items():
                object.__setattr__(error, name, _decode_value(value))
            return error
    return None


def _get_builtin_base(error_type: type[BaseException]) -> Any:
    return next(base for base in error_type.__mro__ if base.__module__ == "builtins")


def _find_error_type(class_path: str) -> type[BaseException]:
    module_name, qualified_name = class_path.split(":", 1)
    try:
        error_type = reduce(getattr, qualified_name.split("."), importlib.import_module(module_name))
    except AttributeError:  # It was defined in a function, or generated, as botocore's are.
        subclasses = _iterate_subclasses(BaseException)
        return [cls for cls in subclasses if (cls.__module__, cls.__qualname__) == (module_name, qualified_name)][-1]
    if not (isinstance(error_type, type) and issubclass(error_type, BaseException)):
        raise TypeError(f"{class_path} is not an exception class.")
    return error_type


def _iterate_subclasses(cls: type[BaseException]) -> Iterator[type[BaseException]]:
    for subclass in cls.__subclasses__():
        yield subclass
        yield from _iterate_subclasses(subclass)
