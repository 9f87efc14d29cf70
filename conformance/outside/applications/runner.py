"""Install real applications, run each on OpenCL drivers with empty caches, check the answers and compare the times."""

import argparse
import subprocess
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pictures
import suites
from driver import only_driver
from installation import LAYER, WORKSPACE, install, tests_of
from trial import Tally, Trial, Verdict


@dataclass(frozen=True)
class Application:
    exercise: Callable[[Trial], None]
    system: tuple[str, ...] = ()
    python: tuple[str, ...] = ()
    tests: str | None = None
    """The Python package whose source distribution it needs."""
    stores_binaries: bool = False
    provokes_errors: bool = False


APPLICATIONS = {
    **{
        f"clblast-{routine}": Application(partial(suites.clblast, routine), system=("clblast-tests",))
        for routine in ("axpy", "dot", "gemv", "gemm")
    },
    "darktable": Application(pictures.darktable, system=("darktable",), stores_binaries=True),
    "ffmpeg": Application(pictures.ffmpeg, system=("ffmpeg",)),
    "hashcat": Application(suites.hashcat, system=("hashcat",), stores_binaries=True),
    "opencv": Application(suites.opencv, python=("opencv-python-headless",), stores_binaries=True),
    "openmm": Application(suites.openmm, python=("openmm",)),
    "tinygrad": Application(
        suites.tinygrad, system=("clang",), python=("pytest", "tinygrad"), tests="tinygrad", stores_binaries=True
    ),
    "pyopencl": Application(
        suites.pyopencl, python=("pytest", "scipy"), tests="pyopencl", stores_binaries=True, provokes_errors=True
    ),
}

# These would move a cache out of the scratch folder, or turn it off.
CACHE_VARIABLES = (
    *("CACHEDB", "CACHELEVEL", "CUDA_CACHE_PATH", "DAVIT_CACHE_DIR", "OPENCV_OPENCL_CACHE_DIR", "POCL_CACHE_DIR"),
    *("POCL_KERNEL_CACHE", "PYOPENCL_NO_CACHE", "XDG_CONFIG_HOME", "XDG_DATA_HOME"),
)


@dataclass
class Result:
    verdicts: dict[str, Verdict]
    seconds: float
    tally: Tally

    def having(self, verdict: Verdict) -> list[str]:
        return [name for name, given in self.verdicts.items() if given == verdict]

    def summary(self) -> str:
        counts = Counter(self.verdicts.values())
        return ", ".join(f"{counts[verdict]} {verdict}" for verdict in Verdict if counts[verdict])


Row = dict[str, list[Result]]
"""For each driver, the run with empty caches and then any second run."""


def attempt(application: Application, trial: Trial, again: bool) -> Result:
    Tally().write(Path(trial.environment["TALLY_FILE"]))
    try:
        application.exercise(trial)
    except (subprocess.SubprocessError, OSError, ValueError) as error:
        trial.verdicts[str(error)] = Verdict.FAIL
    tally = trial.tally()
    faults = {
        "it checked nothing": not trial.verdicts,
        # Many applications then do the work on the host, and say nothing.
        "the driver refused a program or a launch": tally.refusals and not application.provokes_errors,
        "it loaded no program binary": again and not tally.binaries,
    }
    trial.verdicts |= {fault: Verdict.FAIL for fault, found in faults.items() if found}
    return Result(trial.verdicts, trial.seconds, tally)


def runs(name: str, driver: str, library: Path, is_subject: bool) -> Iterator[Result]:
    application = APPLICATIONS[name]
    with only_driver(library) as (folder, inherited), (WORKSPACE / f"{name}.{driver}.log").open("w") as log:
        environment = {variable: value for variable, value in inherited.items() if variable not in CACHE_VARIABLES}
        environment |= {"HOME": str(folder), "TMPDIR": str(folder), "LC_ALL": "C.UTF-8"}
        environment |= {"OPENCL_LAYERS": str(LAYER), "TALLY_FILE": str(folder / "tally")}
        (folder / "cache").mkdir()
        for again in (False, True) if is_subject and application.stores_binaries else (False,):
            result = attempt(application, Trial(folder, environment, log), again)
            print(f"{result.summary()} in {result.seconds:.1f} s; {result.tally}\n", file=log, flush=True)
            yield result


def line(cells: list[str]) -> str:
    return f"| {' | '.join(cells)} |"


def heading(drivers: list[str]) -> str:
    cells = ["Application"]
    for driver in drivers:
        cells += [f"On {driver}", "Launches", "Seconds"]
    cells += [*(f"{drivers[0]} ÷ {other}" for other in drivers[1:]), f"Second run on {drivers[0]}"]
    return f"{line(cells)}\n|{'---|' * len(cells)}"


def ratios(seconds: list[float]) -> list[str]:
    return [f"{seconds[0] / other:.2f}" if other else "" for other in seconds[1:]]


def describe(name: str, row: Row) -> str:
    firsts = [first for first, *_ in row.values()]
    cells = [cell for run in firsts for cell in (run.summary(), f"{run.tally.launches:,}", f"{run.seconds:.1f}")]
    again = [
        f"{'the same' if run.verdicts == first.verdicts else run.summary()}, {run.seconds:.1f} s"
        for first, *later in row.values()
        for run in later
    ]
    return line([name, *cells, *ratios([run.seconds for run in firsts]), "".join(again)])


def total(rows: list[Row]) -> str:
    seconds = [sum(row[driver][0].seconds for row in rows) for driver in rows[0]]
    return line(["**Total**", *(cell for time in seconds for cell in ("", "", f"{time:.1f}")), *ratios(seconds), ""])


def remarks(name: str, row: Row) -> Iterator[str]:
    """Name what failed, and what the first driver did not pass where another did."""
    for driver, results in row.items():
        if failed := sorted({check for result in results for check in result.having(Verdict.FAIL)}):
            yield f"- {name} fails on {driver}: {'; '.join(failed[:20])}. See {WORKSPACE / f'{name}.{driver}.log'}"
    (ours, (first, *_)), *others = row.items()
    for driver, results in others:
        if missed := [check for check in results[0].having(Verdict.PASS) if first.verdicts.get(check) != Verdict.PASS]:
            yield f"- {name} passes {len(missed)} on {driver} and not on {ours}: {'; '.join(missed[:20])}"


def named_library(text: str) -> tuple[str, Path]:
    name, _, path = text.rpartition("=")
    if not Path(path).is_file():
        raise argparse.ArgumentTypeError(f"there is no file {path}")
    return name or Path(path).name.split(".")[0].removeprefix("lib"), Path(path)


def main() -> None:
    parser = argparse.ArgumentParser("conformance/outside/applications/run", description=__doc__)
    parser.add_argument(
        "drivers", nargs="+", type=named_library, metavar="[NAME=]LIBRARY", help="the driver to test, then its peers"
    )
    parser.add_argument("--only", nargs="+", default=[""], metavar="PREFIX", help=f"of {', '.join(APPLICATIONS)}")
    options = parser.parse_args()
    drivers, subject = dict(options.drivers), options.drivers[0][0]
    if len(drivers) < len(options.drivers):
        parser.error("two drivers have the same name")
    if unknown := [prefix for prefix in options.only if not any(name.startswith(prefix) for name in APPLICATIONS)]:
        parser.error(f"no application's name starts with {unknown[0]}")
    chosen = {name: each for name, each in APPLICATIONS.items() if name.startswith(tuple(options.only))}

    install({p for each in chosen.values() for p in each.system}, {p for each in chosen.values() for p in each.python})
    for package in filter(None, (each.tests for each in chosen.values())):
        tests_of(package)

    rows: dict[str, Row] = {}
    with (WORKSPACE / "table.md").open("w") as table:

        def report(text: str) -> None:
            for file in sys.stdout, table:
                print(text, file=file, flush=True)

        report(heading(list(drivers)))
        for name in chosen:
            rows[name] = {driver: list(runs(name, driver, path, driver == subject)) for driver, path in drivers.items()}
            report(describe(name, rows[name]))
        report(total(list(rows.values())) + "\n")
        for name, row in rows.items():
            for remark in remarks(name, row):
                report(remark)
    sys.exit(any(result.having(Verdict.FAIL) for row in rows.values() for result in row[subject]))


if __name__ == "__main__":
    main()
