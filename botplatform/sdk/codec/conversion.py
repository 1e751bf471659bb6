"""Checks a value against an annotation, and converts one that does not match."""

import typing
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from typing import Annotated, Any, Literal, Union

from pydantic import TypeAdapter, ValidationError

from botplatform.sdk import serialization
from botplatform.sdk.annotations import unwrap_type_alias
from botplatform.sdk.codec import records, rendering, traversal


def matches_annotation(value: Any, annotation: Any) -> bool:
    """A type check that runs no validator. It does not look inside a record, whose class has validated it."""
    annotation = unwrap_type_alias(annotation)
    origin, arguments = typing.get_origin(annotation) or annotation, typing.get_args(annotation)
    if origin in (Annotated, typing.Required, typing.NotRequired, typing.ReadOnly):
        return matches_annotation(value, arguments[0])
    if isinstance(origin, typing.NewType):
        return matches_annotation(value, origin.__supertype__)
    if origin is Union:
        return any(matches_annotation(value, argument) for argument in arguments)
    if origin is Literal:
        return value in arguments
    if origin is Any or not isinstance(origin, type):
        return annotation is not None or value is None
    if issubclass(origin, dict) and hasattr(origin, "__required_keys__"):  # A TypedDict.
        hints = typing.get_type_hints(origin)
        return isinstance(value, dict) and all(
            matches_annotation(item, hints.get(key, Any)) for key, item in value.items()
        )
    with suppress(TypeError):  # A protocol may not support isinstance.
        if not isinstance(value, (int, float) if origin is float else origin):
            return False
    if isinstance(value, Mapping) and len(arguments) == 2:
        return all(matches_annotation(pair, tuple[arguments]) for pair in value.items())  # type: ignore[valid-type]
    if origin is tuple and arguments and arguments[-1] is not ...:
        return len(value) == len(arguments) and all(map(matches_annotation, value, arguments, strict=True))
    if isinstance(value, Collection) and arguments:
        return all(matches_annotation(item, arguments[0]) for item in value)
    return True


def iterate_classes(annotation: Any, aliases: tuple[Any, ...] = ()) -> Iterator[type]:
    """The classes that an annotation mentions."""
    if isinstance(annotation, typing.TypeAliasType) and annotation not in aliases:
        yield from iterate_classes(annotation.__value__, (*aliases, annotation))
    elif isinstance(origin := typing.get_origin(annotation) or annotation, type):
        yield origin
    for argument in typing.get_args(annotation):
        yield from iterate_classes(argument, aliases)


def validate_objects(adapter: TypeAdapter[Any], value: Any) -> Any:
    """Validate Python objects, so that zones and model instances are kept. Raises what the validation does.

    An object that is valid only in its JSON form, such as a UUID for a `str` field, is converted to that form.
    """
    root = [_copy_containers(value)]
    while True:
        try:
            return adapter.validate_python(_copy_containers(root[0]))
        except Exception as error:
            problems = (
                error.errors(include_input=False, include_url=False) if isinstance(error, ValidationError) else []
            )
            if not sum(_render_at(root, (0, *problem["loc"])) for problem in problems):
                if traversal.find_path(root[0], _is_changed_by_json) is not None:
                    raise
                break
    # Strict fields, and validators that expect text, accept only JSON.
    return adapter.validate_json(serialization.dump_json(rendering.render_value(root[0])))


def _is_changed_by_json(value: Any) -> bool:
    return traversal.has_time_zone_rules(value) or (
        records.is_record(type(value)) and records.has_validators(type(value))
    )


def _copy_containers(value: Any) -> Any:
    """A validator may mutate its input."""
    if type(value) is dict:
        return {key: _copy_containers(item) for key, item in value.items()}
    return [_copy_containers(item) for item in value] if type(value) is list else value


def _render_at(root: list[Any], location: tuple[Any, ...]) -> bool:
    """Replace the object at a validation error's location with its JSON form. False if it is JSON already."""
    parent: Any = None
    key, target = None, root
    for segment in location:  # Those that match nothing name a member of a union.
        if segment in (target if type(target) is dict else range(len(target)) if type(target) is list else ()):
            parent, key, target = target, segment, target[segment]
    if type(target) in (dict, list, *traversal.PRIMITIVES):
        return False
    if type(target) is tuple:
        parent[key] = list(target)
    elif records.is_record(type(target)) and not isinstance(target, tuple):  # Its fields may be valid as objects.
        parent[key] = TypeAdapter(Any).dump_python(target, by_alias=True, round_trip=True, warnings=False)
    else:
        parent[key] = rendering.render_value(target)
    return True
