"""One program's times on one driver, in milliseconds of CPU."""

import json
from collections import defaultdict
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import NamedTuple, Self


class Run(NamedTuple):
    """A line of the shim's log. A kernel's first launch has several."""

    launch: int
    items: int
    ms: float
    compiled: bool


def launch_times(runs: list[Run]) -> list[float]:
    """Give each launch of a kernel its least time without compiling, or else that of the launch most like it."""
    clean: dict[int, Run] = {}
    for run in sorted([run for run in runs if not run.compiled] or runs, key=lambda run: run.ms):
        clean.setdefault(run.launch, run)

    def time(launch: int, items: int) -> float:
        if launch in clean:
            return clean[launch].ms
        # Of two as near, the earlier one ran the code from before the compiling.
        like = min(clean.values(), key=lambda run: (abs(run.items - items), abs(run.launch - launch), run.launch))
        return like.ms * items / like.items

    return [time(launch, items) for launch, items in {run.launch: run.items for run in runs}.items()]


@dataclass
class Record:
    kernels: dict[str, list[float]]
    """The time of each launch of each kernel."""
    build: float = 0
    first_launches: float = 0
    """What the kernels' first launches spent on compiling."""
    later_compiling: float = 0
    rounds: int = 1

    @classmethod
    def from_log(cls, log: Path) -> Self:
        record = cls({})
        kernels = defaultdict(list)
        for kind, ms, *rest in map(str.split, log.read_text().splitlines()):
            if kind == "build":
                record.build += float(ms)
            else:
                name, launch, items = rest
                kernels[name].append(Run(int(launch), int(items), float(ms), kind == "compile"))
        for name, runs in kernels.items():
            times = record.kernels[name] = launch_times(runs)
            first, *later = (max(run.ms - times[run.launch - 1], 0) * run.compiled for run in runs)
            record.first_launches += first
            record.later_compiling += sum(later)
        return record

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls(**json.loads(path.read_text()))

    def save(self, path: Path) -> None:
        path.write_text(json.dumps(asdict(self)))

    def add_round(self, other: Self) -> None:
        """Keep the lesser time of each launch. The times of compiling stay those of the first round."""
        self.rounds += other.rounds
        for name, times in self.kernels.items():
            again = other.kernels.get(name, times)
            # A program's launches may depend on the order of its atomics.
            is_alike = len(again) == len(times)
            self.kernels[name] = list(map(min, times, again)) if is_alike else min(times, again, key=sum)
