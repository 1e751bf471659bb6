"""References to classes that another process can resolve."""

import importlib
import inspect
import sys
import typing
from collections.abc import Iterator
from contextlib import suppress
from enum import Enum
from pathlib import Path
from types import NoneType
from typing import Any

from pydantic import BaseModel

from botplatform.sdk.codec import records
from botplatform.sdk.codec.standard_types import ISO_CALENDAR_DATE, STANDARD_TYPES

ClassReference = dict[str, Any]


def get_qualified_name(cls: Any) -> str:
    return f"{cls.__module__}:{cls.__qualname__}"


# Some of these are not importable by name, and freezegun replaces others.
_STANDARD_CLASSES = {get_qualified_name(cls): cls for cls in (*STANDARD_TYPES, ISO_CALENDAR_DATE, NoneType)}


def get_script_module_name() -> str:
    """The name under which another process would import this process's `__main__`."""
    main = sys.modules["__main__"]
    return main.__spec__.name if main.__spec__ else Path(getattr(main, "__file__", "")).stem


def build_reference(cls: Any) -> ClassReference:
    reference: ClassReference = {"class": get_qualified_name(cls)}
    if cls.__module__ == "__main__":
        reference["script"] = get_script_module_name()
    generic = getattr(cls, "__pydantic_generic_metadata__", None)
    if generic and generic["origin"]:
        # Page[Order] exists only in a process that has evaluated that expression.
        with suppress(TypeError):
            reference["generic"] = [_describe_annotation(item) for item in (generic["origin"], *generic["args"])]
    return reference


def find_class(reference: ClassReference, *, may_import: bool = True, may_use_main: bool = True) -> Any:
    """Return the class or function, or None if this process cannot find it."""
    if standard_class := _STANDARD_CLASSES.get(reference["class"]):
        return standard_class
    if "generic" in reference:
        with suppress(LookupError, TypeError):
            return _build_annotation(reference["generic"], may_import=may_import, may_use_main=may_use_main)
    module_name, name = reference["class"].split(":", 1)
    if "script" in reference:
        # Never imported: that would run the caller's script. A script that defines bots is already loaded.
        is_this_script = may_use_main and reference["script"] == get_script_module_name()
        module = sys.modules.get("__main__" if is_this_script else reference["script"])
    elif (module := sys.modules.get(module_name)) is None and module_name == get_script_module_name():
        module = sys.modules["__main__"]
    elif may_import:
        with suppress(ImportError):
            module = importlib.import_module(module_name)
    if module is None:
        return None
    target: Any = module
    for attribute in name.split("."):
        target = getattr(target, attribute, None)
    if isinstance(target, type) or inspect.isroutine(target):
        return target
    return _find_local_class(f"{module.__name__}:{name}", reference.get("fields"))


def _find_local_class(qualified_name: str, signatures: dict[str, str] | None) -> type | None:
    """Each call of a function defines its classes anew, so prefer the one on this thread's stack, then the newest."""
    class_name = qualified_name.rpartition(".")[2]
    frame = inspect.currentframe()
    while frame := frame and frame.f_back:
        candidate = frame.f_locals.get(class_name)
        if isinstance(candidate, type) and get_qualified_name(candidate) == qualified_name:
            return candidate
    for base in (BaseModel, Enum, tuple, object):
        if matches := [cls for cls in _iterate_subclasses(base) if get_qualified_name(cls) == qualified_name]:
            # A factory gives one name to different classes.
            unchanged = [cls for cls in matches if records.is_record(cls) and records.get_signatures(cls) == signatures]
            return (unchanged or matches)[-1]
    return None


def _iterate_subclasses(base: type) -> Iterator[type]:
    subclasses: list[type] = type.__subclasses__(base)
    for subclass in subclasses:
        if hasattr(subclass, "__module__"):
            yield subclass
        yield from _iterate_subclasses(subclass)


def _describe_annotation(annotation: Any) -> Any:
    """A reference for a class, or [origin, *arguments] for a parametrized type. Raises TypeError for any other."""
    if origin := typing.get_origin(annotation):
        return [_describe_annotation(item) for item in (origin, *typing.get_args(annotation))]
    if isinstance(annotation, type):
        return build_reference(annotation)
    raise TypeError


def _build_annotation(description: Any, **options: bool) -> Any:
    if isinstance(description, list):
        origin, *arguments = (_build_annotation(item, **options) for item in description)
        return origin[tuple(arguments)]
    if (cls := find_class(description, **options)) is None:
        raise LookupError
    return cls
