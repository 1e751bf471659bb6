"""Bot definitions, and their discovery from BOTPLATFORM_BOTS."""

import hashlib
import importlib
import inspect
import os
import re
import sys
import traceback
import typing
from annotationlib import Format
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from pydantic import BaseModel, TypeAdapter

from botplatform.sdk.annotations import resolve_annotation
from botplatform.sdk.codec import schema_checksums
from botplatform.sdk.errors import ConfigurationError, UnknownBot
from botplatform.sdk.suggestions import format_suggestion

_BOT_NAME_PATTERN = re.compile(r"\w[\w.-]{0,99}")
_bots: dict[str, dict[int, BotDefinition]] = {}


@dataclass(frozen=True, eq=False)
class BotDefinition:
    fn: Callable[..., Any]
    name: str
    version: int
    max_attempts: int
    timeout: float
    backoff: tuple[float, float]
    batch: int
    code_version: int | None = None  # The version of `fn`, if this definition submits to a newer `version`.

    def __post_init__(self) -> None:
        rules = {
            "its name must be up to 100 letters, digits, dots, dashes or underscores": _BOT_NAME_PATTERN.fullmatch(
                self.name
            ),
            "version must be an int from 1 to 2147483647": _is_positive_int(self.version, 2**31 - 1),
            "max_attempts must be an int from 1 to 10000": _is_positive_int(self.max_attempts, 10_000),
            "batch must be an int from 1 to 256": _is_positive_int(self.batch, 256),
            "timeout must be greater than 0": self.timeout > 0,
            "backoff must be (initial_delay, max_delay), such as (5, 600)": self.backoff[0] <= self.backoff[1],
            "it must be a plain function, not async or a generator": not (
                inspect.iscoroutinefunction(self.fn)
                or inspect.isgeneratorfunction(self.fn)
                or inspect.isasyncgenfunction(self.fn)
            ),
            "it must take (ctx, payload)": _has_two_parameters(self.fn),
        }
        for rule, is_satisfied in rules.items():
            if not is_satisfied:
                raise ConfigurationError(f"Bot {self.name}: {rule}.")

    @cached_property
    def label(self) -> str:
        return format_label(self.name, self.version)

    @cached_property
    def schema(self) -> TypeAdapter[Any]:
        adapter: TypeAdapter[Any] = TypeAdapter(self.payload_type)
        with self._translate_annotation_errors():
            adapter.rebuild()  # Otherwise pydantic reports an undefined name only for the first payload.
        return adapter

    @cached_property
    def schema_checksum(self) -> str:
        """Changes with the payload's fields, defaults, constraints and validators."""
        self.schema  # noqa: B018  # Resolves forward references in the fields.
        return schema_checksums.compute_schema_checksum(self.payload_type)

    @cached_property
    def annotation_checksum(self) -> str:
        """Of the payload's annotation alone, without the fields of its models."""
        return schema_checksums.compute_checksum(self.payload_type)

    @cached_property
    def payload_type(self) -> Any:
        parameter = list(_get_signature(self.fn).parameters)[1]
        with self._translate_annotation_errors():
            annotation = resolve_annotation(self.fn, parameter, dict)
        origin = typing.get_origin(annotation) or annotation
        if not (isinstance(origin, type) and issubclass(origin, BaseModel | dict)):
            raise ConfigurationError(f"Bot {self.name}: annotate `{parameter}` with a pydantic model, or with dict.")
        return annotation

    @contextmanager
    def _translate_annotation_errors(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            cause = str(error).partition("\n")[0].rstrip(".?")
            raise ConfigurationError(
                f"Bot {self.name}: in its payload's annotations, {cause}. Correct the name, or import it at run time."
            ) from None

    @cached_property
    def source(self) -> bytes:
        """The contents of the file that defines the bot."""
        path = Path(inspect.unwrap(self.fn).__code__.co_filename)
        return path.read_bytes() if path.is_file() else b""

    @cached_property
    def code_fingerprint(self) -> str:
        """A hash of `source`, which distinguishes deploys of the same version."""
        return hashlib.sha256(self.source).hexdigest()[:12]


def format_label(name: str, version: int) -> str:
    return f"{name}@{version}"


def parse_label(bot_label: str) -> tuple[str, int]:
    name, version = bot_label.split("@")
    return name, int(version)


def register_bot(definition: BotDefinition) -> None:
    versions = _bots.setdefault(definition.name, {})
    existing = versions.get(definition.version)
    # A script that is also imported as a module defines the same bot twice, on the same line.
    if existing and _get_source_location(existing.fn) != _get_source_location(definition.fn):
        raise ConfigurationError(
            f"Bot {definition.name} version {definition.version} is defined twice, at "
            f"{_get_source_location(existing.fn)} and {_get_source_location(definition.fn)}. "
            "Give one another name or version."
        )
    versions[definition.version] = definition


def get_bot(name: str, version: int | None = None) -> BotDefinition:
    """Returns the newest version if `version` is None. Raises UnknownBot."""
    discover_bots()
    versions = _bots.get(name)
    if not versions:
        raise UnknownBot(
            f"There is no bot named {name!r}.{format_suggestion(name, _bots)} Bots are read from the modules in "
            f"BOTPLATFORM_BOTS (now {', '.join(_list_module_names())}), starting in the working directory."
        )
    if version is not None and version not in versions:
        raise UnknownBot(f"Bot {name} has no version {version}; it has {', '.join(map(str, sorted(versions)))}.")
    return versions[version or max(versions)]


def list_bots() -> list[BotDefinition]:
    discover_bots()
    return [definition for versions in _bots.values() for definition in versions.values()]


@cache
def discover_bots() -> None:
    if str(Path.cwd()) not in sys.path:
        sys.path.insert(0, str(Path.cwd()))
    for module in _list_module_names():
        try:
            importlib.import_module(module)
        except (Exception, SystemExit) as error:
            if not (isinstance(error, ModuleNotFoundError) and error.name == module):
                raise ConfigurationError(_describe_import_failure(module, error)) from None
            if os.environ.get("BOTPLATFORM_BOTS"):
                raise ConfigurationError(
                    f"BOTPLATFORM_BOTS names the module {module!r}, which was not found from {Path.cwd()}. "
                    "Correct the name, or start in the directory that contains it."
                ) from None


def _list_module_names() -> list[str]:
    return [name.strip() for name in (os.environ.get("BOTPLATFORM_BOTS") or "bots").split(",") if name.strip()]


def _describe_import_failure(module: str, error: BaseException) -> str:
    package_directory = str(Path(__file__).parents[1])
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if not frame.filename.startswith((package_directory, "<", str(Path(importlib.__file__).parent)))
    ]
    user_frames = [frame for frame in frames if "site-packages" not in frame.filename] or frames
    if isinstance(error, SyntaxError):
        location, message = f" at {error.filename}, line {error.lineno}", error.msg
    else:
        location, message = (
            (f" at {user_frames[-1].filename}, line {user_frames[-1].lineno}" if frames else ""),
            str(error),
        )
    return (
        f"The bot module {module!r} failed to import{location}: {type(error).__name__}: {message.rstrip('.')}. "
        "Fix it, or name other modules in BOTPLATFORM_BOTS."
    )


def _get_source_location(fn: Callable[..., Any]) -> str:
    code = inspect.unwrap(fn).__code__
    return f"{Path(code.co_filename).resolve()}:{code.co_firstlineno}"


def _is_positive_int(value: object, maximum: int) -> bool:
    return type(value) is int and 1 <= value <= maximum


def _get_signature(fn: Callable[..., Any]) -> inspect.Signature:
    """Without evaluating annotations, which may name a class that is defined further down."""
    return inspect.signature(fn, annotation_format=Format.FORWARDREF)


def _has_two_parameters(fn: Callable[..., Any]) -> bool:
    signature = _get_signature(fn)
    try:
        signature.bind(None, None)
    except TypeError:
        return False
    return len(signature.parameters) >= 2
