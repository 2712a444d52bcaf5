"""Parquet files with no table format, which set the limit for the rest."""

from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pyarrow.parquet as pq
from engine import Engine, repetitive_columns
from protocol import BATCH_ROWS, CORES, connect


class Bare(Engine):
    def create(self, schema: pa.Schema) -> None:
        """The empty directory is the table."""


class Pyarrow(Bare):
    def open(self, rows: pa.Table | None) -> None:
        if rows is not None:
            self.repetitive = repetitive_columns(rows)

    def write(self, commits: list[pa.Table]) -> None:
        (rows,) = commits

        def write_part(i: int) -> None:
            pq.write_table(
                rows[len(rows) * i // CORES : len(rows) * (i + 1) // CORES],
                f"{self.directory}/{i}.parquet",
                compression="zstd",
                compression_level=1,
                use_dictionary=self.repetitive,
                store_decimal_as_integer=True,
            )

        with ThreadPoolExecutor(CORES) as pool:
            list(pool.map(write_part, range(CORES)))

    def scan(self) -> pa.Table:
        return pq.read_table(self.directory)


class DuckDB(Bare):
    def open(self, rows: pa.Table | None) -> None:
        self.db = connect()
        self.db.execute("SET preserve_insertion_order = false")

    def write(self, commits: list[pa.Table]) -> None:
        (rows,) = commits
        self.db.register("input", rows)
        self._copy("input")

    def load_csv(self, path: str) -> None:
        self._copy(f"read_csv({quote(path)}, allow_quoted_nulls = false)")

    def scan(self) -> pa.Table:
        files = quote(f"{self.directory}/*.parquet")
        return self.db.sql(f"FROM read_parquet({files})").to_arrow_table(BATCH_ROWS)

    def _copy(self, source: str) -> None:
        options = "FORMAT parquet, COMPRESSION zstd, COMPRESSION_LEVEL 1, PER_THREAD_OUTPUT"
        self.db.execute(f"COPY (FROM {source}) TO {quote(self.directory)} ({options})")


def quote(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"
