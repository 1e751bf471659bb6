"""Resolves one annotation of a function at a time: the others may use names imported only under TYPE_CHECKING."""

import typing
from annotationlib import Format, ForwardRef
from collections.abc import Callable
from typing import Any


def resolve_annotation(fn: Callable[..., Any], name: str, default: Any = Any) -> Any:
    """`name` is a parameter's name or "return". Propagates any exception from evaluating the annotation."""
    annotation = typing.get_type_hints(fn, format=Format.FORWARDREF).get(name, default)
    return unwrap_type_alias(
        typing.evaluate_forward_ref(annotation, owner=fn) if isinstance(annotation, ForwardRef) else annotation
    )


def unwrap_type_alias(annotation: Any) -> Any:
    while isinstance(annotation, typing.TypeAliasType):
        annotation = annotation.__value__
    return annotation
