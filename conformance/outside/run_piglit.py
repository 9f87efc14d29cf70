"""Run the OpenCL tests of Debian's piglit, and fail if one that piglit-passes.txt lists does not pass."""

import argparse
import json
import subprocess
import sys
from collections import Counter
from pathlib import Path
from typing import Any

from driver import only_driver

PASSES = Path(__file__).with_name("piglit-passes.txt")


def run(library: Path, names: list[str] | None) -> dict[str, Any]:
    with only_driver(library) as (folder, environment):
        command = ["piglit", "run", "cl", "--all-concurrent", "--timeout", "300", "--log-level", "dummy"]
        if names:
            (folder / "names").write_text("\n".join(names))
            command += ["--test-list", str(folder / "names"), "--ignore-missing"]
        results = folder / "results"
        subprocess.run([*command, str(results)], env=environment | {"PIGLIT_COMPRESSION": "none"}, check=True)
        return dict(json.loads((results / "results.json").read_text())["tests"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", type=Path, help="the driver's shared library")
    parser.add_argument("--every", type=int, metavar="N", help="run only every Nth listed test")
    options = parser.parse_args()
    expected = PASSES.read_text().splitlines()[:: options.every]
    tests = run(options.library, expected if options.every else None)

    # Another release of piglit may lack some of the tests.
    failed = [name for name in expected if name in tests and tests[name]["result"] not in ("pass", "notrun")]
    for name in failed:
        print(f"{name}: {tests[name]['result']}\n{(tests[name]['out'] + tests[name]['err'])[-600:]}")
    passed = [name for name, test in tests.items() if test["result"] == "pass"]
    for name in sorted(set(passed) - set(expected)):
        print(f"{name}: passes, and is not listed")
    counts = Counter(test["result"] for test in tests.values())
    print("piglit:", ", ".join(f"{count} {result}" for result, count in counts.most_common()))
    print(f"{len(failed)} of the {len(expected)} listed tests did not pass")
    sys.exit(bool(failed) or not passed)


if __name__ == "__main__":
    main()
