"""Reads Iceberg tables with PyIceberg. A request's arguments are the Go package's View."""

import os
from typing import Any

from pyiceberg import expressions
from pyiceberg.catalog.rest import RestCatalog
from pyiceberg.io.pyarrow import schema_to_pyarrow
from pyiceberg.table import StaticTable, Table

import lines
import values

View = dict[str, Any]

CONDITIONS = {
    "=": expressions.EqualTo,
    "<>": expressions.NotEqualTo,
    "<": expressions.LessThan,
    "<=": expressions.LessThanOrEqual,
    ">": expressions.GreaterThan,
    ">=": expressions.GreaterThanOrEqual,
    "IN": lambda column, *literals: expressions.In(column, literals),
    "IS NULL": expressions.IsNull,
    "IS NOT NULL": expressions.NotNull,
}


def properties(view: View) -> dict[str, str]:
    found = {"token": view["token"]} if "token" in view else {}
    if s3 := view.get("s3"):
        found |= {
            "s3.endpoint": s3["endpoint"],
            "s3.access-key-id": s3["accessKey"],
            "s3.secret-access-key": s3["secretKey"],
            "s3.region": "us-east-1",
        }
    return found


def catalog(view: View) -> RestCatalog:
    return RestCatalog("tarn", uri=view["catalog"], **properties(view))


def load(view: View) -> Table:
    if "catalog" in view:
        return catalog(view).load_table(view["name"])
    return StaticTable.from_metadata(view["location"], properties(view))


def read(view: View) -> object:
    scan = load(view).scan(snapshot_id=view.get("snapshot"))
    if "tag" in view:
        scan = scan.use_ref(view["tag"])
    for condition in view.get("where", []):
        kind = schema_to_pyarrow(scan.projection().find_type(condition["column"]))
        literals = [values.literal(kind, v) for v in condition.get("values", [])]
        scan = scan.filter(CONDITIONS[condition["op"]](condition["column"], *literals))
    return values.to_result(scan.to_arrow())


def list_tables(view: View) -> object:
    return [identifier[-1] for identifier in catalog(view).list_tables(view["name"])]


if __name__ == "__main__":
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"  # the keys and the region come with the request
    lines.serve({"read": read, "list": list_tables})
