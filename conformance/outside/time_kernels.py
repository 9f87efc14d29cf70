"""Time each kernel of other people's programs on a driver, beside its peers. See docs/testing.md."""

import argparse
import os
import resource
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from timing.programs import Program, read_list
from timing.record import Record
from timing.report import report

SHIM = Path(__file__).with_name("timing") / "shim.c"
ONE_WORKER = {"DAVIT_THREADS": "1", "POCL_CPU_MAX_CU_COUNT": "1", "CL_CONFIG_CPU_TBB_NUM_WORKERS": "1"}
# These end a program that runs away.
TIME_LIMIT = 600
FILE_BYTES = 256 << 20


def run_once(program: Program, driver: str, environment: dict[str, str], scratch: Path) -> Record:
    log, samples = scratch / "log", scratch / "samples"
    log.write_bytes(b"")
    samples.write_bytes(b"")
    files = {"TIMING_LOG": str(log), "TIMING_SAMPLES": str(samples), "XDG_CACHE_HOME": str(scratch / "cache")}
    with program.kept(driver, "output").open("w") as output:
        subprocess.run(
            program.command,
            cwd=program.folder,
            env=environment | program.environment | files,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
            timeout=TIME_LIMIT,
            check=True,
        )
    record = Record.from_log(log)
    if not record.kernels:
        raise subprocess.SubprocessError("it launched no kernel")
    shutil.copy(samples, program.kept(driver, "samples"))
    return record


def measure(program: Program, driver: str, environment: dict[str, str], rounds: int, adds: bool) -> None:
    """Run a program, with an empty kernel cache in the first round, and keep its times. A failure leaves none."""
    path = program.kept(driver, "json")
    path.parent.mkdir(parents=True, exist_ok=True)
    records = [Record.load(path)] if adds and path.exists() else []
    path.unlink(missing_ok=True)
    print(f"{driver}: {program}", file=sys.stderr)
    try:
        with tempfile.TemporaryDirectory() as scratch:
            records += [run_once(program, driver, environment, Path(scratch)) for _ in range(rounds)]
    except (OSError, subprocess.SubprocessError) as error:
        print(f"  {error}\n  see {program.kept(driver, 'output')}", file=sys.stderr)
        return
    for record in records[1:]:
        records[0].add_round(record)
    records[0].save(path)


def measure_all(jobs: list[tuple[Program, str, dict[str, str]]], options: argparse.Namespace) -> None:
    os.sched_setaffinity(0, {options.core})
    resource.setrlimit(resource.RLIMIT_FSIZE, (FILE_BYTES, FILE_BYTES))
    inherited = {name: value for name, value in os.environ.items() if name != "OCL_ICD_FILENAMES"}
    with tempfile.TemporaryDirectory() as folder:
        shim = f"{folder}/shim.so"
        subprocess.run(["cc", "-O1", "-shared", "-fPIC", SHIM, "-o", shim, "-lOpenCL"], check=True)
        for program, driver, variables in jobs:
            environment = inherited | ONE_WORKER | variables | {"LD_PRELOAD": shim}
            measure(program, driver, environment, options.rounds, options.add)


def command_line() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the built programs, with their programs.toml")
    parser.add_argument("library", nargs="?", type=Path, help="the driver to time; without it, kept times are shown")
    parser.add_argument("--name", default="ours", help="the name under which its times are kept")
    parser.add_argument("--only", nargs="+", default=[], metavar="SUITE[/PROGRAM]", help="what to run and show")
    parser.add_argument("--peers", nargs="*", metavar="PEER", help="time these, or all, where they have no times yet")
    parser.add_argument("--rounds", type=int, default=2, help="runs of each program; a launch's least time counts")
    parser.add_argument("--add", action="store_true", help="add the rounds to the kept ones, of the peers too")
    parser.add_argument("--beside", nargs="+", default=[], metavar="NAME", help="other builds to show and compare")
    parser.add_argument("--worst", type=int, metavar="N", help="list only the N worst kernels, and the flagged ones")
    parser.add_argument("--core", type=int, default=max(os.sched_getaffinity(0)), help="the CPU to run on")
    return parser


def main() -> None:
    parser = command_line()
    options = parser.parse_args()
    try:
        peers, listed = read_list(options.folder.resolve())
        ours = {"OCL_ICD_VENDORS": str(options.library.resolve(strict=True))} if options.library else None
    except (OSError, ValueError, KeyError, TypeError) as error:
        parser.error(f"{type(error).__name__}: {error}")
    known = {name for program in listed for name in (program.suite, str(program))}
    if unknown := (set(options.only) - known) | (set(options.peers or []) - peers.keys()):
        parser.error(f"programs.toml does not list {', '.join(sorted(unknown))}")
    if options.rounds < 1 or options.name in peers:
        parser.error("--rounds must be at least 1, and --name must not be a peer's")
    programs = [it for it in listed if not options.only or {it.suite, str(it)} & set(options.only)]

    jobs = []
    for program in programs:
        if ours:
            jobs.append((program, options.name, ours))
        for peer in [] if options.peers is None else options.peers or peers:
            if options.add or not program.kept(peer, "json").exists():
                jobs.append((program, peer, peers[peer]))
    if jobs:
        measure_all(jobs, options)

    timed = [program for program in programs if program.kept(options.name, "json").exists()]
    report(timed, options.name, list(peers), options.beside, options.worst)
    if missing := [str(program) for program in programs if program not in timed]:
        sys.exit(f"{options.name} has no times for {', '.join(missing)}")


if __name__ == "__main__":
    main()
