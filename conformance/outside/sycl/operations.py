"""Check twenty dpnp operations against NumPy, and print each one's first and best times as JSON."""

import json
import sys
import time
from collections.abc import Callable
from typing import Any

import dpnp
import numpy

Operation = Callable[[Any, Any], Any]


class Inputs:
    def __init__(self, library: Any) -> None:
        random, count = numpy.random.default_rng(1), 1 << 21
        self.x, self.y = (library.asarray(random.random(count, dtype="f4")) for _ in range(2))
        self.table = library.asarray(random.random((1024, 1024)))
        self.numbers = library.asarray(random.integers(0, 1 << 20, 1 << 20, dtype="i4"))
        self.tall = library.asarray(random.integers(0, 9, (1 << 15, 32), dtype="i4"))


OPERATIONS: dict[str, Operation] = {
    "multiply and add": lambda _, a: a.x * a.y + a.x,
    "sin": lambda p, a: p.sin(a.x),
    "exp of doubles": lambda p, a: p.exp(a.table),
    "hypot": lambda p, a: p.hypot(a.x, a.y),
    "where": lambda p, a: p.where(a.x > a.y, a.x, a.y),
    "astype": lambda _, a: a.numbers.astype("f8"),
    "add the transpose": lambda _, a: a.table + a.table.T,
    "floor_divide": lambda _, a: a.numbers // 7,
    "sum": lambda _, a: a.table.sum(),
    "sum of columns": lambda _, a: a.table.sum(axis=0),
    "max of rows": lambda _, a: a.table.max(axis=1),
    "argmax": lambda p, a: p.argmax(a.x),
    "any": lambda p, a: p.any(a.x > 2),
    "cumsum": lambda p, a: p.cumsum(a.numbers),
    "cumsum of rows": lambda p, a: p.cumsum(a.table, axis=1),
    "sort": lambda p, a: p.sort(a.numbers),
    "argsort of rows": lambda p, a: p.argsort(a.table, axis=1, kind="stable"),
    "take": lambda _, a: a.x[a.numbers],
    "mask": lambda _, a: a.x[a.x > 0.5],
    "matmul of integers": lambda _, a: a.tall @ a.tall[:32],
}


def timed(operation: Operation, inputs: Inputs) -> tuple[float, Any]:
    start = time.perf_counter()
    result = operation(dpnp, inputs)
    result.sycl_queue.wait()
    return time.perf_counter() - start, result


def main() -> None:
    ours, theirs, times = Inputs(dpnp), Inputs(numpy), {}
    for name in sys.argv[1:] or OPERATIONS:
        operation = OPERATIONS[name]
        first, result = timed(operation, ours)
        later, end = [first], time.perf_counter() + 0.5
        while len(later) < 4 or time.perf_counter() < end:
            seconds, result = timed(operation, ours)
            later.append(seconds)
        numpy.testing.assert_allclose(dpnp.asnumpy(result), operation(numpy, theirs), rtol=1e-5, err_msg=name)
        times[name] = first, min(later)
    print(json.dumps(times))


if __name__ == "__main__":
    main()
