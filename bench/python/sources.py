"""The rows of the benchmark. The same arguments always give the same rows."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from protocol import connect

RUNWAYS = {"all": "runways-2023-08-24.csv", "published": "runways-2026-08-22.csv"}
SMALL_COMMIT_ROWS = 100

# Keys as SQL over the row's number i. Those of the other sources count up.
RANDOM_KEYS = {"narrow": "(hash(i) >> 1)::BIGINT", "wide": "md5(i::VARCHAR)::UUID::VARCHAR"}
STATUS = "['open', 'paid', 'packed', 'shipped', 'returned']"
REMARK = "['leave at the door', 'gift', 'call on arrival', 'fragile', 'second floor', 'express']"


def source_rows(source: str, scale: float, key: list[str]) -> pa.Table:
    if source == "narrow":
        rows = synthetic(source, int(10_000_000 * scale), kinds(0)[:3])
    elif source == "wide":
        rows = synthetic(source, int(500_000 * scale), [c for group in range(8) for c in kinds(group)])
    else:
        rows = tpch(source, scale)
    return conform(rows, key)


def runways(path: Path, key: list[str]) -> pa.Table:
    query = "FROM read_csv(?, sample_size = -1, allow_quoted_nulls = false)"
    return conform(connect().execute(query, [str(path)]).to_arrow_table(), key)


def conform(rows: pa.Table, key: list[str]) -> pa.Table:
    """Gives the rows types that every contender has, and makes only the key NOT NULL."""
    fields = [
        pa.field(f.name, pa.string() if f.type == pa.string_view() else f.type, f.name not in key)
        for f in rows.schema
    ]
    return rows.cast(pa.schema(fields)).combine_chunks()


def kinds(group: int) -> list[str]:
    """Returns five columns as SQL. In odd groups a tenth of the values are NULL."""

    def random(salt: int, below: int) -> str:
        return f"(hash(hash(i) >> 1, hash({group * 8 + salt})) % {below})::BIGINT"

    columns = {
        "customer": random(0, 200_000),
        "amount": f"{random(1, 100_000)} / 100",
        "status": f"{STATUS}[1 + {random(2, 5)}]",
        "updated": f"make_timestamp(1700000000000000 + {random(3, 30_000_000_000_000)})",
        "note": f"{REMARK}[1 + {random(4, 6)}] || ' ref ' || hex({random(5, 1 << 24)})",
    }
    present = f"{random(6, 10)} > 0" if group % 2 else "true"
    return [f"CASE WHEN {present} THEN {sql} END AS {name}_{group}" for name, sql in columns.items()]


def synthetic(source: str, count: int, columns: list[str]) -> pa.Table:
    query = f"SELECT {RANDOM_KEYS[source]} AS id, {', '.join(columns)} FROM range({max(count, 100)}) t(i)"
    return connect().execute(query).to_arrow_table()


def tpch(table: str, scale: float) -> pa.Table:
    program = Path(sys.executable).with_name("tpchgen-cli")
    with tempfile.TemporaryDirectory() as directory:
        flags = [f"--scale-factor={max(scale, 0.001)}", f"--tables={table}", f"--output-dir={directory}"]
        subprocess.run([program, "parquet", "--quiet", *flags], check=True, stdout=sys.stderr)
        return pq.read_table(Path(directory, f"{table}.parquet"))


def changes(source: str, rows: pa.Table, key: list[str], shape: str, commits: int) -> pa.Table:
    """Returns commits of equal size, one after another, with no key twice in one.

    A commit has 1% as many rows as the table, or 100 if its shape is "small". Four in five have the key
    of a row of the table, and the rest a new one. All have the other columns of some other row.
    """
    size = SMALL_COMMIT_ROWS if shape == "small" else max(len(rows) // 100, 5)
    new = size // 5
    random = np.random.default_rng(1)
    old_keys = rows.select(key).combine_chunks()
    new_keys = fresh_keys(source, old_keys, new * commits)
    parts = []
    for commit in range(commits):
        replaced = old_keys.take(choose(random, len(rows), size - new, shape == "recent"))
        keys = pa.concat_tables([replaced, new_keys.slice(commit * new, new)])
        parts.append(keys.take(random.permutation(size)))
    keys = pa.concat_tables(parts)
    others = rows.take(random.integers(len(rows), size=len(keys)))
    columns = [(keys if name in key else others)[name] for name in rows.schema.names]
    return pa.Table.from_arrays(columns, schema=rows.schema).combine_chunks()


def choose(random: np.random.Generator, rows: int, count: int, recent: bool) -> np.ndarray:
    """Returns distinct row numbers. The age of a recent one is exponential, with a mean of 2% of the rows."""
    if not recent:
        return random.choice(rows, count, replace=False)
    ages = np.empty(0, np.int64)
    while len(ages) < count:
        drawn = random.exponential(max(rows / 50, count), count - len(ages)).astype(np.int64)
        ages = np.union1d(ages, drawn % rows)
    return rows - 1 - ages


def fresh_keys(source: str, keys: pa.Table, count: int) -> pa.Table:
    if source in RANDOM_KEYS:
        first, sql = 1 << 40, RANDOM_KEYS[source]
    else:
        first, sql = pc.max(keys[0]).as_py() + 1, "i"
    columns = [sql, *["1"] * (keys.num_columns - 1)]
    query = f"SELECT {', '.join(columns)} FROM range({first}, {first + count}) t(i)"
    return connect().execute(query).to_arrow_table().rename_columns(keys.schema.names).cast(keys.schema)
