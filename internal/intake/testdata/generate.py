"""Writes the same three rows with pyarrow, in each binary format. Run it in this directory."""

import datetime as dt
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq

MOMENT: dt.datetime = dt.datetime(2024, 2, 29, 13, 45, 0, 123456, tzinfo=dt.UTC)

TABLE: pa.Table = pa.table(
    {
        "id": pa.array([1, 2, 9007199254740993]),
        "u": pa.array([0, None, 2**64 - 1], pa.uint64()),
        "name": pa.array(["007", "", None], pa.large_string()),
        "kind": pa.array(["a", None, "a"]).dictionary_encode(),
        "price": pa.array([Decimal("-1.50"), None, Decimal("99.99")], pa.decimal128(9, 2)),
        "day": pa.array([MOMENT.date(), None, dt.date(1, 1, 1)]),
        "at": pa.array([MOMENT, None, None], pa.timestamp("us", "Europe/Paris")),
        "tags": pa.array([["x", None], [], None], pa.large_list(pa.string())),
        "point": pa.array([{"x": 1.5}, None, {"x": None}]),
        "counts": pa.array([[("k", 1)], None, []], pa.map_(pa.string(), pa.int32())),
        "nothing": pa.nulls(3),
    }
)

pq.write_table(TABLE, "rows.parquet", row_group_size=2, write_page_checksum=True)
pq.write_table(TABLE.slice(0, 0), "empty.parquet")
options = pa.ipc.IpcWriteOptions(compression="lz4")
with pa.ipc.new_file("rows.feather", TABLE.schema, options=options) as file:
    file.write_table(TABLE, max_chunksize=2)
with pa.ipc.new_stream("rows.arrows", TABLE.schema) as stream:
    stream.write_table(TABLE, max_chunksize=2)
