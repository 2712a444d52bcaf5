"""What a Python contender does. The package bench/worker documents the requests."""

from abc import ABC, abstractmethod

import pyarrow as pa
from protocol import Request

TABLE = "bench.rows"


class Engine(ABC):
    """A contender's hold on one table, for one step."""

    def __init__(self, request: Request) -> None:
        self.directory: str = request["dir"]
        self.key: list[str] = request["key"] or []

    @abstractmethod
    def create(self, schema: pa.Schema) -> None: ...

    @abstractmethod
    def open(self, rows: pa.Table | None) -> None:
        """Runs before the clock starts, with the rows that are to be written."""

    @abstractmethod
    def write(self, commits: list[pa.Table]) -> None: ...

    @abstractmethod
    def scan(self) -> pa.Table: ...

    def load_csv(self, path: str) -> None:
        raise NotImplementedError
