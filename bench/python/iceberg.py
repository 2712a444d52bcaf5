"""PyIceberg, with its catalog in SQLite."""

import pyarrow as pa
from engine import TABLE, Engine
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.expressions import In

PROPERTIES = {
    "write.parquet.compression-codec": "zstd",
    "write.parquet.compression-level": "1",
    # In memory. Files are written side by side, so this gives every core one.
    "write.target-file-size-bytes": str(32 << 20),
}


class PyIceberg(Engine):
    def create(self, schema: pa.Schema) -> None:
        catalog = self._catalog()
        catalog.create_namespace(TABLE.partition(".")[0])
        catalog.create_table(TABLE, schema, properties=PROPERTIES)

    def open(self, rows: pa.Table | None) -> None:
        self.table = self._catalog().load_table(TABLE)

    def write(self, commits: list[pa.Table]) -> None:
        for rows in commits:
            if self.key and self.table.current_snapshot():
                # Table.upsert does the same, after comparing each row with its old self in Python.
                (key,) = self.key
                self.table.overwrite(rows, In(key, rows[key].to_pylist()))
            else:
                self.table.append(rows)

    def scan(self) -> pa.Table:
        return self.table.scan().to_arrow()

    def _catalog(self) -> SqlCatalog:
        return SqlCatalog("bench", uri=f"sqlite:///{self.directory}/catalog.db", warehouse=self.directory)
