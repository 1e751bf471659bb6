"""Rebuilds a value from its metadata, adapting it to classes that a deploy has changed since."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from enum import Enum
from typing import Any

from pydantic import BaseModel, RootModel, TypeAdapter
from pydantic_core import PydanticUndefined

from botplatform.sdk.codec import classes, conversion, records, standard_types
from botplatform.sdk.codec.encoder import TAG
from botplatform.sdk.codec.traversal import PRIMITIVES, find_difference, get_key_label
from botplatform.sdk.serialization import SerializationError

Node = dict[str, Any]


class ValueDecoder:
    """Each `annotation` parameter is that of the enclosing field. It identifies a class that has moved or is gone.

    `is_retyped` says that the annotation differs from the one under which the value was encoded.
    `on_record` is called with each rebuilt record, innermost first, and the index of its class in the table.
    """

    def __init__(
        self,
        metadata: dict[str, Any],
        *,
        known_classes: Sequence[Any] = (),
        omitted_values: Sequence[Any] = (),
        require_stable_defaults: bool = False,
        on_record: Callable[[Any, int], None] | None = None,
        **lookup_options: bool,
    ) -> None:
        self.has_changed_classes = False
        self.has_added_fields = False
        self._table, self._root = metadata["types"], metadata["value"]
        self._stored_classes: dict[int, Any] = dict(enumerate(known_classes))
        self._is_local_copy = bool(known_classes)
        self._selected_classes: dict[tuple[int, int, bool], Any] = {}
        self._omitted_values = omitted_values
        self._require_stable_defaults = require_stable_defaults
        self._on_record = on_record
        self._lookup_options = lookup_options

    def decode_root(self, annotation: Any = Any) -> Any:
        return self._decode_node(self._root, annotation, annotation is not Any)

    def decode_field(self, node: Node, name: str, field: records.RecordField) -> Any:
        """The value that the record `node` has under `name`, as the type that `field` now has."""
        is_retyped = self._table[node[TAG]]["fields"].get(name) != field.signature
        try:
            value = self._decode_node(_get_stored_fields(node)[name], field.annotation, is_retyped)
            if not is_retyped or conversion.matches_annotation(value, field.annotation):
                return value
            with suppress(Exception):
                return conversion.validate_objects(TypeAdapter(field.annotation), value)
            raise SerializationError(
                f"the field's type has changed, and the stored {type(value).__name__} does not fit it"
            )
        except SerializationError as error:
            raise error.add_prefix(name) from None

    def check_renamed_fields(self, node: Node, cls: type, defaulted_names: Iterable[str]) -> None:
        """Raise if a stored value would be replaced by the default of what may be the same field under a new name."""
        fields, signatures = records.get_fields(cls), self._table[node[TAG]]["fields"]
        for name in (name for name in defaulted_names if name not in signatures):
            for old_name in self._list_dropped_fields(node, cls):
                value = self._decode_node(node["fields"][old_name], fields[name].annotation, True)
                if value is not None and conversion.matches_annotation(value, fields[name].annotation):
                    raise SerializationError(
                        f"{cls.__name__} has gained this field and lost `{old_name}`, which has a stored value; give "
                        f"it a validation_alias for `{old_name}` if it was renamed, or else keep `{old_name}`",
                        name,
                    )

    def _decode_node(self, node: Any, annotation: Any, is_retyped: bool) -> Any:
        if type(node) is list:
            return self._decode_items(node, annotation, is_retyped)
        if type(node) is not dict:
            return node
        if TAG not in node:
            return dict(zip(node, self._decode_items(node.values(), annotation, is_retyped, list(node)), strict=True))
        if "omitted" in node:
            if node["omitted"] >= len(self._omitted_values):
                raise SerializationError("it was not stored")
            return self._omitted_values[node["omitted"]]
        try:
            cls = self._select_class(node[TAG], annotation, is_retyped)
            if "fields" in node:
                return self._decode_record(node, cls)
            return self._decode_object(node, cls, annotation, is_retyped)
        except SerializationError:
            raise
        except Exception as error:  # Its text may quote the value.
            class_name = self._table[node[TAG]]["class"]
            raise SerializationError(
                f"{class_name} cannot be rebuilt from its stored state ({type(error).__name__})"
            ) from None

    def _decode_items(
        self, nodes: Iterable[Any], annotation: Any, is_retyped: bool, keys: list[Any] | None = None
    ) -> list[Any]:
        items: list[Any] = []
        try:
            for node in nodes:
                items.append(self._decode_node(node, annotation, is_retyped))
        except SerializationError as error:
            error.add_prefix(get_key_label(keys[len(items)], len(items)) if keys else len(items))
            raise
        return items

    def _decode_attributes(self, nodes: dict[str, Any]) -> dict[str, Any]:
        return self._decode_node(nodes, Any, False) if nodes else {}

    def _decode_object(self, node: Node, cls: Any, annotation: Any, is_retyped: bool) -> Any:
        if issubclass(cls, Enum):
            return cls[node["name"]] if "name" in node else cls(node["state"])
        if "state" in node:
            scalar = standard_types.SCALARS[standard_types.get_standard_base(cls)]
            instance = scalar.build(cls, self._decode_node(node["state"], Any, False))
        elif "keys" in node:
            keys = self._decode_items(node["keys"], annotation, is_retyped)
            items = dict(zip(keys, self._decode_items(node["items"], annotation, is_retyped, keys), strict=True))
            factory = self._select_class(node["factory"], Any, False) if "factory" in node else None
            instance = standard_types.build_mapping(cls, items, factory)
        elif "items" in node:
            members = self._decode_items(node["items"], annotation, is_retyped)
            if standard_types.is_struct_sequence(cls):
                hidden_fields = self._decode_attributes(node.get("hidden", {}))
                instance = standard_types.build_struct_sequence(cls, members, hidden_fields)
            else:
                instance = standard_types.build_collection(cls, members, node.get("maxlen"))
        else:
            instance = object.__new__(cls)
        if "attributes" in node:
            standard_types.set_attributes(instance, self._decode_attributes(node["attributes"]))
        return instance

    def _decode_record(self, node: Node, cls: Any) -> Any:
        entry, fields, stored = self._table[node[TAG]], records.get_fields(cls), _get_stored_fields(node)
        is_unchanged = entry["fields"] == records.get_signatures(cls)
        field_values: dict[str, Any] = {}
        source_names, defaulted_names = {}, []
        for name, field in fields.items():
            if name in entry["fields"]:
                source_name = name if name in stored else None
            elif not (source_name := next(filter(stored.__contains__, _list_input_names(field)), None)):
                defaulted_names.append(name)
            if source_name:
                source_names[source_name] = name
                is_final = is_unchanged and type(stored[source_name]) in PRIMITIVES
                field_values[name] = stored[source_name] if is_final else self.decode_field(node, source_name, field)
        if not is_unchanged:
            self.has_changed_classes = True
            if cls.__name__ in entry.get("bases", ()) and (dropped_names := self._list_dropped_fields(node, cls)):
                raise SerializationError(
                    f"its class, {entry['class']}, cannot be imported by a worker", dropped_names[0]
                )
            self.check_renamed_fields(node, cls, defaulted_names)
            for name in defaulted_names:
                field_values[name] = self._build_default(cls, name, field_values)
            field_values = {name: field_values[name] for name in fields if name in field_values}
        attribute_names = [name for name in node["fields"] if name not in entry["fields"] and name not in fields]
        attributes = self._decode_attributes({name: stored[name] for name in attribute_names})
        record = records.build_record(cls, field_values | attributes)
        if isinstance(record, BaseModel):
            self._restore_model_state(record, node, source_names)
        if self._on_record:
            self._on_record(record, node[TAG])
        return record

    def _restore_model_state(self, model: BaseModel, node: Node, source_names: dict[str, str]) -> None:
        cls, extra = type(model), None
        if "extra" in node or cls.model_config.get("extra") == "allow":
            extra = self._decode_node(node.get("extra", {}), Any, False)
            extra = {name: value for name, value in extra.items() if name not in source_names}
        set_names = (source_names.get(name, name) for name in _list_set_names(node))
        fields_set = {name for name in set_names if name in vars(model) or name in (extra or ())}
        object.__setattr__(model, "__pydantic_fields_set__", fields_set)
        private = self._decode_attributes(node.get("private", {}))
        for name in cls.__private_attributes__.keys() - private.keys():
            attribute = cls.__private_attributes__[name]
            default = attribute.get_default(call_default_factory=True, validated_data=vars(model) | private)
            if default is not PydanticUndefined:
                private[name] = default
        if private or not isinstance(model, RootModel):
            has_private = bool(private or (cls.__pydantic_post_init__ and cls.__private_attributes__))
            object.__setattr__(model, "__pydantic_private__", private if has_private else None)
        if not isinstance(model, RootModel):
            object.__setattr__(model, "__pydantic_extra__", extra)

    def _build_default(self, cls: type, name: str, field_values: dict[str, Any]) -> Any:
        info = records.get_fields(cls)[name].info
        if info.is_required():
            raise SerializationError(f"{cls.__name__} now requires this field, and the stored value lacks it", name)
        self.has_added_fields = True
        first, second = (info.get_default(call_default_factory=True, validated_data=field_values) for _ in range(2))
        if self._require_stable_defaults and find_difference(first, second) is not None:
            raise SerializationError(
                "the stored value lacks this field, and its default would differ in each attempt", name
            )
        return first

    def _list_dropped_fields(self, node: Node, cls: type) -> list[str]:
        """The explicitly set fields of `node` that no field of `cls` reads."""
        read_names = {name for field in records.get_fields(cls).values() for name in _list_input_names(field)}
        signatures = self._table[node[TAG]]["fields"]
        return [name for name in _list_set_names(node) if name in signatures and name not in read_names]

    def _select_class(self, index: int, annotation: Any, is_retyped: bool) -> Any:
        if self._is_local_copy:
            return self._stored_classes[index]
        # By id, because an annotation may be unhashable. Its record's class keeps it alive.
        cache_key = (index, id(annotation), is_retyped)
        if cache_key not in self._selected_classes:
            self._selected_classes[cache_key] = self._resolve_class(index, annotation, is_retyped)
        return self._selected_classes[cache_key]

    def _resolve_class(self, index: int, annotation: Any, is_retyped: bool) -> Any:
        entry = self._table[index]
        is_record = "fields" in entry
        declared_classes = [
            cls for cls in conversion.iterate_classes(annotation) if records.is_record(cls) == is_record
        ]
        if exact_class := next(
            (cls for cls in declared_classes if classes.get_qualified_name(cls) == entry["class"]), None
        ):
            return exact_class
        if index not in self._stored_classes:
            self._stored_classes[index] = classes.find_class(entry, **self._lookup_options)
        stored_class = self._stored_classes[index]
        if stored_class and any(cls in declared_classes for cls in getattr(stored_class, "__mro__", ())):
            return stored_class
        class_name = entry["class"].partition(":")[2].rpartition(".")[2]
        substitute = next((cls for cls in declared_classes if cls.__name__ == class_name), None)
        if not substitute and is_record and (is_retyped or not stored_class):
            candidates = [cls for cls in declared_classes if cls.__name__ in entry.get("bases", ())] or declared_classes
            substitute = candidates[0] if len(candidates) == 1 else None
        if substitute and (is_record or not stored_class or issubclass(substitute, Enum)):
            self.has_changed_classes = True
            return substitute
        if not stored_class:
            raise SerializationError(f"its class, {entry['class']}, cannot be imported by a worker")
        return stored_class


def _get_stored_fields(node: Node) -> dict[str, Any]:
    """A record's fields, and its extra ones, which a later definition of the class may declare."""
    extra = node.get("extra")
    return extra | node["fields"] if extra and TAG not in extra else node["fields"]


def _list_set_names(node: Node) -> Iterable[str]:
    return node["set" if "set" in node else "fields"]


def _list_input_names(field: records.RecordField) -> list[str]:
    return [path[0] for path in field.input_paths if len(path) == 1]
