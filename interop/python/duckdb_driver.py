"""Reads Iceberg tables with DuckDB. A request's arguments are the Go package's View."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files
from typing import Any

import duckdb

import lines
import values

View = dict[str, Any]


def quote(text: str, mark: str = "'") -> str:
    return mark + text.replace(mark, mark * 2) + mark


class Driver:
    """Keeps the extensions, which come as Python packages, in a directory of its own."""

    def __init__(self, directory: str) -> None:
        self.directory = directory
        self.database = self._connect()
        for name in ("avro", "httpfs", "iceberg"):
            package = files(f"duckdb_extension_{name}")
            path = package / "extensions" / f"v{duckdb.__version__}" / f"{name}.duckdb_extension"
            self.database.execute(f"INSTALL {quote(str(path))}; LOAD {name}")

    def read(self, view: View) -> object:
        with self._session(view) as session:
            source, conditions, literals = self._source(view), ["true"], []
            if "where" in view:
                schema = session.execute(f"FROM {source} LIMIT 0").to_arrow_table().schema
                for condition in view["where"]:
                    column, given = condition["column"], condition.get("values", [])
                    marks = f"({', '.join('?' * len(given))})" if given else ""
                    conditions.append(" ".join([quote(column, '"'), condition["op"], marks]))
                    literals += [values.literal(schema.field(column).type, v) for v in given]
            session.execute(f"FROM {source} WHERE {' AND '.join(conditions)}", literals)
            return values.to_result(session.to_arrow_table())

    def list_tables(self, view: View) -> object:
        with self._session(view) as session:
            session.execute("SHOW TABLES FROM tarn." + quote(view["name"], '"'))
            return [name for (name,) in session.fetchall()]

    def sql(self, statements: str) -> object:
        with self._connect() as database:
            return values.to_result(database.execute(statements).to_arrow_table())

    def _connect(self) -> duckdb.DuckDBPyConnection:
        return duckdb.connect(
            config={
                "extension_directory": self.directory,
                # An INSTALL of anything that is not there yet fails, and downloads nothing.
                "custom_extension_repository": self.directory,
                "autoinstall_known_extensions": False,
                "threads": 1,
            }
        )

    @contextmanager
    def _session(self, view: View) -> Iterator[duckdb.DuckDBPyConnection]:
        with self.database.cursor() as session:
            if s3 := view.get("s3"):
                session.execute(
                    "CREATE OR REPLACE SECRET (TYPE s3, URL_STYLE 'path', USE_SSL false, REGION 'us-east-1', "
                    f"ENDPOINT {quote(s3['endpoint'].removeprefix('http://'))}, "
                    f"KEY_ID {quote(s3['accessKey'])}, SECRET {quote(s3['secretKey'])})"
                )
            if "catalog" in view:
                proof = f"TOKEN {quote(view['token'])}" if "token" in view else "AUTHORIZATION_TYPE 'none'"
                session.execute("DETACH DATABASE IF EXISTS tarn")
                session.execute(
                    f"ATTACH '' AS tarn (TYPE iceberg, ENDPOINT {quote(view['catalog'])}, {proof})"
                )
            yield session

    @staticmethod
    def _source(view: View) -> str:
        version = quote(view["tag"]) if "tag" in view else view.get("snapshot")
        if "catalog" in view:
            name = ".".join(quote(part, '"') for part in view["name"].rsplit(".", 1))
            return f"tarn.{name}" + (f" AT (VERSION => {version})" if version else "")
        travel = f", snapshot_from_id = {version}" if version else ""
        return f"iceberg_scan({quote(view['location'])}{travel})"


def main() -> None:
    with tempfile.TemporaryDirectory() as directory:
        driver = Driver(directory)
        lines.serve({"read": driver.read, "list": driver.list_tables, "sql": driver.sql})


if __name__ == "__main__":
    main()
