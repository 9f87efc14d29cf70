"""Builds Davit with Cargo, and gathers what every package holds."""

from __future__ import annotations

import json
import re
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
SUMMARY = "An OpenCL driver for CPUs"
PROGRAM, DATA = 0o755, 0o644

# Each file's path in a package, with its bytes and its mode.
Files = dict[str, tuple[bytes, int]]


@dataclass
class Contents:
    version: str
    licence: str
    command: bytes
    library: bytes
    # The oldest that has every symbol which the two binaries use.
    glibc: tuple[int, int]
    licence_texts: dict[str, bytes]

    def program_files(self) -> Files:
        """What goes under a prefix such as /usr, apart from the licences."""
        manual = [ROOT / "README.md", *ROOT.glob("CHANGELOG.md"), *sorted(ROOT.glob("docs/*.md"))]
        return {
            "bin/davit": (self.command, PROGRAM),
            "lib/davit/libdavit.so": (self.library, DATA),
            **{f"share/doc/davit/{page.relative_to(ROOT)}": (page.read_bytes(), DATA) for page in manual},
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


def build() -> Contents:
    # Cargo says where its files are, which its configuration may have moved.
    report = cargo("build", "--profile=packaging", "--message-format=json-render-diagnostics")
    messages = map(json.loads, report.splitlines())
    built = {Path(file).name: file for message in messages for file in message.get("filenames", [])}
    return gather(built["davit"], built["libdavit.so"])


def gather(command: str, library: str) -> Contents:
    needed = re.findall(r"GLIBC_(\d+)\.(\d+)", output("readelf", "--version-info", command, library))
    glibc = max((int(major), int(minor)) for major, minor in needed)
    texts = {**own_licences(), "LICENSE-THIRD-PARTY": third_party_licences()}
    crate = own_crate()
    return Contents(crate["version"], crate["license"], stripped(command), stripped(library), glibc, texts)


def stripped(binary: str) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "stripped")
        output("strip", "--remove-section=.comment", "-o", copy, binary)
        return copy.read_bytes()


def own_licences() -> dict[str, bytes]:
    return {path.name: path.read_bytes() for path in sorted(ROOT.glob("LICENSE-*"))}


def third_party_licences() -> bytes:
    """The terms of the crates that are linked in. Each text stands once, after the crates that use it."""
    tree = cargo("tree", "--edges=normal,no-proc-macro", "--prefix=none")
    linked = {tuple(line.split()[:2]) for line in tree.splitlines()}
    users: dict[bytes, list[str]] = {}
    for crate in crates("--filter-platform=x86_64-unknown-linux-gnu"):
        if crate["source"] and (crate["name"], f"v{crate['version']}") in linked:
            files = sorted(Path(crate["manifest_path"]).parent.glob("LICEN[CS]E*"))
            for text in [file.read_bytes() for file in files if file.is_file()] or [b""]:
                users.setdefault(text, []).append(f"==== {crate['name']} {crate['version']} ({crate['license']})\n")
    return b"\n".join("".join(names).encode() + b"\n" + text for text, names in users.items())
