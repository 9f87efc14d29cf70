"""A folder of built programs: what its programs.toml lists, and where their times are kept."""

import tomllib
from dataclasses import dataclass, field
from pathlib import Path


@dataclass
class Program:
    suite: str
    name: str
    folder: Path
    command: list[str]
    times: Path
    environment: dict[str, str] = field(default_factory=dict)
    wrong: dict[str, list[str]] = field(default_factory=dict)
    """The kernels that each peer is known to get wrong, whose times do not count."""

    def __str__(self) -> str:
        return f"{self.suite}/{self.name}"

    def kept(self, driver: str, extension: str) -> Path:
        return self.times / driver / self.suite / f"{self.name}.{extension}"


def read_list(root: Path) -> tuple[dict[str, dict[str, str]], list[Program]]:
    """Give the environment of each peer, and the programs."""
    listed = tomllib.loads((root / "programs.toml").read_text())
    places = ({**entry, "folder": root / entry["folder"], "times": root / "times"} for entry in listed["programs"])
    return listed["peers"], [Program(**entry) for entry in places]
