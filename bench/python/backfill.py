"""Times pylance's merge of one column by id: backfill.py ROWS VALUES DATASET."""

import json
import sys
import time
from pathlib import Path

import lance
import pyarrow as pa


def size_of(directory: str) -> int:
    return sum(path.stat().st_size for path in Path(directory).rglob("*") if path.is_file())


def main() -> None:
    out, sys.stdout = sys.stdout, sys.stderr
    rows, values, directory = sys.argv[1:]
    lance.write_dataset(pa.ipc.open_stream(rows), directory, enable_stable_row_ids=True)
    given = pa.ipc.open_stream(values).read_all()
    dataset, before = lance.dataset(directory), size_of(directory)
    started = time.perf_counter()
    dataset.merge(given, "id")
    seconds = time.perf_counter() - started
    stored = lance.dataset(directory).to_table(columns=given.column_names)
    if not stored.column(1).equals(given.sort_by("id").column(1)):
        raise RuntimeError("pylance read other values than it was given")
    json.dump({"seconds": [seconds], "written": size_of(directory) - before}, out)


if __name__ == "__main__":
    main()
