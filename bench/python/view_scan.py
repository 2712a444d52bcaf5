"""Times DuckDB on Iceberg views and on their rows as Parquet: view_scan.py ROWS RUNS VIEW..."""

import json
import sys
import time
from importlib.resources import files
from pathlib import Path

import duckdb
import pyarrow as pa

# Every column is decoded, and little else is done, so that the scan is what is timed.
TIMED = (
    "count(*), sum(id), sum(customer), sum(amount::INTEGER), sum(strlen(status)),"
    " sum(strlen(note)), sum(epoch_us(updated))"
)
CHECKED = "count(*), sum(hash(id, customer, amount, status, note, updated))"


def connect() -> duckdb.DuckDBPyConnection:
    database = duckdb.connect(config={"autoinstall_known_extensions": False})
    database.execute("SET enable_progress_bar = false")
    for name in ("avro", "iceberg"):
        package = Path(str(files(f"duckdb_extension_{name}")))
        database.load_extension(str(next(package.rglob(f"{name}.duckdb_extension"))))
    return database


def query(columns: str, reader: str, path: str) -> tuple[object, float]:
    """Uses a new database, so that no cache carries over."""
    with connect() as database:
        started = time.perf_counter()
        result = database.execute(f"SELECT {columns} FROM {reader}(?)", [path]).fetchall()
        return result, time.perf_counter() - started


def main() -> None:
    rows, runs, *views = sys.argv[1:]
    plain = rows + ".parquet"
    with connect() as database:
        database.from_arrow(pa.ipc.open_stream(rows)).write_parquet(plain, compression="zstd")
    Path(rows).unlink()

    sources = [("read_parquet", plain), *(("iceberg_scan", view) for view in views)]
    rounds = []
    for columns in [CHECKED] + [TIMED] * int(runs):
        results, seconds = zip(*(query(columns, *source) for source in sources), strict=True)
        for view, result in zip(views, results[1:], strict=True):
            if result != results[0]:
                raise RuntimeError(f"{view} gives {result}, and the rows expected {results[0]}")
        rounds.append(seconds)
    times = list(zip(*rounds[1:], strict=True))
    json.dump({"version": duckdb.__version__, "plain": times[0], "views": times[1:]}, sys.stdout)


if __name__ == "__main__":
    main()
