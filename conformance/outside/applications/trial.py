"""One run of one application on one driver: its commands, their time, and the verdicts on their answers."""

import shlex
import struct
import subprocess
import time
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple, Self, TextIO

TIME_LIMIT = 3600


class Verdict(StrEnum):
    PASS = "pass"
    FAIL = "fail"
    SKIP = "skipped"
    EXCUSED = "excused"


class Tally(NamedTuple):
    """What tally.c has counted."""

    launches: int = 0
    refusals: int = 0
    """Builds, binaries and launches that the driver turned down."""
    binaries: int = 0

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls(*struct.unpack("3Q", path.read_bytes()))

    def write(self, path: Path) -> None:
        path.write_bytes(struct.pack("3Q", *self))


@dataclass
class Trial:
    folder: Path
    environment: dict[str, str]
    log: TextIO
    seconds: float = 0
    verdicts: dict[str, Verdict] = field(default_factory=dict)

    def tally(self) -> Tally:
        return Tally.read(Path(self.environment["TALLY_FILE"]))

    def check(self, name: str, holds: bool) -> None:
        self.verdicts[name] = Verdict.PASS if holds else Verdict.FAIL

    def prepare(self, *command: str | Path) -> str:
        """Run a command that makes an input or an expected answer. Its time does not count."""
        return self._execute(command, {}, (0,))

    def run(self, *command: str | Path, statuses: tuple[int, ...] = (0,), **variables: str) -> str:
        """Time a command, which must launch kernels, and give its output."""
        launches, start = self.tally().launches, time.monotonic()
        try:
            output = self._execute(command, variables, statuses)
        finally:
            self.seconds += time.monotonic() - start
        if self.tally().launches == launches:
            raise subprocess.SubprocessError(f"{command[0]} launched no kernel")
        return output

    def _execute(self, command: tuple[str | Path, ...], variables: dict[str, str], statuses: tuple[int, ...]) -> str:
        print("$", shlex.join(map(str, command)), file=self.log, flush=True)
        finished = subprocess.run(
            command,
            cwd=self.folder,
            env=self.environment | variables,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
            timeout=TIME_LIMIT,
        )
        print(finished.stdout, file=self.log, flush=True)
        if finished.returncode not in statuses:
            raise subprocess.SubprocessError(f"{command[0]} ended with status {finished.returncode}")
        return finished.stdout
