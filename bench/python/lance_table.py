"""Lance through pylance. The key has no index, since one slows upserts of this size."""

import lance
import pyarrow as pa
from engine import Engine
from protocol import BATCH_ROWS

ZSTD = {"lance-encoding:compression": "zstd", "lance-encoding:compression-level": "1"}


class Lance(Engine):
    def create(self, schema: pa.Schema) -> None:
        compressed = pa.schema([field.with_metadata(ZSTD) for field in schema])
        lance.write_dataset(compressed.empty_table(), self.directory)

    def open(self, rows: pa.Table | None) -> None:
        self.dataset = lance.dataset(self.directory)

    def write(self, commits: list[pa.Table]) -> None:
        if not self.key or self.dataset.version == 1:
            for rows in commits:
                self.dataset.insert(rows)
            return
        for rows in commits:
            merge = self.dataset.merge_insert(self.key)
            merge.when_matched_update_all().when_not_matched_insert_all().execute(rows)
        self.dataset.optimize.compact_files()

    def scan(self) -> pa.Table:
        return self.dataset.to_table(batch_size=BATCH_ROWS, scan_in_order=False)
