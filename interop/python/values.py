"""Converts between Arrow data and the JSON form that the Go package documents on Row."""

import math
import struct
from decimal import Decimal
from typing import Any

import pyarrow as pa

NANOS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}
FLOAT_FORMATS = {32: ">f", 64: ">d"}


def is_list(kind: pa.DataType) -> bool:
    return bool(pa.types.is_list(kind) or pa.types.is_fixed_size_list(kind))


def decode(kind: pa.DataType, value: Any) -> object:
    """Returns what pyarrow takes as that value of the type."""
    if value is None or pa.types.is_string(kind) or pa.types.is_large_string(kind):
        return value
    if pa.types.is_boolean(kind):
        return value == "true"
    if pa.types.is_floating(kind):
        return struct.unpack(FLOAT_FORMATS[kind.bit_width], bytes.fromhex(value))[0]
    if pa.types.is_decimal(kind):
        return Decimal(f"{value}e-{kind.scale}")
    if pa.types.is_binary(kind) or pa.types.is_large_binary(kind):
        return bytes.fromhex(value)
    if pa.types.is_timestamp(kind):
        return int(value) // NANOS[kind.unit]
    if pa.types.is_time(kind):
        return int(value) * NANOS["ms"] // NANOS[kind.unit]
    if pa.types.is_map(kind):
        return [(decode(kind.key_type, k), decode(kind.item_type, v)) for k, v in value]
    if is_list(kind):
        return [decode(kind.value_type, v) for v in value]
    if pa.types.is_struct(kind):
        return {f.name: decode(f.type, v) for f, v in zip(kind, value, strict=True)}
    return int(value)


def literal(kind: pa.DataType, value: str) -> Any:
    """Returns a scalar as a Python program would pass it to a filter."""
    return pa.scalar(decode(kind, value), kind).as_py()


def encode(scalar: pa.Scalar) -> object:
    kind = scalar.type
    if not scalar.is_valid:
        return None
    if pa.types.is_timestamp(kind):
        return str(scalar.value * NANOS[kind.unit])
    if pa.types.is_time(kind):
        return str(scalar.value * NANOS[kind.unit] // NANOS["ms"])
    if pa.types.is_temporal(kind):
        return str(scalar.value)
    if pa.types.is_struct(kind):
        return [encode(scalar[i]) for i in range(kind.num_fields)]
    if pa.types.is_nested(kind):
        return [encode(v) for v in scalar.values]
    value = scalar.as_py()
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return struct.pack(FLOAT_FORMATS[kind.bit_width], math.nan if math.isnan(value) else value).hex()
    if isinstance(value, Decimal):
        return str(int(f"{value:f}".replace(".", "")))
    if isinstance(value, bytes):
        return value.hex()
    return str(value)


def to_table(schema: pa.Schema, rows: list[list[Any]]) -> pa.Table:
    columns = [pa.array([decode(f.type, row[i]) for row in rows], f.type) for i, f in enumerate(schema)]
    return pa.Table.from_arrays(columns, schema=schema)


def to_rows(table: pa.Table) -> list[tuple[object, ...]]:
    return list(zip(*([encode(v) for v in column] for column in table.columns), strict=True))


def to_result(table: pa.Table) -> dict[str, object]:
    return {"columns": table.column_names, "rows": to_rows(table)}
