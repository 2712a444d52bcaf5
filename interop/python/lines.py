"""The loop of the Iceberg readers' drivers: one JSON reply a line for each JSON request."""

import json
import sys
from collections.abc import Callable
from typing import Any


def serve(operations: dict[str, Callable[[Any], object]]) -> None:
    out, sys.stdout = sys.stdout, sys.stderr
    for line in sys.stdin.buffer:
        request = json.loads(line)
        try:
            reply = {"result": operations[request["op"]](request["args"])}
        except Exception as error:
            reply = {"error": repr(error)}
        print(json.dumps(reply), file=out, flush=True)
