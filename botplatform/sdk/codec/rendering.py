"""The readable JSON of a value: what pydantic writes for it, with aliases, serializers and exclusions applied."""

from base64 import b64encode
from contextlib import suppress
from enum import Enum
from functools import cache
from typing import Any

from pydantic import BaseModel, RootModel, TypeAdapter

from botplatform.sdk.codec import records, traversal
from botplatform.sdk.codec.standard_types import COLLECTIONS, MAPPINGS, get_attributes, get_standard_base

# The JSON text of these modules' classes shows all of their attributes.
_PUBLIC_STATE_MODULES = frozenset({"fractions", "ipaddress", "pydantic.networks"})


def render_value(value: Any, *, exclude_unset: bool = False) -> Any:
    """Plain JSON data for a value that the encoder has accepted."""
    with suppress(Exception):  # A serializer may raise anything.
        return _dump_with_pydantic(value, exclude_unset=exclude_unset)
    return _render_parts(value, exclude_unset)


def is_fully_rendered(value: Any, data: Any) -> bool:
    """Whether the JSON `data` shows all of `value`: nothing is excluded, private or masked by a serializer."""
    children = traversal.list_children(value)
    if isinstance(value, set | frozenset) or not children:
        rendered = render_value(value)
        traversal.sort_set_arrays(value, rendered)
        traversal.sort_set_arrays(value, data)
        if not children and not isinstance(value, Enum) and type(value).__module__ not in _PUBLIC_STATE_MODULES:
            return rendered == data and not get_attributes(value)
        return rendered == data and all(is_fully_rendered(child, render_value(child)) for _, child in children)
    pairs = list(traversal.iterate_child_pairs(value, data))
    return len(pairs) == len(children) and all(is_fully_rendered(child, item) for child, item in pairs)


@cache
def _get_adapter() -> TypeAdapter[Any]:
    return TypeAdapter(Any)


def _dump_with_pydantic(value: Any, **options: Any) -> Any:
    # Warnings are off because they quote the value.
    data = _get_adapter().dump_python(
        value, mode="json", by_alias=True, round_trip=True, warnings=False, fallback=_render_parts, **options
    )
    if "\\u0000" in traversal.dump_canonical_json(data).replace("\\\\", ""):
        raise ValueError("bytes that contain NUL are not text")
    return data


def _render_parts(value: Any, exclude_unset: bool = False) -> Any:
    """For what pydantic cannot write, such as binary data, or a container with that inside."""
    base = get_standard_base(type(value))

    def render_child(child: Any) -> Any:
        return render_value(child, exclude_unset=exclude_unset)

    if isinstance(value, RootModel):
        return render_child(value.root)
    if isinstance(value, BaseModel):
        return _render_model(value, exclude_unset)
    if base in MAPPINGS:
        keys = [key if isinstance(key, str) else traversal.dump_canonical_json(key) for key in map(render_child, value)]
        return dict(zip(keys, map(render_child, base.values(value)), strict=True))
    if base in COLLECTIONS:
        return [render_child(item) for item in base.__iter__(value)]
    if base in (bytes, bytearray):
        return b64encode(value).decode()
    if records.is_record(type(value)) or type(value).__str__ is object.__str__:
        attributes = get_attributes(value)
        if attributes or base is object:
            return {name: render_child(item) for name, item in attributes.items() if not name.startswith("_")}
    return str(value)


def _render_model(model: BaseModel, exclude_unset: bool) -> dict[str, Any]:
    fields = records.get_fields(type(model))
    data: dict[str, Any] = {}
    for name, item in model:
        if (exclude_unset and name not in model.model_fields_set) or (name in fields and fields[name].info.exclude):
            continue
        try:
            data |= _dump_with_pydantic(model, include={name}, exclude_unset=exclude_unset)
        except Exception:
            data[fields[name].output_name if name in fields else name] = render_value(item, exclude_unset=exclude_unset)
    return data
