"""Builds Davit with Cargo, and gathers what every package holds."""

from __future__ import annotations

import json
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from platforms import PLATFORMS, Platform

ROOT = Path(__file__).resolve().parent.parent
SUMMARY = "An OpenCL driver for CPUs"
PROGRAM, DATA = 0o755, 0o644

# Each file's path in a package, with its bytes and its mode.
Files = dict[str, tuple[bytes, int]]


@dataclass
class Contents:
    platform: Platform
    version: str
    licence: str
    command: bytes
    library: bytes
    # The oldest that has every symbol which the two binaries use, if they use it.
    glibc: tuple[int, int] | None
    licence_texts: dict[str, bytes]

    def program_files(self) -> Files:
        """What goes under a prefix such as /usr, apart from the licences."""
        manual = [ROOT / "README.md", *ROOT.glob("CHANGELOG.md"), *sorted(ROOT.glob("docs/*.md"))]
        return {
            f"bin/{self.platform.command}": (self.command, PROGRAM),
            f"{'lib/davit' if self.glibc else 'bin'}/{self.platform.library}": (self.library, DATA),
            **{f"share/doc/davit/{page.relative_to(ROOT).as_posix()}": (page.read_bytes(), DATA) for page in manual},
        }

    def licences_in(self, folder: str) -> Files:
        return {f"{folder}/{name}": (text, DATA) for name, text in self.licence_texts.items()}


def output(*command: str | Path) -> str:
    return subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE, encoding="utf-8").stdout


def cargo(*arguments: str) -> str:
    if not shutil.which("cargo"):
        raise SystemExit("Building Davit needs Rust's `cargo`: see https://www.rust-lang.org/tools/install")
    return output("cargo", *arguments, "--locked")


def crates(*options: str) -> list[dict[str, Any]]:
    return json.loads(cargo("metadata", "--format-version=1", *options))["packages"]


def own_crate() -> dict[str, Any]:
    return next(crate for crate in crates("--no-deps") if crate["name"] == "davit-icd")


def host() -> Platform:
    triple = re.findall(r"^host: (.*)", cargo("version", "--verbose"), re.MULTILINE)[0]
    if triple not in PLATFORMS:
        raise SystemExit(f"Davit does not run on {triple}, but only on {', '.join(PLATFORMS)}.")
    return PLATFORMS[triple]


def build(platform: Platform) -> Contents:
    target = [] if platform == host() else [f"--target={platform.triple}"]
    # Cargo says where its files are, which its configuration may have moved.
    report = cargo("build", "--profile=packaging", "--message-format=json-render-diagnostics", *target)
    messages = map(json.loads, report.splitlines())
    built = {Path(file).name: Path(file) for message in messages for file in message.get("filenames", [])}
    return gather(platform, built[platform.command], built[platform.library])


def gather(platform: Platform, command: Path, library: Path) -> Contents:
    versions = output("readelf", "--version-info", command, library) if platform.debian else ""
    glibc = max(((int(a), int(b)) for a, b in re.findall(r"GLIBC_(\d+)\.(\d+)", versions)), default=None)
    texts = {**own_licences(), "LICENSE-THIRD-PARTY": third_party_licences(platform)}
    crate = own_crate()
    return Contents(
        platform, crate["version"], crate["license"], command.read_bytes(), library.read_bytes(), glibc, texts
    )


def own_licences() -> dict[str, bytes]:
    return {path.name: path.read_bytes() for path in sorted(ROOT.glob("LICENSE-*"))}


def third_party_licences(platform: Platform) -> bytes:
    """The terms of the crates that are linked in. Each text stands once, after the crates that use it."""
    tree = cargo("tree", "--edges=normal,no-proc-macro", "--prefix=none", f"--target={platform.triple}")
    linked = {tuple(line.split()[:2]) for line in tree.splitlines()}
    users: dict[bytes, list[str]] = {}
    for crate in crates(f"--filter-platform={platform.triple}"):
        if crate["source"] and (crate["name"], f"v{crate['version']}") in linked:
            files = sorted(Path(crate["manifest_path"]).parent.glob("LICEN[CS]E*"))
            for text in [file.read_bytes() for file in files if file.is_file()] or [b""]:
                users.setdefault(text, []).append(f"==== {crate['name']} {crate['version']} ({crate['license']})\n")
    return b"\n".join("".join(names).encode() + b"\n" + text for text, names in users.items())
