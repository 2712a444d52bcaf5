"""pypaimon, on its own code and on its Rust core. Tarn creates the tables."""

from contextlib import closing

import pyarrow as pa
from engine import TABLE, Engine
from protocol import BATCH_ROWS, CORES
from pypaimon import CatalogFactory


class Pypaimon(Engine):
    native = False

    def open(self, rows: pa.Table | None) -> None:
        options = {
            "read.batch-size": str(BATCH_ROWS),
            "read.parallelism": str(CORES),
            "source.split.target-size": "16 mb",
            "write-buffer-size": "2 gb",
        }
        for part in ("scan.native-plan", "read.native", "write.native", "commit.native"):
            options[f"{part}.enabled"] = str(self.native).lower()
        self.table = CatalogFactory.create({"warehouse": self.directory}).get_table(TABLE).copy(options)

    def write(self, commits: list[pa.Table]) -> None:
        builder = self.table.new_stream_write_builder()
        with closing(builder.new_write()) as write, closing(builder.new_commit()) as commit:
            if self.native != (type(write).__name__ == "NativeTableWrite"):
                raise RuntimeError(f"pypaimon chose {type(write).__name__}, not the writer to be timed")
            for number, rows in enumerate(commits):
                write.write_arrow(rows)
                commit.commit(write.prepare_commit(number), number)

    def scan(self) -> pa.Table:
        builder = self.table.new_read_builder()
        read = builder.new_read()
        if self.native:
            read._native_fallback = refuse_fallback
        return read.to_arrow(builder.new_scan().plan().splits())


class PypaimonRust(Pypaimon):
    native = True


def refuse_fallback(reason: str, *args: object, **keywords: object) -> None:
    raise RuntimeError(f"pypaimon would read without its Rust core: {reason}")
