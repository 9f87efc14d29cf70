"""Time OpenCL drivers side by side, with empty kernel caches. Ratios are best peer / ours: above 1, ours is ahead."""

import argparse
import json
import os
import runpy
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import geometric_mean

from programs import clpeak, hashcat, sgemm
from workload import SUITE

HERE = Path(__file__).parent
PEERS = Path(os.environ["YARDSTICK_HOME"])
OCLGRIND = "/usr/lib/oclgrind/liboclgrind-rt-icd.so"
COMPUTE_BOUND = "mandelbrot,nbody,hash_rounds,spin_precession,float8_chain"
Table = dict[str, dict[str, float]]  # row -> driver -> the best figure seen


def drivers(ours: Path | None) -> dict[str, dict[str, str]]:
    found = {
        "pocl": {"OCL_ICD_VENDORS": f"{PEERS}/pocl/etc/OpenCL/vendors"},
        "intel": {"OCL_ICD_VENDORS": f"{PEERS}/intel/etc/OpenCL/vendors", "LD_LIBRARY_PATH": f"{PEERS}/intel/lib"},
    }
    return found | ({"ours": {"OCL_ICD_VENDORS": str(ours.resolve())}} if ours else {})


def json_lines(command: list[str], name: str, environment: dict[str, str]) -> list[dict]:
    with tempfile.TemporaryDirectory() as cache:
        cold = {
            "XDG_CACHE_HOME": cache,
            "PYOPENCL_NO_CACHE": "1",
            "PYTHONWARNINGS": "ignore",
            "OPENBLAS_NUM_THREADS": "1",
        }
        done = subprocess.run(command, env=os.environ | cold | environment, capture_output=True, text=True)
    if done.returncode:
        print(f"{name}: exit {done.returncode}: {done.stderr.strip()[-300:]}", file=sys.stderr)
    return [json.loads(line) for line in done.stdout.splitlines() if line.startswith("{")]


def keep_lowest(table: Table, row: str, driver: str, value: float) -> None:
    seen = table.setdefault(row, {})
    seen[driver] = min(value, seen.get(driver, value))


def report(title: str, table: Table, names: list[str], are_rates: bool = False) -> dict[str, float]:
    """Print the table and return each row's ratio, which is 0 where ours has no figure."""
    ratios = {}
    print(f"\n{title:<22}" + "".join(f"{name:>10}" for name in names) + f"{'ratio':>8}" * ("ours" in names))
    for row, seen in table.items():
        line = f"{row:<22}" + "".join(f"{seen[name]:>10.2f}" if name in seen else f"{'-':>10}" for name in names)
        peers = [value for name, value in seen.items() if name != "ours"]
        if "ours" in names and peers:
            ours = seen.get("ours")
            ratios[row] = 0.0 if ours is None else ours / max(peers) if are_rates else min(peers) / ours
            line += f"{ratios[row]:>8.2f}"
        print(line)
    return ratios


def mean(values: list[float]) -> float:
    return geometric_mean(values) if values and all(values) else 0.0


def kernels(options: argparse.Namespace, contenders: dict[str, dict[str, str]]) -> dict[str, float]:
    runpy.run_path(str(options.suite))
    names = options.only.split(",") if options.only else list(SUITE)
    run: Table = {name: {} for name in names}
    first: Table = {name: {} for name in names}
    wrong = set()
    with tempfile.TemporaryDirectory() as references:
        command = [sys.executable, str(HERE / "measure.py"), str(options.suite), references, *names]
        for _ in range(options.rounds):
            for driver, environment in contenders.items():
                results = {result["name"]: result for result in json_lines(command, driver, environment)}
                for name in names:
                    result = results.get(name, {"error": "no result"})
                    if "error" in result:
                        print(f"{driver}: {name}: {result['error']}", file=sys.stderr)
                        wrong.add((name, driver))
                    else:
                        keep_lowest(run, name, driver, result["run"] * 1e3)
                        keep_lowest(first, name, driver, max(result["first"] - result["run"], 1e-4) * 1e3)
    for name, driver in wrong:
        run[name].pop(driver, None)
        first[name].pop(driver, None)
    builds = report("build, ms", first, list(contenders))
    runs = report("kernel, ms", run, list(contenders))
    summary = {"kernel_mean": mean(list(runs.values())), "kernel_worst": min(runs.values(), default=0.0)}
    summary["build_mean"] = mean(list(builds.values()))
    for peer in contenders.keys() - {"ours"}:
        ratios = [row[peer] / row["ours"] if "ours" in row else 0.0 for row in run.values() if peer in row]
        summary[f"kernel_mean_vs_{peer}"] = mean(ratios)
    return summary


def checked(options: argparse.Namespace, contenders: dict[str, dict[str, str]]) -> dict[str, float]:
    """Ours in checked mode: beside PoCL unchecked, and on small sizes beside Oclgrind with race detection."""
    ours, small = contenders["ours"] | {"DAVIT_CHECK": "1"}, {"YARDSTICK_SMALL": "1"}
    oclgrind = {"OCL_ICD_VENDORS": OCLGRIND, "OCLGRIND_DATA_RACES": "1", "YARDSTICK_RUNS": "1"}
    pairs = {"pocl": {"pocl": contenders["pocl"], "ours": ours}}
    # Only the first suite has small sizes.
    if options.suite == HERE / "suite.py":
        pairs["oclgrind"] = {"oclgrind": oclgrind | small, "ours": ours | small}
    return {f"kernel_mean_vs_{peer}": kernels(options, pair)["kernel_mean"] for peer, pair in pairs.items()}


def threads(options: argparse.Namespace, contenders: dict[str, dict[str, str]]) -> dict[str, float]:
    """Ours on two threads, beside itself on one."""
    options.only = options.only or COMPUTE_BOUND
    pair = {name: contenders["ours"] | {"DAVIT_THREADS": count} for name, count in (("one", "1"), ("ours", "2"))}
    summary = kernels(options, pair)
    return {"speed_up_mean": summary["kernel_mean"], "speed_up_worst": summary["kernel_worst"]}


def spirv(options: argparse.Namespace, contenders: dict[str, dict[str, str]]) -> dict[str, float]:
    """Ours given SPIR-V from Clang, beside itself given source."""
    ours = contenders["ours"]
    return kernels(options, {"source": ours, "ours": ours | {"YARDSTICK_SPIRV": options.clang}})


def programs(options: argparse.Namespace, contenders: dict[str, dict[str, str]]) -> dict[str, float]:
    table: Table = {}
    with tempfile.TemporaryDirectory() as folder:
        # clpeak repeats its own measurements.
        for measure in [clpeak, *[hashcat, sgemm] * options.rounds]:
            for driver, environment in contenders.items():
                home = Path(folder, driver)
                home.mkdir(exist_ok=True)
                own = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME"], str(home))
                for row, rate in measure(os.environ | own | environment).items():
                    seen = table.setdefault(row, {})
                    seen[driver] = max(rate, seen.get(driver, rate))
    return {"rate_worst": min(report("rate", table, list(contenders), are_rates=True).values(), default=0.0)}


def latency(options: argparse.Namespace, contenders: dict[str, dict[str, str]]) -> dict[str, float]:
    table: Table = {}
    with tempfile.TemporaryDirectory() as folder:
        program = f"{folder}/latency"
        subprocess.run(["cc", "-O2", HERE / "latency.c", "-o", program, "-lOpenCL"], check=True)
        for _ in range(options.rounds):
            for driver, environment in contenders.items():
                for result in json_lines([program], driver, environment):
                    for row, value in result.items():
                        keep_lowest(table, row, driver, value)
    return report("latency", table, list(contenders))


def main() -> None:
    parser = argparse.ArgumentParser(prog="yardstick", description=__doc__)
    measurements = {measure.__name__: measure for measure in (kernels, latency, programs, threads, checked, spirv)}
    parser.add_argument("what", choices=measurements)
    parser.add_argument("ours", nargs="?", type=Path, help="the driver's shared library; without it, the peers alone")
    parser.add_argument("--suite", type=Path, default=HERE / "suite.py")
    parser.add_argument("--only", metavar="NAME,NAME", help="workloads to run")
    parser.add_argument("--rounds", type=int, default=3, help="turns that each driver gets; the lowest time counts")
    parser.add_argument("--clang", default="-O2", metavar="OPTIONS", help="for spirv, as in --clang=-O0")
    parser.add_argument("--need", nargs="+", default=[], metavar="FIGURE=RATIO", help="exit 1 if a ratio is lower")
    options = parser.parse_args()
    if options.what in ("threads", "checked", "spirv") and not options.ours:
        parser.error(f"{options.what} needs the driver's shared library")
    summary = measurements[options.what](options, drivers(options.ours))
    if options.ours:
        print("\n" + " ".join(f"{name}={ratio:.2f}" for name, ratio in sorted(summary.items())))
    needs = (need.split("=") for need in options.need)
    sys.exit(any(summary.get(name, 0.0) < float(ratio) for name, ratio in needs))


if __name__ == "__main__":
    main()
