"""Prints kept times. A ratio is the better peer's time over ours: above 1, ours is ahead."""

from collections.abc import Iterator
from math import inf
from statistics import geometric_mean
from typing import NamedTuple

from timing import samples
from timing.programs import Program
from timing.record import Record

# Below either of these, on both our driver and the better peer, a kernel's time is mostly noise and overhead.
LEAST_MS = 1.0
LEAST_MS_A_LAUNCH = 0.05


class Row(NamedTuple):
    program: Program
    kernel: str
    launches: int
    times: dict[str, float]
    ratio: float
    counts: bool
    flags: str


def records_of(program: Program, drivers: list[str]) -> dict[str, Record]:
    return {driver: Record.load(path) for driver in drivers if (path := program.kept(driver, "json")).exists()}


def rows_of(program: Program, ours: str, peers: list[str], earlier: list[str]) -> Iterator[Row]:
    records = records_of(program, [ours, *earlier, *peers])
    sampled = {driver: samples.read(program.kept(driver, "samples")) for driver in records}
    for kernel, launches in records[ours].kernels.items():
        times = {
            driver: sum(record.kernels[kernel])
            for driver, record in records.items()
            if kernel in record.kernels and kernel not in program.wrong.get(driver, [])
        }
        timed = [peer for peer in peers if peer in times]
        best = min((times[peer] for peer in timed), default=inf)
        counts = bool(timed) and max(best, times[ours]) >= max(LEAST_MS, LEAST_MS_A_LAUNCH * len(launches))
        flags = []
        if timed and not any(samples.agree(kernel, sampled[ours], sampled[peer]) for peer in timed):
            is_settled = all(samples.agree(kernel, sampled[timed[0]], sampled[peer]) for peer in timed)
            flags.append("DIFFERS from the peers" if is_settled else "all drivers differ")
        for driver in earlier:
            if driver in times and sampled[driver].get(kernel) != sampled[ours].get(kernel):
                flags.append(f"BITS differ from {driver}")
        yield Row(program, kernel, len(launches), times, best / times[ours], counts, ", ".join(flags))


def print_kernels(title: str, rows: list[Row], drivers: list[str]) -> None:
    print(f"\n{title:<50}{'launches':>9}" + "".join(f"{driver:>10}" for driver in drivers) + f"{'ratio':>8}")
    for row in rows:
        times = "".join(f"{row.times[driver]:>10.2f}" if driver in row.times else f"{'-':>10}" for driver in drivers)
        ratio = "-" if row.ratio == inf else f"{row.ratio:.2f}" if row.counts else f"({row.ratio:.2f})"
        print(f"{f'{row.program} {row.kernel}':<50}{row.launches:>9}{times}{ratio:>8}  {row.flags}".rstrip())


def print_builds(programs: list[Program], drivers: list[str]) -> None:
    print(f"\n{'build + first launches + later, ms (rounds)':<44}" + "".join(f"{driver:>24}" for driver in drivers))
    for program in programs:
        cells = {
            driver: f"{it.build:.0f} + {it.first_launches:.0f} + {it.later_compiling:.0f} ({it.rounds})"
            for driver, it in records_of(program, drivers).items()
        }
        print(f"{program!s:<44}" + "".join(f"{cells.get(driver, '-'):>24}" for driver in drivers))


def print_suites(rows: list[Row]) -> None:
    print(f"\n{'suite':<14}{'kernels':>8}{'mean':>7}{'under 1':>9}{'under 0.8':>11}{'flagged':>9}  worst")
    for suite in dict.fromkeys(row.program.suite for row in rows if row.counts):
        own = [row for row in rows if row.program.suite == suite]
        ratios = [row.ratio for row in own if row.counts]
        worst = min((row for row in own if row.counts), key=lambda row: row.ratio)
        print(
            f"{suite:<14}{len(ratios):>8}{geometric_mean(ratios):>7.2f}{sum(ratio < 1 for ratio in ratios):>9}"
            f"{sum(ratio < 0.8 for ratio in ratios):>11}{sum(bool(row.flags) for row in own):>9}"
            f"  {worst.ratio:.2f} {worst.program.name} {worst.kernel}"
        )


def report(programs: list[Program], ours: str, peers: list[str], earlier: list[str], worst: int | None) -> None:
    drivers = [ours, *earlier, *peers]
    rows = [row for program in programs for row in rows_of(program, ours, peers, earlier)]
    if worst is None:
        print_kernels("kernel, ms", rows, drivers)
    else:
        slowest = sorted((row for row in rows if row.counts), key=lambda row: row.ratio)[:worst]
        print_kernels("worst kernels, ms", slowest, drivers)
        print_kernels("flagged kernels, ms", [row for row in rows if row.flags], drivers)
    print_builds(programs, drivers)
    print_suites(rows)
