"""Writes the rows of java-pages.parquet again with pyarrow, in both versions of pages."""

import pyarrow.parquet as pq

table = pq.read_table("java-pages.parquet")
for version in (1, 2):
    pq.write_table(
        table,
        f"pyarrow-pages-v{version}.parquet",
        data_page_version=f"{version}.0",
        data_page_size=1,
        write_batch_size=100,
        write_page_index=True,
        compression="zstd",
        store_schema=False,
    )
