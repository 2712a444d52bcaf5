"""The Python contenders. contenders.go documents the steps that arrive on stdin."""

import json
import os
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Protocol

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

BATCH_ROWS = 1 << 16
CORES = os.cpu_count() or 1
TABLE = "bench.orders"


class Engine(Protocol):
    def create(self, schema: pa.Schema) -> None: ...
    def write(self, rows: pa.Table) -> None: ...
    def scan(self) -> pa.Table: ...


@dataclass
class Pypaimon:
    """pypaimon with large batches and a thread per core, on its own code or on its Rust core."""

    directory: str
    buckets: int
    native: bool

    def create(self, schema: pa.Schema) -> None:
        from pypaimon import Schema

        options = {
            "file.format": "parquet",
            "file.compression": "zstd",
            "file.compression.zstd-level": "1",
            "bucket": str(self.buckets or -1),
            "read.batch-size": str(BATCH_ROWS),
            "read.parallelism": str(CORES),
        }
        for part in ("scan.native-plan", "read.native", "write.native", "commit.native"):
            options[f"{part}.enabled"] = str(self.native).lower()
        key = ["id"] if self.buckets else None
        catalog = self._catalog()
        catalog.create_database(TABLE.partition(".")[0], True)
        catalog.create_table(
            TABLE, Schema.from_pyarrow_schema(schema, primary_keys=key, options=options), False
        )

    def write(self, rows: pa.Table) -> None:
        builder = self._catalog().get_table(TABLE).new_batch_write_builder()
        with closing(builder.new_write()) as write, closing(builder.new_commit()) as commit:
            if self.native != (type(write).__name__ == "NativeTableWrite"):
                raise RuntimeError(f"pypaimon chose {type(write).__name__}, not the writer to be timed")
            write.write_arrow(rows)
            commit.commit(write.prepare_commit())

    def scan(self) -> pa.Table:
        builder = self._catalog().get_table(TABLE).new_read_builder()
        return builder.new_read().to_arrow(builder.new_scan().plan().splits())

    def _catalog(self) -> Any:
        # Imported late, so that it does not count towards the memory of bare pyarrow.
        from pypaimon import CatalogFactory

        return CatalogFactory.create({"warehouse": self.directory})


@dataclass
class Pyarrow:
    """Parquet files with no table format: no metadata, no hashing, and no repeated key in a commit."""

    directory: str
    buckets: int

    def create(self, schema: pa.Schema) -> None:
        for part in self._parts():
            part.mkdir(parents=True)

    def write(self, rows: pa.Table) -> None:
        parts = self._parts()
        if self.buckets:
            bucket = pa.array(rows["id"].to_numpy() % self.buckets)

        def write_part(i: int) -> None:
            if self.buckets:
                part = rows.filter(pc.equal(bucket, i)).sort_by("id")
            else:
                part = rows[len(rows) * i // len(parts) : len(rows) * (i + 1) // len(parts)]
            path = parts[i] / f"{len(os.listdir(parts[i])):06}.parquet"
            pq.write_table(part, path, compression="zstd", compression_level=1)

        with ThreadPoolExecutor(CORES) as pool:
            list(pool.map(write_part, range(len(parts))))

    def scan(self) -> pa.Table:
        with ThreadPoolExecutor(CORES) as pool:
            return pa.concat_tables(pool.map(self._scan_part, self._parts()))

    def _scan_part(self, part: Path) -> pa.Table:
        rows, *later = (pq.ParquetFile(path).read() for path in sorted(part.iterdir()))
        for newer in later:
            if self.buckets:
                rows = rows.filter(pc.invert(pc.is_in(rows["id"], newer["id"])))
            rows = pa.concat_tables([rows, newer])
        return rows

    def _parts(self) -> list[Path]:
        return [Path(self.directory, str(i)) for i in range(self.buckets or CORES)]


ENGINES: dict[str, Callable[[str, int], Engine]] = {
    "pypaimon": partial(Pypaimon, native=False),
    "pypaimon-rust": partial(Pypaimon, native=True),
    "pyarrow": Pyarrow,
}


def read_stream(path: str) -> pa.Table:
    with pa.OSFile(path) as file:
        return pa.ipc.open_stream(file).read_all()


def time_step(engine: Engine, step: dict[str, Any]) -> float:
    rows = read_stream(step["input"]) if step["input"] else pa.table({})
    started = time.perf_counter()
    match step["op"]:
        case "create":
            engine.create(rows.schema)
        case "write":
            engine.write(rows)
        case "scan":
            rows = engine.scan()
        case unknown:
            raise ValueError(f"unknown operation {unknown!r}")
    seconds = time.perf_counter() - started
    if step["op"] == "scan" and step["output"]:
        with pa.ipc.new_stream(step["output"], rows.schema) as stream:
            stream.write_table(rows, BATCH_ROWS)
    return seconds


def main() -> None:
    out, sys.stdout = sys.stdout, sys.stderr
    engine = ENGINES[sys.argv[1]]
    seconds = [time_step(engine(step["dir"], step["buckets"]), step) for step in json.load(sys.stdin)]
    print(seconds[-1], file=out)


if __name__ == "__main__":
    main()
