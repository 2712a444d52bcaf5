"""What a Python contender does. The package bench/worker documents the requests."""

from abc import ABC, abstractmethod

import pyarrow as pa
import pyarrow.compute as pc
from protocol import BATCH_ROWS, Request

TABLE = "bench.rows"


class Engine(ABC):
    """A contender's hold on one table, for one step."""

    def __init__(self, request: Request) -> None:
        self.directory: str = request["dir"]
        self.key: list[str] = request["key"] or []

    def create(self, schema: pa.Schema) -> None:
        """Makes an empty table in the directory, which exists."""
        raise NotImplementedError

    @abstractmethod
    def open(self, rows: pa.Table | None) -> None:
        """Runs before the clock starts, with the rows that are to be written."""

    @abstractmethod
    def write(self, commits: list[pa.Table]) -> None: ...

    @abstractmethod
    def scan(self) -> pa.Table: ...

    def load_csv(self, path: str) -> None:
        raise NotImplementedError


def repetitive_columns(rows: pa.Table) -> list[str]:
    """Returns the columns for which a dictionary pays."""
    sample = rows[:BATCH_ROWS]
    return [name for name in rows.schema.names if pc.count_distinct(sample[name]).as_py() < len(sample) / 10]
