"""Runs pylance operations: each line of stdin is a JSON request, answered by a line on stdout."""

import json
import sys
import traceback
from typing import Any

import lance
import pyarrow as pa
from lance.namespace import DirectoryNamespace
from lance_namespace import CreateNamespaceRequest, DescribeTableRequest, ListTablesRequest

LINEAGE = {
    "_rowid": "_row_id",
    "_row_created_at_version": "_row_created_at_version",
    "_row_last_updated_at_version": "_row_last_updated_at_version",
}


def with_lineage(dataset: lance.LanceDataset) -> pa.Table:
    """Returns all rows, with ids and versions under Tarn's names and types."""
    rows = dataset.to_table(columns=[*dataset.schema.names, *LINEAGE])
    for theirs, ours in LINEAGE.items():
        rows = rows.drop_columns(theirs).append_column(ours, rows[theirs].cast(pa.int64()))
    return rows


def comparable(kind: pa.DataType) -> pa.DataType:
    """Lance does not record whether a vector's elements may be NULL."""
    if pa.types.is_fixed_size_list(kind):
        return pa.list_(kind.value_type, kind.list_size)
    if pa.types.is_list(kind):
        return pa.list_(kind.value_field.with_type(comparable(kind.value_type)))
    if pa.types.is_struct(kind):
        return pa.struct([field.with_type(comparable(field.type)) for field in kind])
    return kind


def require_same(what: str, got: pa.Table, want: pa.Table) -> None:
    got.validate(full=True)
    if got.column_names != want.column_names or len(got) != len(want):
        raise ValueError(f"{what}: {len(got)} of {got.column_names}, want {len(want)} of {want.column_names}")
    for name in want.column_names:
        if not got[name].equals(want[name].cast(comparable(want[name].type))):
            raise ValueError(f"{what}: column {name} is {got[name]}, want {want[name]}")


def check(path: str, rows: str, lineage: bool) -> dict[str, object]:
    """Reads a dataset in every way, and compares it with an Arrow file that has a distinct `id`."""
    dataset = lance.dataset(path)
    dataset.validate()
    want = pa.ipc.open_file(rows).read_all().sort_by("id")
    got = with_lineage(dataset) if lineage else dataset.to_table()
    require_same("scan", got.sort_by("id"), want)
    names = dataset.schema.names
    for name in names:
        if dataset.schema.field(name).nullable != want.schema.field(name).nullable:
            raise ValueError(f"column {name} is {dataset.schema.field(name)}")
    if dataset.count_rows() != len(want):
        raise ValueError(f"counted {dataset.count_rows()} rows")
    if len(want):
        some = [len(want) - 1, *range(0, len(want), len(want) // 200 + 1)]
        require_same("take", dataset.take(some), got.take(some).select(names))
        if lineage:
            taken = dataset._take_rows(want["_row_id"].take(some).to_pylist())
            require_same("take by row id", taken, want.take(some).select(names))
        middle = want.slice(len(want) // 3, 77).select(names)
        found = dataset.to_table(filter=f"id BETWEEN {middle['id'][0]} AND {middle['id'][-1]}")
        require_same("filter", found.sort_by("id"), middle)
    return {
        "version": dataset.version,
        "format": dataset.data_storage_version,
        "stable": dataset.has_stable_row_ids,
        "fragments": len(dataset.get_fragments()),
    }


def append_self(path: str) -> int:
    """Appends a dataset's rows to it, compacts it, and returns the number of rows."""
    rows = lance.dataset(path).to_table()
    dataset = lance.write_dataset(rows, path, mode="append")
    dataset.optimize.compact_files()
    dataset.validate()
    require_same("append", dataset.to_table(), pa.concat_tables([rows, rows]))
    return int(dataset.count_rows())


def changes(path: str, begin: int, end: int) -> dict[str, list[int]]:
    delta = lance.dataset(path).delta(begin_version=begin, end_version=end)
    return {
        "inserted": sorted(delta.get_inserted_rows().read_all()["id"].to_pylist()),
        "updated": sorted(delta.get_updated_rows().read_all()["id"].to_pylist()),
    }


def apply(dataset: lance.LanceDataset, step: dict[str, Any]) -> None:
    columns = step.get("columns", {})
    schema = pa.schema([pa.field(name, pa.int64()) for name in sorted(columns, key=lambda c: (c != "id", c))])
    rows = pa.table(columns, schema)
    match step["op"]:
        case "append":
            dataset.insert(rows)
        case "merge":
            dataset.merge_insert("id").when_matched_update_all().execute(rows)
        case "upsert":
            dataset.merge_insert("id").when_matched_update_all().when_not_matched_insert_all().execute(rows)
        case "backfill":
            dataset.merge(rows, "id")
        case "update":
            dataset.update({step["column"]: str(step["value"])}, step["where"])
        case "delete":
            dataset.delete(step["where"])
        case "compact":
            dataset.optimize.compact_files(materialize_deletions_threshold=0.0)
        case other:
            raise ValueError(f"no operation {other}")


def script(path: str, steps: list[dict[str, Any]], create: list[str] | None = None) -> list[object]:
    """Applies the steps to a dataset of integers, and returns its version and rows after each."""
    if create:
        empty = pa.schema([pa.field(name, pa.int64()) for name in create]).empty_table()
        lance.write_dataset(empty, path, enable_stable_row_ids=True)
    states: list[object] = []
    for step in steps:
        apply(lance.dataset(path), step)
        dataset = lance.dataset(path)
        dataset.validate()
        states.append({"version": dataset.version, "rows": with_lineage(dataset).to_pylist()})
    return states


def make_catalog(path: str, metadata: list[dict[str, str]]) -> None:
    """Makes a directory catalog, and commits each change of its table metadata."""
    DirectoryNamespace(root=path).create_namespace(CreateNamespaceRequest(id=["other"]))
    for change in metadata:
        lance.dataset(f"{path}/__manifest").update_metadata(dict(change))


def count_tables(path: str) -> dict[str, int]:
    """Returns the number of rows of each table in a catalog's root."""
    catalog = DirectoryNamespace(root=path)
    return {
        name: lance.dataset(catalog.describe_table(DescribeTableRequest(id=[name])).location).count_rows()
        for name in catalog.list_tables(ListTablesRequest(id=[])).tables
    }


def answer(request: dict[str, Any]) -> dict[str, object]:
    try:
        return {"result": globals()[request.pop("op")](**request)}
    except Exception:
        return {"error": traceback.format_exc()}


if __name__ == "__main__":
    for line in sys.stdin:
        print(json.dumps(answer(json.loads(line))), flush=True)
