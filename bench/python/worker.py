"""A Python contender: worker.py NAME. The package bench/worker documents the requests."""

import gc
import importlib
import sys
from collections.abc import Callable
from functools import partial

import pyarrow as pa
from engine import Engine
from protocol import Request, serve, write_stream

# Only the one module is imported: each contender has its own environment, and its own memory.
ENGINES = {
    "pyarrow": ("bare", "Pyarrow"),
    "duckdb": ("bare", "DuckDB"),
    "pypaimon": ("paimon", "Pypaimon"),
    "pypaimon-rust": ("paimon", "PypaimonRust"),
    "pyiceberg": ("iceberg", "PyIceberg"),
    "deltalake": ("delta", "Delta"),
    "pylance": ("lance_table", "Lance"),
}


class Worker:
    def __init__(self, engine: Callable[[Request], Engine]) -> None:
        self.engine = engine
        self.input_path = ""
        self.input: pa.Table | None = None  # kept, since the next run has the same
        self.run: Callable[[], pa.Table | None] = lambda: None
        self.rows: pa.Table | None = None

    def answer(self, request: Request) -> None:
        match request["phase"]:
            case "prepare":
                self.run = self.prepare(self.engine(request), request)
                gc.collect()
            case "run":
                self.rows = self.run()
            case "finish":
                if request["output"]:
                    write_stream(request["output"], self.rows)
                self.rows = None
            case unknown:
                raise ValueError(f"unknown phase {unknown!r}")

    def prepare(self, engine: Engine, request: Request) -> Callable[[], pa.Table | None]:
        match request["op"]:
            case "create":
                return partial(engine.create, pa.ipc.open_stream(request["input"]).schema)
            case "write":
                rows = self.hold(request["input"])
                engine.open(rows)
                each = len(rows) // request["commits"]
                return partial(engine.write, [rows.slice(i, each) for i in range(0, len(rows), each)])
            case "scan":
                engine.open(None)
                return engine.scan
            case "load-csv":
                engine.open(None)
                return partial(engine.load_csv, request["input"])
            case unknown:
                raise ValueError(f"unknown operation {unknown!r}")

    def hold(self, path: str) -> pa.Table:
        if path != self.input_path:
            with pa.OSFile(path) as file:
                self.input = pa.Table.from_batches(map(aligned, pa.ipc.open_stream(file)))
            self.input_path = path
        return self.input


def aligned(batch: pa.RecordBatch) -> pa.RecordBatch:
    """Copies a batch: a stream aligns decimals to 8 bytes, and Rust needs 16."""
    return pa.RecordBatch.from_arrays([pa.concat_arrays([c]) for c in batch.columns], schema=batch.schema)


if __name__ == "__main__":
    module, name = ENGINES[sys.argv[1]]
    serve(Worker(getattr(importlib.import_module(module), name)).answer)
