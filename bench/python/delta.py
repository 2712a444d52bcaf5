"""Delta Lake through delta-rs. A merge rewrites the files that it touches, so nothing is left to compact."""

import pyarrow as pa
from deltalake import ColumnProperties, DeltaTable, WriterProperties, write_deltalake
from engine import Engine, repetitive_columns

# Small enough for a skewed merge to leave most files alone, and for every core to have one.
FILE_BYTES = 16 << 20


class Delta(Engine):
    def create(self, schema: pa.Schema) -> None:
        DeltaTable.create(self.directory, schema, configuration={"delta.targetFileSize": str(FILE_BYTES)})

    def open(self, rows: pa.Table | None) -> None:
        self.table = DeltaTable(self.directory)
        if rows is not None:
            repetitive = repetitive_columns(rows)
            columns = {n: ColumnProperties(dictionary_enabled=n in repetitive) for n in rows.schema.names}
            self.parquet = WriterProperties(
                compression="ZSTD", compression_level=1, column_properties=columns
            )

    def write(self, commits: list[pa.Table]) -> None:
        same_key = " AND ".join(f"old.{name} = new.{name}" for name in self.key)
        for rows in commits:
            if self.key and self.table.version() > 0:
                merge = self.table.merge(
                    rows, same_key, "new", "old", writer_properties=self.parquet, streamed_exec=False
                )
                merge.when_matched_update_all().when_not_matched_insert_all().execute()
            else:
                write_deltalake(self.table, rows, mode="append", writer_properties=self.parquet)

    def scan(self) -> pa.Table:
        return self.table.to_pyarrow_table()
