"""Times pylance's merge of one column by id: backfill.py ROWS VALUES DATASET RUNS."""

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
    rows, values, directory, runs = sys.argv[1:]
    lance.write_dataset(pa.ipc.open_stream(rows), directory, enable_stable_row_ids=True)
    given = pa.ipc.open_stream(values).read_all()
    wanted = given.sort_by("id").column(1)
    seconds, written = [], 0
    for run in range(int(runs)):
        name, dataset, before = f"fingerprint{run}", lance.dataset(directory), size_of(directory)
        started = time.perf_counter()
        dataset.merge(given.rename_columns(["id", name]), "id")
        seconds.append(time.perf_counter() - started)
        written = max(written, size_of(directory) - before)
        if not lance.dataset(directory).to_table(columns=[name]).column(0).equals(wanted):
            raise RuntimeError(f"pylance read other values of {name} than it was given")
    json.dump({"seconds": seconds, "written": written}, out)


if __name__ == "__main__":
    main()
