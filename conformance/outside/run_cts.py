"""Run suites of a built Khronos CTS, and print the table of docs/conformance.md."""

import argparse
import json
import re
import subprocess
import sys
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from driver import only_driver


@dataclass
class Suite:
    program: str
    mode: str = "full"
    arguments: str = ""
    variables: dict[str, str] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return str(Path(self.program).parent)


def plain(*names: str) -> list[Suite]:
    return [Suite(f"{name}/test_{name}") for name in names]


def at_two_levels(program: str, mode: str, arguments: str) -> list[Suite]:
    return [Suite(program, mode, arguments), Suite(program, f"{mode}, SSE2", arguments, {"DAVIT_ISA": "sse2"})]


QUICK_DIMENSIONS = [f"quick_{n}d_{local}_local" for n in (1, 2, 3) for local in ("explicit", "implicit")]
SUITES = [
    *plain("basic", "commonfns", "geometrics", "relationals", "vectors", "atomics", "printf", "contractions"),
    Suite("integer_ops/test_integer_ops", "wimpy", "-w"),
    Suite("select/test_select", "wimpy", "-w"),
    Suite("half/test_half", "wimpy, factor 4096", "-w -[4096]"),
    *at_two_levels("conversions/test_conversions", "wimpy, factor 4096", "-w -m -[4096]"),
    *at_two_levels("math_brute_force/test_bruteforce", "wimpy, factor 512", "-w -[512]"),
    Suite("images/clGetInfo/test_cl_get_info", "small images", "small_images"),
    Suite("images/clCopyImage/test_cl_copy_images", "small images", "small_images"),
    Suite("images/clFillImage/test_cl_fill_images", "small images", "small_images"),
    Suite("images/clReadWriteImage/test_cl_read_write_images", "small images", "small_images"),
    Suite("images/kernel_image_methods/test_kernel_image_methods"),
    Suite("images/kernel_read_write/test_image_streams"),
    Suite("images/samplerlessReads/test_samplerless_reads"),
    *plain("computeinfo", "api", "compiler", "buffers", "events", "profiling", "mem_host_flags", "device_partition"),
    Suite("multiple_device_context/test_multiples"),
    Suite("thread_dimensions/test_thread_dimensions", "quick", " ".join(QUICK_DIMENSIONS)),
    *plain("generic_address_space", "workgroups", "device_timer", "subgroups"),
    # This one takes its first argument for its own name, and runs nothing unless there is a second.
    Suite("non_uniform_work_group/test_non_uniform_work_group", arguments="all all"),
    Suite("SVM/test_svm"),
    Suite(
        "c11_atomics/test_c11_atomics",
        "100 iterations, 128 work-items",
        "-internalIterations 100 -maxDeviceThreads 128",
    ),
    *plain("spirv_new", "pipes", "device_execution"),
    Suite("extensions/cl_khr_kernel_clock/test_cl_khr_kernel_clock"),
    Suite("extensions/cl_khr_command_buffer/test_cl_khr_command_buffer"),
    Suite("extensions/cl_khr_command_buffer/cl_khr_command_buffer_mutable_dispatch/test_cl_khr_mutable_dispatch"),
    *(Suite("allocations/test_allocations", mode, mode) for mode in ("single", "multiple")),
]


def run(suite: Suite, tests: Path, library: Path, log: Path) -> dict[str, str]:
    """Give each test's result. A suite that passes none, or fails with no test to blame, has one more failure."""
    program = (tests / suite.program).resolve()
    with only_driver(library) as (folder, environment), log.open("w") as output:
        report = folder / "results.json"
        environment |= suite.variables | {"CL_CONFORMANCE_RESULTS_FILENAME": str(report)}
        command = [str(program), *suite.arguments.split()]
        status = subprocess.call(command, cwd=program.parent, env=environment, stdout=output, stderr=output)
        results: dict[str, str] = json.loads(report.read_text())["results"] if report.exists() else {}
    if "pass" not in results.values() or (status and "fail" not in results.values()):
        results[f"(exit status {status})"] = "fail"
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", type=Path, help="the driver's shared library")
    parser.add_argument("cts", type=Path, help="the CTS's build folder, which holds test_conformance")
    parser.add_argument("suites", nargs="*", help="the suites to run, such as basic or images; by default, all")
    parser.add_argument("--logs", type=Path, default=Path("target/cts"), help="where to keep each suite's output")
    options = parser.parse_args()
    if unknown := [name for name in options.suites if not any(s.program.startswith(f"{name}/") for s in SUITES)]:
        parser.error(f"there is no suite called {unknown[0]}")
    prefixes = tuple(f"{name}/" for name in options.suites) or ("",)
    options.logs.mkdir(parents=True, exist_ok=True)

    print("| Suite | Mode | Passed | Failed | Skipped |\n|---|---|---:|---:|---:|")
    failures = []
    for suite in (suite for suite in SUITES if suite.program.startswith(prefixes)):
        log = options.logs / (re.sub(r"\W+", "-", f"{suite.name} {suite.mode}") + ".log")
        results = run(suite, options.cts / "test_conformance", options.library, log)
        counts = Counter(results.values())
        print(f"| {suite.name} | {suite.mode} | {counts['pass']} | {counts['fail']} | {counts['skip']} |", flush=True)
        failures += [f"{test} failed: see {log}" for test, result in results.items() if result == "fail"]
    sys.exit("\n".join(failures) or 0)


if __name__ == "__main__":
    main()
