"""Times pypaimon's plan of a whole table: plan.py pypaimon|pypaimon-rust WAREHOUSE TABLE WARM-UP-TABLE."""

import gc
import json
import sys
import time
from typing import Any, NoReturn

from pypaimon import CatalogFactory


def refuse_fallback() -> NoReturn:
    raise RuntimeError("pypaimon fell back from its Rust planner, which was the one to be timed")


def plan(warehouse: str, name: str, native: bool) -> list[Any]:
    table = CatalogFactory.create({"warehouse": warehouse}).get_table(name)
    table = table.copy({"scan.native-plan.enabled": str(native).lower()})
    scan = table.new_read_builder().new_scan()
    if native:
        scan.file_scanner.scan = refuse_fallback
    return list(scan.plan().splits())


def main() -> None:
    out, sys.stdout = sys.stdout, sys.stderr
    engine, warehouse, table, warm_up_table = sys.argv[1:]
    native = engine == "pypaimon-rust"
    plan(warehouse, warm_up_table, native)
    # A plan keeps nearly all that it allocates, so collecting would only slow it.
    gc.disable()
    started = time.perf_counter()
    splits = plan(warehouse, table, native)
    seconds = time.perf_counter() - started
    json.dump({"seconds": [seconds], "files": sum(len(split.files) for split in splits)}, out)


if __name__ == "__main__":
    main()
