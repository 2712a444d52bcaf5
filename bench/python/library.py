"""Makes the benchmark's inputs and checks its outputs, for compare_data.go: library.py AIRPORTS_DIR."""

import shutil
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import sources
from protocol import Request, connect, map_stream, serve, write_stream

AIRPORTS = Path(sys.argv[1])


def make(source: str, shape: str, request: Request) -> pa.Table:
    key = request["key"]
    if source == "runways" and shape in sources.RUNWAYS:
        return sources.runways(AIRPORTS / sources.RUNWAYS[shape], key)
    if shape == "all":
        return sources.source_rows(source, request["scale"], key)
    return sources.changes(source, map_stream(request["inputs"][0]), key, shape, request["commits"])


def convert(source: str, stream: str, output: str) -> None:
    if output.endswith(".parquet"):
        pq.write_table(map_stream(stream), output, row_group_size=1 << 17)
    elif source == "runways":
        shutil.copyfile(AIRPORTS / sources.RUNWAYS["all"], output)
    else:
        connect().from_arrow(map_stream(stream)).write_csv(output)


def digest(rows: pa.Table, like: pa.Table) -> str:
    """Counts the rows and adds up their hashes, with the columns cast to the types of like."""
    if rows.schema.names != like.schema.names:
        raise ValueError(f"the columns are {rows.schema.names}")
    db = connect()
    model = db.from_arrow(like)
    casts = [f'"{name}"::{kind}' for name, kind in zip(model.columns, model.types, strict=True)]
    # Hashing once more keeps the sum from being blind to values that swap rows.
    count, total = db.from_arrow(rows).aggregate(f"count(*), sum(hash(hash({', '.join(casts)})))").fetchone()
    return f"{count} rows that sum to {total}"


def newest(first: pa.Table, later: list[pa.Table], key: list[str] | None) -> pa.Table:
    """Returns what a table holds after these writes. The first of several has no key twice."""
    if not key:
        return pa.concat_tables([first, *later])
    if not later:
        return last_of_each_key(first, key)
    changed = last_of_each_key(pa.concat_tables(later), key)
    kept = numbered_keys(first, key).join(changed.select(key), key, join_type="left anti")["number"]
    mask = np.zeros(len(first), bool)
    mask[kept.to_numpy()] = True
    return pa.concat_tables([first.filter(mask), changed])


def last_of_each_key(rows: pa.Table, key: list[str]) -> pa.Table:
    last = numbered_keys(rows, key).group_by(key).aggregate([("number", "max")])["number_max"]
    return rows if len(last) == len(rows) else rows.take(last)


def numbered_keys(rows: pa.Table, key: list[str]) -> pa.Table:
    return rows.select(key).append_column("number", pa.array(np.arange(len(rows))))


def answer(request: Request) -> dict[str, str] | None:
    inputs, output = request["inputs"], request["output"]
    match request["op"]:
        case "generate":
            write_stream(output, make(request["source"], request["shape"], request))
        case "convert":
            convert(request["source"], inputs[0], output)
        case "expect":
            first, *later = map(map_stream, inputs)
            Path(output).write_text(digest(newest(first, later, request["key"]), first))
        case "digest":
            read = pq.read_table if inputs[0].endswith(".parquet") else map_stream
            return {"sum": digest(read(inputs[0]), map_stream(inputs[1]))}
        case unknown:
            raise ValueError(f"unknown operation {unknown!r}")
    pa.default_memory_pool().release_unused()
    return None


if __name__ == "__main__":
    serve(answer)
