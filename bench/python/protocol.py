"""One JSON request a line in, one JSON reply a line out."""

import json
import os
import sys
import traceback
from collections.abc import Callable
from typing import Any

import pyarrow as pa

BATCH_ROWS = 1 << 16
CORES = len(os.sched_getaffinity(0))

Request = dict[str, Any]


def serve(answer: Callable[[Request], dict[str, Any] | None]) -> None:
    out, sys.stdout = sys.stdout, sys.stderr
    for line in sys.stdin:
        try:
            reply = answer(json.loads(line)) or {}
        except KeyboardInterrupt:
            return
        except BaseException as error:  # a panic in Rust is no Exception
            traceback.print_exc()
            reply = {"error": f"{type(error).__name__}: {error}"}
        print(json.dumps(reply), file=out, flush=True)


def map_stream(path: str) -> pa.Table:
    return pa.ipc.open_stream(pa.memory_map(path)).read_all()


def write_stream(path: str, rows: pa.Table) -> None:
    with pa.ipc.new_stream(path, rows.schema) as stream:
        stream.write_table(rows, BATCH_ROWS)


def connect() -> Any:
    """Returns a DuckDB that downloads nothing."""
    import duckdb

    db = duckdb.connect(config={"threads": CORES, "autoinstall_known_extensions": False})
    db.execute("SET enable_progress_bar = false")
    return db
