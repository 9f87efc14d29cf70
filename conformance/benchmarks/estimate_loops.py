"""Prints llvm-mca's estimate of each yardstick kernel's hot loop, with AVX2 and with AVX-512. Nothing is run.

The hot loop is taken to be the longest of the most deeply nested. All its instructions count once in each round, and
every load hits the first-level cache. A kernel is left out unless both listings have work-items in lanes.
"""

import argparse
import importlib
import os
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent / "yardstick"))
PROCESSORS = ["znver4", "icelake-server", "sapphirerapids"]
ROUNDS = 200


def hot_loop(listing: str) -> list[str]:
    kernel = listing.split("\n\n")[0].split("ret\n")[0]
    lines = [(int(at, 16), text) for at, text in re.findall(r"^ *([0-9a-f]+)  (.*)$", kernel, re.MULTILINE)]
    ends: dict[int, int] = {}
    for at, text in lines:
        jump = re.fullmatch(r"j\w+ (?:short )?([0-9a-f]+)h?", text)
        if jump and int(jump[1], 16) <= at:
            ends[int(jump[1], 16)] = at

    def rank(start: int) -> tuple[int, int]:
        return sum(other <= start and ends[start] <= end for other, end in ends.items()), ends[start] - start

    start = max(ends, key=rank)
    return [text for at, text in lines if start <= at <= ends[start] and not text.startswith(("nop", "xchg ax"))]


def for_llvm(text: str) -> str:
    """The same instruction, in the syntax of LLVM's assembler."""
    text = re.sub(r"\b([0-9][0-9a-f]*)h\b", r"0x\1", text)
    text = re.sub(r"^(j\w+) .*", r"\1 elsewhere", text).replace("[0x", "[rip+0x")
    return re.sub(r"^(v(?:gather|scatter)\w+ [^,]+), (k\d)", r"\1{\2}", text)


def cycles(
    tools: argparse.Namespace, file: Path, options: str, target: str, processor: str
) -> tuple[float, bool] | None:
    """For each work-item in one round, and whether the loop has 512-bit registers."""
    command = [tools.davit, "build", file, "--target", target, *options.split()]
    built = subprocess.run(command, capture_output=True, text=True, check=True, env=os.environ | {"DAVIT_DUMP": "plan"})
    width = re.search(r"(\d+) work-items at a time", built.stderr)
    if not width:
        return None
    loop = "\n".join([".intel_syntax noprefix", *map(for_llvm, hot_loop(built.stdout)), ""])
    command = [tools.mca, f"-mcpu={processor}", f"-iterations={ROUNDS}"]
    report = subprocess.run(command, input=loop, stdout=subprocess.PIPE, text=True, check=True).stdout
    return int(re.findall(r"Total Cycles: +(\d+)", report)[0]) / ROUNDS / int(width[1]), "zmm" in loop


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("davit")
    parser.add_argument("mca", help="llvm-mca, version 19 or later")
    tools = parser.parse_args()
    importlib.import_module("suite")
    ratios: dict[str, list[float]] = {processor: [] for processor in PROCESSORS}
    print("| Kernel |", " | ".join(PROCESSORS), "|")
    with tempfile.TemporaryDirectory() as folder:
        for name, make in importlib.import_module("workload").SUITE.items():
            case, file, cells = make(), Path(folder, "kernel.cl"), []
            # No one loop stands for a kernel of several regions.
            if "barrier" in case.source:
                continue
            file.write_text(case.source)
            for processor in PROCESSORS:
                old, new = (cycles(tools, file, case.options, it, processor) for it in ("x86-64-v3", processor))
                if old and new:
                    ratios[processor].append(old[0] / new[0])
                    cells.append(f"{old[0]:.2f} → {new[0]:.2f}{'' if new[1] else ' (256)'}")
                else:
                    cells.append("")
            if any(cells):
                print(f"| `{name}` |", " | ".join(cells), "|")
    print(
        "| Speed-up, geometric mean |",
        " | ".join(f"{statistics.geometric_mean(it):.2f}" for it in ratios.values()),
        "|",
    )


if __name__ == "__main__":
    main()
