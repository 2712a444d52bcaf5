"""Answers one JSON request a line with one JSON reply a line, until its input ends."""

import json
import sys
import traceback
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
from pypaimon import CatalogFactory, Schema
from pypaimon.catalog.catalog import Catalog
from pypaimon.common.predicate import Predicate
from pypaimon.common.predicate_builder import PredicateBuilder
from pypaimon.read.read_builder import ReadBuilder
from pypaimon.schema.data_types import DataField, DataTypeParser, PyarrowFieldParser
from pypaimon.schema.schema_change import SchemaChange
from pypaimon.table.file_store_table import FileStoreTable

import values

CONDITIONS = {
    "=": PredicateBuilder.equal,
    "<>": PredicateBuilder.not_equal,
    "<": PredicateBuilder.less_than,
    "<=": PredicateBuilder.less_or_equal,
    ">": PredicateBuilder.greater_than,
    ">=": PredicateBuilder.greater_or_equal,
    "IN": lambda builder, column, *literals: builder.is_in(column, list(literals)),
    "IS NULL": PredicateBuilder.is_null,
    "IS NOT NULL": PredicateBuilder.is_not_null,
}

CHANGES: dict[str, Callable[[dict[str, Any]], SchemaChange]] = {
    "add-column": lambda c: SchemaChange.add_column(c["name"], DataTypeParser.parse_data_type(c["type"])),
    "drop-column": lambda c: SchemaChange.drop_column(c["name"]),
    "rename-column": lambda c: SchemaChange.rename_column(c["name"], c["to"]),
    "set": lambda c: SchemaChange.set_option(c["name"], c["to"]),
}


def predicate(table: FileStoreTable, condition: dict[str, Any]) -> Predicate:
    column = condition["column"]
    kind = PyarrowFieldParser.from_paimon_type(table.field_dict[column].type)
    literals = [pa.scalar(values.decode(kind, v), kind).as_py() for v in condition.get("values", [])]
    return CONDITIONS[condition["op"]](PredicateBuilder(table.fields), column, *literals)


@dataclass
class Operations:
    """What a request can ask of one table: each public method is an operation."""

    catalog: Catalog
    name: str
    args: Any

    def create(self) -> None:
        schema = Schema(
            fields=[DataField.from_dict(f) for f in self.args["fields"]],
            partition_keys=self.args.get("partitionBy"),
            primary_keys=self.args.get("key"),
            options=self.args.get("options"),
        )
        self.catalog.create_database(self._database(), True)
        self.catalog.create_table(self.name, schema, False)

    def write(self) -> None:
        if any(self.args.get("kinds", [])):
            raise NotImplementedError("pypaimon's Arrow writer takes no row kinds")
        table = self._table()
        builder = table.new_batch_write_builder()
        if self.args.get("overwrite"):
            builder = builder.overwrite()
        schema = PyarrowFieldParser.from_paimon_schema(table.fields)
        with closing(builder.new_write()) as write, closing(builder.new_commit()) as commit:
            write.write_arrow(values.to_table(schema, self.args.get("rows", [])))
            commit.commit(write.prepare_commit())

    def alter(self) -> None:
        self.catalog.alter_table(self.name, [CHANGES[c["op"]](c) for c in self.args], False)

    def read(self) -> object:
        builder = self._read_builder()
        return values.to_rows(builder.new_read().to_arrow(builder.new_scan().plan().splits()))

    def plan(self) -> object:
        return [
            {
                "bucket": split.bucket,
                "files": [{"path": f.file_path, "level": f.level, "rows": f.row_count} for f in split.files],
            }
            for split in self._read_builder().new_scan().plan().splits()
        ]

    def list(self) -> object:
        return self.catalog.list_tables(self._database())

    def _database(self) -> str:
        return self.name.partition(".")[0]

    def _table(self) -> FileStoreTable:
        return self.catalog.get_table(self.name)

    def _read_builder(self) -> ReadBuilder:
        table = self._table()
        if "snapshot" in self.args:
            table = table.copy({"scan.snapshot-id": str(self.args["snapshot"])})
        builder = table.new_read_builder()
        if "columns" in self.args:
            builder = builder.with_projection(self.args["columns"])
        if "where" in self.args:
            conditions = [predicate(table, c) for c in self.args["where"]]
            builder = builder.with_filter(PredicateBuilder.and_predicates(conditions))
        return builder


def answer(request: dict[str, Any]) -> dict[str, object]:
    try:
        catalog = CatalogFactory.create({"warehouse": request["warehouse"]})
        return {"result": getattr(Operations(catalog, request["table"], request["args"]), request["op"])()}
    except Exception as error:
        return {"error": f"{error!r}\n{traceback.format_exc()}"}


def main() -> None:
    out, sys.stdout = sys.stdout, sys.stderr
    for line in sys.stdin.buffer:
        print(json.dumps(answer(json.loads(line))), file=out, flush=True)


if __name__ == "__main__":
    main()
