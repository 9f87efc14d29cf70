"""Run one suite on the only visible OpenCL driver, check every result, and print one JSON line a workload."""

import json
import os
import runpy
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
import pyopencl as cl
from workload import SUITE, Case, Image

RUNS = int(os.environ.get("YARDSTICK_RUNS", "5"))
# If set, it has options for Clang, and each kernel goes to the driver as SPIR-V.
SPIRV = os.environ.get("YARDSTICK_SPIRV")
# The translator refuses the intrinsics that Clang's own vectorisers make.
CLANG = "-c -x cl -target spir64 -emit-llvm -Xclang -no-opaque-pointers -fno-vectorize -fno-slp-vectorize -w"
TRANSLATOR = "llvm-spirv-15 --spirv-max-version=1.4 --spirv-ext=-all,+SPV_KHR_no_integer_wrap_decoration"


def to_spirv(source: str, options: str) -> bytes:
    code = source.encode()
    for tool in (f"clang-15 {options} {CLANG}", TRANSLATOR):
        code = subprocess.run([*tool.split(), "-", "-o", "-"], input=code, stdout=subprocess.PIPE, check=True).stdout
    return code


def to_device(context: cl.Context, arg: Any) -> Any:
    flags = cl.mem_flags.COPY_HOST_PTR
    if isinstance(arg, Image):
        form = cl.ImageFormat(cl.channel_order.RGBA, cl.channel_type.FLOAT)
        shape = arg.pixels.shape[1::-1]
        return cl.create_image(context, flags | cl.mem_flags.READ_ONLY, form, shape, hostbuf=arg.pixels)
    return cl.Buffer(context, flags, hostbuf=arg) if isinstance(arg, np.ndarray) else arg


def measure(queue: cl.CommandQueue, case: Case, reference: Path) -> dict[str, object]:
    args = [to_device(queue.context, arg) for arg in case.args]

    def launch() -> float:
        started = time.perf_counter()
        cl.enqueue_nd_range_kernel(queue, kernel, case.global_size, case.local_size).wait()
        return time.perf_counter() - started

    code = to_spirv(case.source, f"{SPIRV} {case.options}") if SPIRV else case.source
    started = time.perf_counter()
    kernel = cl.Kernel(cl.Program(queue.context, code).build(case.options), "k")
    kernel.set_args(*args)
    launch()
    first = time.perf_counter() - started

    got = np.empty_like(case.args[-1])
    cl.enqueue_copy(queue, got, args[-1])
    if not reference.exists():
        np.save(reference, np.asarray(case.expected(), np.float64).ravel())
    expected = np.load(reference)
    close = abs(got.ravel() - expected) <= case.tolerance * abs(expected).max()
    if 1 - close.mean() > case.outliers:
        return {"error": f"{(~close).sum()} of {close.size} values are wrong"}
    return {"first": first, "run": min(launch() for _ in range(RUNS))}


def main() -> None:
    suite, references, *names = sys.argv[1:]
    runpy.run_path(suite)
    context = cl.Context(cl.get_platforms()[0].get_devices())  # held: Intel's queue does not keep it alive
    queue = cl.CommandQueue(context)
    for name in names:
        try:
            result = measure(queue, SUITE[name](), Path(references, f"{name}.npy"))
        except (cl.Error, subprocess.CalledProcessError) as error:
            result = {"error": str(error).splitlines()[0]}
        print(json.dumps({"name": name, **result}), flush=True)


if __name__ == "__main__":
    main()
