"""Installs applications from their packages, under target/ where it can."""

import subprocess
import sys
import tempfile
from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path

HERE = Path(__file__).resolve().parent
CONFORMANCE = HERE.parents[1]
WORKSPACE = CONFORMANCE.parent / "target/applications"
LAYER = WORKSPACE / "tally.so"


def pip(action: str, *arguments: str) -> None:
    pins = ["--constraint", HERE / "constraints.txt", "--constraint", CONFORMANCE / "requirements.txt"]
    command = [sys.executable, "-m", "pip", "-q", "--disable-pip-version-check", action, *pins, *arguments]
    subprocess.run(list(map(str, command)), check=True)


def install(system: Iterable[str], python: Iterable[str]) -> None:
    subprocess.run([CONFORMANCE / "install", *system], check=True)
    if names := list(python):
        pip("install", *names)
    WORKSPACE.mkdir(exist_ok=True)
    subprocess.run(["cc", "-O2", "-shared", "-fPIC", HERE / "tally.c", "-o", LAYER], check=True)


def tests_of(package: str) -> Path:
    """Give the `test` folder of an installed Python package, which only its source distribution has."""
    release = f"{package}-{version(package)}"
    if not (WORKSPACE / release).exists():
        with tempfile.TemporaryDirectory(dir=WORKSPACE) as folder:
            pip("download", "--no-deps", "--no-binary", package, "--dest", folder, package)
            subprocess.run(["tar", "-xf", f"{release}.tar.gz"], cwd=folder, check=True)
            # The rest is left behind, or it would be imported in place of the installed package.
            Path(folder, release, "test").rename(WORKSPACE / release)
    return WORKSPACE / release
