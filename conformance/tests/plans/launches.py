"""Prints the launch of each of the yardstick's kernels: six fields, each followed by a NUL."""

import importlib
import sys
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[2] / "benchmarks" / "yardstick"))
workload = importlib.import_module("workload")


def describe(argument: object) -> str:
    if isinstance(argument, np.ndarray):
        return f"buffer:{argument.nbytes}"
    if isinstance(argument, np.generic):
        return "bytes:" + ",".join(map(str, argument.tobytes()))
    assert isinstance(argument, workload.Image)
    height, width, _ = argument.pixels.shape
    return f"image:{width},{height}"


for suite in ("suite", "second_suite", "third_suite", "rows_suite"):
    importlib.import_module(suite)
for name, make in workload.SUITE.items():
    case = make()
    sizes = (",".join(map(str, size or ())) for size in (case.global_size, case.local_size))
    print(name, case.options, case.source, *sizes, " ".join(map(describe, case.args)), sep="\0", end="\0")
