"""Compare a driver with Intel's runtime: on the speed of dpnp's operations, or on dpnp's and dpctl's own tests."""

import argparse
import json
import subprocess
import sys
from pathlib import Path
from statistics import geometric_mean
from xml.etree import ElementTree

from driver import only_driver

INTEL = Path(sys.prefix, "lib/libintelocl.so")
Times = dict[str, list[float]]


def measure(library: Path) -> Times:
    with only_driver(library) as (_, environment):
        command = [sys.executable, str(Path(__file__).with_name("operations.py"))]
        times: Times = json.loads(subprocess.check_output(command, env=environment))
    return times


def compare_speed(library: Path, rounds: int) -> None:
    runs = [[measure(driver) for driver in (library, INTEL)] for _ in range(rounds)]
    print("| Operation | Milliseconds | Intel ÷ ours | First call | Intel ÷ ours |\n|---|---:|---:|---:|---:|")
    ratios = []
    for name in runs[0][0]:
        (first, best), theirs = ([min(run[side][name][i] for run in runs) for i in (0, 1)] for side in (0, 1))
        ratios.append((theirs[1] / best, theirs[0] / first))
        print(f"| {name} | {best * 1e3:.2f} | {ratios[-1][0]:.2f} | {first * 1e3:.0f} | {ratios[-1][1]:.1f} |")
    means = [geometric_mean(column) for column in zip(*ratios, strict=True)]
    print(f"| **Geometric mean** | | {means[0]:.2f} | | {means[1]:.1f} |")


def outcomes(library: Path, module: str, only: list[str]) -> dict[str, str]:
    """Give each test's outcome. If the process dies, the module itself has failed."""
    with only_driver(library) as (folder, environment):
        report = folder / "report.xml"
        command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", f"--junit-xml={report}", "--pyargs"]
        subprocess.run([*command, module, *only], env=environment, cwd=folder, stdout=subprocess.DEVNULL)
        if not report.exists():
            return {module: "failure: the process died"}
        cases = ElementTree.parse(report).iter("testcase")
        return {f"{case.get('classname')}.{case.get('name')}": outcome(case) for case in cases}


def outcome(case: ElementTree.Element) -> str:
    notes = (f"{it.tag}: {it.get('message')}" for it in case if it.tag in ("failure", "error", "skipped"))
    return next(notes, "pass")


def compare_tests(library: Path, modules: list[str]) -> int:
    """Intel's runtime, which is slow to compile, runs only the tests that are not passed."""
    worse = 0
    for module in modules:
        ours = outcomes(library, module, [])
        others = {name: result for name, result in ours.items() if result != "pass"}
        functions = {name.split("[")[0].rsplit(".", 1)[-1] for name in others}
        theirs = outcomes(INTEL, module, ["-k", " or ".join(functions)]) if others else {}
        lost = [name for name in others if name == module or theirs.get(name) == "pass"]
        print(f"{module}: {len(ours) - len(others)} pass, {len(lost)} pass only on Intel's", flush=True)
        for name in lost:
            print(f"    {name}: {others[name][:200]!r}", flush=True)
        worse += len(lost)
    return worse


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", type=Path, help="the driver's shared library")
    parser.add_argument(
        "tests", nargs="*", help="modules such as dpctl.tests or dpnp.tests.test_sort; by default, time"
    )
    parser.add_argument("--rounds", type=int, default=3, help="how many times each driver is timed")
    options = parser.parse_args()
    if options.tests:
        sys.exit(compare_tests(options.library, options.tests) > 0)
    compare_speed(options.library, options.rounds)


if __name__ == "__main__":
    main()
