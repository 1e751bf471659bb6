"""How to read the state of each standard type, and build an instance of it or of a subclass from that state.

Only the base class's methods are called: a subclass's constructor may transform its arguments, as a validator does.
"""

import re
from base64 import b64decode, b64encode
from collections import OrderedDict, defaultdict, deque
from collections.abc import Callable
from datetime import date, datetime, time, timedelta, timezone, tzinfo
from decimal import Decimal
from functools import lru_cache
from pathlib import Path, PurePath
from types import MappingProxyType, MemberDescriptorType, SimpleNamespace
from typing import Any, NamedTuple
from uuid import UUID
from zoneinfo import ZoneInfo

from pydantic_core import MultiHostUrl, TzInfo, Url

from botplatform.sdk.serialization import SerializationError


def cache_by_class[R](fn: Callable[[Any], R]) -> Callable[[Any], R]:
    """Bounded, because a function that defines a class creates a new one in each call."""
    return lru_cache(maxsize=1024)(fn)


class ScalarCodec(NamedTuple):
    get_state: Callable[[Any], Any]
    build: Callable[[Any, Any], Any]  # Takes the class and the state.


def _create_scalar(base: Any, get_state: Callable[[Any], Any]) -> ScalarCodec:
    """For an immutable type whose state is the argument of its constructor."""
    return ScalarCodec(get_state, base.__new__)


def _create_multipart_scalar(base: Any, *attribute_names: str) -> ScalarCodec:
    return ScalarCodec(
        lambda value: [getattr(value, name) for name in attribute_names], lambda cls, state: base.__new__(cls, *state)
    )


def _initialize_instance(base: Any, cls: type, *arguments: Any) -> Any:
    instance = base.__new__(cls)
    base.__init__(instance, *arguments)
    return instance


def _build_date(cls: type[date], state: str) -> date:
    return date.__new__(cls, *date.fromisoformat(state).timetuple()[:3])


def _build_time(cls: type[time], state: list[Any]) -> time:
    text, zone, fold = state
    naive = time.fromisoformat(text)
    return time.__new__(cls, naive.hour, naive.minute, naive.second, naive.microsecond, zone, fold=fold)


def _build_datetime(cls: type[datetime], state: list[Any]) -> datetime:
    text, zone, fold = state
    naive = datetime.fromisoformat(text)
    return datetime.__new__(cls, *naive.timetuple()[:6], naive.microsecond, zone, fold=fold)


def _get_zone_key(zone: ZoneInfo) -> str:
    if zone.key is None:
        raise SerializationError("its ZoneInfo has no key; use ZoneInfo(name)")
    return zone.key


def _encode_base64(value: bytes) -> str:
    return b64encode(value).decode()


_PATH = ScalarCodec(PurePath.__str__, lambda cls, state: _initialize_instance(PurePath, cls, state))

SCALARS: dict[type, ScalarCodec] = {
    str: _create_scalar(str, str.__str__),
    int: _create_scalar(int, int.__int__),
    float: _create_scalar(float, float.__float__),
    Decimal: _create_scalar(Decimal, Decimal.__str__),
    Url: _create_scalar(Url, str),
    MultiHostUrl: _create_scalar(MultiHostUrl, str),
    ZoneInfo: _create_scalar(ZoneInfo, _get_zone_key),
    TzInfo: _create_scalar(TzInfo, lambda zone: zone.utcoffset(None).total_seconds()),
    complex: _create_multipart_scalar(complex, "real", "imag"),
    range: _create_multipart_scalar(range, "start", "stop", "step"),
    timedelta: _create_multipart_scalar(timedelta, "days", "seconds", "microseconds"),
    bytes: ScalarCodec(_encode_base64, lambda cls, state: bytes.__new__(cls, b64decode(state))),
    bytearray: ScalarCodec(_encode_base64, lambda cls, state: _initialize_instance(bytearray, cls, b64decode(state))),
    UUID: ScalarCodec(UUID.__str__, lambda cls, state: _initialize_instance(UUID, cls, state)),
    PurePath: _PATH,
    Path: _PATH,
    date: ScalarCodec(date.isoformat, _build_date),
    time: ScalarCodec(lambda value: [value.replace(tzinfo=None).isoformat(), value.tzinfo, value.fold], _build_time),
    datetime: ScalarCodec(
        lambda value: [f"{date.isoformat(value)}T{datetime.time(value)}", value.tzinfo, value.fold], _build_datetime
    ),
    timezone: ScalarCodec(lambda zone: list(zone.__getinitargs__()), lambda cls, state: timezone(*state)),
    re.Pattern: ScalarCodec(lambda pattern: [pattern.pattern, pattern.flags], lambda cls, state: re.compile(*state)),
    # These two keep all of their state in attributes.
    tzinfo: ScalarCodec(lambda zone: None, lambda cls, state: tzinfo.__new__(cls)),
    SimpleNamespace: ScalarCodec(lambda namespace: None, lambda cls, state: SimpleNamespace.__new__(cls)),
}
COLLECTIONS = frozenset({list, tuple, set, frozenset, deque})
MAPPINGS = frozenset({dict, OrderedDict, defaultdict, frozendict, MappingProxyType})
STANDARD_TYPES = frozenset(SCALARS) | COLLECTIONS | MAPPINGS
ISO_CALENDAR_DATE = type(date.min.isocalendar())  # `datetime` does not export it.


@cache_by_class
def get_standard_base(cls: type) -> Any:
    """The nearest class of STANDARD_TYPES that `cls` derives from, or `object`."""
    return next((base for base in cls.__mro__ if base in STANDARD_TYPES), object)


def is_struct_sequence(cls: type) -> bool:
    """Whether it is a named tuple implemented in C, such as `time.struct_time`. `tuple.__new__` rejects these."""
    return cls is ISO_CALENDAR_DATE or (issubclass(cls, tuple) and hasattr(cls, "n_sequence_fields"))


def get_hidden_struct_fields(value: Any) -> dict[str, Any]:
    """The fields of a struct sequence that are not among its items, such as `tm_zone`. Empty for any other value."""
    cls = type(value)
    return value.__reduce__()[1][1] if cls is not ISO_CALENDAR_DATE and is_struct_sequence(cls) else {}


def build_struct_sequence(cls: type, items: list[Any], hidden_fields: dict[str, Any]) -> Any:
    return cls(*items) if cls is ISO_CALENDAR_DATE else cls(items, hidden_fields)


def build_collection(cls: type, items: list[Any], maxlen: int | None) -> Any:
    base = get_standard_base(cls)
    if base in (tuple, frozenset):
        return base.__new__(cls, items)
    return _initialize_instance(base, cls, items, *([maxlen] if base is deque else []))


def build_mapping(cls: type, items: dict[Any, Any], default_factory: Any) -> Any:
    base = get_standard_base(cls)
    if base in (frozendict, MappingProxyType):
        return base.__new__(cls, items)
    mapping = _initialize_instance(base, cls, *([default_factory] if base is defaultdict else []))
    for key, item in items.items():
        base.__setitem__(mapping, key, item)
    return mapping


def get_attributes(value: object) -> dict[str, Any]:
    """The instance's `__dict__` and slots, apart from those of its standard base and from cached properties."""
    slots, has_dict, ignored_names = _inspect_layout(type(value))
    # An extension type, such as TypeVar, may have an instance dict that it does not expose.
    instance_dict = getattr(value, "__dict__", {}) if has_dict else {}
    attributes = {name: item for name, item in instance_dict.items() if name not in ignored_names}
    for name, slot in slots.items():
        try:
            attributes[name] = slot.__get__(value)
        except AttributeError:
            continue
    return attributes


def set_attributes(instance: object, attributes: dict[str, Any]) -> None:
    """Bypasses `__setattr__` and properties, which may validate or be frozen."""
    slots = _inspect_layout(type(instance))[0]
    for name, item in attributes.items():
        if name in slots:
            slots[name].__set__(instance, item)
        else:
            vars(instance)[name] = item


@cache_by_class
def _inspect_layout(cls: type) -> tuple[dict[str, Any], bool, frozenset[str]]:
    inherited = (cls if is_struct_sequence(cls) else get_standard_base(cls)).__mro__
    members = {
        name: member
        for owner in reversed(cls.__mro__)
        if owner not in inherited and owner.__module__ != "pydantic.main"
        for name, member in vars(owner).items()
    }
    slots = {name: member for name, member in members.items() if isinstance(member, MemberDescriptorType)}
    cached_names = [name for name, member in members.items() if type(member).__name__ == "cached_property"]
    return slots, cls.__dictoffset__ != 0, frozenset({"__orig_class__", *cached_names})
