"""Typed records from the plain data that JSON files and pickles hold."""

from collections.abc import Mapping
from dataclasses import is_dataclass
from typing import Any, TypeVar, get_args, get_type_hints

Record = TypeVar("Record")


def from_plain(record_type: type[Record], plain: Mapping[str, Any]) -> Record:
    """The reverse of `dataclasses.asdict`. A field that an older file lacks takes its default."""
    values = {}
    for name, annotation in get_type_hints(record_type).items():
        if name not in plain:
            continue
        nested: Any = next(filter(is_dataclass, (annotation, *get_args(annotation))), None)
        is_record = nested is not None and isinstance(plain[name], Mapping)
        values[name] = from_plain(nested, plain[name]) if is_record else plain[name]
    return record_type(**values)
