"""The build back end that pip calls, as PEP 517 describes."""

from __future__ import annotations

import base64
import hashlib
import io
import stat
import tarfile
import time
import zipfile
from collections.abc import Iterable
from pathlib import Path

import contents
from contents import DATA, PROGRAM, ROOT, SUMMARY, Contents, Files


def build_wheel(wheel_directory: str, config_settings: object = None, metadata_directory: object = None) -> str:
    return write_wheel(contents.build(contents.host()), Path(wheel_directory)).name


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    crate = contents.own_crate()
    tracked = filter(None, contents.output("git", "ls-files", "-z").split("\0"))
    files = {name: ((ROOT / name).read_bytes(), stat.S_IMODE((ROOT / name).stat().st_mode)) for name in tracked}
    files["PKG-INFO"] = (metadata(crate["version"], crate["license"], contents.own_licences()), DATA)
    return write_tarball(f"davit-{crate['version']}", files, Path(sdist_directory)).name


def metadata(version: str, licence: str, licence_files: Iterable[str]) -> bytes:
    """A wheel that is built from the sdist has the same, since no field is marked as dynamic."""
    fields = [
        "Metadata-Version: 2.4",
        "Name: davit",
        f"Version: {version}",
        f"Summary: {SUMMARY}",
        f"License-Expression: {licence}",
        *(f"License-File: {name}" for name in licence_files),
        "Description-Content-Type: text/markdown",
    ]
    return "".join(f"{line}\n" for line in [*fields, ""]).encode() + (ROOT / "README.md").read_bytes()


def write_wheel(davit: Contents, folder: Path) -> Path:
    name, platform = f"davit-{davit.version}", davit.platform
    about, scripts = f"{name}.dist-info", f"{name}.data/scripts"
    driver: Files
    if davit.glibc:
        tag = "py3-none-manylinux_{}_{}_{}".format(*davit.glibc, platform.processor)
        # The loader in PyOpenCL's wheel adds the drivers in this folder, its own, to the system's.
        driver = {
            "pyopencl/.libs/davit.icd": (b"$ORIGIN/libdavit.so\n", DATA),
            "pyopencl/.libs/libdavit.so": (davit.library, PROGRAM),
        }
    else:
        tag, driver = "py3-none-win_amd64", {f"{scripts}/{platform.library}": (davit.library, PROGRAM)}
    files: Files = {
        **driver,
        f"{scripts}/{platform.command}": (davit.command, PROGRAM),
        **davit.licences_in(f"{about}/licenses"),
        f"{about}/METADATA": (metadata(davit.version, davit.licence, contents.own_licences()), DATA),
        f"{about}/WHEEL": (
            f"Wheel-Version: 1.0\nGenerator: davit\nRoot-Is-Purelib: false\nTag: {tag}\n".encode(),
            DATA,
        ),
    }
    record = "".join(f"{path},sha256={digest(data)},{len(data)}\n" for path, (data, _) in files.items())
    files[f"{about}/RECORD"] = (f"{record}{about}/RECORD,,\n".encode(), DATA)
    return write_zip(files, folder / f"{name}-{tag}.whl")


def write_zip(files: Files, destination: Path) -> Path:
    with zipfile.ZipFile(destination, "w") as archive:
        for path, (data, mode) in files.items():
            entry = zipfile.ZipInfo(path)
            entry.external_attr = (stat.S_IFREG | mode) << 16
            archive.writestr(entry, data, zipfile.ZIP_DEFLATED)
    return destination


def digest(data: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")


def write_tarball(name: str, files: Files, folder: Path) -> Path:
    tarball = folder / f"{name}.tar.gz"
    with tarfile.open(tarball, "w:gz", compresslevel=6) as archive:
        for path, (data, mode) in files.items():
            entry = tarfile.TarInfo(f"{name}/{path}")
            entry.size, entry.mode, entry.mtime = len(data), mode, int(time.time())
            archive.addfile(entry, io.BytesIO(data))
    return tarball
